"""Notices that the package was upgraded under the daemon, whose workers would otherwise be of another version."""

import asyncio
import logging
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import gateway

log = logging.getLogger(__name__)

RESTART_STATUS = 75
"""The units restart a daemon that exits with this."""

_LOOK_SECONDS = 1
_RETRY_SECONDS = 10
_TRIAL = "import gateway.cli, gateway.daemon.lifecycle, gateway.extract.worker"
_LOCK_VARIABLE = "WEBWARD_LOCK_FD"
_SOCKETS_VARIABLE = "WEBWARD_SOCKET_FDS"


def _stamp() -> tuple[int, int] | None:
    with suppress(OSError):
        status = Path(gateway.__file__).stat()
        return status.st_ino, status.st_mtime_ns
    return None


_RUNNING = _stamp()


async def wait_for_upgrade() -> None:
    """Returns once a new installation has stood still for a moment, and loads."""
    before, reported = _RUNNING, _RUNNING
    while True:
        await asyncio.sleep(_LOOK_SECONDS)
        if (now := _stamp()) == before and now not in (_RUNNING, None):
            if (fault := await _fault_in_loading()) is None:
                return
            if now != reported:
                reported = now
                log.warning("The upgraded package does not load (%s). Pages may fail until it is reinstalled.", fault)
            await asyncio.sleep(_RETRY_SECONDS)
        before = now


def start_afresh(lock: int, sockets: Sequence[int]) -> NoReturn:
    """Become the new version. The lock stays held, or a client could start a daemon with other options meanwhile."""
    for descriptor in (lock, *sockets):
        os.set_inheritable(descriptor, True)
    handed = {_LOCK_VARIABLE: str(lock), _SOCKETS_VARIABLE: " ".join(map(str, sockets))}
    os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | handed)


def inherited_sockets() -> list[int]:
    return list(map(int, os.environ.pop(_SOCKETS_VARIABLE, "").split()))


def inherited_lock() -> int | None:
    if descriptor := os.environ.pop(_LOCK_VARIABLE, None):
        os.set_inheritable(int(descriptor), False)
        return int(descriptor)
    return None


async def _fault_in_loading() -> str | None:
    try:
        command = [sys.executable, "-P", "-c", _TRIAL]
        trial = await asyncio.to_thread(subprocess.run, command, capture_output=True, timeout=60)
    except (OSError, subprocess.SubprocessError) as error:
        return str(error)
    return trial.stderr.decode(errors="replace").strip().rpartition("\n")[2] if trial.returncode else None
