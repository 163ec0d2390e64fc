"""What passes between the daemon and a worker. It is JSON, not pickle: a worker parses hostile input all day."""

import struct
from dataclasses import dataclass

MAX_TEXT_CHARS = 1_000_000
LENGTH = struct.Struct("!I")
"""Comes before each message. A job is two messages, itself and then the body, and its answer is one."""


@dataclass(frozen=True, slots=True)
class Job:
    url: str
    content_type: str
    format: str


@dataclass(frozen=True, slots=True)
class Reading:
    title: str = ""
    content: str = ""
    refresh: str | None = None
    """Where the page sends its reader, if it is only a stub for that."""


def frame(message: bytes) -> bytes:
    return LENGTH.pack(len(message)) + message
