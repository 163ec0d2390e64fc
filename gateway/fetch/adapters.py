"""Reads a page by its site's raw or API addresses, as hops of the same operation.

An adapter runs in a worker, which has no network. It asks for one address at a time, and is run again with the answer.
"""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import Any

from gateway.calls.operation import Operation
from gateway.common.wire import Code, GatewayError, Json
from gateway.extract.job import Job, Reading
from gateway.extract.sites import adapter_for
from gateway.fetch.echoes import masked_reading
from gateway.fetch.http_fetcher import HttpFetcher
from gateway.fetch.options import FetchOptions
from gateway.net import caching
from gateway.net.messages import Request, Response
from gateway.net.urls import Url
from gateway.policy.pages import check_chain, is_local_host
from gateway.policy.site_credentials import for_chain
from gateway.state.documents import Page

_MAX_REQUESTS = 16


async def read_by_adapter(
    operation: Operation[Any], plain: HttpFetcher, url: Url, options: FetchOptions
) -> tuple[Page, caching.CachePolicy] | None:
    """None if the page itself must be read: no adapter fits, or its address is refused, rate-limited or fails."""
    if options.output != "text" or options.renders or adapter_for(url.host, url.target) is None:
        return None
    with suppress(GatewayError, TimeoutError):
        # The other half of the time is for the page itself.
        async with asyncio.timeout((operation.deadline - asyncio.get_running_loop().time()) / 2):
            return await _AdapterFetch(operation, plain, url).run()
    return None


class _AdapterFetch:
    def __init__(self, operation: Operation[Any], plain: HttpFetcher, url: Url) -> None:
        self._operation, self._plain, self._url = operation, plain, url
        self._call = operation.leader.call
        self._visited: list[Url] = []
        self._policy = caching.CachePolicy()
        self._status: int | None = None

    async def run(self) -> tuple[Page, caching.CachePolicy]:
        settings, services = self._call.settings, self._call.services
        job = Job(str(self._url), "", settings.fetch_content.extractor, max_bytes=settings.fetch.max_bytes)
        replies: list[Json] = []
        bodies, logins = b"", [each.origin for each in self._call.agent.site_credentials]
        while "need" in (
            step := await services.workers.run("adapt", [job, replies, logins], bodies, self._call.agent.name)
        ):
            try:
                response = await self._get(self._url.join(step["need"]), step["accept"], job.max_bytes - len(bodies))
            except GatewayError:
                if not step["isOptional"]:
                    raise
                response = Response(204, {})
            about = {"type": response.content_type, "link": response.header("Link"), "size": len(response.body)}
            replies.append({"url": step["need"], **about})
            bodies += response.body
        services.hosts.back_off(self._visited[-1].authority, 429, step["pause"])
        page = replace(
            Page.of(masked_reading(Reading.from_json(step["reading"]), self._plain.secrets), {}),
            chain=[str(self._url)],
            sources=sorted({each.origin for each in self._visited} - {self._url.origin}),
            local_hops=int(is_local_host(self._call.agent, self._url)),
        )
        self._operation.status = self._status
        return page, self._policy

    async def _get(self, url: Url, accept: str, max_bytes: int) -> Response:
        chain, hosts = [self._url, url], self._call.services.hosts
        while len(self._visited) < _MAX_REQUESTS and not hosts.is_paused(url.authority):
            agent = self._operation.leader.call.agent
            check_chain(agent, chain)
            self._visited.append(url)
            is_local = all(is_local_host(agent, each) for each in chain)
            # The adapter chose the first address, and the page's origin did not.
            credentials = for_chain(self._call.agent.site_credentials, chain[1:], is_local=is_local)
            request = Request(url, is_local, max_bytes, {"Accept": accept}, credentials)
            response = await self._plain.response_to(request)
            if not (response.is_success or response.location):
                break
            self._policy = self._policy.strictest(caching.cache_policy(response.status, response.cache_headers))
            if not response.location:
                self._status = response.status
                return response
            chain.append(url := url.join(response.location))
        raise GatewayError(Code.BAD_RESPONSE, f"{url.authority} did not give what the adapter needs.")
