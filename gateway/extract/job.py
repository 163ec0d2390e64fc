"""What passes between the daemon and a worker. It is JSON, not pickle: a worker parses hostile input all day."""

import struct
from dataclasses import dataclass, field

MAX_TEXT_CHARS = 1_000_000
MAX_PLACES = 10_000
"""Of headings, and of anchors."""
MAX_HEADING_CHARS = 100
MAX_ANCHOR_CHARS = 200
LENGTH = struct.Struct("!I")
"""Comes before each message. A job is two messages, itself and then the body, and its answer is one."""

Heading = tuple[int, int, str]
"""Its offset, level and text."""


@dataclass(frozen=True, slots=True)
class Job:
    url: str
    content_type: str
    format: str
    extractor: str = "auto"


@dataclass(frozen=True, slots=True)
class Reading:
    title: str = ""
    content: str = ""
    date: str = ""
    headings: list[Heading] = field(default_factory=list)
    anchors: dict[str, int] = field(default_factory=dict)
    """The offset of each place that a URL's fragment can name."""
    left_out: str = ""
    """The visible text that was not taken for content."""
    refresh: str | None = None
    """Where the page sends its reader, if it is only a stub for that."""


def frame(message: bytes) -> bytes:
    return LENGTH.pack(len(message)) + message
