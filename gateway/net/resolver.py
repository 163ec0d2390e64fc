"""DNS lookups that do not outlast a change of network."""

import socket
import time
from collections.abc import Sequence
from ipaddress import ip_address

import aiodns
import pycares

from gateway.common.wire import Code, GatewayError
from gateway.net.addresses import Address

# c-ares remembers answers and dead servers inside a channel. Short-lived channels forget both.
_CHANNEL_SECONDS = 5
_NO_SUCH_NAME = (aiodns.error.ARES_ENOTFOUND, aiodns.error.ARES_ENODATA)


class Resolver:
    def __init__(self, nameservers: Sequence[str]) -> None:
        self._nameservers = nameservers
        self._channel: aiodns.DNSResolver | None = None
        self._expires = 0.0

    async def lookup(self, host: str) -> list[Address]:
        """Every IPv4 and IPv6 address of `host`, best first."""
        channel = self._open()
        try:
            answer = await channel.getaddrinfo(host, family=socket.AF_UNSPEC, type=socket.SOCK_STREAM)
        except aiodns.error.DNSError as error:
            status, reason = error.args
            advice = "Check the spelling" if status in _NO_SUCH_NAME else "Check the network, then try again"
            message = f"{host} could not be resolved: {reason}. {advice}."
            raise GatewayError(Code.DNS_FAILED, message, detail=reason) from error
        finally:
            del channel  # An error's traceback would keep it, with its thread and descriptors, until a collection.
        return list(dict.fromkeys(ip_address(node.addr[0].decode()) for node in answer.nodes))

    def forget(self) -> None:
        """Make the next lookup ask afresh. Lookups under way keep the old channel, which closes after the last."""
        self._channel = None

    def _open(self) -> aiodns.DNSResolver:
        if self._channel is None or time.monotonic() > self._expires:
            # No search domains: the name that the rules saw is the name that is resolved. c-ares shortens its
            # timeouts after fast answers, so it gets many tries and the call's deadline decides.
            flags = pycares.ARES_FLAG_NOSEARCH | pycares.ARES_FLAG_EDNS
            try:
                self._channel = aiodns.DNSResolver(self._nameservers, flags=flags, tries=6)
            except pycares.AresError as error:
                message = f"DNS could not be set up: {error.args[-1]}. Check the network, then try again."
                raise GatewayError(Code.DNS_FAILED, message, detail=error.args[-1]) from error
            self._expires = time.monotonic() + _CHANNEL_SECONDS
        return self._channel
