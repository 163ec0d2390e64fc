"""Reads a program's request, and refuses one that is ambiguous or that does more than read."""

import asyncio
import re

from aiohttp import web
from aiohttp.http import HttpProcessingError

from gateway.common.wire import Code, GatewayError
from gateway.downloads import git
from gateway.net.urls import Url, parse_url
from gateway.policy.agents import Agent
from gateway.policy.downloads import needs_tunnel

_MAX_HEAD_BYTES = 2**15
_BODY_SECONDS = 30
_AUTHORITY = re.compile(r"[^/\\@?#\s]+")


def url_of(request: web.BaseRequest, origin: str | None) -> Url:
    """`origin` is that of the CONNECT, if there was one."""
    target = request._message.path  # aiohttp's public forms leave out the scheme and host.
    if origin and target.startswith("/"):
        return parse_url(origin + target)
    if not target.lower().startswith(("http://", "https://")):
        raise GatewayError(Code.INVALID_REQUEST, "Give a whole URL, as in: GET https://example.com/file HTTP/1.1")
    return parse_url(target)


def check_hosts(request: web.BaseRequest, url: Url, origin: str | None, tls_name: str | None) -> None:
    """One address often serves many sites, so every name in a request must be the one that is judged."""
    hosts = request.headers.getall("Host", [url.authority])
    is_same = all(_AUTHORITY.fullmatch(each) and _origin(url.scheme, each) == url.origin for each in hosts)
    if not is_same or origin not in (None, url.origin) or tls_name not in (None, url.host):
        message = "The request's URL, Host header, TLS name and CONNECT do not all name one host. Make them agree."
        raise GatewayError(Code.DOMAIN_DENIED, message, rule="downloads: the request names two hosts")


async def body_of(request: web.BaseRequest, agent: Agent, url: Url) -> bytes | None:
    """None, unless it is git's fetch. Raises if the request would send anything else."""
    if sum(len(name) + len(value) for name, value in request.raw_headers) > _MAX_HEAD_BYTES:
        raise GatewayError(Code.INVALID_REQUEST, f"The headers are over {_MAX_HEAD_BYTES // 1024} KiB. Send fewer.")
    # curl and Java offer h2c unasked, and carry on in HTTP/1.1 when the offer is passed over.
    if request.headers.getall("Upgrade", []) not in ([], ["h2c"]):
        raise needs_tunnel(agent, "The request asks for an upgrade, such as to a WebSocket.")
    if git.is_greeting(url, "receive-pack"):
        raise needs_tunnel(agent, "This is a git push.")
    if request.method in ("GET", "HEAD"):
        if request.body_exists or request.content_length or "Transfer-Encoding" in request.headers:
            raise needs_tunnel(agent, f"This {request.method} has a body.")
        return None
    if not (request.method == "POST" and git.is_fetch(url) and request.content_type == git.REQUEST_TYPE):
        raise needs_tunnel(agent, f"The request's method is {request.method[:20]}.")
    if agent.only_urls is not None:
        raise needs_tunnel(agent, f"git's fetch sends object ids, and the agent {agent.name} is held to seen links.")
    try:
        return await asyncio.to_thread(git.rewritten, await _read(request), request.headers.get("Content-Encoding", ""))
    except ValueError as error:
        raise needs_tunnel(agent, f"The body of this git fetch cannot be passed on: {error}.") from None


async def _read(request: web.BaseRequest) -> bytes:
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            while piece := await request.content.readany():
                body += piece
                if len(body) > git.MAX_BODY_BYTES:
                    raise ValueError(f"it is over {git.MAX_BODY_BYTES // 2**20} MiB")
    except (OSError, HttpProcessingError, web.RequestPayloadError):
        raise GatewayError(Code.INVALID_REQUEST, "The request's body is malformed, or never came whole.") from None
    return bytes(body)


def _origin(scheme: str, authority: str) -> str | None:
    try:
        return parse_url(f"{scheme}://{authority}").origin
    except GatewayError:
        return None
