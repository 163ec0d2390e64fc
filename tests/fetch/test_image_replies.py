"""Images on the socket and the command line."""

import json
import random

import pytest
from PIL import Image

from rig import page
from rig.files import opened, picture


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF", "WEBP"])
def test_an_image_is_in_the_data_and_only_described_in_the_text(gateway, origin, kind):
    url = origin.serve("/", picture(kind), type="application/octet-stream")
    reply = gateway.fetch(url)
    image = page(reply)["image"]
    shown = opened(image["data"])
    assert (image["mimeType"], image["width"], image["height"]) == (Image.MIME[shown.format], *shown.size)
    assert f"A {kind} image of 40 x 20 pixels." in reply["text"]
    assert image["data"] not in reply["text"]
    assert page(gateway.call(tool="fetch_content", args={"url": url, "question": "What colour?"}))["image"] == image


def test_a_cached_image_outlasts_a_restart(unstarted, origin):
    url = origin.serve("/", picture(), type="image/png")
    first = page(unstarted.start().fetch(url))
    unstarted.stop()
    assert page(unstarted.start().fetch(url)) == first | {"cached": True}


@pytest.mark.slow
def test_a_reply_of_six_images_is_bounded(gateway, origin):
    body = picture("PNG", Image.frombytes("L", (1000, 1000), random.Random(1).randbytes(1000**2)))
    reply = gateway.fetch(*(origin.serve(f"/{number}", body, type="image/png") for number in range(6)))
    assert sum("image" in each for each in reply["data"]["pages"]) == 6
    assert len(json.dumps(reply)) < 2_500_000 < 6 * len(body)


@pytest.mark.slow
def test_the_command_describes_an_image_and_saves_it_if_asked(gateway, origin, tmp_path):
    url, file = origin.serve("/", picture(), type="image/png"), tmp_path / "a.png"
    done = gateway.cli("fetch", url)
    assert (done.stdout, "--save-image" in done.stderr) == ("A PNG image of 40 x 20 pixels.", True)
    assert gateway.cli("fetch", url, "--save-image", file).returncode == 0
    refused = gateway.cli("fetch", origin.serve("/text", "words"), "--save-image", file)
    assert (refused.returncode != 0, "no image" in refused.stderr) == (True, True)
    assert "Cannot write" in gateway.cli("fetch", url, "--save-image", tmp_path / "none/a.png").stderr
    with Image.open(file) as saved:
        assert saved.getpixel((0, 0)) == (255, 0, 0)
