"""The DevTools protocol over a socket: JSON messages that each end with a zero byte.

A page decides how long some messages are. Long answers are handed on unparsed, and long events are dropped.
"""

import asyncio
import itertools
import json
import re
from collections.abc import Callable

import orjson

from gateway.common.wire import Json

MAX_ANSWER_BYTES = 48 * 2**20
OVERFLOW, CLOSED = "webward.overflow", "webward.closed"
"""Events of our own: a message was too long, or the browser has gone."""

_MAX_EVENT_BYTES = 4 * 2**20
_ENDS = 128  # A message starts with its id, and ends with its session.
_ID = re.compile(rb'\{"id":(\d+),"(result|error)"')
_SESSION = re.compile(rb'"sessionId":"(\w+)"\}\Z')

Listener = Callable[[str, Json], None]


class DevToolsError(Exception):
    """The browser refused a command, or has gone."""


class DevTools(asyncio.Protocol):
    def __init__(self) -> None:
        self.is_open = True
        self.listeners: dict[str, Listener] = {}
        """By session. Each gets an event's name and its parameters."""
        self._ids = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[bytes]] = {}
        self._buffer = bytearray()
        self._has_overflowed = False

    async def call(self, method: str, session: str | None = None, **parameters: object) -> Json:
        result: Json = json.loads(await self.call_raw(method, session, **parameters))["result"]
        return result

    async def call_raw(self, method: str, session: str | None = None, **parameters: object) -> bytes:
        """The whole answer, unparsed."""
        if not self.is_open:
            raise DevToolsError("the browser has gone")
        number = self.send(method, session, **parameters)
        answer: asyncio.Future[bytes] = asyncio.get_running_loop().create_future()
        self._waiting[number] = answer
        try:
            return await answer
        finally:
            del self._waiting[number]

    def send(self, method: str, session: str | None = None, **parameters: object) -> int:
        """Give a command, and ignore its answer."""
        number = next(self._ids)
        message = {"id": number, "method": method, "params": parameters} | ({"sessionId": session} if session else {})
        if self.is_open:
            self._transport.writelines([orjson.dumps(message), b"\0"])
        return number

    def close(self) -> None:
        self._transport.abort()
        self.connection_lost(None)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport: asyncio.Transport = transport  # type: ignore[assignment]

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_open = False
        for listener in list(self.listeners.values()):
            listener(CLOSED, {})
        for answer in self._waiting.values():
            if not answer.done():
                answer.set_exception(DevToolsError("the browser has gone"))

    def data_received(self, data: bytes) -> None:
        *endings, start = data.split(b"\0")
        for ending in endings:
            self._buffer += ending
            self._deliver(bytes(self._buffer))
            self._buffer, self._has_overflowed = bytearray(), False
        self._buffer += start
        if len(self._buffer) > MAX_ANSWER_BYTES:
            del self._buffer[_ENDS:-_ENDS]
            self._has_overflowed = True

    def _deliver(self, message: bytes) -> None:
        numbered = _ID.match(message)
        if numbered and not self._has_overflowed:
            if (answer := self._waiting.get(int(numbered[1]))) and not answer.done():
                if numbered[2] == b"result":
                    answer.set_result(message)
                else:
                    answer.set_exception(DevToolsError(message[:300].decode(errors="replace")))
        elif (session := _SESSION.search(message[-_ENDS:])) and (listener := self.listeners.get(session[1].decode())):
            if self._has_overflowed or len(message) > _MAX_EVENT_BYTES:
                listener(OVERFLOW, {"start": message[:_ENDS].decode(errors="replace")})
            else:
                event = json.loads(message)  # orjson refuses half a surrogate pair, which a page can send.
                listener(event["method"], event.get("params", {}))
