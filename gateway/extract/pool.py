"""The daemon's side of the workers.

Cancelling `extract` kills the worker, so the call's deadline holds even inside C code. A page that takes long gives
up its core's turn and carries on in an extra process, so that it delays no quick page.
"""

import asyncio
import errno
import os
from contextlib import AsyncExitStack, suppress

import orjson

from gateway.common.fair_semaphore import FairSemaphore
from gateway.common.subprocess_worker import Worker
from gateway.common.wire import Code, GatewayError
from gateway.extract.job import MAX_TEXT_CHARS, Job, Reading

_SLOW_SECONDS = 0.5
_EXTRA_WORKERS = 6
_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.EAGAIN, errno.ENOMEM)
_MAX_ANSWER_BYTES = 24 * MAX_TEXT_CHARS


class Pool:
    def __init__(self) -> None:
        self._size = min(max(os.cpu_count() or 0, 2), 4)
        self._cores = FairSemaphore(self._size)
        self._processes = FairSemaphore(self._size + _EXTRA_WORKERS, share=self._size + _EXTRA_WORKERS - 2)
        self._idle: list[Worker] = []
        with suppress(OSError):  # The first page tries again, and says why not.
            self._idle.append(_start_worker())

    async def extract(self, job: Job, body: bytes, agent: str) -> Reading:
        async with self._processes.take(agent), AsyncExitStack() as core:
            await core.enter_async_context(self._cores.take(agent))
            worker = await self._take()
            try:
                worker.send(orjson.dumps(job), body)
                asking = asyncio.create_task(worker.receive())
                try:
                    await asyncio.wait([asking], timeout=_SLOW_SECONDS)
                    if not asking.done():
                        await core.aclose()
                    answer = orjson.loads(await asking)
                finally:
                    asking.cancel()
            except BaseException as error:
                worker.kill()
                if isinstance(error, (OSError, EOFError, ValueError)):
                    raise GatewayError(
                        Code.INTERNAL,
                        "The process that was reading the page died, perhaps for lack of memory. "
                        "Try again, or use another source.",
                    ) from error
                raise
            self._put_back(worker, retiring=answer["retiring"])
        if "error" in answer:
            raise GatewayError.from_json(answer["error"])
        return Reading.from_json(answer["reading"])

    def close(self) -> None:
        while self._idle:
            self._idle.pop().kill()

    async def _take(self) -> Worker:
        while self._idle and not self._idle[-1].alive:
            self._idle.pop().kill()
        try:
            worker = self._idle.pop() if self._idle else _start_worker()
            await worker.ready()
        except OSError as error:
            raise GatewayError(
                Code.BUSY if error.errno in _SHORTAGES else Code.INTERNAL,
                f"The process that reads pages could not be started: {error.strerror}. Try again shortly.",
            ) from error
        except EOFError as error:
            raise GatewayError(
                Code.INTERNAL,
                "The process that reads pages ended as it started. Try again. If it goes on, the daemon's log has "
                "the reason, and the operator may have to reinstall webward.",
            ) from error
        return worker

    def _put_back(self, worker: Worker, *, retiring: bool) -> None:
        if retiring or len(self._idle) >= self._size:
            worker.kill()
        else:
            self._idle.append(worker)


def _start_worker() -> Worker:
    return Worker("gateway.extract.worker", _MAX_ANSWER_BYTES)
