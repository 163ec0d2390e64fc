"""The whole fetch, from top to bottom:

    admit -> look up -> merge -> pay -> Fetcher, each hop admitted again -> Reader -> store -> View -> reply

If the origin is down, a stale copy takes the place of the error. `batch.each` audits each URL from what these steps
learnt.
"""

from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from functools import partial

from gateway.calls import batch, seen_urls
from gateway.calls.context import Call, Target
from gateway.calls.kept_pages import refusing_rule
from gateway.calls.operation import Operation, merge
from gateway.common.text import clean
from gateway.common.wire import Code, GatewayError, Json, bot_wall
from gateway.extract.job import Job, Output, Reading
from gateway.fetch.http_errors import explain_status, is_gone, is_outage
from gateway.fetch.reply import reply
from gateway.net import caching, headers
from gateway.net.fetcher import Fetcher, Request, Response
from gateway.net.http_fetcher import HttpFetcher
from gateway.net.outbound import Outbound
from gateway.net.urls import MAX_URL_CHARS, Url, parse_url, printable
from gateway.policy.agents import Agent
from gateway.policy.pages import admit, check_chain, is_local_host, rule_against_sources
from gateway.state.documents import Page
from gateway.views.view import ViewOptions

MAX_REDIRECTS = 5

FETCHERS: dict[str, Callable[[Outbound, str], Fetcher]] = {"http": HttpFetcher}


@dataclass(frozen=True, slots=True)
class FetchOptions:
    output: Output = "text"
    converts: bool = False
    """Whether text that programs parse, such as a feed, becomes Markdown too."""
    fetcher: str = "http"


async def fetch(call: Call, urls: Sequence[str], options: FetchOptions, view: ViewOptions) -> Json:
    outcomes = await batch.each(call, urls, partial(_get_page, options), partial(printable, limit=MAX_URL_CHARS))
    return batch.total_failure(outcomes, "url", "pages") or await reply(call, urls, outcomes, view)


async def _get_page(options: FetchOptions, target: Target) -> Page:
    call, agent = target.call, target.call.agent
    url = admit(agent, target.text, partial(seen_urls.was_shown, call))
    is_local = is_local_host(agent, url)
    may_reuse = not (call.fresh or is_local)  # A dev server's pages change with every edit.
    key = _cache_key(call, url, options, agent.name if is_local else None)

    # Nothing is awaited between the look-up and the merge, and an operation ends only once its page is stored, so
    # there is no gap in which a duplicate request could start.
    copy = _look_up(call, key, url, options) if may_reuse else None
    if copy and copy.is_fresh(call.settings.cache.ttl):
        page, target.cache = copy, "hit"
        if redirects := page.chain[1:]:
            check_chain(agent, [url, *map(parse_url, redirects)])
    else:
        work = partial(_fetch_and_store, url, options, copy)
        try:
            page = await merge(target, key, work)
            if not _may_share(agent, page):  # It was fetched for another agent, so this one needs its own.
                target.cache = None
                page = await merge(target, _cache_key(call, url, options, agent.name), work)
        except GatewayError as error:
            if not (may_reuse and is_outage(error) and (stale := _stale_copy(call, key, url, options))):
                raise
            page, target.cache, target.outage = stale, "stale", error
    call.services.cache.note_fetcher(page, agent)
    return page.converted if options.converts else page


def _cache_key(call: Call, url: Url, options: FetchOptions, owner: str | None) -> str:
    """A page with an owner is for that agent alone."""
    settings, variant = call.settings, [] if options.output == "text" else [options.output]
    return call.cache_key(
        "page", str(url), settings.fetch.user_agent, settings.fetch_content.extractor, owner, *variant
    )


def _look_up(call: Call, key: str, url: Url, options: FetchOptions) -> Page | None:
    """The shared copy or the agent's private one, fresh or expired."""
    bounds = call.settings.cache

    def usable(key: str) -> Page | None:
        page = call.services.cache.find(key)
        if isinstance(page, Page) and page.is_kept(bounds.ttl, bounds.keep) and not page.local_hops:
            return page if _may_share(call.agent, page) else None
        return None

    if (shared := usable(key)) and shared.is_fresh(bounds.ttl):
        return shared
    return usable(_cache_key(call, url, options, call.agent.name)) or shared


def _may_share(agent: Agent, page: Page) -> bool:
    return page.owner in (None, agent.name) and not rule_against_sources(agent, page.sources)


def _stale_copy(call: Call, key: str, url: Url, options: FetchOptions) -> Page | None:
    """The newest copy, in the cache or a collection, that the caller's rules allow."""
    copies = _look_up(call, key, url, options), call.services.cache.pinned(str(url))
    allowed = [page for page in copies if page and page.output == options.output and not refusing_rule(call, page)]
    return max(allowed, key=lambda page: page.stored_at, default=None)


async def _fetch_and_store(url: Url, options: FetchOptions, expired: Page | None, operation: Operation[Page]) -> Page:
    call = operation.leader.call
    keys = {owner: _cache_key(call, url, options, owner) for owner in (None, call.agent.name)}
    replaces = [keys[call.agent.name]] if is_local_host(call.agent, url) else list(keys.values())
    fetching = PageFetch(operation, url, options, expired)
    try:
        page = await fetching.run()
    except GatewayError as error:
        if is_gone(error):  # Otherwise the old copy would come back in the next outage, and in the library.
            await operation.store(str(url), None, replaces)
        raise
    if fetching.policy.may_keep and (page.max_age or call.settings.cache.keep):
        page = replace(page, key=keys[page.owner])
    await operation.store(str(url), page, replaces)
    return page


class PageFetch:
    """The network's part of one fetch, done once for all the calls that are merged on it."""

    def __init__(self, operation: Operation[Page], url: Url, options: FetchOptions, expired: Page | None) -> None:
        self._operation, self._options, self._expired = operation, options, expired
        self._call = call = operation.leader.call
        self._fetcher = FETCHERS[options.fetcher](call.services.outbound, call.user_agent)
        self._chain = [url]
        self._fragment = ""
        self.policy = caching.CachePolicy()  # The strictest of all the hops'.
        # Only one agent's calls merge on a local host, so the first caller's localHosts are those of all.
        self._is_local = is_local_host(call.agent, url)
        self._local_hops = 0

    async def run(self) -> Page:
        while isinstance(result := await self._hop(), str):
            self._follow(result)
        return replace(
            result,
            output=self._options.output,
            chain=list(map(str, self._chain)),
            fragment=self._fragment,
            local_hops=self._local_hops,
            owner=self._operation.leader.call.agent.name if self._is_local or self.policy.is_private else None,
            max_age=0 if self._is_local else self.policy.max_age,
            key=None,
        )

    async def _hop(self) -> Page | str:
        """The page at the chain's last URL, or the location that it redirects to."""
        operation, services, url = self._operation, self._call.services, self._chain[-1]
        is_first, host = len(self._chain) == 1, url.authority
        copy = self._expired if self._expired and self._expired.chain[-1] == str(url) else None
        operation.stage = f"waiting for a turn at {host}"
        operation.is_queued = lambda: is_first and not services.hosts.is_paused(host)

        async with AsyncExitStack() as until_read:
            async with services.hosts.connection(host, operation.agents, lambda: operation.deadline):
                slot = await until_read.enter_async_context(services.downloads.slot(operation.agents))
                operation.is_queued = lambda: False
                if is_first:
                    await operation.pay(search=False)
                operation.stage = f"waiting for {host}"
                request = Request(
                    url,
                    is_local=self._is_local and is_local_host(self._call.agent, url),
                    conditions=copy.conditions if copy else {},
                    prefers_markdown=self._options.output == "text",
                    max_bytes=self._call.settings.fetch.max_bytes,
                    wait_for_room=slot.enlarge,
                )
                self._local_hops += request.is_local
                response = await self._fetcher.get(request)
                services.hosts.back_off(host, response.status, response.retry_after)

            if copy and copy.conditions and response.status == 304:
                return self._revalidated(copy, response)
            self.policy = self.policy.strictest(caching.cache_policy(response.status, response.cache_headers))
            if response.location:
                return response.location
            reading = await self._read(url, response, slot.agent)
        return reading.refresh or Page.of(reading, response.cache_headers)

    def _follow(self, location: str) -> None:
        """Add a hop. Callers whose rules forbid it get their error, and it is made only if one is left."""
        if len(self._chain) > MAX_REDIRECTS:
            raise GatewayError(
                Code.TOO_MANY_REDIRECTS,
                f"The page redirects more than {MAX_REDIRECTS} times, so it may be a loop or need a login. "
                "Use another source.",
            )
        try:
            self._chain.append(self._chain[-1].join(location))
        except GatewayError as error:
            raise GatewayError(error.code, f"The page redirects. {error.message}") from None
        self._fragment = clean(location.partition("#")[2]) or self._fragment
        self._operation.require(lambda target: check_chain(target.call.agent, self._chain))

    async def _read(self, url: Url, response: Response, agent: str) -> Reading:
        """The body goes to a worker, which chooses its Reader from `formats.FORMATS`."""
        settings, workers = self._call.settings, self._call.services.workers
        self._operation.stage = "extracting the page's text"
        if response.is_challenge:
            raise bot_wall()
        if not 200 <= response.status < 300:
            raise await explain_status(url, response, workers, agent, self._operation.leader.call.deadline)
        job = Job(
            str(url),
            response.content_type,
            settings.fetch_content.extractor,
            self._options.output,
            is_negotiated="accept" in headers.names(response.cache_headers.get("Vary", "")),
            max_bytes=settings.fetch.max_bytes,
        )
        return await workers.read(job, response.body, agent)

    def _revalidated(self, copy: Page, response: Response) -> Page:
        """A 304's headers replace the stored ones, and the rest stay (RFC 9111, 4.3.4)."""
        if self._operation.leader.cache == "miss":
            self._operation.leader.cache = "revalidated"
        merged = copy.stored_headers | response.cache_headers
        self.policy = self.policy.strictest(caching.cache_policy(200, merged))
        return copy.renewed(merged)
