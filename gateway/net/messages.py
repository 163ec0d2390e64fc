"""One request and its response. Redirects are not followed here: whoever asks checks each hop."""

import socket
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field

from config_schema.settings import Credential
from gateway.net.urls import Url


@dataclass(frozen=True, slots=True)
class Request:
    url: Url
    is_local: bool
    """Whether the host is in the calling agent's localHosts, or in its sandbox."""
    max_bytes: int
    headers: Mapping[str, str] = field(default_factory=dict)
    """Added to the usual ones, or sent in their place."""
    credentials: Sequence[Credential] = field(default=(), repr=False)
    """The operator's, which the fetcher adds to the headers."""
    body: bytes | None = None
    """Makes it a POST."""
    prefers_markdown: bool = False
    takes_any_type: bool = False
    """Whether a body that no reader can read, such as a gzipped sitemap, is wanted too."""
    wait_for_room: Callable[[], Awaitable[object]] | None = None
    """Awaited before a large body is read on."""
    opener: Callable[[Url], Awaitable[socket.socket]] | None = None
    """Connects in place of the dialler, to a server in the caller's sandbox."""


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    """304 only in answer to a conditional request, or as an error."""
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
    raw_headers: Sequence[tuple[bytes, bytes]] = ()

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300 and not self.is_challenge

    def header(self, name: str) -> str:
        wanted = name.lower().encode()
        return b", ".join(value for each, value in self.raw_headers if each.lower() == wanted).decode("latin-1")
