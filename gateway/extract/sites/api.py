"""Runs an adapter against the replies that the daemon has fetched so far."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any
from urllib.parse import urlsplit

import orjson

from gateway.common.wire import Json
from gateway.extract.job import Job
from gateway.extract.reading import bounded
from gateway.extract.sites import adapter_for

_NEXT = re.compile(r'<([^>]+)>\s*;\s*rel="?next')


@dataclass(frozen=True, slots=True)
class Reply:
    body: bytes
    content_type: str
    link: str
    """Its Link header."""


class _UnfetchedError(Exception):
    """Holds the address that the adapter needs next, the media type to ask for, and whether it can do without."""


class Api:
    def __init__(self, job: Job, replies: dict[str, Reply], logins: list[str]) -> None:
        self.job = job
        self.logins = logins
        """The origins for which the daemon has a credential."""
        self.pause = 0
        """The seconds for which the site has asked to be left alone."""
        self._replies = replies

    def address(self, path: str, host: str | None = None) -> str:
        """With the scheme and port of the page, and its host unless another is given."""
        page = urlsplit(self.job.url)
        authority = page.netloc if host is None else f"{host}:{page.port}" if page.port else host
        return f"{page.scheme}://{authority}{path}"

    def get(self, url: str, accept: str = "*/*", *, is_optional: bool = False) -> Reply:
        """If the request fails, the page itself is read. With `is_optional`, the reply is only empty."""
        if url not in self._replies:
            raise _UnfetchedError(url, accept, is_optional)
        return self._replies[url]

    def json(self, url: str, *, is_optional: bool = False) -> Any:
        return orjson.loads(self.get(url, "application/json", is_optional=is_optional).body or b"null")

    def items(self, url: str, most_pages: int, *, is_optional: bool = False) -> Iterator[Json]:
        """Those of a list that is paged by the Link header."""
        for _ in range(most_pages):
            yield from self.json(url, is_optional=is_optional) or ()
            following = _NEXT.search(self.get(url).link)
            # Another origin's address would get that origin's credential, as if the adapter had chosen it.
            if not following or urlsplit(following[1])[:2] != urlsplit(url)[:2]:
                return
            url = following[1]


def adapt(job: Job, replies: list[Json], bodies: bytes, logins: list[str]) -> Json:
    """The reading, or the address that is needed next. `bodies` are those of `replies`, one after another."""
    fetched, start = {}, 0
    for each in replies:
        fetched[each["url"]] = Reply(bodies[start : (start := start + each["size"])], each["type"], each["link"])
    api, page = Api(job, fetched, logins), urlsplit(job.url)
    found = adapter_for(page.hostname or "", page.path)
    assert found
    try:
        reading = resolve_name(f"{__package__}.{found[0]}")(api, **found[1])
    except _UnfetchedError as unfetched:
        return dict(zip(("need", "accept", "isOptional"), unfetched.args, strict=True))
    return {"reading": bounded(reading), "pause": api.pause}
