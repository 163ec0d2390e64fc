"""The first request on a connection to the proxy, which decides whether it is a tunnel, and its refusal."""

import asyncio
import re
import socket
from contextlib import suppress
from typing import NamedTuple

from gateway.common.wire import REFUSALS, REFUSED_HEADER, Code, GatewayError
from gateway.downloads.caller import status_of
from gateway.net.sockets import peek
from gateway.net.urls import Url, parse_url
from gateway.policy.tunnels import name_of

_MAX_HEAD_BYTES = 2**15
_HEAD_SECONDS = 10
_REQUEST_LINE = re.compile(r"([A-Z-]+) (\S+) HTTP/1\.[01]\r?\n")
_AUTHORITY = re.compile(r"[^/\\@?#]+:[0-9]+")
_HEAD_END = re.compile(rb"\r?\n\r?\n")


class Opening(NamedTuple):
    head: bytes
    connect_to: Url | None
    """None if the request is plain HTTP."""


async def read_opening(client: socket.socket) -> Opening:
    """Whatever follows the request's head stays unread."""
    head, end = b"", None
    with suppress(OSError):
        async with asyncio.timeout(_HEAD_SECONDS):
            while not end and len(head) < _MAX_HEAD_BYTES and (more := await peek(client, _MAX_HEAD_BYTES - len(head))):
                end = _HEAD_END.search(head + more, max(len(head) - 3, 0))
                head += client.recv(end.end() - len(head) if end else len(more))
    line = _REQUEST_LINE.match(head.decode(errors="replace"))
    if not (end and line) or (line[1] == "CONNECT" and not _AUTHORITY.fullmatch(line[2])):
        limit = f"with at most {_MAX_HEAD_BYTES // 1024} KiB of headers"
        raise GatewayError(Code.INVALID_REQUEST, f"This proxy takes CONNECT HOST:PORT, or GET and a URL, {limit}.")
    return Opening(head, parse_url(f"https://{line[2]}") if line[1] == "CONNECT" else None)


def refuse(client: socket.socket, url: Url | None, error: GatewayError) -> None:
    body, status = f"{error.message}\n".encode(), status_of(error)
    lines = [f"HTTP/1.1 {status.value} {status.phrase}", "Content-Type: text/plain; charset=utf-8"]
    if url and error.code in REFUSALS:
        lines.append(f"{REFUSED_HEADER}: {name_of(url)} {'unlisted' if 'remedy' in error.details else 'other'}")
    lines += [f"Webward-Error: {error.code.value}", f"Content-Length: {len(body)}", "Connection: close", "", ""]
    with suppress(OSError):
        client.send("\r\n".join(lines).encode() + body)
        client.recv(2**20)  # Closing with input unread would reset the connection, and the reason could be lost.
