"""What makes many agents one considerate client: few connections to a host, and a shared pause when it says 429."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from gateway.common.fair_semaphore import AgentGroup, FairSemaphore
from gateway.common.text import duration
from gateway.common.wire import Code, GatewayError

MAX_CONNECTIONS = 10
AGENT_CONNECTIONS = 8
DEFAULT_PAUSE_SECONDS = 2
MAX_PAUSE_SECONDS = 900


class HostLimiter:
    def __init__(self) -> None:
        self._turns: dict[str, FairSemaphore] = {}
        self._paused_until: dict[str, float] = {}

    @asynccontextmanager
    async def turn(self, host: str, party: AgentGroup, deadline: Callable[[], float]) -> AsyncIterator[None]:
        """Hold one of the host's connections. A 429 that is raised inside pauses the host for everyone."""
        turns = self._turns.setdefault(host, FairSemaphore(MAX_CONNECTIONS, AGENT_CONNECTIONS))
        try:
            async with turns.take(party):
                await self._sit_out_pause(host, deadline)
                try:
                    yield
                except GatewayError as error:
                    if error.details.get("status") == 429:
                        self._pause(host, error.details.get("retryAfter", DEFAULT_PAUSE_SECONDS))
                    raise
        finally:
            if turns.idle and self._turns.get(host) is turns:
                del self._turns[host]

    def is_paused(self, host: str) -> bool:
        return self._paused_until.get(host, 0) > asyncio.get_running_loop().time()

    async def _sit_out_pause(self, host: str, deadline: Callable[[], float]) -> None:
        clock = asyncio.get_running_loop().time
        while (until := self._paused_until.get(host, 0)) > clock():
            if until >= deadline():
                wait = math.ceil(until - clock())
                raise GatewayError(
                    Code.HTTP_STATUS,
                    f"{host} answered HTTP 429 Too Many Requests a short while ago, so it was not asked again. "
                    f"Try again in {duration(wait)}, or use another source.",
                    status=429,
                    retryAfter=wait,
                    rule="host back-off",
                )
            await asyncio.sleep(until - clock())

    def _pause(self, host: str, seconds: float) -> None:
        now = asyncio.get_running_loop().time()
        self._paused_until = {other: until for other, until in self._paused_until.items() if until > now}
        self._paused_until[host] = max(self._paused_until.get(host, 0), now + min(seconds, MAX_PAUSE_SECONDS))
