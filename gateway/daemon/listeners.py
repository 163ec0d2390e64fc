"""The Unix sockets that the daemon listens on, kept in line with the set that it should have."""

import asyncio
import logging
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from gateway.daemon.connection import Seats
from gateway.paths import check_socket_path, make_private_folder
from gateway.wire import SetupError

log = logging.getLogger(__name__)

Factory = Callable[[Seats], asyncio.Protocol]

MAIN_CONNECTIONS = 2048
OTHER_CONNECTIONS = 256

_BACKLOG = 1024
_KEEP_FILE: dict[str, Any] = {"cleanup_socket": False}  # uvloop takes it on every Python version.


@dataclass(frozen=True, slots=True)
class _Listener:
    server: asyncio.Task[asyncio.Server]
    inode: int | None


class Listeners:
    def __init__(self) -> None:
        self.faults: dict[Path, str] = {}
        self._open: dict[Path, _Listener] = {}
        self._seats: dict[Path, Seats] = {}  # These outlast a listener, as its connections do.

    def open(self, path: Path, factory: Factory) -> None:
        """Open the main socket or the admin's. Once this returns, clients can connect."""
        if path.name != "admin.sock":
            self._seats[path] = Seats(MAIN_CONNECTIONS)
        self._listen(path, factory)

    def match(self, wanted: Mapping[Path, Factory]) -> None:
        """Close what is not wanted, and open what is, including a socket whose file was deleted."""
        for path, listener in list(self._open.items()):
            is_ours = _inode(path) == listener.inode
            if path not in wanted or not is_ours:
                del self._open[path]
                listener.server.add_done_callback(lambda server: server.result().close())
                if is_ours:
                    path.unlink()  # The folder stays: a sandbox may have it mounted.
        known, self.faults = self.faults, {}
        for path in wanted.keys() - self._open.keys():
            try:
                self._listen(path, wanted[path])
            except SetupError as error:
                self.faults[path] = str(error)
                if path not in known:
                    log.warning("%s", error)

    def _listen(self, path: Path, factory: Factory) -> None:
        loop = asyncio.get_running_loop()
        seated = partial(factory, self._seats.setdefault(path, Seats(OTHER_CONNECTIONS)))
        server = loop.create_unix_server(seated, sock=_bind(path), backlog=_BACKLOG, **_KEEP_FILE)
        self._open[path] = _Listener(loop.create_task(server), _inode(path))


def _bind(path: Path) -> socket.socket:
    check_socket_path(path)
    sock = socket.socket(socket.AF_UNIX)
    try:
        make_private_folder(path.parent)
        _clear(path)
        sock.bind(str(path))
        path.chmod(0o600)
        sock.listen(_BACKLOG)
    except OSError as error:
        sock.close()
        raise SetupError(f"Cannot listen on {path}: {error.strerror}. Choose another place with --profile.") from error
    return sock


def _clear(path: Path) -> None:
    """Remove a socket that a killed daemon left behind, and nothing else."""
    if _inode(path) is None:
        return
    if not path.is_socket():
        raise OSError(0, "a file that is not a socket is in the way")
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(str(path))
        except ConnectionRefusedError:
            path.unlink()
            return
    raise OSError(0, "another program is listening there")


def _inode(path: Path) -> int | None:
    with suppress(OSError):
        return path.lstat().st_ino
    return None
