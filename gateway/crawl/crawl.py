"""One pass over a collection: take the next URL, read it, keep the page, and queue its links."""

import asyncio
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from gateway.common.wire import REFUSALS, Code, GatewayError
from gateway.crawl.client import REQUESTS_AT_ONCE, Client, ForbiddenError, HaltError, may_pass
from gateway.crawl.frontier import CONFIRMED, Frontier, Link, Outcome, Plan, Queued, Rank, Result, Survey
from gateway.crawl.links import MAX_SITEMAPS, Links
from gateway.crawl.scope import Scope
from gateway.crawl.traps import Traps
from gateway.crawl.visit import MovedError, Visited, Want
from gateway.net.urls import parse_url
from gateway.state.cache import Cache
from gateway.state.database import StoreError

ATTEMPTS = 3

_RETRY_SECONDS = 0.5
_FAILURES_IN_A_ROW = 8
_MAX_BARREN_PAGES = 1
_MAX_BARREN_REDIRECTS = 5
_FRUITLESS = (Outcome.MISSING, Outcome.MOVED, Outcome.DUPLICATE, Outcome.UNKEEPABLE, Outcome.FAILED)
# For each page that may be kept, and then some for small limits.
_FRUITLESS_REQUESTS = 3, 500
_QUEUED_URLS = 10, 20_000


class Crawl:
    def __init__(
        self,
        plan: Plan,
        client: Client,
        frontier: Frontier,
        cache: Cache,
        on_refusal: Callable[[str, GatewayError], None],
    ) -> None:
        self.plan = plan
        self.has_a_page = asyncio.Event()
        self.bytes_kept = 0
        self._client, self._frontier, self._cache, self._on_refusal = client, frontier, cache, on_refusal
        self._scope = Scope(parse_url(plan.name))
        self._traps = Traps(self._scope)
        self._links = Links(self._scope, self._traps)
        self._outcomes = Counter[str | None]()
        self._kept = self._known = self._failures_in_a_row = 0
        self._last_good = plan.start

    async def run(self, *, afresh: bool, first: Visited | GatewayError | None = None) -> str:
        """Returns how it ended: "complete" or "limited". `first` is what came of the start, if it was asked already."""
        sitemaps = await self._client.sitemaps(self._scope.root)  # First, so that a site that is down changes nothing.
        seeds = [*self._links.seeds(self.plan.start), *self._links.listings(sitemaps)]
        await self._frontier.begin(self.plan, seeds, afresh=afresh)
        await self._recall()
        if first and afresh and not self._kept and seeds[0].rank != Rank.LISTING:
            start = Queued(seeds[0])
            result = self._failed(start, first) if isinstance(first, GatewayError) else await self._keep(start, first)
            await self._record(start, result)
        ending = await self._read_all()
        if not any(self._outcomes[outcome] for outcome in CONFIRMED):
            error = await self._frontier.error(self.plan.name, self.plan.start)
            await self._frontier.begin(self.plan, seeds, afresh=True)  # What was learnt must not count later.
            raise self._no_page(GatewayError.from_json(error) if error else None)
        # Only now, so that a site that answers 404 to everything loses nothing.
        gone = await self._frontier.with_outcome(self.plan.name, Outcome.REMOVED)
        await self._drop(gone)
        return ending

    async def _recall(self) -> None:
        """Take up what an interrupted pass had learnt."""
        rows = await self._frontier.rows(self.plan.name)

        def count() -> None:
            for url, _, outcome, is_kept, text, words in rows:
                self._outcomes[outcome] += 1
                self._kept += is_kept and outcome != Outcome.REMOVED
                if text and outcome in (*CONFIRMED, Outcome.DUPLICATE):
                    self._traps.note(url, text, words, is_kept=is_kept)

        await asyncio.to_thread(count)
        self._known = len(rows)

    async def _read_all(self) -> str:
        reading: dict[asyncio.Task[None], Queued] = {}
        try:
            while True:
                queued = await self._frontier.next(self.plan.name, [each.link.url for each in reading.values()])
                if queued and self._may_start(queued, list(reading.values())):
                    reading[asyncio.create_task(self._read(queued))] = queued
                elif not reading:
                    return "limited" if queued else "complete"
                else:
                    for task in (await asyncio.wait(reading, return_when=asyncio.FIRST_COMPLETED))[0]:
                        del reading[task]
                        task.result()
                    if self._failures_in_a_row >= _FAILURES_IN_A_ROW:
                        await self._check_site_is_up()
        finally:
            for task in reading:
                task.cancel()
            await asyncio.gather(*reading, return_exceptions=True)

    def _may_start(self, queued: Queued, reading: list[Queued]) -> bool:
        rank = queued.link.rank
        if len(reading) >= REQUESTS_AT_ONCE:
            return False
        if rank <= Rank.KEPT:
            return True
        # The pages under way may yet show it to be a copy, or lead to better ones.
        if any(each.link.rank < rank and (rank > Rank.PAGE or each.kept) for each in reading):
            return False
        new_pages = sum(each.link.rank > Rank.KEPT for each in reading)
        has_room = self._kept + new_pages < self.plan.max_pages
        return has_room and sum(self._outcomes[each] for each in _FRUITLESS) < self._allowance(*_FRUITLESS_REQUESTS)

    def _allowance(self, per_page: int, extra: int) -> int:
        return self.plan.max_pages * per_page + extra

    async def _check_site_is_up(self) -> None:
        """Many failures may be a few broken pages, or the site. A page that worked tells which."""
        try:
            await self._client.get(parse_url(self._last_good), Want(None))
        except GatewayError as error:
            if may_pass(error):
                raise
        self._failures_in_a_row = 0

    async def _read(self, queued: Queued) -> None:
        await asyncio.sleep(queued.attempts * _RETRY_SECONDS)
        try:
            result = await (self._read_listing if queued.link.rank == Rank.LISTING else self._read_page)(queued)
        except MovedError as moved:
            result = self._moved(queued, moved)
        except GatewayError as error:
            if isinstance(error, HaltError | StoreError) or error.code is Code.INVALID_SETTINGS:
                raise
            result = self._failed(queued, error)
        await self._record(queued, result)

    async def _record(self, queued: Queued, result: Result) -> None:
        room = self._allowance(*_QUEUED_URLS) - self._known
        # A full queue still takes plain links from real pages, so that traps cannot crowd them out.
        links = result.links if room > 0 else [link for link in result.links if link.rank < Rank.SUSPECT]
        links = links if room > -self._allowance(*_QUEUED_URLS) else ()
        self._outcomes[result.outcome] += 1
        added = await self._frontier.record(self.plan.name, queued.link.url, result._replace(links=links))
        self._known += added
        if result.outcome in CONFIRMED:
            self.has_a_page.set()

    async def _read_listing(self, queued: Queued) -> Result:
        if self._outcomes[Outcome.LISTING] >= MAX_SITEMAPS:
            return Result(Outcome.LISTING)
        found = (await self._client.get(parse_url(queued.link.url), Want("listing", self._scope.prefix))).found
        assert found
        links = await asyncio.to_thread(
            lambda: [*self._links.listings(found["sitemaps"]), *self._links.listed(found["pages"])]
        )
        return Result(Outcome.LISTING, links)

    async def _read_page(self, queued: Queued) -> Result:
        link, traps = queued.link, self._traps
        if not queued.kept:
            if traps.has_twin(link.url):
                return Result(Outcome.DUPLICATE)
            if not link.is_listed and (traps.is_absurd(link.url) or traps.is_spent(link.url, from_kin=link.from_kin)):
                return Result(Outcome.TRAP)
        copy = self._cache.pinned(link.url, self.plan.name) if queued.kept else None
        want = Want("survey", self._scope.prefix, follows=False, copy=copy)
        visited = await self._client.get(parse_url(link.url), want)
        self._failures_in_a_row, self._last_good = 0, link.url
        result = await self._keep(queued, visited)
        was_lost = queued.kept and not copy and result.outcome in CONFIRMED
        return result._replace(outcome=Outcome.ADDED) if was_lost else result

    async def _keep(self, queued: Queued, visited: Visited) -> Result:
        url, kept, found = queued.link.url, queued.kept, visited.found
        survey = Survey(found["text"], found["words"], found["links"]) if found else kept
        assert survey
        if error := self._reason_not_to_keep(visited):
            if kept and visited.may_keep:  # Perhaps a placeholder during a deployment.
                return Result(Outcome.FAILED, error=error.to_json())
            if kept:
                self._kept -= 1
                await self._drop([url])
            links = await self._onward(queued.link, survey, is_barren=not visited.page.content)
            return Result(Outcome.UNKEEPABLE, links, error=error.to_json())

        is_copy = self._traps.has_text(survey.text) or (not kept and self._traps.has_twin(url))
        if is_copy and kept and survey.text != kept.text:  # As when every URL shows a notice of maintenance.
            why = "It now has the same text as another page, so its earlier text is kept."
            return Result(Outcome.FAILED, error=GatewayError(Code.NO_CONTENT, why).to_json())
        is_copy = is_copy and not kept
        self._traps.note(url, survey.text, survey.words, is_kept=not is_copy)
        links = await self._onward(queued.link, survey, is_barren=is_copy)
        if is_copy:
            return Result(Outcome.DUPLICATE, links, survey)
        await self._cache.pin(self.plan.name, replace(visited.page, chain=[url], fragment=""))
        self._kept += not kept
        self.bytes_kept += visited.page.content_bytes
        outcome = Outcome.ADDED if not kept else Outcome.UNCHANGED if survey.text == kept.text else Outcome.CHANGED
        return Result(outcome, links, survey)

    def _reason_not_to_keep(self, visited: Visited) -> GatewayError | None:
        found = visited.found or {}
        if not visited.may_keep:
            return GatewayError(Code.NO_CONTENT, "The site marks the page no-store, which forbids keeping it.")
        if found.get("error"):
            return GatewayError.from_json(found["error"])
        if visited.page.image:
            return GatewayError(Code.NO_CONTENT, "It is a picture, with no text to search.")
        if found.get("noindex") and not self.plan.takes_noindex:
            return GatewayError(Code.NO_CONTENT, "The site marks the page noindex.")
        return None

    async def _onward(self, link: Link, survey: Survey, *, is_barren: bool) -> list[Link]:
        if (barren := link.barren + 1 if is_barren else 0) > _MAX_BARREN_PAGES:
            return []
        return await asyncio.to_thread(self._links.on_page, link.url, survey.links, barren)

    def _moved(self, queued: Queued, moved: MovedError) -> Result:
        link, links = queued.link, []
        if (target := self._scope.take(str(moved.target))) and link.barren < _MAX_BARREN_REDIRECTS:
            links = [link._replace(url=str(target), rank=max(link.rank, Rank.PAGE), barren=link.barren + 1)]
        error = GatewayError(Code.NO_CONTENT, f"It redirects to {moved.target}. If the site has moved, add that URL.")
        if not queued.kept:
            return Result(Outcome.MOVED, links, error=error.to_json())
        self._kept -= moved.is_permanent
        return Result(Outcome.REMOVED if moved.is_permanent else Outcome.FAILED, links, error=error.to_json())

    def _failed(self, queued: Queued, error: GatewayError) -> Result:
        link = queued.link
        outcome: Outcome | None = Outcome.FAILED
        if error.code in REFUSALS:
            outcome = Outcome.FORBIDDEN
            if not isinstance(error, ForbiddenError):
                self._on_refusal(link.url, error)
        elif error.details.get("status") in (404, 410):
            outcome = Outcome.REMOVED if queued.kept else Outcome.MISSING
            self._kept -= bool(queued.kept)
        elif error.details.get("status") == 403 and link.url.endswith("/") and not queued.kept:
            outcome = Outcome.MISSING  # How servers say that a folder has no index page.
        elif may_pass(error):
            self._failures_in_a_row += 1
            outcome = None if queued.attempts + 1 < ATTEMPTS else Outcome.FAILED
        elif error.code is Code.UNSUPPORTED_TYPE and not queued.kept:
            outcome = Outcome.UNKEEPABLE
        if link.rank == Rank.LISTING and link.url != self.plan.start:  # Most were only guessed.
            return Result(outcome if outcome in (None, Outcome.FAILED) and may_pass(error) else Outcome.LISTING)
        return Result(outcome, error=error.to_json())

    async def _drop(self, urls: list[str]) -> None:
        if urls:
            await self._cache.unpin(self.plan.name, urls)
            await self._frontier.release(self.plan.name, urls)
            await self._cache.compact()

    def _no_page(self, cause: GatewayError | None) -> GatewayError:
        what = f"No page could be read under {self.plan.name}, so nothing was changed."
        if cause is None:
            return GatewayError(Code.NO_CONTENT, f"{what} No sitemap or llms.txt lists any. Give the URL of a page.")
        return GatewayError(cause.code, f"{what} {cause.message}", **cause.details)
