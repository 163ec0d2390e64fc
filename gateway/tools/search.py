"""web_search: run up to four queries, and read their first results if the call asks."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from config_schema.providers import PROVIDERS
from gateway.calls import batch, seen_urls
from gateway.calls.context import Call, Target
from gateway.calls.operation import merge
from gateway.common.text import call_text, one_line
from gateway.common.wire import Code, GatewayError, Json, fill_template
from gateway.net.urls import parse_url
from gateway.policy.domains import Domains
from gateway.policy.keys import find_key, route
from gateway.search.query import Query, narrowest
from gateway.state.documents import Search
from gateway.tools.arguments import Arguments
from gateway.tools.domain_filter import domain_filter
from gateway.tools.failover import search_with_failover
from gateway.tools.search_answer import answer, answer_options, list_room, question_of, settle_reading
from gateway.tools.search_library import kept_site
from gateway.tools.search_list import list_results
from gateway.tools.search_reading import read_results
from gateway.views.frame import ANY_ID

MAX_QUERY_CHARS = 2000
MAX_TEXT_CHARS = 16_000

_DEFAULT_RESULTS = 5


async def web_search(call: Call, arguments: Arguments) -> Json:
    if arguments.get("question") and not (arguments.get("query") or arguments.get("queries")):
        arguments.fault("$query is needed, since $question is never searched for", query=[arguments.get("question")])
    texts = arguments.one_or_many("query", "queries")
    wanted = domain_filter(call, arguments)
    view = answer_options(call, arguments, len(texts))
    settle_reading(call, arguments)
    await seen_urls.record_arguments(call, [*(one_line(text, MAX_QUERY_CHARS) for text in texts), *wanted.include])
    options, read = call.agent.search, arguments.get("read") or 0
    query = Query(
        text="",
        count=max(arguments.get("numResults") or _DEFAULT_RESULTS, math.ceil(read / len(texts))),
        recency=narrowest(arguments.get("recencyFilter"), options.freshness),
        domains=_within_rules(call, wanted),
        language=options.language,
        region=options.region,
    )
    outcomes = await batch.each(call, texts, partial(_search, query), partial(one_line, limit=MAX_QUERY_CHARS))
    if failure := batch.total_failure(outcomes, "query", "searches"):
        return failure

    searches = [each.result for each in outcomes if isinstance(each.result, Search)]
    asked = question_of(arguments, [each.name for each in outcomes if isinstance(each.result, Search)])
    if not read:
        room = min(arguments.get("maxChars") or MAX_TEXT_CHARS, call.max_bytes or MAX_TEXT_CHARS, MAX_TEXT_CHARS)
        return await _list(call, outcomes, asked.question, room)
    # The list comes first, so that it does not count the pages that this call reads as kept already.
    listed = await _list(call, outcomes, asked.question, list_room(view.allowance))
    return await answer(call, listed, await read_results(call, searches, read), replace(view, query=asked))


async def _list(call: Call, outcomes: Sequence[batch.Outcome[Search]], question: str, room: int) -> Json:
    """The reply of a plain search. A line that gives a call is left out if it would take half of the room."""
    size: Callable[[str], int] = (lambda text: len(text.encode())) if call.max_bytes else len
    data: Json = {"searches": list(map(_describe, outcomes))}

    def snippets(response_id: str, index: int) -> str:
        selector = {"queryIndex": index} if len(outcomes) > 1 else {}
        read = call_text(call.retrieval_tool, {"responseId": response_id, **selector})
        line = f"For the results with their snippets: {read}\n\n"
        return line if size(line) <= room // 2 else ""

    left, ending = room - size(snippets(ANY_ID, 0)), ""
    if site := await kept_site(call, [each.result for each in outcomes if isinstance(each.result, Search)]):
        data["library"] = {"site": site.name, "pages": site.pages}
        if size(line := f"\n\n{site.offer(call.retrieval_tool, question)}") <= left // 2:
            ending = line
    results = list_results(outcomes, left - size(ending), size)
    await seen_urls.record_shown(call, (parse_url(result["url"]) for result in results.listed))
    opening = ""
    stored = [n for n, each in enumerate(outcomes) if isinstance(each.result, Search) and each.result.has_snippets]
    if (stored or results.cut) and (response_id := await batch.store_response(call, "query", outcomes)):
        data["responseId"] = response_id
        opening = snippets(response_id, (results.cut or stored)[0])
    return {"ok": True, "text": opening + results.text + ending, "data": data}


def _within_rules(call: Call, wanted: Domains) -> Domains:
    domains = call.agent.domains.narrowed(wanted)
    if domains is None:
        rule = f"agents.{call.agent.account}.domains"
        template = (
            f"No domain that this search could return is allowed for the agent {call.agent.name.replace('$', '$$')} "
            f"({rule}). Search without $domainFilter, or ask the operator."
        )
        raise GatewayError(Code.DOMAIN_DENIED, fill_template(template, {}), rule=rule, template=template)
    return domains


async def _search(options: Query, target: Target) -> batch.Served[Search]:
    call, text = target.call, target.text
    call.agent.check_outgoing(text, "query")
    query = replace(options, text=one_line(text, MAX_QUERY_CHARS))
    if not query.text or len(text) > MAX_QUERY_CHARS:
        raise GatewayError(Code.INVALID_ARGUMENTS, f"A query must be 1 to {MAX_QUERY_CHARS} characters. Reword it.")
    providers = route(call.settings, call.agent.search)
    domains = sorted(query.domains.include), sorted(query.domains.exclude)
    servers = [
        found.value for name in providers if PROVIDERS[name].is_self_hosted and (found := find_key(call.settings, name))
    ]
    key = call.cache_key(
        "search", providers, query.text, query.count, query.recency, domains, query.language, query.region, *servers
    )
    search = None if call.fresh else call.services.cache.find(key)
    if isinstance(search, Search) and search.is_fresh(call.settings.cache.ttl):
        served = batch.Served(search, "hit")
    else:
        served = batch.Served(await merge(target, key, partial(search_with_failover, providers, query, key)), "origin")
    target.provider = served.document.provider
    if not target.has_paid and target.cost is None:
        target.saved = served.document.cost
    return served


def _describe(outcome: batch.Outcome[Search]) -> Json:
    search = outcome.result
    if isinstance(search, GatewayError):
        return batch.failed("query", outcome.name, search)
    about = {"query": outcome.name, "ok": True, "provider": search.provider, "cached": outcome.cached}
    about |= {"altered": search.altered} if search.altered else {}
    return about | {"results": search.results, "withheld": search.withheld}
