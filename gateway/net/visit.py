"""The HTTP side of reading one page: a request for each hop, and what the hops remember between them."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from http.client import responses

import aiohttp

from gateway.common.text import duration
from gateway.common.wire import Code, GatewayError, bot_wall
from gateway.extract.formats import identify
from gateway.extract.job import Job
from gateway.net import headers
from gateway.net.bodies import read_body
from gateway.net.codings import ACCEPT_ENCODING
from gateway.net.outbound import Outbound
from gateway.net.urls import Url

_ACCEPT_MARKDOWN = "text/markdown, text/html;q=0.9, application/xhtml+xml;q=0.9, */*;q=0.8"
_ACCEPT_HTML = "text/html, application/xhtml+xml, */*;q=0.8"
_REDIRECTS = (301, 302, 303, 307, 308)
_WALL_HEADERS, _CHALLENGES = ("cf-mitigated", "x-amzn-waf-action"), ("challenge", "captcha")
_WALL_STATUSES = (401, 403, 503)
_REFUSAL_SECONDS = 1


@dataclass(frozen=True, slots=True)
class Redirect:
    location: str
    max_age: float


@dataclass(frozen=True, slots=True)
class Download:
    body: bytes
    content_type: str
    is_negotiated: bool
    max_age: float
    conditions: dict[str, str]
    """The request headers that ask whether this copy is still good."""
    refusal: GatewayError | None = None
    """The error that its status means. The body is wanted only to see whether it is a challenge."""


@dataclass(frozen=True, slots=True)
class Unchanged:
    max_age: float | None


class Visit:
    def __init__(self, outbound: Outbound, user_agent: str) -> None:
        self._outbound = outbound
        self._headers = {"User-Agent": user_agent, "Accept": _ACCEPT_MARKDOWN, "Accept-Encoding": ACCEPT_ENCODING}
        # Cookies are the only credentials a visit has. They end with it, and go back only to the origin that set them.
        self._cookies: dict[str, aiohttp.CookieJar] = defaultdict(
            partial(aiohttp.CookieJar, unsafe=True, quote_cookie=False)
        )

    async def get(self, url: Url, conditions: Mapping[str, str], *, local: bool) -> Redirect | Download | Unchanged:
        async with self._outbound.request(
            url, {**self._headers, **conditions}, local=local, cookies=self._cookies[url.origin]
        ) as response:
            if response.status == 304 and conditions:
                return Unchanged(_max_age(response) if "Cache-Control" in response.headers else None)
            if response.status != 406 or self._headers["Accept"] == _ACCEPT_HTML:
                return await _interpret(url, response)
        self._headers["Accept"] = _ACCEPT_HTML
        return await self.get(url, conditions, local=local)


async def _interpret(url: Url, response: aiohttp.ClientResponse) -> Redirect | Download:
    if response.status in _REDIRECTS:
        if location := response.headers.get("Location"):
            return Redirect(location, _max_age(response))
        raise GatewayError(Code.BAD_RESPONSE, f"{url.authority} redirects but does not say where. Use another source.")
    if response.status == 206:
        raise GatewayError(Code.BAD_RESPONSE, f"{url.authority} sent only part of the page. Try again.")
    if response.status != 429 and any(response.headers.get(name) in _CHALLENGES for name in _WALL_HEADERS):
        raise bot_wall()
    content_type = response.headers.get("Content-Type", "").encode("ascii", "ignore").decode()
    if not 200 <= response.status < 300:
        refusal = _status_error(url, response.status, headers.retry_after(response.headers))
        if response.status in _WALL_STATUSES and "html" in content_type.lower():
            with suppress(GatewayError, TimeoutError, aiohttp.ClientError):
                async with asyncio.timeout(_REFUSAL_SECONDS):
                    return Download(await read_body(response), content_type, False, 0, {}, refusal)
        raise refusal

    body = await read_body(response, partial(identify, Job(str(url), content_type)))
    return Download(
        body, content_type, _is_negotiated(response), _max_age(response), headers.conditions(response.headers)
    )


def _max_age(response: aiohttp.ClientResponse) -> float:
    return headers.max_age(",".join(response.headers.getall("Cache-Control", ())))


def _is_negotiated(response: aiohttp.ClientResponse) -> bool:
    varies = {name.strip() for name in ",".join(response.headers.getall("Vary", ())).lower().split(",")}
    return "accept" in varies


def _status_error(url: Url, status: int, wait: int | None) -> GatewayError:
    if wait is not None:
        advice = f"It asks for a wait of {wait} s (Retry-After); try again in {duration(wait)}"
    elif status in (401, 403, 407):
        advice = "The page needs a login or turns away automated readers; use another source"
    elif status in (408, 429) or status >= 500:
        advice = "Try again later"
    else:
        advice = "Check the URL"
    # The reason phrase is the standard one: the server's own is untrusted text.
    answer = f"{status} {responses.get(status, '')}".strip()
    return GatewayError(
        Code.HTTP_STATUS, f"{url.authority} answered HTTP {answer}. {advice}.", status=status, retryAfter=wait
    )
