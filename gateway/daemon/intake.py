"""Lets only a few of a socket's connections start calls in one turn of the event loop.

A cache hit takes one turn, and a page from the network takes dozens. If a thousand clients were all served in each
turn, a turn would last a second, and the pages would time out.
"""

import asyncio
from collections.abc import Callable

CONNECTIONS_A_TURN = 4

Pump = Callable[[], None]


class Intake:
    def __init__(self) -> None:
        self._served = 0
        self._waiting: dict[Pump, None] = {}  # An ordered set.
        self._is_due = False

    def __contains__(self, pump: Pump) -> bool:
        return pump in self._waiting

    def now(self, pump: Pump) -> None:
        """Run `pump` at once, unless this turn is used up or others are waiting."""
        if self._waiting or self._served >= CONNECTIONS_A_TURN:
            self.later(pump)
        else:
            self._run(pump)

    def later(self, pump: Pump) -> None:
        self._waiting[pump] = None
        self._expect_turn()

    def _run(self, pump: Pump) -> None:
        self._served += 1
        self._expect_turn()
        pump()

    def _expect_turn(self) -> None:
        if not self._is_due:
            self._is_due = True
            asyncio.get_running_loop().call_soon(self._turn)

    def _turn(self) -> None:
        self._served, self._is_due = 0, False
        for _ in range(min(len(self._waiting), CONNECTIONS_A_TURN)):
            del self._waiting[pump := next(iter(self._waiting))]
            self._run(pump)
