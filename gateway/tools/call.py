"""What a tool is given: the call it serves, and the services that all calls share."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

import orjson

from config_schema import Network, Settings
from gateway.common.fair_semaphore import FairSemaphore
from gateway.extract.pool import Pool
from gateway.net.host_limiter import HostLimiter
from gateway.net.outbound import USER_AGENT, Outbound
from gateway.policy.agents import Agent
from gateway.search.searcher import Searcher
from gateway.state.audit import Entry
from gateway.state.cache import Cache
from gateway.state.ledger import Ledger
from gateway.state.seen import Seen
from gateway.tools.flights import Flights

MAX_DOWNLOADS = 64
AGENT_DOWNLOADS = 48


@dataclass(frozen=True, slots=True)
class Services:
    cache: Cache
    ledger: Ledger
    seen: Seen
    outbound: Outbound
    providers: Searcher
    workers: Pool
    flights: Flights = field(default_factory=Flights)
    courtesy: HostLimiter = field(default_factory=HostLimiter)
    downloads: FairSemaphore = field(default_factory=lambda: FairSemaphore(MAX_DOWNLOADS, AGENT_DOWNLOADS))
    """Held from a page's request to the end of its extraction, which bounds the bodies in memory."""


@dataclass(frozen=True, slots=True)
class Call:
    services: Services
    settings: Settings
    agent: Agent
    run: str | None
    fresh: bool
    prefix: str
    """What the host puts before each tool's name, as hints to its model must."""
    deadline: float
    """On the event loop's clock."""
    note: Callable[[str], Entry]
    """Opens the audit entry for one target."""
    is_free: bool = False
    """The operator's own previews spend no agent's budget."""

    @property
    def user_agent(self) -> str:
        return self.settings.fetch.user_agent or USER_AGENT

    @property
    def reader(self) -> str:
        """The name by which the model knows the tool that reads on."""
        return f"{self.prefix}get_search_content"

    def cache_key(self, *options: object) -> str:
        return key_prefix(self.settings.network) + hashlib.sha256(orjson.dumps(options)).hexdigest()

    async def reserve(self, *, search: bool) -> None:
        if not self.is_free:
            await self.services.ledger.reserve(self.settings, self.agent, self.run, search=search)


@lru_cache(1)
def key_prefix(network: Network) -> str:
    """Starts every cache key, so that nothing fetched under one `network` is a hit under another."""
    return hashlib.sha256(network.model_dump_json().encode()).hexdigest()[:16]
