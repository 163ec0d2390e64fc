"""fetch_content: read up to six pages."""

import re
from itertools import chain

from gateway.common.text import duration, one_line
from gateway.common.wire import GatewayError, Json
from gateway.net.urls import MAX_URL_CHARS, Url, parse_url, printable
from gateway.policy.pages import check_chain, is_local_host
from gateway.state.audit import Entry
from gateway.state.documents import Page
from gateway.tools import batch, seen_urls
from gateway.tools.arguments import Arguments
from gateway.tools.call import Call
from gateway.tools.hops import Trip
from gateway.tools.layout import Excerpt, Failure, Layout
from gateway.tools.outline import locate

_WEB_URL = re.compile(r"\s*(?:https?://|www\.)", re.IGNORECASE)
_WORTH_AN_ID = 500  # Characters left out. Fewer are a menu and a footer, and the notice would cost as much.


async def fetch_content(call: Call, arguments: Arguments) -> Json:
    urls = arguments.one_or_many("url", "urls", resembles=_WEB_URL)
    arguments.settle()
    outcomes = await batch.each(call, urls, _page, name=lambda url: printable(url, MAX_URL_CHARS))
    if failure := batch.total_failure(outcomes, "url", "pages"):
        return failure

    parts = [_part(index, outcome, urls[index]) for index, outcome in enumerate(outcomes)]
    selector = "urlIndex" if len(parts) > 1 else None
    layout = Layout(parts, call.agent.page_chars, tool=call.reader, selector=selector)
    data: Json = {"pages": [_describe(outcome, part, layout) for outcome, part in zip(outcomes, parts, strict=True)]}
    if layout.gives_id and (response_id := await batch.remember(call, "url", outcomes)):
        data["responseId"] = response_id
    if call.agent.only_urls is not None:
        shown = [seen_urls.shown_in(part.document, [layout.span(part)]) for part in parts if isinstance(part, Excerpt)]
        await seen_urls.note_delivery(call, chain.from_iterable(shown))
    return {"ok": True, "text": layout.text(data.get("responseId")), "data": data}


def admit(call: Call, text: str) -> Url:
    """The URL, if it passes every rule that can be applied without a DNS query."""
    call.agent.check_outgoing(text, "URL")
    url = parse_url(text)
    seen_urls.check_seen(call, url)
    check_chain(call.agent, [url])
    return url


async def _page(call: Call, text: str, entry: Entry) -> Page:
    url = admit(call, text)
    owner = call.agent.name if is_local_host(call.agent, url) else None
    key = call.cache_key("page", str(url), call.settings.fetch.user_agent, call.settings.fetch_content.extractor, owner)
    # Nothing is awaited between this look and joining a flight, and a flight ends only once its page is cached.
    known = None if call.fresh else call.services.cache.find(key)
    assert known is None or isinstance(known, Page)
    if known and known.is_fresh(call.settings.cache.ttl):
        entry.cache = "hit"
        if redirects := known.chain[1:]:
            check_chain(call.agent, [url, *map(parse_url, redirects)])
        return known
    return await call.services.flights.share(key, call, entry, lambda flight: Trip(flight, url, key, known).make())


def _part(index: int, outcome: batch.Outcome[Page], asked: str) -> Excerpt | Failure:
    page = outcome.result
    if isinstance(page, GatewayError):
        return Failure(index, outcome.name, page)
    details = [f"Title: {page.title}"] if page.title else []
    if page.date:
        details.append(f"Date: {page.date}")
    start = None
    if fragment := asked.strip().partition("#")[2] or page.fragment:
        start, shown = locate(page, fragment), one_line(asked.partition("#")[2], 80) or "…"
        if start is None:
            details.append(f"The content has no #{shown}, so this starts at the top.")
        elif start:
            details.append(f"Starts at #{shown}; offset 0 is the top.")
    has_more = bool(start) or len(page.left_out) >= _WORTH_AN_ID
    age = duration(page.age) if outcome.cached else ""
    return Excerpt(index, page.chain[-1], page, details, start or 0, None, page.headings, has_more, age)


def _describe(outcome: batch.Outcome[Page], part: Excerpt | Failure, layout: Layout) -> Json:
    if isinstance(part, Failure):
        return batch.failed("url", outcome.name, part.error)
    assert isinstance(outcome.result, Page)
    about = {"url": outcome.name, "ok": True, "finalUrl": part.name, "title": outcome.result.title}
    about |= {"date": outcome.result.date} if outcome.result.date else {}
    return about | layout.data(part) | {"cached": outcome.cached}
