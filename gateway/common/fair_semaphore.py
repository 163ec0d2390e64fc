"""A semaphore that is fair among agents, so that one with a long queue cannot starve one with a single call."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager


class AgentGroup:
    """The agents that wait for one thing together. They may come and go meanwhile."""

    def __init__(self, name: str) -> None:
        self.names = dict.fromkeys([name])  # An ordered set.
        self._watchers: list[Callable[[], None]] = []

    def become(self, names: Iterable[str]) -> None:
        self.names = dict.fromkeys(names)
        for watcher in self._watchers:
            watcher()

    @contextmanager
    def watch(self, watcher: Callable[[], None]) -> Iterator[None]:
        """Call `watcher` now, and whenever someone comes or goes."""
        self._watchers.append(watcher)
        try:
            watcher()
            yield
        finally:
            self._watchers.remove(watcher)


class FairSemaphore:
    """At most `capacity` places, and at most `share` of them for one agent.

    A free place goes to the waiting agent that holds the fewest; equals take turns. A party stands in the queue of
    each of its members, and so goes when the best placed of them would.
    """

    def __init__(self, capacity: int, share: int | None = None) -> None:
        self._free = capacity
        self._share = share or capacity
        self._held: Counter[str] = Counter()
        self._waiting: dict[str, dict[asyncio.Future[str], None]] = {}

    @property
    def idle(self) -> bool:
        return not self._held and not self._waiting

    @asynccontextmanager
    async def take(self, who: str | AgentGroup) -> AsyncIterator[str]:
        """Hold a place. Gives the name of the agent that it counts against."""
        party = AgentGroup(who) if isinstance(who, str) else who
        ticket: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        try:
            try:
                with party.watch(lambda: self._queue(ticket, party.names)):
                    holder = await ticket
            finally:
                self._queue(ticket, {})
            yield holder
        finally:
            if ticket.done() and not ticket.cancelled():
                self._free += 1
                self._held -= Counter([ticket.result()])
                self._grant()

    def _queue(self, ticket: asyncio.Future[str], names: dict[str, None]) -> None:
        """Have `ticket` in the queues of just these agents."""
        for agent in self._waiting.keys() - names.keys():
            self._waiting[agent].pop(ticket, None)
            if not self._waiting[agent]:
                del self._waiting[agent]
        for agent in names:
            self._waiting.setdefault(agent, {}).setdefault(ticket)
        self._grant()

    def _grant(self) -> None:
        while self._free and self._waiting:
            agent = min(self._waiting, key=self._held.__getitem__)
            if self._held[agent] >= self._share:
                return
            queue = self._waiting.pop(agent)
            del queue[ticket := next(iter(queue))]
            if queue:
                self._waiting[agent] = queue  # At the back, which is what makes equals take turns.
            if not ticket.done():
                self._free -= 1
                self._held[agent] += 1
                ticket.set_result(agent)
