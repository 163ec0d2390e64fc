"""A worker process that answers one request at a time: started on first need, and ended when idle."""

import asyncio
import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

import orjson

from gateway.common.fair_semaphore import FairSemaphore
from gateway.common.subprocess_worker import Parent, Worker
from gateway.common.wire import Json
from gateway.system import heap

T = TypeVar("T")
Exchange = Callable[[Worker], Awaitable[T]]

IDLE_SECONDS = 300
_REQUEST_SECONDS = 120
_REST_SECONDS = 1
_MAX_MESSAGE_BYTES = 64 * 2**20


class WorkerDiedError(Exception):
    """The worker could not be started, or died twice over one request."""


class Service:
    """The daemon's side. Agents take turns."""

    def __init__(self, module: str, idle_seconds: float | None = None) -> None:
        self._module = module
        self._idle_seconds = idle_seconds
        self._worker: Worker | None = None
        self._turns = FairSemaphore(1)
        self._exchange: asyncio.Task[object] | None = None
        self._idle_timer: asyncio.TimerHandle | None = None

    async def run(self, exchange: Exchange[T], agent: str) -> T:
        """A caller that gives up leaves its exchange to finish, since killing the worker would lose all it holds."""
        async with self.turn(agent):
            self._exchange = task = asyncio.create_task(self._run(exchange))
            task.add_done_callback(lambda done: done.cancelled() or done.exception())  # Nobody may be left to read it.
            return await asyncio.shield(task)

    @asynccontextmanager
    async def turn(self, agent: str) -> AsyncIterator[None]:
        """While it is held, the worker does nothing for anyone else."""
        async with self._turns.take(agent):
            if self._exchange and not self._exchange.done():
                await asyncio.wait([self._exchange])
            yield

    async def retire(self, agent: str) -> None:
        """Ends the worker between two requests. The next one starts another."""
        async with self.turn(agent):
            self._stop()

    def close(self) -> None:
        if self._exchange:
            self._exchange.cancel()
        self._stop()

    async def _run(self, exchange: Exchange[T], *, may_retry: bool = True) -> T:
        if self._idle_timer:
            self._idle_timer.cancel()
        try:
            worker = self._worker = self._worker or Worker(self._module, _MAX_MESSAGE_BYTES)
            await worker.ready()
            result = await exchange(worker)
        except BaseException as error:
            self._stop()
            if not isinstance(error, (OSError, EOFError)):
                raise
            if may_retry:
                return await self._run(exchange, may_retry=False)
            raise WorkerDiedError from error
        self._idle_timer = asyncio.get_running_loop().call_later(self._idle_seconds or IDLE_SECONDS, self._stop)
        return result

    def _stop(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        if self._worker:
            self._worker.kill()
            self._worker = None


def serve(handle: Callable[[Json, Parent], None]) -> None:
    """The worker's side: passes each request to `handle`, until the daemon goes."""
    daemon = Parent()
    with suppress(ConnectionError, EOFError):
        daemon.send(b"ready")
        while True:
            request = orjson.loads(daemon.receive())
            signal.alarm(_REQUEST_SECONDS)  # Ends a worker that is stuck.
            handle(request, daemon)
            signal.alarm(0)
            if daemon.is_quiet_for(_REST_SECONDS):
                heap.trim()
