"""Runs an adapter against the replies that the daemon has fetched so far."""

from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

import orjson

from gateway.common.wire import GatewayError, Json
from gateway.extract.job import Job
from gateway.extract.reading import bounded
from gateway.extract.sites import adapter_for
from gateway.extract.sites.gaps import Gap

_JSON = "application/json"
_MOST_DIGITS = 6


@dataclass(frozen=True, slots=True)
class Reply:
    body: bytes
    """After a failure it is the start of the site's error, if there was one."""
    content_type: str
    link: str
    """Its Link header."""
    failure: str
    """Why the request failed, or nothing."""

    def whole_body(self) -> bytes:
        """Raises ValueError after a failure, so an adapter that does not look for one gives up."""
        if self.failure:
            raise ValueError(self.failure)
        return self.body

    def json(self) -> Any:
        return orjson.loads(self.whole_body())


class _UnfetchedError(Exception):
    """Holds the address that the adapter needs next, the media type to ask for, and whether it can do without."""


class Api:
    def __init__(self, job: Job, replies: dict[str, Reply], logins: list[str]) -> None:
        self.job = job
        self.logins = logins
        """The origins for which the daemon has a credential."""
        self.pause = 0
        """The seconds for which the site has asked to be left alone."""
        self.gaps: list[Gap] = []
        self._replies = replies

    def address(self, path: str, host: str | None = None) -> str:
        """With the scheme and port of the page, and its host unless another is given."""
        page = urlsplit(self.job.url)
        authority = page.netloc if host is None else f"{host}:{page.port}" if page.port else host
        return f"{page.scheme}://{authority}{path}"

    def page_number(self, parameter: str = "page") -> int:
        """The number that the page's own query gives, or 1."""
        value = parse_qs(urlsplit(self.job.url).query).get(parameter, [""])[-1]
        return max(int(value), 1) if value.isdecimal() and len(value) <= _MOST_DIGITS else 1

    def paged(self, path: str, **numbers: int) -> str:
        """An address on the page's host, with a query that `page_number` reads."""
        query = urlencode({name: number for name, number in numbers.items() if number > 1})
        return self.address(f"{path}?{query}" if query else path)

    def get(self, url: str, accept: str = _JSON, *, is_optional: bool = False) -> Reply:
        """An optional request is given up early, which leaves time to write what was read before it."""
        if url not in self._replies:
            raise _UnfetchedError(url, accept, is_optional)
        reply = self._replies[url]
        if is_optional and accept == _JSON and not reply.failure:
            try:
                reply.json()
            except ValueError:
                return replace(reply, failure="the API's reply was not JSON")
        return reply


def adapt(job: Job, replies: list[Json], bodies: bytes, logins: list[str]) -> Json:
    """The reading, the address that is needed next, or neither if the page itself must be read.

    `bodies` are those of `replies`, one after another.
    """
    fetched, start = {}, 0
    for each in replies:
        body = bodies[start : (start := start + each["size"])]
        fetched[each["url"]] = Reply(body, each["type"], each["link"], each["failure"])
    api, page = Api(job, fetched, logins), urlsplit(job.url)
    found = adapter_for(page.hostname or "", page.path)
    assert found
    step: Json
    try:
        reading = resolve_name(f"{__package__}.{found[0]}")(api, **found[1])
        step = {"reading": bounded(reading), "hasFailures": any(gap.failure for gap in api.gaps)}
    except _UnfetchedError as unfetched:
        step = dict(zip(("need", "accept", "isOptional"), unfetched.args, strict=True))
    except (GatewayError, ValueError, LookupError, TypeError, AttributeError):  # A reply failed or has another shape.
        step = {}
    return step | {"pause": api.pause}
