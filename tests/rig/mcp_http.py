"""Raw clients of an HTTP port that send or read less than they should."""

import json
import random
import socket
from contextlib import suppress

from PIL import Image

from rig.files import picture


def head(token, length, more=""):
    lines = f"Host: localhost\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\n{more}"
    return f"POST /mcp HTTP/1.1\r\n{lines}\r\n".encode()


def sent(port, data):
    """A connection that has sent `data`, or was closed meanwhile. Its small window keeps replies in the server."""
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(60)
    client.connect(("127.0.0.1", port))
    with suppress(ConnectionError):
        client.sendall(data)
    return client


def unread(port, token, message):
    body = json.dumps(message).encode()
    return sent(port, head(token, len(body)) + body)


def half_sent(port, token):
    return sent(port, head(token, 2**20) + b" " * 10**6)


def image_batch(origin):
    """50 calls that each show five images of nearly the largest size."""
    noise = picture(source=Image.frombytes("RGB", (310, 310), random.Random(0).randbytes(310 * 310 * 3)))
    urls = [origin.serve(f"/{number}.png", noise, type="image/png") for number in range(5)]
    call = {"name": "fetch_content", "arguments": {"urls": urls}}
    return urls, [{"id": number, "method": "tools/call", "params": call} for number in range(50)]
