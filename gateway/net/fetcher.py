"""What a fetcher is asked, and what it answers. A fetcher makes one hop: the pipeline checks and follows redirects."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from gateway.net.urls import Url


@dataclass(frozen=True, slots=True)
class Request:
    url: Url
    is_local: bool
    """Whether the host is in the calling agent's localHosts."""
    conditions: Mapping[str, str]
    """The headers that ask whether a stored copy is still good."""
    prefers_markdown: bool
    max_bytes: int
    wait_for_room: Callable[[], Awaitable[object]]
    """To be awaited before a large body is read on."""
    takes_any_type: bool = False
    """Whether a body that no reader can read, such as a gzipped sitemap, is wanted too."""


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    """304 only in answer to `conditions`, or as an error."""
    cache_headers: dict[str, str]
    """Those of `caching.POLICY_HEADERS` that came."""
    location: str | None = None
    """Set for a redirect."""
    content_type: str = ""
    body: bytes = b""
    """Whole for a 2xx status. For an error it is only as much as came promptly."""
    retry_after: int | None = None
    is_challenge: bool = False
    """Whether a header says that this is a check for human visitors."""


class Fetcher(Protocol):
    """One is made for each fetch, so it may remember things, such as cookies, from hop to hop."""

    async def get(self, request: Request) -> Response:
        """Raises GatewayError if there is no usable response. Every byte must go through `Outbound`."""
