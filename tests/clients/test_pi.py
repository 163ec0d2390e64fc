"""The Pi extension, run by Node against a stand-in for Pi's API."""

import json
import shutil

import pytest

from rig.daemon import clean_environment, run
from rig.files import FEED, opened, picture

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")]

HOST = """
const [file, name, args] = process.argv.slice(1);
const tools = {}, handlers = {};
const { default: extend } = await import(file);
extend({ registerTool: (tool) => (tools[tool.name] = tool), on: (event, handler) => (handlers[event] = handler) });
await handlers.session_start({}, {});
console.log(JSON.stringify(await tools[name].execute("1", JSON.parse(args))));
"""


@pytest.fixture
def call(gateway, tmp_path):
    (file := tmp_path / "webward.mjs").write_text(gateway.cli("setup", "pi", "--extension").stdout)

    def call(tool, **args):
        return run("node", "--input-type=module", "-e", HOST, file, tool, json.dumps(args), env=clean_environment())

    return call


def test_a_feed_is_converted_and_an_image_is_shown(call, origin):
    urls = [
        origin.serve("/feed", FEED, type="application/rss+xml"),
        origin.serve("/a.png", picture(), type="image/png"),
    ]
    text, image = json.loads(call("fetch_content", urls=urls).stdout)["content"]
    assert "\n## New seals\n" in text["text"]
    assert opened(image.pop("data")).size == (40, 20)
    assert image == {"type": "image", "mimeType": "image/png"}


def test_a_refusal_is_thrown(call):
    assert "Error: Failed (invalid_url)" in call("fetch_content", url="ftp://site.test/").stderr
