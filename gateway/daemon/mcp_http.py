"""MCP over Streamable HTTP, at /mcp. The bearer token is an agent's token, and names that agent."""

import asyncio
import secrets
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from ipaddress import ip_address
from urllib.parse import urlsplit

import orjson
from aiohttp import web

from gateway.common import http_server, mcp
from gateway.common.buffers import Buffers
from gateway.common.http_server import HttpConnection
from gateway.common.wire import PREFIX, Code, GatewayError, Json
from gateway.daemon import framing
from gateway.daemon.rules import LiveRules
from gateway.state.audit import Audit, Entry

_OWN_NAMES = ("localhost", "host.docker.internal", "host.containers.internal")
_BAD_REQUESTS = (mcp.PARSE_ERROR, mcp.INVALID_REQUEST, mcp.UNSUPPORTED_VERSION)


class McpServer:
    def __init__(
        self, rules: LiveRules, audit: Audit, buffers: Buffers, answer: Callable[[framing.Request], Awaitable[Json]]
    ) -> None:
        self._rules, self._audit, self._buffers, self._answer = rules, audit, buffers, answer
        self._calls: dict[asyncio.Task[Json], tuple[object, str]] = {}
        """Each one's caller and request id."""
        self._http = web.Server(partial(http_server.counted, handler=self._handle), **http_server.OPTIONS)
        self._listener: asyncio.Server | None = None

    async def open(self, listen: str) -> None:
        """Raises OSError if the address cannot be had."""
        host, _, port = listen.rpartition(":")
        self._address = ip_address(host.strip("[]"))
        family = socket.AF_INET if self._address.version == 4 else socket.AF_INET6
        sock = socket.create_server((str(self._address), int(port)), family=family)
        self._listener = await http_server.listen(self._http, sock, self._buffers)

    async def close(self) -> None:
        if self._listener:
            self._listener.close()
        self._http.pre_shutdown()
        await self._http.shutdown(1)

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
        connection = HttpConnection.of(request)
        try:
            body = framing.decode(await connection.read_body(request))
        except web.HTTPClientError as error:
            return _refusal(error.status, error.text or error.reason)
        except GatewayError:
            return _json(400, mcp.failure({}, mcp.PARSE_ERROR, "The body is not JSON."))
        # The session only tells apart the ids of two hosts that have one token.
        caller = agent, request.headers.get("Mcp-Session-Id")
        calls: dict[asyncio.Task[Json], Json] = {}
        turn = asyncio.Lock()
        for each in body if mcp.is_batch(body) else [body]:
            message = each if isinstance(each, dict) else {}
            if mcp.is_request(each):
                arguments = {"message": message, "host": request.query.get("host")}
                asked = framing.Request(0, None, "mcp", arguments, agent, token, None, False, prefix, True, None)
                calls[call := asyncio.create_task(self._call(request, turn, asked))] = message
                self._calls[call] = caller, repr(message.get("id"))
                call.add_done_callback(self._calls.pop)
            else:
                self._cancel(caller, mcp.cancelled_id(message))
        if not calls:
            return web.Response(status=202)
        try:
            with connection.answering():
                return await _Reply(request, connection, calls, is_batch=mcp.is_batch(body)).send()
        finally:
            for call in calls:
                call.cancel()
            await asyncio.gather(*calls, return_exceptions=True)

    async def _call(self, request: web.BaseRequest, turn: asyncio.Lock, asked: framing.Request) -> Json:
        """As on the socket, a batch's calls start one by one, and none starts while the client is not reading."""
        async with turn:
            await asyncio.sleep(0)
            await request.writer.drain()
        answer: Json = (await self._answer(asked))["data"]["message"]
        return answer

    def _cancel(self, caller: object, request_id: str | int | None) -> None:
        for call, about in self._calls.items():
            if request_id is not None and about == (caller, repr(request_id)):
                call.cancel()

    def _is_own(self, url: str) -> bool:
        """A name that someone else's DNS controls must not pass, or a web page could rebind it to this port."""
        with suppress(ValueError):
            if (host := urlsplit(url).hostname or "") in _OWN_NAMES:
                return host == "localhost" or not self._address.is_loopback
            return ip_address(host).is_loopback or ip_address(host) == self._address or self._address.is_unspecified
        return False


class _Reply:
    """The answers to one POST. Each is written as its call ends, and is kept nowhere else."""

    def __init__(
        self,
        request: web.BaseRequest,
        connection: HttpConnection,
        calls: dict[asyncio.Task[Json], Json],
        *,
        is_batch: bool,
    ) -> None:
        """`calls` has each call's request, and loses those that have been answered."""
        self._request, self._connection, self._calls, self._is_batch = request, connection, calls, is_batch
        self._response = web.StreamResponse(headers={"Content-Type": "application/json"})
        if any(message.get("method") == "initialize" for message in calls.values()):
            self._response.headers["Mcp-Session-Id"] = secrets.token_hex(16)

    async def send(self) -> web.StreamResponse:
        try:
            while self._calls:
                await asyncio.wait(self._calls, return_when=asyncio.FIRST_COMPLETED)
                await self._write_finished()
        except GatewayError as error:
            return _refusal(503, error.message, {"Retry-After": "1"})
        except ConnectionError:
            self._response.force_close()
        return self._response

    async def _write_finished(self) -> None:
        for call in [each for each in self._calls if each.done()]:
            answer = self._answer_of(call, self._calls.pop(call))
            data = orjson.dumps(answer)
            if self._is_batch:
                data = b"".join((b"," if self._response.prepared else b"[", data, b"" if self._calls else b"]"))
            else:
                self._response.set_status(400 if answer.get("error", {}).get("code") in _BAD_REQUESTS else 200)
                self._response.content_length = len(data)
            await self._response.prepare(self._request)
            await self._connection.write(self._request, data)

    def _answer_of(self, call: asyncio.Task[Json], message: Json) -> Json:
        if call.cancelled():
            return mcp.failure(message, mcp.INTERNAL_ERROR, "Cancelled.")
        if isinstance(error := call.exception(), GatewayError) and self._response.prepared:  # Too late for a status.
            return mcp.tool_failure(message, error.code, error.message)
        return call.result()


def _refusal(status: int, text: str, headers: dict[str, str] | None = None) -> web.Response:
    return _json(status, mcp.failure({}, mcp.INVALID_REQUEST, text), headers)


def _json(status: int, value: Json, headers: dict[str, str] | None = None) -> web.Response:
    return web.Response(status=status, body=orjson.dumps(value), content_type="application/json", headers=headers)
