"""The whole fetch, from top to bottom:

    admit -> look up -> merge -> pay -> site adapter, or Fetcher and Reader -> store -> View -> reply

Each hop is admitted again. An app shell goes round once more, through the browser. If the origin is down, a stale copy
takes the place of the error. `batch.each` audits each URL from what these steps learnt.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from gateway.calls import batch, seen_urls
from gateway.calls.context import Call, Target
from gateway.calls.operation import Operation, merge
from gateway.common.text import clean
from gateway.common.wire import Code, GatewayError, Json, bot_wall
from gateway.extract.job import Job, Reading
from gateway.fetch import copies, empty_pages
from gateway.fetch.adapters import read_by_adapter
from gateway.fetch.browser_fetcher import BrowserFetcher
from gateway.fetch.echoes import masked_reading
from gateway.fetch.fetcher import Download, Fetcher, Rendering
from gateway.fetch.http_errors import explain_status, is_gone, is_outage
from gateway.fetch.http_fetcher import HttpFetcher
from gateway.fetch.options import FetchOptions
from gateway.fetch.reply import reply
from gateway.net import caching, headers
from gateway.net.messages import Request, Response
from gateway.net.urls import MAX_URL_CHARS, Url, parse_url, printable
from gateway.policy.pages import admit, check_chain, check_seen_fragment, is_local_host
from gateway.policy.site_credentials import for_chain
from gateway.state.documents import Page
from gateway.views.view import ViewOptions

MAX_REDIRECTS = 5

FETCHERS: dict[str, Callable[[Operation[Page], HttpFetcher], Fetcher]] = {
    "http": lambda _, plain: plain,
    "browser": BrowserFetcher,
}

Responses = Mapping[Url, Response]


class ShellError(Exception):
    """The page is only an app shell, and the browser is on."""

    def __init__(self, responses: Responses) -> None:
        self.responses = responses


async def fetch(call: Call, urls: Sequence[str], options: FetchOptions, view: ViewOptions) -> Json:
    outcomes = await batch.each(call, urls, partial(_get_page, options), partial(printable, limit=MAX_URL_CHARS))
    await empty_pages.record_offers(call, outcomes)
    return batch.total_failure(outcomes, "url", "pages") or await reply(call, urls, outcomes, view)


async def _get_page(options: FetchOptions, target: Target) -> Page:
    call = target.call
    url = admit(call.agent, target.text, partial(seen_urls.was_shown, call))
    try:
        page = await _cached_or_fetched(target, url, options, {})
    except ShellError as shell:
        # A render is made under one agent's rules, so only the caller that paid goes on with what was fetched.
        page = await _cached_or_fetched(target, url, options.for_shell, shell.responses if target.has_paid else {})
    call.services.cache.note_fetcher(page, call.agent)
    return page.converted if options.converts else page


async def _cached_or_fetched(target: Target, url: Url, options: FetchOptions, earlier: Responses) -> Page:
    call, agent = target.call, target.call.agent
    is_local = is_local_host(agent, url)
    may_reuse = not (call.fresh or is_local)  # A dev server's pages change with every edit.

    # Nothing is awaited between the look-up and the merge, and an operation ends only once its page is stored, so
    # there is no gap in which a duplicate request could start.
    copy = copies.look_up(call, url, options) if may_reuse else None
    if options.renders or (copy and copy.is_rendered):
        check_seen_fragment(agent, url, partial(seen_urls.was_shown, call))
    if copy and copy.is_fresh(call.settings.cache.ttl):
        target.cache = target.cache if target.has_paid else "hit"
        if redirects := copy.chain[1:]:
            target.redirected_to = redirects[-1]
            check_chain(agent, [url, *map(parse_url, redirects)])
        return copy

    work = partial(_fetch_and_store, url, options, copy, earlier)
    key = partial(copies.cache_key, call, url, options)
    try:
        page: Page = await merge(target, key(agent.name if is_local or options.renders else None), work)
        if not copies.may_share(agent, page):  # It was fetched for another agent, so this one needs its own.
            target.cache = None
            page = await merge(target, key(agent.name), work)
    except GatewayError as error:
        if not (may_reuse and is_outage(error) and (stale := copies.stale_copy(call, url, options))):
            raise
        page, target.cache, target.outage = stale, "stale", error
    return page


async def _fetch_and_store(
    url: Url, options: FetchOptions, expired: Page | None, earlier: Responses, operation: Operation[Page]
) -> Page:
    call = operation.leader.call
    keys = {owner: copies.cache_key(call, url, options, owner) for owner in (None, call.agent.name)}
    plain = HttpFetcher(operation, earlier)
    fetching = PageFetch(operation, url, options, expired, plain)
    try:
        page, policy = await read_by_adapter(operation, plain, url, options) or (await fetching.run(), fetching.policy)
    except GatewayError as error:
        if is_gone(error):  # Otherwise the old copy would come back in the next outage, and in the library.
            await operation.store(str(url), None, [*keys.values(), *([expired.key] if expired and expired.key else [])])
        if error.code is not Code.NO_CONTENT:
            raise
        if error.details.get("appShell") and call.settings.browser.enabled and not options.renders:
            raise ShellError(fetching.responses) from None
        raise await empty_pages.explain(error, operation, plain, fetching.request, fetching.rendering) from None

    is_local = is_local_host(call.agent, url)
    is_private = is_local or policy.is_private or plain.logins or page.refused
    owner = operation.leader.call.agent.name if is_private else None
    max_age, key = 0 if is_local else policy.max_age, None
    if policy.may_keep and (max_age or call.settings.cache.keep):
        key = keys.get(owner) or copies.cache_key(call, url, options, owner)
    page = replace(page, owner=owner, logins=sorted(plain.logins), max_age=max_age, key=key)
    await operation.store(page.chain[0], page, [keys[owner]] if is_local or page.refused else list(keys.values()))
    return page


class PageFetch:
    """The hops from a URL to its page, made once for all the calls that are merged on them."""

    def __init__(
        self, operation: Operation[Page], url: Url, options: FetchOptions, expired: Page | None, plain: HttpFetcher
    ) -> None:
        self._operation, self._options, self._expired = operation, options, expired
        self._call = operation.leader.call
        self._fetcher, self._plain = FETCHERS[options.fetcher](operation, plain), plain
        self._chain = [url]
        self._fragment = ""
        # Only one agent's calls merge on a local host, so the first caller's localHosts are those of all.
        self._is_local = is_local_host(self._call.agent, url)
        self._local_hops = 0
        self.policy = caching.CachePolicy()  # The strictest of all the hops'.
        self.responses: dict[Url, Response] = {}
        self.rendering: Rendering | None = None

    async def run(self) -> Page:
        while isinstance(page := await self._hop(), str):
            self._follow(page)
        chain = [each.href if self.rendering and each.has_route else str(each) for each in self._chain]
        page = replace(
            page, output=self._options.output, chain=chain, fragment=self._fragment, local_hops=self._local_hops
        )
        if rendering := self.rendering:
            page = replace(page, is_rendered=True, was_shell=self._options.is_shell)
            page = replace(page, sources=list(rendering.sources), refused=list(rendering.refused))
        return page

    @property
    def request(self) -> Request:
        """For the chain's last URL."""
        agent, url = self._call.agent, self._chain[-1]
        is_local = self._is_local and is_local_host(agent, url)
        return Request(
            url,
            is_local=is_local,
            credentials=for_chain(agent.site_credentials, self._chain, is_local=is_local),
            max_bytes=self._call.settings.fetch.max_bytes,
            prefers_markdown=self._options.output == "text" and not self._options.renders,
        )

    async def _hop(self) -> Page | str:
        """The page at the chain's last URL, or the location that it redirects to."""
        request, copy = self.request, self._expired
        if copy and (copy.chain[-1] != str(request.url) or not copy.conditions):
            copy = None
        self._local_hops += request.is_local
        self._operation.status = None
        async with self._fetcher.get(replace(request, headers=copy.conditions) if copy else request) as download:
            response, self.rendering = download.response, download.rendering
            self.responses[request.url] = response
            self._operation.status = None if response.location else response.status
            if copy and response.status == 304:
                return self._revalidated(copy, response)
            self.policy = self.policy.strictest(caching.cache_policy(response.status, response.cache_headers))
            self.policy = self.policy.strictest(download.policy)
            if response.location:
                return response.location
            reading = await self._read(request.url, download)
        # A page that the browser built may change though its HTML does not, so it is never revalidated.
        return reading.refresh or Page.of(reading, {} if download.rendering else response.cache_headers)

    def _follow(self, location: str) -> None:
        """Add a hop. Callers whose rules forbid it get their error, and it is made only if one is left."""
        if len(self._chain) > MAX_REDIRECTS:
            raise GatewayError(
                Code.TOO_MANY_REDIRECTS,
                f"The page redirects more than {MAX_REDIRECTS} times, so it may be a loop or need a login. "
                "Use another source.",
            )
        try:
            url = self._chain[-1].join(location)
        except GatewayError as error:
            raise GatewayError(error.code, f"The page redirects. {error.message}") from None
        self._chain.append(url if url.fragment else replace(url, fragment=self._chain[-1].fragment))
        self._fragment = clean(location.partition("#")[2]) or self._fragment
        self._operation.require(self._admit)

    def _admit(self, target: Target) -> None:
        target.redirected_to = str(self._chain[-1])
        check_chain(target.call.agent, self._chain)

    async def _read(self, url: Url, download: Download) -> Reading:
        """The body goes to a worker, which chooses its Reader from `formats.FORMATS`."""
        settings, workers, response = self._call.settings, self._call.services.workers, download.response
        self._operation.stage = "extracting the page's text"
        if response.is_challenge:
            raise bot_wall()
        if not response.is_success:
            raise await explain_status(
                url, download, workers, self._operation.leader.call.deadline, self._plain.secrets
            )
        job = Job(
            str(url),
            response.content_type,
            settings.fetch_content.extractor,
            self._options.output,
            is_negotiated="accept" in headers.names(response.cache_headers.get("Vary", "")),
            max_bytes=settings.fetch.max_bytes,
            is_rendered=download.rendering is not None,
        )
        return masked_reading(await workers.read(job, response.body, download.agent), self._plain.secrets)

    def _revalidated(self, copy: Page, response: Response) -> Page:
        """A 304's headers replace the stored ones, and the rest stay (RFC 9111, 4.3.4)."""
        if self._operation.leader.cache == "miss":
            self._operation.leader.cache = "revalidated"
        merged = copy.stored_headers | response.cache_headers
        self.policy = self.policy.strictest(caching.cache_policy(200, merged))
        return copy.renewed(merged)
