"""One client's connection. Its calls run side by side, and each is answered exactly once.

EOF only means that no more requests will come. A hang-up means that nobody will read the replies, and cancels them.
A client that does not read is not read from, so it delays only itself.
"""

import asyncio
import logging
import resource
import select
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast

from gateway.common.wire import CallId, Code, GatewayError, Json
from gateway.daemon import framing
from gateway.daemon.framing import BadRequestError, LineTooLongError, Request
from gateway.daemon.intake import Intake
from gateway.daemon.peers import check_peer

log = logging.getLogger(__name__)

Handler = Callable[[Request], Coroutine[Any, Any, Json]]

_LINES_A_TURN = 4  # Each may be a findText over a million characters, while every other connection waits.
_UNSENT_BYTES = 2**20
_HANG_UP_POLL_SECONDS = 0.1
_LINGER_SECONDS = 2
_SPARE_DESCRIPTORS = 64


@dataclass(frozen=True, slots=True)
class Seats:
    """The connections that one socket has room for, so that a crowd on it locks nobody out of another."""

    most: int
    for_others: bool
    taken: set["Connection"] = field(default_factory=set)
    intake: Intake = field(default_factory=Intake)

    def check_room(self, descriptor: int) -> None:
        if len(self.taken) >= self.most:
            raise GatewayError(Code.BUSY, f"This socket has {self.most} connections open. Try again shortly.")
        # Descriptors are given out lowest first. The last are kept for calls, and for each socket's first client.
        limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        if self.taken and 0 < limit - descriptor <= _SPARE_DESCRIPTORS:
            raise GatewayError(Code.BUSY, f"The daemon is near its limit of {limit} open files. Try again shortly.")


class Connection(asyncio.Protocol):
    def __init__(self, handler: Handler, everyone: set["Connection"], seats: Seats) -> None:
        self.calls: dict[CallId, asyncio.Task[Json]] = {}
        self._handler = handler
        self._everyone = everyone
        self._seats = seats
        self._loop = asyncio.get_running_loop()
        self._lines = framing.Lines()
        self._backlog = False  # Lines may be waiting in the buffer.
        self._congested = False
        self._ended = False  # The client has sent EOF.
        self._discarding = False
        self._watch: asyncio.TimerHandle | None = None

    @property
    def is_waiting(self) -> bool:
        """Whether it has input that has yet to be let in."""
        return self._pump in self._seats.intake

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._transport.set_write_buffer_limits(_UNSENT_BYTES)
        self._everyone.add(self)
        sock = transport.get_extra_info("socket")
        try:
            if not self._seats.for_others:
                check_peer(sock)
            self._seats.check_room(sock.fileno())
            self._seats.taken.add(self)
        except GatewayError as error:
            self._turn_away(error)

    def data_received(self, data: bytes) -> None:
        if self._discarding:
            return
        self._lines.feed(data)
        if self._ended or self.is_waiting:
            self._backlog = True  # So that it is neither closed nor read from while it waits.
            self._settle()
        self._seats.intake.now(self._pump)

    def eof_received(self) -> bool:
        self._ended = True
        self.data_received(b"\n")  # The last line needs no line break.
        self._settle()
        return True

    def pause_writing(self) -> None:
        self._congested = True

    def resume_writing(self) -> None:
        self._congested = False
        self._seats.intake.later(self._pump)

    def connection_lost(self, exc: Exception | None) -> None:
        self._everyone.discard(self)
        self._seats.taken.discard(self)
        self.cancel_all()

    def cancel_all(self) -> None:
        for task in self.calls.values():
            self._cancel(task)

    def close(self) -> None:
        """Close once the replies so far are sent."""
        self._transport.close()

    def abort(self) -> None:
        self._transport.abort()

    def _pump(self) -> None:
        if self._discarding or self._transport.is_closing():
            return
        self._backlog = True
        for _ in range(_LINES_A_TURN):
            if self._congested:
                break
            try:
                line = self._lines.next()
            except LineTooLongError as error:
                self._turn_away(error)
                return
            if line is None:
                self._backlog = False
                break
            if line.strip():
                self._start(line)
        else:
            self._seats.intake.later(self._pump)
        self._settle()

    def _start(self, line: bytes) -> None:
        try:
            request = framing.parse(line)
            if request.op == "cancel":
                self._send(request.id, self._cancel_target(request))
            elif request.id in self.calls:
                raise BadRequestError("A call with this id is still under way on this connection", request.id)
            else:
                task = self.calls[request.id] = self._loop.create_task(self._handler(request))
                task.add_done_callback(partial(self._finish, request.id))
        except BadRequestError as error:
            self._send(error.call_id, error.as_reply())

    def _cancel_target(self, request: Request) -> Json:
        assert request.target is not None
        task = self.calls.get(request.target)
        if task:
            self._cancel(task)
        return {"ok": True, "data": {"cancelled": task is not None and not task.done()}}

    def _cancel(self, task: asyncio.Task[Json]) -> None:
        self._loop.call_soon(task.cancel)  # Not before its first step, or it would leave no audit row.

    def _finish(self, call_id: CallId, task: asyncio.Task[Json]) -> None:
        del self.calls[call_id]
        try:
            reply = task.result()
        except BaseException as error:
            reply = as_gateway_error(error).as_reply()
            if not isinstance(error, GatewayError | asyncio.CancelledError):
                log.exception("A call failed unexpectedly")
        self._send(call_id, reply)
        self._settle()

    def _send(self, call_id: CallId | None, reply: Json) -> None:
        if not self._transport.is_closing():
            self._transport.write(framing.encode({"id": call_id, **reply}))

    def _turn_away(self, error: GatewayError) -> None:
        self._send(None, error.as_reply())
        self._discarding, self._backlog = True, False
        self._settle()

    def _settle(self) -> None:
        """Bring reading, watching and closing in line with the state."""
        if self._transport.is_closing():
            return
        if not self._ended:
            (self._transport.pause_reading if self._backlog else self._transport.resume_reading)()
        if self.calls or self._backlog:
            if self._watch is None and (self._ended or self._backlog):
                self._watch = self._loop.call_later(_HANG_UP_POLL_SECONDS, self._check_for_hang_up)
        elif self._ended:
            self._transport.close()
        elif self._discarding:
            # Closing with input unread would reset the connection, and the client could lose the reason.
            self._transport.write_eof()
            self._loop.call_later(_LINGER_SECONDS, self._transport.abort)

    def _check_for_hang_up(self) -> None:
        """The event loop cannot report this for a socket that it is not reading."""
        self._watch = None
        if self._transport.is_closing():
            return
        poller = select.poll()
        poller.register(self._transport.get_extra_info("socket").fileno(), select.POLLHUP)
        if poller.poll(0):
            self._transport.abort()
        else:
            self._settle()


def as_gateway_error(error: BaseException) -> GatewayError:
    if isinstance(error, GatewayError):
        return error
    if isinstance(error, asyncio.CancelledError):
        return GatewayError(Code.CANCELLED, "The call was cancelled before it finished.")
    return GatewayError(Code.INTERNAL, "webward hit a fault of its own. The daemon's log has the details. Try again.")
