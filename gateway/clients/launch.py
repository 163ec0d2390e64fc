"""Reaching the daemon, and starting one where that is ours to do."""

import fcntl
import os
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from gateway.clients.channel import Channel, NotListeningError
from gateway.paths import Paths, open_private, xdg
from gateway.wire import SetupError

_START_SECONDS = 30
_DRAIN_SECONDS = 130
_LOG_BYTES = 2**20
_USER_UNIT_FOLDERS = ("/etc/systemd/user", "/usr/local/lib/systemd/user", "/usr/lib/systemd/user")
_SYSTEM_UNIT_FOLDERS = ("/etc/systemd/system", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system")


def connect(paths: Paths, *, admin: bool = False) -> Channel:
    path = paths.admin_socket if admin else paths.socket
    try:
        channel = Channel(path)
    except NotListeningError as error:
        if paths.socket_named:
            raise SetupError(f"{error} None is started when a socket is named. Start one with: webward serve") from None
        if paths.profile is None and (remedy := _unit_remedy()):
            raise SetupError(f"{error} It is a systemd service here. Start it with: {remedy}") from None
        channel = _start(paths, path)
    if paths.settings_named:
        _check_settings(paths)
    return channel


def is_running(paths: Paths) -> bool:
    with suppress(FileNotFoundError), paths.lock.open("rb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def wait_until_stopped(paths: Paths, pid: int) -> None:
    deadline = time.monotonic() + _DRAIN_SECONDS
    while is_running(paths) and paths.lock.read_text().strip() == str(pid):
        if time.monotonic() > deadline:
            raise SetupError(f"The daemon (process {pid}) is still running. End it with: kill -9 {pid}")
        time.sleep(0.02)


def _unit_remedy() -> str | None:
    own = [f"{home}/systemd/user" for home in (xdg("CONFIG", ".config"), xdg("DATA", ".local/share"))]
    for command, folders in (
        ("systemctl --user", [*own, *_USER_UNIT_FOLDERS]),
        ("sudo systemctl", _SYSTEM_UNIT_FOLDERS),
    ):
        for unit in ("webward.socket", "webward.service"):
            if any(Path(folder, unit).exists() for folder in folders):
                return f"{command} start {unit}"
    return None


def _start(paths: Paths, path: Path) -> Channel:
    """Racing clients queue on a lock: the first starts the daemon, and the others find it there."""
    try:
        with os.fdopen(open_private(paths.state / "start.lock")) as queue:
            fcntl.flock(queue, fcntl.LOCK_EX)
            deadline = time.monotonic() + _DRAIN_SECONDS
            while True:  # One that holds the lock but does not listen is starting or draining.
                with suppress(NotListeningError):
                    return Channel(path)
                if not is_running(paths):
                    return _spawn(paths, path)
                _check_listens_here(paths)
                if time.monotonic() > deadline:
                    raise SetupError(f"A daemon is running for this profile, but it is not listening on {path}.")
                time.sleep(0.02)
    except OSError as error:
        raise SetupError(f"Cannot start a daemon: {error.filename}: {error.strerror}.") from error


def _spawn(paths: Paths, path: Path) -> Channel:
    import subprocess  # Only here, to keep every other command's start quick.

    command = [sys.executable, "-P", "-m", "gateway", "serve"]
    command += ["--profile", str(paths.profile)] if paths.profile else []
    command += ["--settings", str(paths.settings)] if paths.settings_named else []
    environment = {name: value for name, value in os.environ.items() if not name.startswith("WEBWARD_")}
    log_path = paths.state / "daemon.log"
    with os.fdopen(open_private(log_path, os.O_RDWR | os.O_APPEND), "r+b") as log:
        if log.seek(0, os.SEEK_END) > _LOG_BYTES:
            log.truncate(0)
        start = log.seek(0, os.SEEK_END)
        daemon = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=log,
            cwd="/",
            env=environment,
            start_new_session=True,
        )
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        gone = daemon.poll() is not None
        with suppress(NotListeningError):
            return Channel(path)
        if gone and not is_running(paths):
            break
        time.sleep(0.01)
    last_words = log_path.read_bytes()[start:].decode(errors="replace").strip().rpartition("\n")[2]
    raise SetupError(f"The daemon did not start. {last_words.removeprefix('Error: ')} (See {log_path}.)")


def _identity(paths: Paths) -> dict[str, str]:
    with suppress(SetupError), closing(Channel(paths.admin_socket)) as admin:
        return admin.op("ping")
    return {}


def _check_listens_here(paths: Paths) -> None:
    if (socket := _identity(paths).get("socket")) and Path(socket).resolve() != paths.socket.resolve():
        raise SetupError(f"This profile's daemon listens on {socket}. Name that with --socket, or run: webward stop")


def _check_settings(paths: Paths) -> None:
    if (settings := _identity(paths).get("settings")) and Path(settings).resolve() != paths.settings.resolve():
        raise SetupError(
            f"The daemon that is running reads {settings}, not {paths.settings}. "
            "End it with webward stop, or use another --profile."
        )
