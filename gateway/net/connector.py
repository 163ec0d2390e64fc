"""The connector that dials only addresses it has checked.

A name is resolved once for each new connection. The answers are judged, and those same answers are dialled, so there
is no second lookup for DNS rebinding to win. The URL keeps its host name, so TLS verifies the name and not the address.
"""

import errno
import socket
import ssl
from ipaddress import ip_address
from typing import Any

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult

from gateway.net.guard import Guard
from gateway.net.resolver import Resolver

_UNACKNOWLEDGED_MS = 10_000


class PinningConnector(aiohttp.TCPConnector):
    def __init__(self, guard: Guard, resolver: Resolver, tls: ssl.SSLContext) -> None:
        self.guard = guard
        super().__init__(
            resolver=_CheckingResolver(guard, resolver),
            socket_factory=self._checked_socket,
            use_dns_cache=False,
            ssl=tls,
            limit=0,  # Callers queue fairly before they get here.
        )

    def _checked_socket(self, target: tuple[Any, ...]) -> socket.socket:
        """The backstop: aiohttp calls this for every attempt, even for IP literals, which skip the resolver."""
        family, kind, protocol, _, (host, *_) = target
        try:
            allowed = self.guard.allows(ip_address(host))
        except ValueError:
            allowed = False
        if not allowed:
            raise OSError(errno.EACCES, f"{host} is not a checked address")
        sock = socket.socket(family, kind, protocol)
        if hasattr(socket, "TCP_USER_TIMEOUT"):
            # A pooled connection whose network has gone then fails in time for the request to be sent again.
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _UNACKNOWLEDGED_MS)
        return sock


class _CheckingResolver(AbstractResolver):
    def __init__(self, guard: Guard, resolver: Resolver) -> None:
        self._guard = guard
        self._resolver = resolver

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        answers = await self._resolver.lookup(host)
        self._guard.check_answers(host, port, answers)
        return [
            ResolveResult(
                hostname=host,
                host=str(address),
                port=port,
                family=socket.AF_INET if address.version == 4 else socket.AF_INET6,
                proto=socket.IPPROTO_TCP,
                flags=socket.AI_NUMERICHOST | socket.AI_NUMERICSERV,
            )
            for address in answers
        ]

    async def close(self) -> None:
        self._resolver.forget()
