import base64
import io
import random

import pytest
from PIL import ExifTags, Image

from gateway.common.wire import Code, GatewayError
from gateway.extract.job import Job
from gateway.extract.reading import read


def encoded(picture, kind, **options):
    picture.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def shown(body):
    reading = read(Job("https://a.example/picture", "application/octet-stream"), body)
    picture = Image.open(io.BytesIO(base64.b64decode(reading.image.data)))
    assert (Image.MIME[picture.format], picture.size) == (
        reading.image.mime_type,
        (reading.image.width, reading.image.height),
    )
    return reading, picture


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF", "WEBP"])
def test_a_picture_is_scaled_down(kind):
    reading, picture = shown(encoded(Image.new("RGB", (3000, 200), "red"), kind))
    assert reading.content == f"A {kind} image of 3000 x 200 pixels, scaled to 1500 x 100."
    assert picture.getpixel((9, 9)) == pytest.approx((255, 0, 0), abs=3)


def test_noise_is_made_small_enough():
    noise = Image.frombytes("L", (1200, 1200), random.Random(1).randbytes(1200**2))
    assert len(shown(encoded(noise, "JPEG"))[0].image.data) <= 400_000


def test_a_photograph_is_turned_upright_and_loses_its_metadata():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, "swordfish"
    reading, picture = shown(encoded(Image.new("RGB", (40, 20)), "JPEG", exif=exif, comment="swordfish"))
    assert (reading.content, picture.size) == ("A JPEG image of 20 x 40 pixels.", (20, 40))
    assert b"swordfish" not in base64.b64decode(reading.image.data)


@pytest.mark.parametrize(("mode", "colour", "grey"), [("RGBA", (0, 0, 0, 0), 255), ("I;16", 0x8000, 128), ("1", 0, 0)])
def test_transparency_and_depth_look_as_on_a_white_page(mode, colour, grey):
    assert shown(encoded(Image.new(mode, (4, 4), colour), "PNG"))[1].getpixel((0, 0)) == (grey,) * 3


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (encoded(Image.new("1", (8000, 8000)), "PNG"), Code.TOO_LARGE),
        (encoded(Image.linear_gradient("L"), "PNG")[:200], Code.UNSUPPORTED_TYPE),
        (encoded(Image.linear_gradient("L"), "JPEG")[:900], Code.UNSUPPORTED_TYPE),
    ],
    ids=["bomb", "half a png", "half a jpeg"],
)
def test_a_picture_that_cannot_be_shown_is_refused(body, code):
    with pytest.raises(GatewayError) as refusal:
        shown(body)
    assert refusal.value.code == code
