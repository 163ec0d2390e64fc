"""What each provider implements, and the values that it takes and returns."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

from gateway.net.urls import Url
from gateway.search.errors import ProviderError
from gateway.search.query import Query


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
    altered: str = ""
    """The query that was really searched, if the provider changed it."""


@dataclass(frozen=True, slots=True)
class Client(ABC):
    """One provider's wire format, as pure functions. The `Searcher` does the sending, pacing and retrying."""

    endpoint: Url
    key: str = field(default="", repr=False)
    interval: float = 1.0
    """Seconds between requests, until the provider's rate-limit headers say otherwise."""
    may_be_local: bool = False
    """Whether the operator chose the endpoint, which may then have a local address."""

    @abstractmethod
    def request(self, query: Query) -> Request: ...

    @abstractmethod
    def read(self, reply: Reply) -> Answer:
        """The results in `reply`. Raises ProviderError if it holds anything else."""

    def simpler(self, request: Request, error: ProviderError) -> Request | None:
        """A request to try at once in place of one that was refused, if there is one."""
        return None
