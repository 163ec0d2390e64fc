"""A worker process: reads jobs from its standard input, a socket, and answers on the same."""

import gc
import os
import resource
import select
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

import orjson

from gateway import heap
from gateway.extract.choose import Chooser
from gateway.extract.job import LENGTH, Job, frame
from gateway.extract.reading import read
from gateway.wire import Code, GatewayError, Json

MAX_MEMORY_BYTES = 2**30
RETIRE_AT_BYTES = 256 * 2**20
RETIRE_AFTER_JOBS = 5000  # A new worker spends as long on its imports as on 60 pages.

_REST_SECONDS = 0.5
_ORPHAN_SECONDS = 245  # Past any deadline. It ends a busy worker whose daemon was killed.


def main() -> None:
    _confine()
    chooser = Chooser()
    gc.freeze()
    gc.disable()  # A page's objects all live until it is done, so collecting before then only costs time.

    with socket.socket(fileno=0) as daemon, daemon.makefile("rb") as jobs, suppress(ConnectionError, EOFError):

        def receive() -> bytes:
            if len(header := jobs.read(LENGTH.size)) < LENGTH.size:
                raise EOFError
            return jobs.read(LENGTH.unpack(header)[0])

        too_big = max(RETIRE_AT_BYTES, _peak_memory())  # The peak starts at the daemon's own.
        daemon.sendall(frame(b"{}"))  # Ready.
        for done in range(1, RETIRE_AFTER_JOBS + 1):
            job, body = Job(**orjson.loads(receive())), receive()
            signal.alarm(_ORPHAN_SECONDS)
            answer: Json
            is_starved = False
            try:
                answer = {"reading": read(job, body, chooser)}
            except Exception as error:
                answer, is_starved = {"error": _explain(error).to_json()}, isinstance(error, MemoryError)
            signal.alarm(0)
            answer["retiring"] = is_starved or done == RETIRE_AFTER_JOBS or _peak_memory() > too_big
            daemon.sendall(frame(orjson.dumps(answer)))
            del body, answer
            gc.collect(0)
            if not select.select([daemon], [], [], _REST_SECONDS)[0]:
                heap.trim()


def _confine() -> None:
    # A service manager signals the whole group, but the daemon needs its workers while it drains.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(5)
    with suppress(OSError):  # When the machine runs out of memory, a worker is to go before the daemon does.
        Path("/proc/self/oom_score_adj").write_text("1000")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # A lower limit is in force already, or this is macOS.
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _explain(error: Exception) -> GatewayError:
    if isinstance(error, GatewayError):
        return error
    if isinstance(error, MemoryError):
        return GatewayError(Code.TOO_LARGE, "Reading the page takes too much memory. Look for a smaller page.")
    why = type(error).__name__  # Its message could quote the page.
    return GatewayError(Code.BAD_RESPONSE, f"The page's markup could not be read ({why}). Use another source.")


if __name__ == "__main__":
    try:
        main()
    except MemoryError:
        sys.exit("A worker ran out of memory.")
