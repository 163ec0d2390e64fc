"""One page's trip to the network: each hop checked, then queued, then made; then extraction."""

import math
import secrets
import time
from contextlib import AsyncExitStack
from dataclasses import replace

from gateway.common.text import clean
from gateway.common.wire import Code, GatewayError
from gateway.extract.job import Job
from gateway.net.urls import Url
from gateway.net.visit import Download, Redirect, Unchanged, Visit
from gateway.policy.pages import check_chain, is_local_host
from gateway.state.documents import Page
from gateway.tools.batch import keep
from gateway.tools.flights import Flight

MAX_REDIRECTS = 5


class Trip:
    def __init__(self, flight: Flight[Page], url: Url, key: str, stale: Page | None) -> None:
        self._flight = flight
        self._call = flight.leader.call
        self._key = key
        self._stale = stale
        self._chain = [url]
        self._max_age = math.inf  # The least that any redirect allows.
        self._local_hops = 0
        self._fragment = ""
        self._visit = Visit(self._call.services.outbound, self._call.user_agent)
        # Only one agent's calls merge on a local host, so the leader's list speaks for all of them.
        self._owner = self._call.agent.name if is_local_host(self._call.agent, url) else None

    async def make(self) -> Page:
        while isinstance(step := await self._hop(), Redirect):
            if len(self._chain) > MAX_REDIRECTS:
                raise GatewayError(
                    Code.TOO_MANY_REDIRECTS,
                    f"The page redirects more than {MAX_REDIRECTS} times, so it may be a loop or need a login. "
                    "Use another source.",
                )
            self._max_age = min(self._max_age, step.max_age)
            try:
                self._chain.append(self._chain[-1].join(step.location))
            except GatewayError as error:
                raise GatewayError(error.code, f"The page redirects. {error.message}") from None
            self._fragment = clean(step.location.partition("#")[2]) or self._fragment
            self._flight.require(lambda agent: check_chain(agent, self._chain))
        if self._owner is None:
            await keep(self._flight, self._key, step.chain[0], step)
        return step

    async def _hop(self) -> Redirect | Page:
        flight, services, url = self._flight, self._call.services, self._chain[-1]
        stale = self._stale if self._stale and self._stale.chain[-1] == str(url) else None
        flight.stage = f"waiting for a turn at {url.authority}"
        flight.is_crowded_out = lambda: len(self._chain) == 1 and not services.courtesy.is_paused(url.authority)
        async with AsyncExitStack() as until_extracted:
            async with services.courtesy.turn(url.authority, flight.party, lambda: flight.deadline):
                agent = await until_extracted.enter_async_context(services.downloads.take(flight.party))
                flight.is_crowded_out = lambda: False
                if len(self._chain) == 1:
                    await flight.pay(search=False)
                flight.stage = f"waiting for {url.authority}"
                local = self._owner is not None and is_local_host(self._call.agent, url)
                self._local_hops += local
                reply = await self._visit.get(url, stale.conditions if stale else {}, local=local)
            if isinstance(reply, Download):
                return await self._extract(reply, agent)
        if isinstance(reply, Unchanged):
            assert stale
            return self._revalidated(stale, reply)
        return reply

    async def _extract(self, download: Download, agent: str) -> Redirect | Page:
        self._flight.stage = "extracting the page's text"
        extractor = "full" if download.refusal else self._call.settings.fetch_content.extractor
        job = Job(str(self._chain[-1]), download.content_type, extractor, is_negotiated=download.is_negotiated)
        try:
            reading = await self._call.services.workers.extract(job, download.body, agent)
        except GatewayError as error:
            raise (download.refusal or error) if error.code is not Code.BOT_WALL else error from None
        if download.refusal:
            raise download.refusal
        if reading.refresh:
            return Redirect(reading.refresh, download.max_age)
        max_age = min(self._max_age, download.max_age)
        return Page(
            content=reading.content,
            title=reading.title,
            chain=list(map(str, self._chain)),
            owner=self._owner,
            local_hops=self._local_hops,
            key=self._key if max_age and self._owner is None else None,
            max_age=max_age,
            conditions=download.conditions,
            date=reading.date,
            headings=reading.headings,
            anchors=reading.anchors,
            fragment=self._fragment,
            left_out=reading.left_out,
        )

    def _revalidated(self, stale: Page, reply: Unchanged) -> Page:
        if (entry := self._flight.leader.entry).cache == "miss":
            entry.cache = "revalidated"
        max_age = min(self._max_age, stale.max_age if reply.max_age is None else reply.max_age)
        return replace(
            stale,
            id=secrets.token_hex(16),
            key=self._key if max_age else None,
            chain=list(map(str, self._chain)),
            fragment=self._fragment,
            stored_at=time.time(),
            max_age=max_age,
        )
