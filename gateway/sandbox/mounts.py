"""What the sandbox sees: the whole file system read-only, less secrets and sockets, plus a few writable paths."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import gateway
from gateway.common.wire import Code, GatewayError
from gateway.system.paths import SANDBOX_SOCKET, SYSTEM, Paths, locate

_PRIVATE = ("/tmp", "/var/tmp", "/run", "/var/run")
_SYSTEM_IN_RUN = ("/run/current-system", "/run/opengl-driver")  # NixOS keeps its programs here.
# In the home folder. A socket may appear in one of these at any time, so each is hidden whole.
_SOCKET_FOLDERS = (".ssh", ".gnupg", ".1password", ".docker/run", ".docker/desktop", ".colima", ".lima", ".rd")
_SOCKET_VARIABLES = ("SSH_AUTH_SOCK", "DOCKER_HOST", "CONTAINER_HOST", "DBUS_SESSION_BUS_ADDRESS")
_CERTIFICATE_VARIABLES = (
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
)

_READ, _WRITE, _EMPTY, _SEALED, _BLANK = "read", "write", "empty", "sealed", "blank"


class Mounts:
    """Each path has one kind of mount, and the deepest one above a file decides how it is seen."""

    def __init__(self, writable: Iterable[Path], readable: Iterable[Path]) -> None:
        self._kinds = {Path("/"): _READ}
        self._links: list[Path] = []
        for folder in filter(None, (*_PRIVATE, os.environ.get("XDG_RUNTIME_DIR"))):
            if Path(folder).is_dir():
                self._kinds[Path(folder).resolve()] = _EMPTY
        named = filter(None, map(os.environ.get, _CERTIFICATE_VARIABLES))
        for path in (Path.home(), *map(Path, (*_SYSTEM_IN_RUN, *named)), *readable):
            if os.path.exists(path) and path.resolve() not in self._kinds:  # noqa: PTH110
                self._kinds[path.resolve()] = _READ
        self._kinds |= {path.resolve(): _WRITE for path in writable}
        # The daemon runs this code outside, and loads it again when it changes.
        packages = [Path(gateway.__file__).parents[1] / name for name in ("gateway", "config_schema", "webward")]
        for path in map(Path.resolve, (Path(sys.prefix), Path(sys.base_prefix), *packages)):
            if path.exists() and self._kinds.get(path) != _WRITE:
                self._protect(path, _READ)
        for name in _SOCKET_FOLDERS:  # Now, while a folder has a kind only if the user asked for it.
            if (hidden := Path.home() / name).resolve() not in self._kinds:
                self._hide_folder(hidden)

    def hide_webward(self, paths: Paths, secret_files: Iterable[Path]) -> None:
        """Of this profile, the user's default one and the system service."""
        for each in (locate(paths.profile), locate(), SYSTEM):
            for folder in each.private_folders:
                self._hide_folder(folder)
        self._hide_folder(paths.admin_socket.parent)
        self._hide_folder(Path("/etc/webward"))
        for file in (paths.settings, locate().settings, paths.socket, paths.admin_socket):
            self._hide_file(file.resolve())
        self._hide_folder(paths.agents)
        for file in map(Path.resolve, secret_files):
            self._blank(file) if self._kind_at(file) == _WRITE else self._hide_file(file)

    def hide_sockets(self) -> None:
        """A read-only mount does not stop a connection, so every socket that is bound now is covered."""
        rows = (line.split(None, 7) for line in Path("/proc/net/unix").read_bytes().splitlines())
        bound = {os.fsdecode(row[7]) for row in rows if len(row) == 8}
        named = (
            os.environ.get(name, "").removeprefix("unix://").removeprefix("unix:path=") for name in _SOCKET_VARIABLES
        )
        for name in (*bound, *(each.partition(",")[0] for each in named)):
            with suppress(OSError):
                if name.startswith("/") and Path(name).is_socket():
                    self._blank(Path(name).resolve())

    def arguments(self) -> Iterator[str]:
        in_order = sorted(self._kinds, key=lambda path: len(path.parts))
        for path in in_order:
            yield from {
                _READ: ("--ro-bind-try", str(path), str(path)),
                _WRITE: ("--bind", str(path), str(path)),
                _BLANK: ("--ro-bind", os.devnull, str(path)),
            }.get(self._kinds[path], ("--tmpfs", str(path)))
            if path == Path("/"):
                yield from ("--dev", "/dev", "--proc", "/proc")
        for link in self._links:
            yield from ("--symlink", str(link.readlink()), str(link))
        yield from ("--tmpfs", str(SANDBOX_SOCKET.parent))
        yield from (word for path in in_order if self._kinds[path] == _SEALED for word in ("--remount-ro", str(path)))

    def _kind_at(self, path: Path) -> str:
        return next(self._kinds[each] for each in (path, *path.parents) if each in self._kinds)

    def _hide_folder(self, folder: Path) -> None:
        folder = folder.resolve()
        if self._kinds.get(folder) == _WRITE or folder == Path.cwd():
            raise _refusal(f"{folder} holds webward's own files or your keys", "Work in another folder")
        if self._kind_at(folder) == _WRITE:
            folder.mkdir(0o700, parents=True, exist_ok=True)  # Or the command could make it, and fill it.
        if self._kind_at(folder) in (_READ, _WRITE) and os.path.isdir(folder):  # noqa: PTH112
            self._protect(folder, _SEALED)

    def _hide_file(self, file: Path) -> None:
        """A mount on the file would be lost when the file is replaced, so its folder is rebuilt without it."""
        if self._kind_at(file) == _WRITE:
            raise _refusal(f"{file} is webward's, and lies in a folder that would be writable", "Move it elsewhere")
        if self._kinds.get(file.parent) == _SEALED:
            self._kinds.pop(file, None)
        elif self._kind_at(file) == _READ and os.path.exists(file):  # noqa: PTH110
            self._kinds[file.parent] = _SEALED
            for sibling in (each for each in file.parent.iterdir() if each != file):
                if sibling.is_symlink():
                    self._links.append(sibling)
                elif not sibling.is_socket():
                    self._kinds.setdefault(sibling, _READ)

    def _blank(self, file: Path) -> None:
        if file not in self._kinds and self._kind_at(file) in (_READ, _WRITE) and file.exists():
            self._kinds[file] = _BLANK

    def _protect(self, path: Path, kind: str) -> None:
        """A mount cannot be renamed. The writable folders above become mounts, so none can be swapped for a copy."""
        self._kinds |= {above: _WRITE for above in path.parents if self._kind_at(above) == _WRITE}
        self._kinds[path] = kind


def _refusal(why: str, advice: str) -> GatewayError:
    return GatewayError(Code.INVALID_ARGUMENTS, f"Nothing was run, because {why}. {advice}.")
