"""A semaphore that is fair among agents, so that one with a long queue cannot starve one with a single call."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Turns:
    """At most `capacity` places, and at most `share` of them for one agent.

    A free place goes to the waiting agent that holds the fewest; equals take turns.
    """

    def __init__(self, capacity: int, share: int | None = None) -> None:
        self._free = capacity
        self._share = share or capacity
        self._held: Counter[str] = Counter()
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}

    @property
    def idle(self) -> bool:
        return not self._held and not self._waiting

    @asynccontextmanager
    async def take(self, agent: str) -> AsyncIterator[None]:
        await self.acquire(agent)
        try:
            yield
        finally:
            self.release(agent)

    async def acquire(self, agent: str) -> None:
        granted = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(agent, deque()).append(granted)
        self._grant()
        try:
            await granted
        except asyncio.CancelledError:
            if not granted.cancelled():
                self.release(agent)
            elif granted in (queue := self._waiting.get(agent, deque())):
                queue.remove(granted)
                if not queue:
                    del self._waiting[agent]
            raise

    def release(self, agent: str) -> None:
        self._free += 1
        self._held -= Counter([agent])
        self._grant()

    def _grant(self) -> None:
        while self._free and self._waiting:
            agent = min(self._waiting, key=self._held.__getitem__)
            if self._held[agent] >= self._share:
                return
            queue = self._waiting.pop(agent)
            granted = queue.popleft()
            if queue:
                self._waiting[agent] = queue  # At the back, which is what makes equals take turns.
            if not granted.cancelled():
                self._free -= 1
                self._held[agent] += 1
                granted.set_result(None)
