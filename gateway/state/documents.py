"""What the cache holds. A document never changes: a new download is a new document, so offsets into one stay true."""

import math
import secrets
import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypedDict

from gateway.extract.job import Heading


@dataclass(frozen=True, kw_only=True)
class Document:
    content: str
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    key: str | None = None
    """What a call must match to be given this as a cache hit. None for what is never a hit."""
    stored_at: float = field(default_factory=time.time)
    max_age: float = math.inf

    @property
    def age(self) -> float:
        return time.time() - self.stored_at

    @cached_property
    def content_bytes(self) -> int:
        return len(self.content.encode())

    @property
    def size(self) -> int:
        """The bytes that count against the cache's bound."""
        return self.content_bytes

    def is_fresh(self, ttl: float) -> bool:
        return 0 <= self.age < min(ttl, self.max_age)  # A negative age means that the clock was set back.


@dataclass(frozen=True, kw_only=True)
class Page(Document):
    title: str
    chain: list[str]
    """Every URL that was visited, from the one asked for to the one that answered."""
    owner: str | None = None
    """For a page from a local host, the only agent that may see it."""
    local_hops: int = 0
    """How many URLs at the start of the chain were reached through the owner's localHosts."""
    conditions: dict[str, str] = field(default_factory=dict)
    date: str = ""
    headings: list[Heading] = field(default_factory=list)
    anchors: dict[str, int] = field(default_factory=dict)
    fragment: str = ""
    """The one that a redirect named, if any."""
    left_out: str = ""

    @property
    def size(self) -> int:
        beside = "".join([self.left_out, *self.anchors, *(each[2] for each in self.headings)])
        return self.content_bytes + len(beside.encode())


class Result(TypedDict):
    title: str
    url: str
    published: str | None


@dataclass(frozen=True, kw_only=True)
class Search(Document):
    provider: str
    results: list[Result]
    withheld: int
    has_snippets: bool
    cost: float | None
    included: list[str] = field(default_factory=list)
    """The domains that the provider was told to keep to."""


class Item(TypedDict):
    """One URL or query of a stored response: either its document's id, or the code that it failed with."""

    name: str
    document: str | None
    failure: str | None


@dataclass(frozen=True, slots=True)
class Response:
    id: str
    noun: str
    """"url" or "query": what its items are."""
    items: list[Item]
