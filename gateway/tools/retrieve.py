"""get_search_content: ask, search or read on in what an earlier call stored."""

from contextlib import suppress
from functools import partial

from gateway.calls import seen_urls
from gateway.calls.context import Call
from gateway.common.text import duration, one_line
from gateway.common.wire import Code, GatewayError, Json
from gateway.net.urls import parse_url
from gateway.policy.pages import check_chain, check_seen, is_local_host
from gateway.state.documents import Document, Page, Response, Search
from gateway.tools.arguments import Arguments
from gateway.tools.viewing import view_options
from gateway.views.frame import Frame, Part
from gateway.views.table import show
from gateway.views.view import Shown

_AGAIN = "Fetch the page or run the search again, and use the new responseId."


async def get_search_content(call: Call, arguments: Arguments) -> Json:
    response_id = (arguments.get("responseId") or "").strip()
    if not response_id:
        arguments.fault("$responseId is needed", responseId="<the responseId of an earlier reply>")
        arguments.settle()
    entry = call.new_audit_entry(one_line(call.agent.credentials.mask(response_id), 64))
    view = view_options(call, arguments, is_fetch=False)
    response = call.services.cache.response(response_id, call.settings.cache.ttl)
    if response is None:
        arguments.settle()
        lifetime = duration(call.settings.cache.ttl)
        raise GatewayError(
            Code.NOT_FOUND, f"That responseId is unknown, or has expired (ids last {lifetime}). {_AGAIN}"
        )

    parts = []
    for index in _select(arguments, response):
        document = _load(call, arguments, response, index)
        entry.target = name = response.items[index]["name"]
        _check_allowed(call, document)
        if view.offset > (total := len(document.content)):
            arguments.fault(f"$offset {view.offset} is past the end, which is at {total}", offset=0)
        parts.append(
            Part(index, document.chain[-1] if isinstance(document, Page) else f"Results for: {name}", document)
        )
    arguments.settle()

    async def renew() -> str:
        call.services.cache.renew(response.id)
        return response.id

    selector = f"{response.noun}Index" if len(response.items) > 1 else None
    shown = await show(call, Frame(parts, call.retrieval_tool, selector, renew), view, _typed(response, parts))
    data = _passages_of_all(response, shown) if len(parts) > 1 else shown.data[parts[0].index]
    entry.bytes = len(shown.text.encode())
    return {"ok": True, "text": shown.text, "data": data | ({"responseId": response.id} if shown.response_id else {})}


def _typed(response: Response, parts: list[Part]) -> list[str]:
    """The stored search's own arguments. It may be another run's, so this run has no record of them."""
    queries = [item["name"] for item in response.items if response.noun == "query"]
    return queries + [name for part in parts if isinstance(part.document, Search) for name in part.document.included]


def _passages_of_all(response: Response, shown: Shown) -> Json:
    passages = [
        passage | {f"{response.noun}Index": index} for index, data in shown.data.items() for passage in data["passages"]
    ]
    each = shown.data.values()
    return {
        "passages": passages,
        "ranking": next(iter(each))["ranking"],
        "totalChars": sum(data["totalChars"] for data in each),
    }


def _select(arguments: Arguments, response: Response) -> list[int]:
    """The indexes of the items meant. Errors never list the items: the caller may not be allowed to know them."""
    noun, items = response.noun, response.items
    by_index, other = f"{noun}Index", "query" if noun == "url" else "url"
    index, name = arguments.get(by_index), arguments.get(noun)
    named = [number for number, item in enumerate(items) if name and _is_same(noun, name, item["name"])]
    stored = [number for number, item in enumerate(items) if item["document"]]
    choices = f"${by_index} 0 to {len(items) - 1}" if len(items) > 1 else f"${by_index} 0"

    # A model that fills in every field sends a 0 for the selector that it does not mean.
    if arguments.get(other) or arguments.get(f"{other}Index"):
        why = f"this response is selected by ${noun} or ${by_index}, not by ${other}"
    elif index is not None and index >= len(items):
        why = f"${by_index} {index} is not in this response, which has {choices}"
    elif name and not named:
        why = f"that ${noun} is not in this response, which has {choices}"
    elif name and index is not None and index not in named:
        why = f"${noun} and ${by_index} name different items"
    elif index is not None or named or len(items) == 1:
        return [index if index is not None else named[0] if named else 0]
    elif arguments.get("question"):
        return stored
    else:
        why = f"this response has {len(items)} items, so choose one with {choices}"
    chosen = named[0] if named else stored[0]
    arguments.fault(why, **{noun: None, other: None, f"{other}Index": None, by_index: chosen})
    return [chosen]


def _is_same(noun: str, given: str, stored: str) -> bool:
    if noun == "url":
        with suppress(GatewayError):
            return parse_url(given) == parse_url(stored)
    return given.casefold().split() == stored.casefold().split()


def _load(call: Call, arguments: Arguments, response: Response, index: int) -> Document:
    item = response.items[index]
    document = call.services.cache.document(item["document"]) if item["document"] else None
    if document is None:
        arguments.settle()
        if item["failure"]:
            raise GatewayError(
                Code(item["failure"]), f"Item {index} failed at the time, so nothing is stored. {_AGAIN}"
            )
        raise GatewayError(Code.NOT_FOUND, f"The text has been dropped from the cache to make room. {_AGAIN}")
    return document


def _check_allowed(call: Call, document: Document) -> None:
    if rule := _refusing_rule(call, document):
        raise GatewayError(
            Code.DOMAIN_DENIED,
            f"This response holds content that the agent {call.agent.name} may not read. Use another source.",
            rule=rule,
        )


def _refusing_rule(call: Call, document: Document) -> str | None:
    """The rule, if any, that keeps `document` from the caller today."""
    agent = call.agent
    if isinstance(document, Search):
        allowed = all(agent.domains.allows(parse_url(result["url"]).host) for result in document.results)
        return None if allowed else f"agents.{agent.account}.domains"
    assert isinstance(document, Page)
    if document.owner not in (None, agent.name):
        return f"a {'local' if document.local_hops else 'private'} page belongs to the agent that fetched it"
    chain = [parse_url(url) for url in document.chain]
    # A public-looking name passes the checks below, since only DNS showed it to be local.
    if not all(is_local_host(agent, url) for url in chain[: document.local_hops]):
        return f"agents.{agent.account}.fetchContent.localHosts"
    try:
        check_seen(agent, chain[0], partial(seen_urls.was_shown, call))
        check_chain(agent, chain)
    except GatewayError as error:
        if "rule" not in error.details:
            raise
        return str(error.details["rule"])
    return None
