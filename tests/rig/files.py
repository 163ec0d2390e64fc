"""A feed and pictures, for the tests of each way to call the daemon."""

import base64
import io

from PIL import Image

FEED = '<rss version="2.0"><channel><title>Pumps</title><item><title>New seals</title></item></channel></rss>'


def picture(kind="PNG", source=None):
    (source or Image.new("RGB", (40, 20), "red")).save(buffer := io.BytesIO(), kind)
    return buffer.getvalue()


def opened(data):
    return Image.open(io.BytesIO(base64.b64decode(data)))
