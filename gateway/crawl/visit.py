"""One download for a crawl. It is the pipeline's own fetch, with the guard and the rules at each hop."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Literal, NamedTuple

from gateway.calls.context import Call, Target
from gateway.calls.operation import Operation
from gateway.common.wire import Code, GatewayError, Json
from gateway.crawl.scope import normalised
from gateway.extract.job import Job, Reading
from gateway.fetch.fetcher import Download
from gateway.fetch.http_fetcher import HttpFetcher
from gateway.fetch.options import FetchOptions
from gateway.fetch.pipeline import PageFetch
from gateway.net.messages import Request
from gateway.net.urls import Url
from gateway.policy.pages import admit
from gateway.state.documents import Page

_PERMANENT = (200, 301, 308)  # 200 is a page that only refreshes to another.


class Want(NamedTuple):
    task: Literal["survey", "listing"] | None
    """The worker's task for the body. With None, the body itself is wanted."""
    prefix: str = ""
    """Only links that start with this, after their scheme, are of interest."""
    follows: bool = True
    """Whether a redirect to another page is followed. If not, it raises MovedError."""
    copy: Page | None = None
    """The page to revalidate."""


class MovedError(Exception):
    def __init__(self, target: Url, *, is_permanent: bool) -> None:
        self.target, self.is_permanent = target, is_permanent


class Visited(NamedTuple):
    url: Url
    """The one that answered."""
    page: Page
    may_keep: bool
    found: Json | None
    """What the worker's task gave, or the `body`. None if the copy is still good."""


async def visit(call: Call, url: Url, want: Want, before_hop: Callable[[Url], Awaitable[None]]) -> Visited:
    """`before_hop` may wait, or raise to refuse. The time limit is for each hop, and starts when it returns."""
    admit(call.agent, str(url), lambda _: True)
    target = Target(call, str(url))
    operation = Operation[Page](target)
    result = operation.join(target)
    fetch = _CrawlFetch(operation, url, want, before_hop)
    operation.start(fetch.run())
    try:
        page = await result
    finally:
        operation.leave(target)
    return Visited(fetch.url, page, fetch.policy.may_keep, fetch.found)


class _CrawlFetch(PageFetch):
    def __init__(
        self, operation: Operation[Page], url: Url, want: Want, before_hop: Callable[[Url], Awaitable[None]]
    ) -> None:
        super().__init__(operation, url, FetchOptions(), want.copy, HttpFetcher(operation, {}))
        self._want, self._before_hop = want, before_hop
        self.found: Json | None = None

    @property
    def url(self) -> Url:
        return self._chain[-1]

    @property
    def request(self) -> Request:
        """Asks for HTML, since a site's Markdown has no navigation."""
        return replace(super().request, prefers_markdown=False, takes_any_type=self._want.task != "survey")

    async def _hop(self) -> Page | str:
        await self._before_hop(self.url)
        seconds = self._call.settings.fetch.timeout
        self._call.deadline = asyncio.get_running_loop().time() + seconds
        try:
            async with asyncio.timeout_at(self._call.deadline):
                return await super()._hop()
        except TimeoutError:
            why = f"Gave up after {seconds} s (fetch.timeout), while {self._operation.stage}."
            raise GatewayError(Code.TIMEOUT, f"{why} Try again later.") from None

    def _follow(self, location: str) -> None:
        # A redirect that only adds a session id, or sets a cookie, is still the same page.
        if not self._want.follows and normalised(target := self.url.join(location)) != normalised(self.url):
            raise MovedError(target, is_permanent=self.responses[self.url].status in _PERMANENT)
        super()._follow(location)

    async def _read(self, url: Url, download: Download) -> Reading:
        response, agent = download.response, download.agent
        if not response.is_success:
            return await super()._read(
                url, Download(replace(response, body=b""), agent)
            )  # Raises, and spares a worker.
        if self._want.task is None:
            self.found = {"body": response.body}
            return Reading()
        settings, workers = self._call.settings, self._call.services.workers
        self._operation.stage = "extracting the page's text"
        job = Job(str(url), response.content_type, settings.fetch_content.extractor, max_bytes=settings.fetch.max_bytes)
        self.found = found = await workers.run(self._want.task, [job, self._want.prefix], response.body, agent)
        return Reading.from_json(found.pop("reading")) if self._want.task == "survey" else Reading()
