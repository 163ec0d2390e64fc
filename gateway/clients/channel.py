"""A blocking connection that makes one call at a time."""

import json
import socket
from pathlib import Path

from gateway.paths import check_socket_path
from gateway.wire import MAX_LINE_BYTES, Code, GatewayError, Json, SetupError

_PATIENCE_SECONDS = 150  # Past the longest deadline that the daemon can have.


class NotListeningError(SetupError):
    pass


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
            raise SetupError(f"Cannot connect to {path}: {error.strerror}.") from error
        self._socket.settimeout(_PATIENCE_SECONDS)
        self._replies = self._socket.makefile("rb")
        self._calls = 0

    def send(self, **request: object) -> Json:
        """The reply, whether or not it is ok. Fields that are None are left out."""
        self._calls += 1
        fields = {name: value for name, value in request.items() if value is not None}
        line = json.dumps({"id": self._calls, **fields}).encode()
        if len(line) > MAX_LINE_BYTES:
            raise GatewayError(Code.INVALID_REQUEST, "The request is over 1 MiB. Send less at once.")
        try:
            self._socket.sendall(line + b"\n")
            return dict(json.loads(self._replies.readline()))
        except (OSError, ValueError, TypeError) as error:
            raise SetupError(f"The daemon on {self._path} did not answer; it may have stopped. Try again.") from error

    def op(self, op: str, **args: object) -> Json:
        """The op's data. Raises GatewayError if it is refused."""
        return data_of(self.send(op=op, args={name: value for name, value in args.items() if value is not None}))

    def close(self) -> None:
        self._replies.close()
        self._socket.close()


def data_of(reply: Json) -> Json:
    if not reply["ok"]:
        raise GatewayError.from_json(reply["error"])
    return dict(reply["data"])
