"""What a provider must do, and the tools for reading replies that may hold anything."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from enum import StrEnum, auto
from typing import Protocol

from gateway.common.text import clean, one_line
from gateway.common.wire import GatewayError, Json
from gateway.net.urls import Url, parse_url
from gateway.search.query import Query

MAX_SNIPPET_CHARS = 3000
MAX_HITS = 100

_PLAIN_URL = re.compile(r"https?://[^\s\\]{1,2000}")


@dataclass(frozen=True, slots=True)
class Request:
    url: Url
    headers: dict[str, str]
    body: bytes | None = None


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes


@dataclass(frozen=True, slots=True)
class Hit:
    url: str
    host: str
    title: str
    published: str | None
    snippet: str


@dataclass(frozen=True, slots=True)
class Answer:
    hits: list[Hit]
    cost: float | None = None


class Trouble(StrEnum):
    KEY = auto()
    QUOTA = auto()
    RATE = auto()
    OUTAGE = auto()
    """May pass by itself."""
    REJECTED = auto()
    """This query, or this reply, will not do; asking again would not help."""


class ProviderError(Exception):
    def __init__(self, trouble: Trouble, detail: str, *, status: int | None = None, wait: float | None = None) -> None:
        """`detail` may quote the provider, and so the key."""
        super().__init__(trouble)
        self.trouble = trouble
        self.detail = detail
        self.status = status
        self.wait = wait


class Provider(Protocol):
    @property
    def interval(self) -> float:
        """Seconds between requests, until the provider's headers say otherwise."""

    def request(self, query: Query) -> Request: ...

    def read(self, reply: Reply) -> Answer:
        """Raises ProviderError for anything but results."""


def as_object(value: object) -> Json:
    """`value` if it is an object, or what it holds if it is the JSON of one; otherwise an empty object."""
    if isinstance(value, bytes | str):
        try:
            value = json.loads(value)  # Unlike orjson, it lets half a surrogate pair through, to be replaced.
        except (ValueError, RecursionError):
            return {}
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[object]:
    return value[:MAX_HITS] if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_amount(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 <= value < 10**9 and math.isfinite(value) else None


def hit(url: object, title: str, published: object, snippet: str) -> Hit | None:
    """A result made safe to show, or None if it has no URL that could be fetched."""
    given = clean(as_text(url)).strip()
    try:
        parsed = parse_url(given)
    except GatewayError:
        return None
    return Hit(
        url=given if _PLAIN_URL.fullmatch(given) else str(parsed),
        host=parsed.host,
        title=one_line(title, 200),
        published=_day(as_text(published)),
        snippet=one_line(snippet, MAX_SNIPPET_CHARS),
    )


def _day(timestamp: str) -> str | None:
    try:
        return date.fromisoformat(timestamp[:10]).isoformat()
    except ValueError:
        return None


def by_status(status: int, detail: str) -> ProviderError:
    """What a status means where the provider has said nothing more exact."""
    known = {401: Trouble.KEY, 402: Trouble.QUOTA, 408: Trouble.OUTAGE, 429: Trouble.RATE}
    trouble = known.get(status, Trouble.OUTAGE if status >= 500 else Trouble.REJECTED)
    return ProviderError(trouble, detail, status=status)


def unreadable() -> ProviderError:
    return ProviderError(Trouble.REJECTED, "its reply is not in the form that it documents")
