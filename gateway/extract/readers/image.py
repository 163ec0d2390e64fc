"""A picture, scaled down to what a model can take in and written anew, which drops its metadata."""

import base64
import io
import warnings

import filetype
from PIL import Image as Pillow
from PIL import ImageOps

from gateway.common.wire import Code, GatewayError
from gateway.extract.job import Image, Job, Reading

LONGEST_SIDE = 1500
MAX_IMAGE_BYTES = 300_000
MAX_PIXELS = 50_000_000

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")


def read_image(job: Job, body: bytes) -> Reading:
    try:
        with warnings.catch_warnings(action="ignore"), Pillow.open(io.BytesIO(body), formats=_FORMATS) as source:
            width, height = source.size
            name = "JPEG" if source.format == "MPO" else source.format  # Phones append a second picture.
            is_animated = name != "JPEG" and getattr(source, "is_animated", False)
            image = _encode(_scaled(source), is_photo=name == "JPEG")
    except Pillow.DecompressionBombError:
        raise GatewayError(
            Code.TOO_LARGE, f"The image has over {MAX_PIXELS:,} pixels. Look for a smaller version."
        ) from None
    except (OSError, ValueError, SyntaxError, EOFError, IndexError):
        kind = filetype.guess_mime(body) or job.media_type or "no stated type"
        raise GatewayError(
            Code.UNSUPPORTED_TYPE, f"The URL holds a damaged image ({kind}), which cannot be shown. Use another source."
        ) from None
    if (image.width > image.height) != (width > height):
        width, height = height, width  # Its EXIF orientation turned it.
    scale = f", scaled to {image.width} x {image.height}" if (image.width, image.height) != (width, height) else ""
    frames = " It is animated, and this is its first frame." if is_animated else ""
    return Reading(content=f"A {name} image of {width} x {height} pixels{scale}.{frames}", image=image)


def _scaled(source: Pillow.Image) -> Pillow.Image:
    source.draft(None, (LONGEST_SIDE, LONGEST_SIDE))  # A JPEG can be decoded at a fraction of its size.
    if source.width * source.height > MAX_PIXELS:
        raise Pillow.DecompressionBombError
    if source.mode == "I;16":
        source = source.point(lambda level: level / 256)  # Converting alone would clip nearly all of it to white.
    mode = "RGBA" if source.has_transparency_data else "RGB"
    picture = source if source.mode == mode else source.convert(mode)
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE), Pillow.Resampling.LANCZOS)
    ImageOps.exif_transpose(picture, in_place=True)
    # Diagrams are drawn for a white page, and some clients would show them on black.
    page = Pillow.new("RGB", picture.size, "white")
    page.paste(picture, mask=picture if mode == "RGBA" else None)
    return page


def _encode(picture: Pillow.Image, *, is_photo: bool) -> Image:
    """PNG keeps small print sharp, so it is tried first for all but photographs."""
    while True:
        for name, quality in [("png", 0), ("jpeg", 85), ("jpeg", 65)][is_photo:]:
            picture.save(written := io.BytesIO(), name, quality=quality)
            if written.tell() <= MAX_IMAGE_BYTES:
                return Image(f"image/{name}", base64.b64encode(written.getvalue()).decode(), *picture.size)
        side = max(picture.size) * 3 // 4
        picture.thumbnail((side, side), Pillow.Resampling.LANCZOS)
