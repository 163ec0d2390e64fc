"""Follows what a run is shown, for an agent whose `fetchContent.urls` is "seen". For any other it does nothing."""

import logging
from collections.abc import Iterable, Iterator

from gateway.net.urls import Url, parse_url
from gateway.policy.links import as_typed, links, without_echoes
from gateway.policy.pages import check_origin
from gateway.state.database import StoreError
from gateway.state.documents import Document, Page
from gateway.tools.call import Call

log = logging.getLogger(__name__)


def check_seen(call: Call, url: Url) -> None:
    check_origin(call.agent, url, lambda: call.services.seen.has(call.agent.name, call.run, str(url)))


async def note_arguments(call: Call, arguments: Iterable[str]) -> None:
    """Call this before they leave the box. Only what leaves can be echoed back."""
    if call.agent.only_urls is not None and (words := as_typed(" ".join(arguments))):
        await call.services.seen.add_words(call.agent.name, call.run, words)


async def note_delivery(call: Call, urls: Iterable[Url], arguments: Iterable[str] = ()) -> None:
    """If the disk refuses, the text is still worth having, though its links stay closed."""
    if call.agent.only_urls is None:
        return
    seen, who = call.services.seen, (call.agent.name, call.run)
    try:
        offered = without_echoes(dict.fromkeys(urls), [seen.words(*who), *map(as_typed, arguments)])
        await seen.add(*who, map(str, offered))
    except StoreError as error:
        log.warning("%s", error)


def shown_in(document: Document, spans: Iterable[tuple[int, int]], *, left_out: bool = False) -> Iterator[Url]:
    """The URLs in these parts of `document`, and the one that a reply names it by."""
    base, text = None, document.content
    if isinstance(document, Page):
        base, text = parse_url(document.chain[-1]), document.left_out if left_out else text
        yield base
    for start, end in spans:
        yield from links(text, start, end, base)
