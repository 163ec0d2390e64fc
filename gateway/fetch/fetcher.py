"""What the pipeline asks of a fetcher. A fetcher makes one hop: the pipeline checks and follows redirects."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple, Protocol

from gateway.common.wire import Json
from gateway.net.caching import CachePolicy
from gateway.net.messages import Request, Response


class Rendering(NamedTuple):
    """What a page's scripts asked for."""

    sources: Sequence[str]
    """The origins that answered."""
    refused: Sequence[str]
    """The origins that the agent's domain rules kept from it."""
    blocked: Sequence[str]
    """The origins that the address guard kept from it."""
    report: Json
    """What went wrong, if the page is local."""


class Download(NamedTuple):
    response: Response
    agent: str
    """Whom reading it counts against."""
    rendering: Rendering | None = None
    """Set if the body is a browser's snapshot of the page."""
    policy: CachePolicy = CachePolicy()
    """The strictest of the other responses that went into it."""


class Fetcher(Protocol):
    """One is made for each fetch, so it may remember things, such as cookies, from hop to hop."""

    def get(self, request: Request) -> AbstractAsyncContextManager[Download]:
        """The body's room in memory is held until the block ends. Every byte must go through `Outbound`."""
