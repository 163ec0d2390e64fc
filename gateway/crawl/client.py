"""A crawl's manners: it obeys robots.txt (RFC 9309), Crawl-delay and Retry-After, and makes few requests at once."""

import asyncio
import re
import time
from collections.abc import Callable, MutableMapping
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from config_schema import Settings
from gateway.calls.context import Call
from gateway.common.text import duration
from gateway.common.wire import Code, GatewayError
from gateway.crawl.visit import Visited, Want, visit
from gateway.net.urls import Url
from gateway.policy.pages import check_chain

if TYPE_CHECKING:
    from protego import Protego

ROBOT_NAME = "webward"
REQUESTS_AT_ONCE = 4
MAX_WAIT_SECONDS = 120
"""The longest Retry-After or Crawl-delay that is waited for."""

_ROBOTS_BYTES = 512 * 1024  # The RFC asks for at least 500 KiB.
_SITEMAP_LINE = re.compile(r"^[ \t]*sitemap[ \t]*:.*", re.IGNORECASE | re.MULTILINE)
_SITEMAP_BYTES = 50 * 2**20  # The sitemap protocol allows this much.
_ROBOTS_SECONDS = 86_400
_MOST_WAITS = 4
_DEFAULT_WAIT_SECONDS = 2
_PASSING_FAULTS = (Code.TIMEOUT, Code.DNS_FAILED, Code.CONNECT_FAILED, Code.TLS_FAILED, Code.BAD_RESPONSE, Code.BUSY)


class ForbiddenError(GatewayError):
    def __init__(self, url: Url, why: str = "") -> None:
        why = why or f"forbids {ROBOT_NAME} to crawl {url}"
        advice = "Agents can still fetch single pages there."
        super().__init__(Code.DOMAIN_DENIED, f"{url.origin}/robots.txt {why}. {advice}", rule="robots.txt")


class HaltError(GatewayError):
    """The site will not be read now, so it is no use asking for its other pages."""


def may_pass(error: GatewayError) -> bool:
    """Whether the same request may work later."""
    status = error.details.get("status", 0)
    return error.code in _PASSING_FAULTS or status >= 500 or status in (408, 429)


class Pace:
    """When one origin may be asked next. All the crawls of that origin share it."""

    def __init__(self) -> None:
        self.slots = asyncio.Semaphore(REQUESTS_AT_ONCE)
        self.paused_until = 0.0
        self._last_request = -float("inf")
        self._turn = asyncio.Lock()

    async def wait(self, delay: float) -> None:
        async with self._turn:
            while (left := max(self._last_request + delay, self.paused_until) - time.monotonic()) > 0:  # noqa: ASYNC110
                await asyncio.sleep(left)
            self._last_request = time.monotonic()


class _Robots(NamedTuple):
    rules: "Protego"
    read_at: float
    is_cut: bool


class Client:
    def __init__(self, new_call: Callable[[], Call], shared_paces: MutableMapping[str, Pace]) -> None:
        """`new_call` gives a call under the settings as they stand, so that a change of rules binds a running crawl."""
        self._new_call = new_call
        self._shared_paces = shared_paces
        self._paces: dict[str, Pace] = {}
        self._robots: dict[str, _Robots] = {}
        self._reading_robots = asyncio.Lock()

    @property
    def waiting_seconds(self) -> float:
        """How much is left of a wait that a site asked for."""
        return max([0, *(pace.paused_until - time.monotonic() for pace in self._paces.values())])

    async def get(self, url: Url, want: Want) -> Visited:
        await self._rules(url)
        async with self._pace(url).slots:
            return await self._get(url, want, obeys_robots=True)

    async def sitemaps(self, url: Url) -> list[str]:
        return list((await self._rules(url)).sitemaps)

    def has_cut_robots(self, url: Url) -> bool:
        return url.origin in self._robots and self._robots[url.origin].is_cut

    def _call_for(self, want: Want) -> Call:
        """A sitemap may be larger than a page, unless the operator has lowered the limit on a page's size."""
        call = self._new_call()
        fetch = call.settings.fetch
        if want.task != "listing" or not Settings().fetch.max_bytes <= fetch.max_bytes < _SITEMAP_BYTES:
            return call
        fetch = fetch.model_copy(update={"max_bytes": _SITEMAP_BYTES})
        return replace(call, settings=call.settings.model_copy(update={"fetch": fetch}))

    async def _get(self, url: Url, want: Want, *, obeys_robots: bool) -> Visited:
        hops = [url]

        async def before_hop(hop: Url) -> None:
            hops.append(hop)
            await self._pace(hop).wait(await self._check(hop) if obeys_robots else 0)

        waits = 0
        while True:
            try:
                return await visit(self._call_for(want), url, want, before_hop)
            except GatewayError as error:
                status, asked = error.details.get("status"), error.details.get("retryAfter")
                if status != 429 and not (status in (403, 503) and asked is not None):
                    raise
                seconds = _DEFAULT_WAIT_SECONDS * 2**waits if asked is None else asked
                if (waits := waits + 1) > _MOST_WAITS or seconds > MAX_WAIT_SECONDS:
                    raise HaltError(error.code, error.message, **error.details) from None
                pace = self._pace(hops[-1])
                pace.paused_until = max(pace.paused_until, time.monotonic() + seconds)

    async def _check(self, url: Url) -> float:
        """Raises if robots.txt forbids the URL. Returns its Crawl-delay."""
        rules = await self._rules(url)
        if not await asyncio.to_thread(rules.can_fetch, str(url), ROBOT_NAME):  # There may be thousands of patterns.
            raise ForbiddenError(url)
        if (delay := rules.crawl_delay(ROBOT_NAME) or 0) > MAX_WAIT_SECONDS:
            raise ForbiddenError(url, f"asks for {duration(delay)} between requests, which is too slow for a crawl")
        return delay

    async def _rules(self, url: Url) -> "Protego":
        async with self._reading_robots:
            known = self._robots.get(url.origin)
            if known is None or time.monotonic() - known.read_at > _ROBOTS_SECONDS:
                body = await self._robots_file(url)
                rules = await asyncio.to_thread(_parse, body)
                known = self._robots[url.origin] = _Robots(rules, time.monotonic(), len(body) > _ROBOTS_BYTES)
            return known.rules

    async def _robots_file(self, url: Url) -> bytes:
        """A file that is not there allows everything, and one that cannot be reached allows nothing (2.3.1)."""
        check_chain(self._new_call().agent, [url])  # So that a denial below can only be of a redirect.
        try:
            return bytes(
                ((await self._get(url.join("/robots.txt"), Want(None), obeys_robots=False)).found or {})["body"]
            )
        except GatewayError as error:
            if error.code is Code.HTTP_STATUS and may_pass(error):
                why = f"{url.origin}/robots.txt cannot be read, so the site may not be crawled. {error.message}"
                raise GatewayError(error.code, why, **error.details) from None
            if may_pass(error) or error.code in (Code.ADDRESS_BLOCKED, Code.INVALID_SETTINGS, Code.TOO_LARGE):
                raise
            return b""

    def _pace(self, url: Url) -> Pace:
        self._paces[url.origin] = pace = self._shared_paces.setdefault(url.origin, Pace())
        return pace


def _parse(body: bytes) -> "Protego":
    from protego import Protego  # Only a daemon that crawls pays for it.

    encoding = "utf-16" if body.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    text = body[:_ROBOTS_BYTES].decode(encoding, errors="replace")
    if len(body) > _ROBOTS_BYTES:
        text = text.rpartition("\n")[0]
        text = "\n".join([text, *_SITEMAP_LINE.findall(body.decode(encoding, errors="replace"), len(text))])
    return Protego.parse(text)
