"""The view for a question to the library: the best passages of all the kept pages that the caller may read."""

import hashlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gateway.calls import seen_urls
from gateway.calls.context import Call
from gateway.calls.deadline import within_deadline
from gateway.common.text import call_text, duration, one_line, untrusted
from gateway.common.wire import Json
from gateway.library.found import TITLE_CHARS, Found, FoundText
from gateway.net.urls import Url, parse_url
from gateway.policy.links import links
from gateway.rank.passages import write_quotes
from gateway.state.documents import Page
from gateway.views.answers import DEFAULT_ANSWER_CHARS
from gateway.views.view import ViewOptions

_ANY_MARK = "x" * 8
_ANY_OFFSET = 9_999_999


@dataclass(frozen=True)
class _Origin:
    document_id: str
    url: str
    label: str
    """The URL, cut if it would take much of the reply."""
    age: str
    """Empty for a page that is still fresh."""


async def ask_library(call: Call, pages: dict[int, str], options: ViewOptions, *, is_filtered: bool) -> Json:
    """`pages` has the id of each text that the caller may read, oldest first, and that of a page with it."""
    if not pages:
        where = "within domainFilter" if is_filtered else "yet"
        return _reply(f"The library has no page for this agent {where}. {_elsewhere(call)}", [], Found([]), 0, 0)
    library, agent = call.services.library, call.agent.name
    async with within_deadline(call):
        candidates = await library.find(list(reversed(pages)), options.question, agent)
        origins = {each: origin for each in candidates.by_id if (origin := _origin(call, pages[each], options))}
        caveat = f"\n{_pages(candidates.unsearched)} not indexed yet. Ask again soon." * bool(candidates.unsearched)
        notice = max((len(_notice(call, origin, _ANY_OFFSET)) for origin in origins.values()), default=0)
        headers = {each: len(_section(origin, "", "", _ANY_MARK)) for each, origin in origins.items()}
        room = options.allowance - notice - len(caveat)
        found = await library.pick(candidates, room, headers, agent, call.settings.answers.model)

    searched, shown = len(pages) - candidates.unsearched, [(text, origins[text.id]) for text in found.texts]
    if not shown:
        text = f"No passage in the library ({_pages(searched)}) matches the question. Use other words. "
        return _reply(text + _elsewhere(call) + caveat, [], found, searched, candidates.unsearched)
    mark = hashlib.sha256("".join(origin.document_id for _, origin in shown).encode()).hexdigest()[: len(_ANY_MARK)]
    sections = [_section(origin, text.title, write_quotes(text.passages), mark) for text, origin in shown]
    first = _notice(call, shown[0][1], found.texts[0].passages[0][0].start)
    if call.agent.only_urls is not None:
        await seen_urls.record_shown(call, _urls_in(call, shown), [options.question])
    return _reply("".join([first, caveat, *sections]), shown, found, searched, candidates.unsearched)


def _origin(call: Call, document_id: str, options: ViewOptions) -> _Origin | None:
    if (place := call.services.cache.place(document_id)) is None:
        return None
    url, age = place[0], time.time() - place[1]
    label = one_line(url, options.allowance // 6)
    return _Origin(document_id, url, label, duration(age) if age > call.settings.cache.ttl else "")


def _notice(call: Call, origin: _Origin, offset: int) -> str:
    url = origin.url if origin.url == origin.label else "<its URL>"
    read = call_text(call.retrieval_tool, {"url": url, "offset": offset, "maxChars": DEFAULT_ANSWER_CHARS})
    return f"The library's best passages. To read around one: {read}"


def _section(origin: _Origin, title: str, passages: str, mark: str) -> str:
    age = f"\nCached {origin.age} ago." if origin.age else ""
    return f"\n\n{origin.label}{age}\n" + untrusted(f"Title: {one_line(title, TITLE_CHARS)}\n{passages}", mark)


def _elsewhere(call: Call) -> str:
    tools = [call.prefix + tool for tool in ("web_search", "fetch_content") if call.agent.may_use(tool)]
    return f"To read the web, use {' or '.join(tools)}." if tools else "The operator can add sites to it."


def _pages(count: int) -> str:
    return f"{count} page{'s' * (count != 1)}"


def _urls_in(call: Call, shown: Sequence[tuple[FoundText, _Origin]]) -> Iterator[Url]:
    for text, origin in shown:
        yield (base := parse_url(origin.url))
        if isinstance(page := call.services.cache.document(origin.document_id), Page):
            for passage, _ in text.passages:
                yield from links(page.converted.content, passage.start, passage.end, base)


def _reply(text: str, shown: Sequence[tuple[FoundText, _Origin]], found: Found, searched: int, unsearched: int) -> Json:
    passages = [
        {
            "url": origin.url,
            "title": each.title,
            "offset": passage.start,
            "heading": passage.heading,
            "content": content,
        }
        for each, origin in shown
        for passage, content in each.passages
    ]
    data = {"passages": passages, "ranking": found.ranking, "searchedPages": searched}
    return {"ok": True, "text": text, "data": data | ({"unindexedPages": unsearched} if unsearched else {})}
