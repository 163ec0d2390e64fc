"""Relays MCP between a host's stdio and the daemon. Each request has a thread and a connection of its own."""

import json
import sys
import threading
from contextlib import suppress

from gateway.clients.channel import Channel, data_of
from gateway.clients.reconnect import ReconnectingChannel
from gateway.common import mcp
from gateway.common.wire import GatewayError, Json, SetupError

_LEAST_SILENCE_SECONDS = 15  # Longer than a restart.
_PAST_THE_DEADLINE_SECONDS = 5


class _CancelledError(Exception):
    pass


class _Call:
    """Hanging up cancels the call in the daemon."""

    def __init__(self, silence: float) -> None:
        self.is_cancelled = False
        self._silence = silence
        self._channel: Channel | None = None

    def attach(self, channel: Channel) -> None:
        self._channel, channel.longest_silence = channel, self._silence
        if self.is_cancelled:
            raise _CancelledError

    def cancel(self) -> None:
        self.is_cancelled = True
        if self._channel:
            self._channel.hang_up()


class Bridge:
    def __init__(
        self, link: ReconnectingChannel, agent: str | None, token: str | None, prefix: str, host: str | None
    ) -> None:
        self._link, self._prefix, self._host = link, prefix, host
        self._identity = {"agent": agent, "token": token, "prefix": prefix}
        self._calls: dict[object, _Call] = {}
        self._writing = threading.Lock()
        self._silence = _LEAST_SILENCE_SECONDS

    def serve(self) -> None:
        """Until stdin closes."""
        for line in filter(bytes.strip, sys.stdin.buffer):
            try:
                message = json.loads(line)
            except (ValueError, RecursionError):
                self._write(mcp.failure({}, mcp.PARSE_ERROR, "The line is not JSON."))
            else:
                self._receive(message)

    def _receive(self, message: Json) -> None:
        if not mcp.is_request(message):
            if call := self._calls.get(mcp.cancelled_id(message)):
                call.cancel()
        elif answer := mcp.answer_without_tools(message, self._prefix):  # So that a host connects before a daemon runs.
            self._write(answer)
        else:
            call = self._calls[message["id"]] = _Call(self._silence)
            threading.Thread(target=self._relay, args=(message, call), daemon=True).start()

    def _relay(self, message: Json, call: _Call) -> None:
        try:
            arguments = {"message": message, "host": self._host}
            data = data_of(self._link.send(call.attach, op="mcp", args=arguments, **self._identity))
            self._silence = max(_LEAST_SILENCE_SECONDS, data["timeout"] + _PAST_THE_DEADLINE_SECONDS)
            answer = data["message"]
        except _CancelledError:
            return
        except GatewayError as error:
            answer = mcp.tool_failure(message, error.code, error.message)
        except SetupError as error:
            answer = mcp.tool_failure(message, "unreachable", str(error))
        finally:
            self._calls.pop(message["id"], None)
        if not call.is_cancelled:
            self._write(answer)

    def _write(self, message: Json) -> None:
        with self._writing, suppress(BrokenPipeError):
            sys.stdout.buffer.write(json.dumps(message, separators=(",", ":")).encode() + b"\n")
            sys.stdout.buffer.flush()
