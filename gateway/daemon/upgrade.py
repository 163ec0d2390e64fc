"""Notices that the package was upgraded under the daemon, whose workers would otherwise be of another version."""

import asyncio
import logging
import os
import subprocess
import sys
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
            if await _loads():
                return
            if now != reported:
                reported = now
                log.warning("The installed package has changed, but does not load. The old version carries on.")
            await asyncio.sleep(_RETRY_SECONDS)
        before = now


def start_afresh(lock: int) -> NoReturn:
    """Become the new version. The lock stays held, or a client could start a daemon with other options meanwhile."""
    os.set_inheritable(lock, True)
    os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {_LOCK_VARIABLE: str(lock)})


def inherited_lock() -> int | None:
    if descriptor := os.environ.pop(_LOCK_VARIABLE, None):
        os.set_inheritable(int(descriptor), False)
        return int(descriptor)
    return None


async def _loads() -> bool:
    with suppress(OSError, subprocess.SubprocessError):
        command = [sys.executable, "-P", "-c", _TRIAL]
        await asyncio.to_thread(subprocess.run, command, capture_output=True, check=True, timeout=60)
        return True
    return False
