"""The daemon's side of the workers.

Cancelling `extract` kills the worker, so the call's deadline holds even inside C code. A page that takes long gives
up its core's turn and carries on in an extra process, so that it delays no quick page.
"""

import asyncio
import errno
import os
import socket
import subprocess
import sys
from contextlib import AsyncExitStack, ExitStack, suppress
from pathlib import Path

import orjson

import gateway
from gateway.extract.job import LENGTH, MAX_TEXT_CHARS, Job, Reading, frame
from gateway.turns import Turns
from gateway.wire import Code, GatewayError, Json

_SLOW_SECONDS = 0.5
_EXTRA_WORKERS = 6
_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.EAGAIN, errno.ENOMEM)
_MAX_ANSWER_BYTES = 24 * MAX_TEXT_CHARS


class Pool:
    def __init__(self) -> None:
        self._size = min(max(os.cpu_count() or 0, 2), 4)
        self._cores = Turns(self._size)
        self._processes = Turns(self._size + _EXTRA_WORKERS, share=self._size + _EXTRA_WORKERS - 2)
        self._idle: list[_Worker] = []
        with suppress(OSError):  # The first page tries again, and says why not.
            self._idle.append(_Worker())

    async def extract(self, job: Job, body: bytes, agent: str) -> Reading:
        async with self._processes.take(agent), AsyncExitStack() as core:
            await core.enter_async_context(self._cores.take(agent))
            worker = await self._take()
            try:
                asking = asyncio.create_task(worker.ask(job, body))
                try:
                    await asyncio.wait([asking], timeout=_SLOW_SECONDS)
                    if not asking.done():
                        await core.aclose()
                    answer = await asking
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
        return Reading(**answer["reading"])

    def close(self) -> None:
        while self._idle:
            self._idle.pop().kill()

    async def _take(self) -> "_Worker":
        while self._idle and not self._idle[-1].alive:
            self._idle.pop().kill()
        try:
            worker = self._idle.pop() if self._idle else _Worker()
            await worker.ready()
        except OSError as error:
            raise GatewayError(
                Code.BUSY if error.errno in _SHORTAGES else Code.INTERNAL,
                f"The process that reads pages could not be started: {error.strerror}. Try again shortly.",
            ) from error
        except (EOFError, ValueError) as error:
            raise GatewayError(
                Code.INTERNAL,
                "The process that reads pages ended as it started. Try again. If it goes on, the daemon's log has "
                "the reason, and the operator may have to reinstall webward.",
            ) from error
        return worker

    def _put_back(self, worker: "_Worker", *, retiring: bool) -> None:
        if retiring or len(self._idle) >= self._size:
            worker.kill()
        else:
            self._idle.append(worker)


class _Worker:
    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        # Only what Python needs to start: the daemon's own environment may hold keys.
        needed = {name: os.environ[name] for name in ("LD_LIBRARY_PATH", "PYTHONHOME", "HOME") if name in os.environ}
        search_path = os.pathsep.join(filter(None, [*sys.path, str(Path(gateway.__file__).parents[1])]))
        with theirs, ExitStack() as on_failure:
            on_failure.enter_context(self._socket)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "gateway.extract.worker"],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env={**needed, "PYTHONPATH": search_path, "OPENBLAS_NUM_THREADS": "1"},  # One core each.
                start_new_session=True,
            )
            on_failure.pop_all()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    async def ready(self) -> None:
        try:
            if self._streams is None:
                self._streams = await asyncio.open_unix_connection(sock=self._socket)
                await self._receive()
        except BaseException:
            self.kill()
            raise

    async def ask(self, job: Job, body: bytes) -> Json:
        assert self._streams
        self._streams[1].writelines([frame(orjson.dumps(job)), frame(body)])
        return await self._receive()

    def kill(self) -> None:
        self._process.kill()
        asyncio.get_running_loop().run_in_executor(None, self._process.wait)
        if self._streams:
            self._streams[1].transport.abort()
        else:
            self._socket.close()

    async def _receive(self) -> Json:
        assert self._streams
        [length] = LENGTH.unpack(await self._streams[0].readexactly(LENGTH.size))
        if length > _MAX_ANSWER_BYTES:
            raise ValueError("the answer is longer than any text may be")
        return dict(orjson.loads(await self._streams[0].readexactly(length)))
