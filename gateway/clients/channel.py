"""A blocking connection that makes one call at a time."""

import json
import socket
from pathlib import Path

from gateway.common.wire import MAX_LINE_BYTES, Code, GatewayError, Json, SetupError
from gateway.system.paths import ONLY_ROOT, SYSTEM, SYSTEM_GROUP, check_socket_path

REPLY_TIMEOUT_SECONDS = 260  # Covers a restart: the old daemon's longest drain, then the new one's longest call.

_PERMISSION_ADVICE = {
    SYSTEM.socket: f" Join the group that it admits, then log in again: sudo usermod -aG {SYSTEM_GROUP} $USER",
    SYSTEM.admin_socket: f" {ONLY_ROOT}",
}


class NotListeningError(SetupError):
    pass


class DroppedError(SetupError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"The daemon on {path} did not answer; it may have stopped. Try again.")


class ReplyTimeoutError(SetupError):
    def __init__(self, path: Path, seconds: float = REPLY_TIMEOUT_SECONDS) -> None:
        super().__init__(f"The daemon on {path} did not answer within {seconds:.0f} s.")


class Channel:
    def __init__(self, path: Path) -> None:
        check_socket_path(path)
        self._path = path
        self._socket = socket.socket(socket.AF_UNIX)
        try:
            self._socket.connect(str(path))
        except OSError as error:
            self._socket.close()
            if isinstance(error, FileNotFoundError | ConnectionRefusedError):
                raise NotListeningError(f"No daemon is listening on {path}.") from error
            raise SetupError(
                f"Cannot connect to {path}: {error.strerror}.{_PERMISSION_ADVICE.get(path, '')}"
            ) from error
        self._socket.settimeout(REPLY_TIMEOUT_SECONDS)
        self._replies = self._socket.makefile("rb")

    def wait_at_most(self, seconds: float) -> None:
        self._socket.settimeout(seconds)

    def send(self, **request: object) -> Json:
        """The reply, whether or not it is ok."""
        line = encode(request)
        try:
            self._socket.sendall(line)
            return decode(self._replies.readline(), self._path)
        except TimeoutError as error:
            raise ReplyTimeoutError(self._path, self._socket.gettimeout() or 0) from error
        except OSError as error:
            raise DroppedError(self._path) from error

    def op(self, op: str, **args: object) -> Json:
        """The op's data. Raises GatewayError if it is refused."""
        return data_of(self.send(op=op, args=given(args)))

    def close(self) -> None:
        self._replies.close()
        self._socket.close()


def given(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def encode(request: Json) -> bytes:
    line = json.dumps({"id": 1, **given(request)}).encode()
    if len(line) > MAX_LINE_BYTES:
        raise GatewayError(Code.INVALID_REQUEST, "The request is over 1 MiB. Send less at once.")
    return line + b"\n"


def decode(line: bytes, path: Path) -> Json:
    try:
        return dict(json.loads(line))
    except (ValueError, TypeError) as error:
        raise DroppedError(path) from error


def data_of(reply: Json) -> Json:
    if not reply["ok"]:
        raise GatewayError.from_json(reply["error"])
    return dict(reply["data"])
