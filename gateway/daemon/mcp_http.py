"""MCP over Streamable HTTP, at /mcp. The bearer token is an agent's token, and names that agent."""

import asyncio
import logging
import secrets
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

import orjson
from aiohttp import web
from aiohttp.http import HttpProcessingError

from gateway.common import mcp
from gateway.common.wire import MAX_LINE_BYTES, PREFIX, Code, GatewayError, Json
from gateway.daemon import framing
from gateway.daemon.rules import LiveRules
from gateway.state.audit import Audit, Entry

MAX_CONNECTIONS = 256

_OWN_NAMES = ("localhost", "host.docker.internal", "host.containers.internal")
_IDLE_SECONDS = 30
_BAD_REQUESTS = (mcp.PARSE_ERROR, mcp.INVALID_REQUEST, mcp.UNSUPPORTED_VERSION)

log = logging.getLogger(__name__)
# aiohttp logs a malformed request with the line at fault, which may hold a token. Its sender is told anyway.
log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))


class McpServer:
    def __init__(self, rules: LiveRules, audit: Audit, answer: Callable[[framing.Request], Awaitable[Json]]) -> None:
        self._rules, self._audit, self._answer = rules, audit, answer
        self._calls: dict[asyncio.Future[Json], tuple[object, str, object]] = {}
        """Each one's caller, request id and connection."""
        self._http = web.Server(
            self._handle, handler_cancellation=True, logger=log, access_log=None, keepalive_timeout=_IDLE_SECONDS
        )
        self._listener: asyncio.Server | None = None

    async def open(self, listen: str) -> None:
        """Raises OSError if the address cannot be had."""
        host, _, port = listen.rpartition(":")
        self._address = ip_address(host.strip("[]"))
        family = socket.AF_INET if self._address.version == 4 else socket.AF_INET6
        sock = socket.create_server((str(self._address), int(port)), family=family)
        self._listener = await asyncio.get_running_loop().create_server(self._accept, sock=sock)

    async def close(self) -> None:
        if self._listener:
            self._listener.close()
        self._http.pre_shutdown()
        await self._http.shutdown(1)

    def _accept(self) -> web.RequestHandler:
        """Anyone can connect, so the oldest connection without a call makes room for a new one."""
        if len(connections := self._http.connections) >= MAX_CONNECTIONS:
            busy = {connection for *_, connection in self._calls.values()}
            if idle := next((each for each in connections if each.transport and each not in busy), None):
                idle.force_close()
        return self._http()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        origin = request.headers.get("Origin")
        if not self._is_own(f"http://{request.host}") or origin not in (None, f"http://{request.host}"):
            return _refusal(403, "The Host or Origin is not this server's own.")
        if request.path != "/mcp":
            return _refusal(404, "MCP is served at /mcp.")
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        try:
            registry = self._rules.current().registry
        except GatewayError:
            return _refusal(503, "The daemon's settings are invalid. The operator can run: webward doctor")
        if scheme.lower() != "bearer" or not token.isascii() or not (agent := registry.owner_of_token(token.strip())):
            refusal = GatewayError(Code.UNAUTHORIZED, "Send an agent's token as the bearer token.", rule="mcp: token")
            self._audit.record(entry := Entry("(no token)", None, "mcp"))
            entry.conclude(refusal)
            return _refusal(401, refusal.message, {"WWW-Authenticate": "Bearer"})
        if request.method != "POST":
            return _refusal(405, "This server has no stream or session to open or end.", {"Allow": "POST"})
        return await self._post(request, agent.name, token.strip())

    async def _post(self, request: web.BaseRequest, agent: str, token: str) -> web.StreamResponse:
        if (prefix := request.query.get("prefix", "")) and not PREFIX.fullmatch(prefix):
            return _refusal(400, "prefix must be a letter, then up to 31 letters, digits, _ or -.")
        try:
            body = framing.decode(await request.clone(client_max_size=MAX_LINE_BYTES).read())
        except GatewayError:
            return _json(400, mcp.failure({}, mcp.PARSE_ERROR, "The body is not JSON."))
        # The session only tells apart the ids of two hosts that have one token.
        caller = agent, request.headers.get("Mcp-Session-Id")
        calls: dict[asyncio.Future[Json], Json] = {}
        for each in body if mcp.is_batch(body) else [body]:
            message = each if isinstance(each, dict) else {}
            if mcp.is_request(each):
                arguments = {"message": message, "host": request.query.get("host")}
                asked = framing.Request(0, None, "mcp", arguments, agent, token, None, False, prefix, True, None)
                calls[call := asyncio.ensure_future(self._answer(asked))] = message
                self._calls[call] = caller, repr(message.get("id")), request.protocol
            else:
                self._cancel(caller, mcp.cancelled_id(message))
        if not calls:
            return web.Response(status=202)
        try:
            answers = await self._answers(calls)
        except GatewayError as error:
            return _refusal(503, error.message, {"Retry-After": "1"})
        is_hello = any(message.get("method") == "initialize" for message in calls.values())
        session = {"Mcp-Session-Id": secrets.token_hex(16)} if is_hello else {}
        if mcp.is_batch(body):
            return _json(200, answers, session)
        return _json(400 if answers[0].get("error", {}).get("code") in _BAD_REQUESTS else 200, answers[0], session)

    async def _answers(self, calls: dict[asyncio.Future[Json], Json]) -> list[Json]:
        """`calls` has each call's request."""
        try:
            await asyncio.gather(*calls, return_exceptions=True)  # If it is cancelled, so are they.
        finally:
            for call in calls:
                del self._calls[call]
        return [
            mcp.failure(message, mcp.INTERNAL_ERROR, "Cancelled.")
            if call.cancelled()
            else call.result()["data"]["message"]
            for call, message in calls.items()
        ]

    def _cancel(self, caller: object, request_id: str | int | None) -> None:
        for call, about in self._calls.items():
            if request_id is not None and about[:2] == (caller, repr(request_id)):
                call.cancel()

    def _is_own(self, url: str) -> bool:
        """A name that someone else's DNS controls must not pass, or a web page could rebind it to this port."""
        with suppress(ValueError):
            if (host := urlsplit(url).hostname or "") in _OWN_NAMES:
                return host == "localhost" or not self._address.is_loopback
            return ip_address(host).is_loopback or ip_address(host) == self._address or self._address.is_unspecified
        return False


def _refusal(status: int, text: str, headers: dict[str, str] | None = None) -> web.Response:
    return _json(status, mcp.failure({}, mcp.INVALID_REQUEST, text), headers)


def _json(status: int, value: Json | list[Json], headers: dict[str, str] | None = None) -> web.Response:
    return web.Response(status=status, body=orjson.dumps(value), content_type="application/json", headers=headers)
