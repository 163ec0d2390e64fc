"""One tunnel, from its CONNECT request to its last byte."""

import asyncio
import re
import socket
from collections.abc import Callable
from contextlib import closing, suppress

from gateway.common.text import one_line
from gateway.common.wire import REFUSALS, REFUSED_HEADER, Code, GatewayError
from gateway.net.outbound import Outbound
from gateway.net.urls import Url, parse_url
from gateway.policy.tunnels import name_of
from gateway.tunnels.hello import HelloReader
from gateway.tunnels.pump import Pump

_MAX_HEAD_BYTES = 2**14
_HEAD_SECONDS = 10
_HALF_CLOSED_SECONDS = 60  # How long one direction may be silent once the other has ended.
_REQUEST_LINE = re.compile(r"([A-Z]+) (\S+) HTTP/1\.[01]\r?\n")
_AUTHORITY = re.compile(r"[^/\\@?#]+:[0-9]+")
_HEAD_END = re.compile(rb"\r?\n\r?\n")
_STATUSES = {Code.INVALID_REQUEST: "400 Bad Request", Code.INVALID_URL: "400 Bad Request"}
_STATUSES |= {Code.BUSY: "503 Service Unavailable", Code.TIMEOUT: "504 Gateway Timeout"}
_STATUSES |= dict.fromkeys(REFUSALS, "403 Forbidden")


class Tunnel:
    def __init__(self, client: socket.socket, outbound: Outbound) -> None:
        self.url: Url | None = None
        self._client, self._outbound, self._loop = client, outbound, asyncio.get_running_loop()
        self._first_bytes = b""
        self._pumps: list[Pump] = []

    @property
    def traffic(self) -> tuple[int, int]:
        """The bytes sent and received so far."""
        return (self._pumps[0].moved, self._pumps[1].moved) if self._pumps else (0, 0)

    async def run(self, admit: Callable[[Url], None], seconds: float) -> None:
        """`seconds` is for connecting. Raises GatewayError, which the client has been told of if it could be."""
        try:
            admit(url := await self._read_request())
            try:
                async with asyncio.timeout(seconds):
                    server = await self._outbound.connect(url)
            except TimeoutError:
                raise GatewayError(Code.TIMEOUT, f"{url.host} did not answer within {seconds} s. Try again.") from None
        except GatewayError as error:
            self._refuse(error)
            raise
        with closing(server), suppress(OSError):
            _keep_alive(server)
            await self._loop.sock_sendall(self._client, b"HTTP/1.1 200 Connection established\r\n\r\n")
            await self._relay(url, server)

    async def _read_request(self) -> Url:
        data = b""
        with suppress(TimeoutError, OSError):
            async with asyncio.timeout(_HEAD_SECONDS):
                while not _HEAD_END.search(data) and len(data) < _MAX_HEAD_BYTES and (more := await self._receive()):
                    data += more
        end, line = _HEAD_END.search(data), _REQUEST_LINE.match(data.decode(errors="replace"))
        if not (end and line) or (line[1] == "CONNECT" and not _AUTHORITY.fullmatch(line[2])):
            raise GatewayError(Code.INVALID_REQUEST, "This proxy takes only CONNECT HOST:PORT.")
        self.url = parse_url(f"https://{line[2]}" if line[1] == "CONNECT" else line[2])
        if line[1] != "CONNECT":
            raise GatewayError(
                Code.DOMAIN_DENIED,
                "This proxy opens only tunnels, and passes on no plain HTTP. Use https, or: webward fetch URL",
                rule="tunnels: CONNECT only",
            )
        self._first_bytes = data[end.end() :]
        return self.url

    async def _relay(self, url: Url, server: socket.socket) -> None:
        up, down = self._pumps = [Pump(self._client, server), Pump(server, self._client)]

        async def send() -> None:
            await self._loop.sock_sendall(server, hello := await self._checked_hello(url))
            up.moved += len(hello)
            await up.run()

        tasks = {asyncio.create_task(send()), asyncio.create_task(down.run())}  # In SSH the server speaks first.
        try:
            pending, traffic = tasks, None
            while pending and (pending == tasks or self.traffic != traffic):
                traffic, seconds = self.traffic, None if pending == tasks else _HALF_CLOSED_SECONDS
                done, pending = await asyncio.wait(pending, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    task.result()
                    traffic = None
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)  # They must let go of the sockets before those close.

    async def _checked_hello(self, url: Url) -> bytes:
        """The client's first bytes. One address often serves many sites, and TLS chooses among them by name."""
        reader, hello, data = HelloReader(), b"", self._first_bytes
        while not reader.is_done:
            if not (data := data or await self._receive()):
                return b""
            reader.feed(data)
            hello, data = hello + data, b""
        if not reader.is_valid or reader.name not in (None, url.host):
            named = one_line(reader.name, 100) if reader.name else "no host that can be read"
            raise GatewayError(
                Code.DOMAIN_DENIED, "The TLS hello is for another host.", rule=f"tunnels: the TLS hello names {named}"
            )
        return hello

    async def _receive(self) -> bytes:
        return await self._loop.sock_recv(self._client, _MAX_HEAD_BYTES)

    def _refuse(self, error: GatewayError) -> None:
        body = f"{error.message}\n".encode()
        lines = [f"HTTP/1.1 {_STATUSES.get(error.code, '502 Bad Gateway')}", "Content-Type: text/plain; charset=utf-8"]
        if self.url and error.code in REFUSALS:
            lines.append(
                f"{REFUSED_HEADER}: {name_of(self.url)} {'unlisted' if 'remedy' in error.details else 'other'}"
            )
        lines += [f"Content-Length: {len(body)}", "Connection: close", "", ""]
        with suppress(OSError):
            self._client.send("\r\n".join(lines).encode() + body)


def _keep_alive(server: socket.socket) -> None:
    """A stream must outlast a reader's pause or a short outage, and must still end if the server has gone."""
    if server.family != socket.AF_UNIX:
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 0)
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60)
        server.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
