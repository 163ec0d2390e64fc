"""What the manual shows is true."""

import json
import re
import subprocess
import time
from pathlib import Path

import pytest

import config_schema
from gateway.common.wire import Code
from rig import page
from rig.daemon import WEBWARD, clean_environment
from rig.web import response

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "SECURITY.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture
def slow_url(origin):
    return origin.route("/", lambda _: time.sleep(2) or response("worth the wait"))


def shell(line, **environment):
    return subprocess.run(
        line, shell=True, capture_output=True, check=True, env=clean_environment(**environment)
    ).stdout


@pytest.mark.slow
def test_the_readmes_socat_line_waits_for_a_slow_origin(gateway, slow_url, socat, tmp_path):
    [line] = re.findall(r"^echo .*socat.*", (ROOT / "README.md").read_text(), re.MULTILINE)
    (tmp_path / "webward").symlink_to(gateway.profile)
    printed = shell(line.replace("https://example.com", slow_url), XDG_RUNTIME_DIR=str(tmp_path))
    assert page(json.loads(printed))["content"] == "worth the wait"


def test_the_line_that_serve_prints_works(unstarted, slow_url, socat):
    command = [WEBWARD, "serve", "--profile", unstarted.profile]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=clean_environment()) as daemon:
        try:
            assert str(unstarted.socket) in daemon.stdout.readline()
            line = daemon.stdout.readline().removeprefix("Try: ")
            assert json.loads(shell(line.replace("https://example.com", slow_url)))["ok"]
        finally:
            daemon.terminate()


def test_the_readmes_agent_commands_work(gateway):
    section = (ROOT / "README.md").read_text().partition("## Giving agents rules")[2].partition("## ")[0]
    lines = re.findall(r"^webward ([^#\n]+)", section, re.MULTILINE)
    assert [gateway.cli(*line.split()).returncode for line in lines] == [0, 0, 0, 3, 0, 0]


def test_every_setting_and_error_code_is_documented():
    text = (ROOT / "docs/settings.md").read_text()
    config_schema.parse(re.search(r"```json(.*?)```", text, re.DOTALL)[1].encode())
    schema = config_schema.json_schema()
    names = {name for section in (schema, *schema["$defs"].values()) for name in section["properties"]}
    assert [name for name in names if not re.search(rf"[`.]{re.escape(name)}[`.]", text)] == []
    assert [code for code in Code if f"`{code}`" not in (ROOT / "docs/protocol.md").read_text()] == []


@pytest.mark.parametrize("source", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(source):
    for name, anchor in re.findall(r"\]\(([\w./-]+\.md)(?:#([\w-]+))?\)", source.read_text()):
        headings = re.findall(r"^#+ (.*)", (source.parent / name).read_text(), re.MULTILINE)
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]
