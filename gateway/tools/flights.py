"""Merges identical calls into one trip to the network.

The trip belongs to no caller. Each waits under its own deadline, rules and budget, and leaves alone if one of those
says so. Every caller still aboard is allowed all that the trip has done or is about to do, and the trip ends when the
last has left.
"""

import asyncio
import time
import traceback
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from gateway.common.fair_semaphore import AgentGroup
from gateway.common.wire import Code, GatewayError
from gateway.policy.agents import Agent
from gateway.state.audit import Entry

if TYPE_CHECKING:
    from gateway.tools.call import Call

T = TypeVar("T")

_LAST_CHANCE = 1 / 3  # Of the time allowed. Under overload, a trip that sets out later is paid for and then times out.


@dataclass(frozen=True, slots=True, eq=False)
class Waiter(Generic[T]):
    call: "Call"
    entry: Entry
    answer: asyncio.Future[T] = field(default_factory=lambda: asyncio.get_running_loop().create_future())


class Flight(Generic[T]):
    def __init__(self, first: Waiter[T], work: Callable[["Flight[T]"], Coroutine[Any, Any, T]]) -> None:
        self.stage = "waiting for its turn"
        self.is_crowded_out: Callable[[], bool] = lambda: False
        """Whether it has yet to set out, only because others are ahead of it."""
        self.waiters = [first]
        self.party = AgentGroup(first.call.agent.name)
        self.asked_at = time.time()
        self.closes_at = first.call.deadline  # Or a stream of newcomers could keep a hung request alive for ever.
        self.task = asyncio.create_task(work(self))
        self.task.add_done_callback(self._land)
        self._check: Callable[[Agent], None] = lambda agent: None

    @property
    def leader(self) -> Waiter[T]:
        """The caller whose budget is used."""
        if not self.waiters:
            raise asyncio.CancelledError
        return self.waiters[0]

    @property
    def deadline(self) -> float:
        return max(waiter.call.deadline for waiter in (self.leader, *self.waiters))

    def require(self, check: Callable[[Agent], None]) -> None:
        """Turn away every caller, present or future, for whom `check` raises."""
        self._check = check
        for waiter in list(self.waiters):
            try:
                check(waiter.call.agent)
            except GatewayError as error:
                self._dismiss(waiter, error)
        if not self.waiters:
            raise asyncio.CancelledError

    async def pay(self, *, search: bool) -> None:
        """Charge one operation to the first caller that can afford it."""
        await self.leader.call.services.outbound.prepare()  # A fault in the settings costs nothing.
        while True:
            payer = self.leader
            try:
                await payer.call.reserve(search=search)
            except GatewayError as error:
                if payer.entry.cache == "merged":  # But a miss that it paid for stays one.
                    payer.entry.cache = None
                self._dismiss(payer, error)
            else:
                payer.entry.cache = "bypass" if payer.call.fresh else "miss"
                return

    def shed(self, waiter: Waiter[T]) -> None:
        if self.is_crowded_out():
            why = "More pages are being asked for than can be read in time, so this one was not requested."
            self._dismiss(waiter, GatewayError(Code.BUSY, f"{why} It cost nothing. Repeat the call shortly."))

    def join(self, waiter: Waiter[T]) -> None:
        self._check(waiter.call.agent)
        waiter.entry.cache = "merged"
        self.waiters.append(waiter)
        self._regroup()

    def leave(self, waiter: Waiter[T]) -> None:
        if waiter in self.waiters:
            self.waiters.remove(waiter)
            self._regroup()

    def _regroup(self) -> None:
        if self.waiters:
            self.party.become(waiter.call.agent.name for waiter in self.waiters)
        else:
            self.task.cancel()

    def _dismiss(self, waiter: Waiter[T], error: GatewayError) -> None:
        if not waiter.answer.done():
            waiter.answer.set_exception(error)
        self.leave(waiter)

    def _land(self, task: asyncio.Task[T]) -> None:
        error = GatewayError(Code.CANCELLED, "The request was cancelled.") if task.cancelled() else task.exception()
        if isinstance(error, GatewayError):
            _let_go_of_frames(error)
        for waiter in self.waiters:
            if waiter.answer.done():
                continue
            if error:
                waiter.answer.set_exception(error)
            else:
                waiter.answer.set_result(task.result())


def _let_go_of_frames(error: BaseException | None) -> None:
    """They hold the body, in a cycle that an idle daemon would not collect for hours."""
    while error:
        traceback.clear_frames(error.__traceback__)
        error = error.__cause__ or error.__context__


class Flights:
    def __init__(self) -> None:
        self._by_key: dict[tuple[str, bool], Flight[Any]] = {}

    async def share(
        self, key: str, call: "Call", entry: Entry, work: Callable[[Flight[T]], Coroutine[Any, Any, T]]
    ) -> T:
        """The result of the flight under `key`, which is started with `work` if there is none to join."""
        waiter: Waiter[T] = Waiter(call, entry)
        slot = key, call.fresh
        flight = self._by_key.get(slot)
        if flight and flight.waiters and asyncio.get_running_loop().time() < flight.closes_at:
            flight.join(waiter)
        else:
            flight = self._by_key[slot] = Flight(waiter, work)
            flight.task.add_done_callback(lambda task: self._forget(slot, task))
        last_chance = call.deadline - call.settings.fetch.timeout * _LAST_CHANCE
        shedding = asyncio.get_running_loop().call_at(last_chance, flight.shed, waiter)
        try:
            async with asyncio.timeout_at(call.deadline):
                return await waiter.answer
        except TimeoutError:
            raise GatewayError(
                Code.TIMEOUT,
                f"Gave up after {call.settings.fetch.timeout} s (fetch.timeout), while {flight.stage}. "
                "Try again later, or use another source.",
            ) from None
        finally:
            shedding.cancel()
            flight.leave(waiter)

    def _forget(self, slot: tuple[str, bool], task: asyncio.Task[Any]) -> None:
        if (flight := self._by_key.get(slot)) and flight.task is task:
            del self._by_key[slot]
