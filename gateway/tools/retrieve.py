"""get_search_content: read on in, or search, what an earlier call stored."""

from contextlib import suppress

from gateway.common.text import duration, one_line
from gateway.common.wire import Code, GatewayError, Json
from gateway.net.urls import parse_url
from gateway.policy.pages import check_chain, is_local_host
from gateway.state.audit import Entry
from gateway.state.documents import Document, Page, Response, Search
from gateway.tools import finding, seen_urls
from gateway.tools.arguments import Arguments
from gateway.tools.call import Call
from gateway.tools.layout import Excerpt, Layout

_AGAIN = "Fetch the page or run the search again, and use the new responseId."


async def get_search_content(call: Call, arguments: Arguments) -> Json:
    response_id = (arguments.get("responseId") or "").strip()
    if not response_id:
        arguments.fault("responseId is needed", responseId="<the responseId of an earlier reply>")
        arguments.settle()
    entry = call.note(one_line(call.agent.credentials.mask(response_id), 64))
    _check_mode(arguments)
    response = call.services.cache.response(response_id, call.settings.cache.ttl)
    if response is None:
        arguments.settle()
        lifetime = duration(call.settings.cache.ttl)
        raise GatewayError(
            Code.NOT_FOUND, f"That responseId is unknown, or has expired (ids last {lifetime}). {_AGAIN}"
        )

    index = _select(arguments, response)
    document = _open(call, arguments, response, index, entry)
    total = len(document.content)
    if (offset := arguments.get("offset") or 0) > total:
        arguments.fault(f"offset {offset} is past the end, which is at {total}", offset=0)
    arguments.settle()

    selector = f"{response.noun}Index" if len(response.items) > 1 else None
    if needle := arguments.get("findText"):
        read_on = {"responseId": response.id} | ({selector: index} if selector else {})
        reply, spans = finding.find(document, needle, call.agent.page_chars, call.reader, read_on)
    else:
        name = document.chain[-1] if isinstance(document, Page) else f"Results for: {response.items[index]['name']}"
        excerpt = Excerpt(index, name, document, start=offset, limit=arguments.get("limit"))
        layout = Layout([excerpt], call.agent.page_chars, tool=call.reader, selector=selector)
        data = layout.data(excerpt) | ({"responseId": response.id} if layout.is_cut else {})
        reply = {"ok": True, "text": layout.text(response.id), "data": data}
        spans = [layout.span(excerpt)]
    # The search may be another run's, whose arguments this one has no record of.
    typed = [needle or "", *(item["name"] for item in response.items if response.noun == "query")]
    typed += document.included if isinstance(document, Search) else []
    await seen_urls.note_delivery(call, seen_urls.shown_in(document, spans, left_out="leftOut" in reply["data"]), typed)
    if "responseId" in reply["data"]:
        call.services.cache.renew(response.id)
    entry.bytes = len(reply["text"].encode())
    return reply


def _check_mode(arguments: Arguments) -> None:
    if needle := arguments.get("findText"):
        if arguments.get("offset") or arguments.get("limit"):
            arguments.fault("findText searches the whole text, so it takes no offset or limit", offset=None, limit=None)
        if len(needle) > finding.MAX_NEEDLE_CHARS:
            arguments.fault(f"findText takes at most {finding.MAX_NEEDLE_CHARS} characters", findText=needle[:100])
    elif arguments.get("limit") == 0:
        arguments.fault("limit must be 1 or more", limit=None)


def _select(arguments: Arguments, response: Response) -> int:
    """The index of the item meant. Errors never list the items: the caller may not be allowed to know them."""
    noun, items = response.noun, response.items
    by_index, other = f"{noun}Index", "query" if noun == "url" else "url"
    index, name = arguments.get(by_index), arguments.get(noun)
    named = [number for number, item in enumerate(items) if name and _is_same(noun, name, item["name"])]
    first_good = next(number for number, item in enumerate(items) if item["document"])
    choices = f"{by_index} 0 to {len(items) - 1}" if len(items) > 1 else f"{by_index} 0"

    # A model that fills in every field sends a 0 for the selector that it does not mean.
    if arguments.get(other) or arguments.get(f"{other}Index"):
        why = f"this response is selected by {noun} or {by_index}, not by {other}"
    elif index is not None and index >= len(items):
        why = f"{by_index} {index} is not in this response, which has {choices}"
    elif name and not named:
        why = f"that {noun} is not in this response, which has {choices}"
    elif name and index is not None and index not in named:
        why = f"{noun} and {by_index} name different items"
    elif index is not None or named or len(items) == 1:
        return int(index if index is not None else named[0] if named else 0)
    else:
        why = f"this response has {len(items)} items, so choose one with {choices}"
    chosen = named[0] if named else first_good
    arguments.fault(why, **{noun: None, other: None, f"{other}Index": None, by_index: chosen})
    return chosen


def _is_same(noun: str, given: str, stored: str) -> bool:
    if noun == "url":
        with suppress(GatewayError):
            return parse_url(given) == parse_url(stored)
    return given.casefold().split() == stored.casefold().split()


def _open(call: Call, arguments: Arguments, response: Response, index: int, entry: Entry) -> Document:
    item = response.items[index]
    document = call.services.cache.document(item["document"]) if item["document"] else None
    if document is None:
        arguments.settle()
        if item["failure"]:
            raise GatewayError(
                Code(item["failure"]), f"Item {index} failed at the time, so nothing is stored. {_AGAIN}"
            )
        raise GatewayError(Code.NOT_FOUND, f"The text has been dropped from the cache to make room. {_AGAIN}")
    entry.target = item["name"]
    if rule := _objection(call, document):
        raise GatewayError(
            Code.DOMAIN_DENIED,
            f"This response holds content that the agent {call.agent.name} may not read. Use another source.",
            rule=rule,
        )
    return document


def _objection(call: Call, document: Document) -> str | None:
    """The rule, if any, that keeps `document` from the caller today."""
    agent = call.agent
    if isinstance(document, Search):
        allowed = all(agent.domains.allows(parse_url(result["url"]).host) for result in document.results)
        return None if allowed else f"agents.{agent.account}.domains"
    assert isinstance(document, Page)
    if document.owner not in (None, agent.name):
        return "a local page belongs to the agent that fetched it"
    chain = [parse_url(url) for url in document.chain]
    # A public-looking name passes the checks below, since only DNS showed it to be local.
    if not all(is_local_host(agent, url) for url in chain[: document.local_hops]):
        return f"agents.{agent.account}.fetchContent.localHosts"
    try:
        seen_urls.check_seen(call, chain[0])
        check_chain(agent, chain)
    except GatewayError as error:
        if "rule" not in error.details:
            raise
        return str(error.details["rule"])
    return None
