"""One provider key's queue: agents take turns, and requests leave no faster than the provider allows."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from gateway.common.fair_semaphore import AgentGroup, FairSemaphore
from gateway.search.provider import ProviderError, Trouble

MAX_HOLD_SECONDS = 3600

_MARGIN = 1.05  # The provider counts arrivals, which are less even than departures.
_ANSWER_SECONDS = 0.5  # A request that leaves nearer to its deadline than this would be paid for and time out.
_WARY_SECONDS = 60
_LONGEST_WINDOW = 60
_RATE_HEADERS = ("Limit", "Remaining", "Reset")
_FIRST_NUMBER = re.compile(r"\s*([0-9]{1,6})(?![0-9])")
_FIRST_WINDOW = re.compile(r"[^,]*;\s*w=([0-9]{1,9})")


class Queue:
    def __init__(self, interval: float) -> None:
        self._turns = FairSemaphore(1)
        self._interval = interval
        self._last_sent = self._held_until = self._stated_until = self._wary_until = -float("inf")
        self._held_for = Trouble.RATE
        self._news = asyncio.Event()

    @asynccontextmanager
    async def turn(self, party: AgentGroup, deadline: Callable[[], float]) -> AsyncIterator[None]:
        """Wait until a request may leave. It is taken to leave as the block ends, unless the block raises."""

        def follow_deadline() -> None:
            if not patience.expired():
                patience.reschedule(deadline() - _ANSWER_SECONDS)

        async with AsyncExitStack() as place:
            try:
                # Whoever is ahead may have the time for a longer wait.
                async with asyncio.timeout(None) as patience:
                    with party.watch(follow_deadline):
                        await place.enter_async_context(self._turns.take(party))
            except TimeoutError:
                raise self._refusal() from None
            await self._open(deadline)
            yield
            self._last_sent = _now()

    def learn(self, headers: Mapping[str, str]) -> None:
        """Take the rate from a reply. Where the headers list several windows, the first is the short one."""
        limit, left, reset = (_FIRST_NUMBER.match(headers.get(f"X-RateLimit-{n}", "")) for n in _RATE_HEADERS)
        stated = _FIRST_WINDOW.match(headers.get("X-RateLimit-Policy", ""))
        window = int(stated[1]) if stated else 1
        if limit and int(limit[1]) and window <= _LONGEST_WINDOW:  # A limit of 0 means uncapped, or nothing at all.
            self._interval = window / int(limit[1])
            if left and reset and not int(left[1]):
                self.hold(Trouble.RATE, min(int(reset[1]), window))
            self._news.set()

    def hold(self, trouble: Trouble, seconds: float) -> None:
        if (until := _now() + min(seconds, MAX_HOLD_SECONDS)) > self._held_until:
            self._held_until, self._stated_until, self._held_for = until, _now() + seconds, trouble

    def slow_down(self) -> None:
        """After a 429, send one request a second for a while: the key may be in use elsewhere too."""
        self._wary_until = _now() + _WARY_SECONDS

    async def _open(self, deadline: Callable[[], float]) -> None:
        while (opens := self._opens_at()) > _now():
            if opens >= deadline() - _ANSWER_SECONDS or (self._held_for is Trouble.QUOTA and self._held_until > _now()):
                raise self._refusal()
            self._news.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout_at(opens):
                    await self._news.wait()

    def _refusal(self) -> ProviderError:
        if self._held_until > _now():
            return ProviderError(self._held_for, "", wait=self._stated_until - _now())
        return ProviderError(Trouble.RATE, "too many are queued", wait=max(self._opens_at() - _now(), 1))

    def _opens_at(self) -> float:
        interval = max(self._interval, 1.0 if _now() < self._wary_until else 0.0)
        return max(self._last_sent + interval * _MARGIN, self._held_until)


def _now() -> float:
    return asyncio.get_running_loop().time()
