"""Calls that outlast a restart of the daemon.

Each call has a connection of its own, which costs microseconds. So none is ever stale, threads share nothing, and
hanging up cancels just that call. A call that is cut off is sent again: at worst, it costs a second operation.
"""

import time
from collections.abc import Callable
from contextlib import closing

from gateway.clients.channel import DroppedError, NotListeningError
from gateway.clients.launch import RESTART_SECONDS, connect, follow
from gateway.common.wire import STOPPING, Json, SetupError
from gateway.system.paths import Paths

_MOST_DROPS = 3  # The call itself may be what brings the daemon down.
_PAUSE_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 0.5


class Link:
    def __init__(self, paths: Paths, *, admin: bool = False, on_start: Callable[[], None] = lambda: None) -> None:
        self.paths = paths
        self.has_answered = False
        """A daemon that has is waited for. If none has, there is probably none to wait for."""
        self._admin = admin
        self._on_start = on_start

    def send(self, **request: object) -> Json:
        retry = Retry(self)
        while True:
            try:
                with closing(connect(self.paths, admin=self._admin, on_start=self._on_start)) as channel:
                    return retry.accept(channel.send(**request))
            except (NotListeningError, DroppedError) as error:
                time.sleep(retry.pause_after(error))


class Retry:
    """Whether, and when, one call is tried again."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._drops = 0
        self._pause = _PAUSE_SECONDS
        self._deadline: float | None = None

    def accept(self, reply: Json) -> Json:
        self._link.has_answered = True
        if not reply["ok"] and reply["error"].get("reason") == STOPPING:
            raise NotListeningError(reply["error"]["message"])
        return reply

    def pause_after(self, error: SetupError) -> float:
        """Raises `error` when it is time to give up."""
        link, now = self._link, time.monotonic()
        self._deadline = self._deadline or now + RESTART_SECONDS
        self._drops += isinstance(error, DroppedError)
        before, link.paths = link.paths, follow(link.paths)  # Another daemon may have taken over.
        is_expected = link.has_answered or self._drops or link.paths != before
        if self._drops >= _MOST_DROPS or now > self._deadline or not is_expected:
            link.has_answered = False
            raise error
        self._pause = min(self._pause * 1.5, _LONGEST_PAUSE_SECONDS)
        return self._pause
