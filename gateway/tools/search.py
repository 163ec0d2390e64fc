"""web_search: run up to four queries."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from config_schema.providers import PROVIDERS
from gateway.calls import batch, seen_urls
from gateway.calls.context import Call, Target
from gateway.calls.operation import merge
from gateway.common.text import call_text, duration, one_line, untrusted
from gateway.common.wire import Code, GatewayError, Json, fill_template
from gateway.net.urls import parse_url
from gateway.policy.domains import Domains
from gateway.policy.keys import find_key, route
from gateway.search.query import Query, narrowest
from gateway.state.documents import Result, Search
from gateway.tools.arguments import Arguments
from gateway.tools.domain_filter import domain_filter
from gateway.tools.failover import search_with_failover
from gateway.views.frame import mark, shares

MAX_QUERY_CHARS = 2000
MAX_TEXT_CHARS = 16_000

_FRAMING_CHARS = 700  # For each query: its heading, marks and notices.


async def web_search(call: Call, arguments: Arguments) -> Json:
    texts = arguments.one_or_many("query", "queries")
    wanted = domain_filter(call, arguments)
    arguments.settle()
    await seen_urls.record_arguments(call, [*(one_line(text, MAX_QUERY_CHARS) for text in texts), *wanted.include])
    options = call.agent.search
    query = Query(
        text="",
        count=arguments.get("numResults") or 5,
        recency=narrowest(arguments.get("recencyFilter"), options.freshness),
        domains=_within_rules(call, wanted),
        language=options.language,
        region=options.region,
    )
    outcomes = await batch.each(call, texts, partial(_search, query), partial(one_line, limit=MAX_QUERY_CHARS))
    if failure := batch.total_failure(outcomes, "query", "searches"):
        return failure

    blocks, cut, listed = _blocks(outcomes, call.max_bytes)
    await seen_urls.record_shown(call, (parse_url(result["url"]) for result in listed))
    data: Json = {"searches": list(map(_describe, outcomes))}
    stored = [n for n, each in enumerate(outcomes) if isinstance(each.result, Search) and each.result.has_snippets]
    if (stored or cut) and (response_id := await batch.store_response(call, "query", outcomes)):
        data["responseId"] = response_id
        selector = {"queryIndex": (cut or stored)[0]} if len(outcomes) > 1 else {}
        read = call_text(call.retrieval_tool, {"responseId": response_id, **selector})
        blocks.insert(0, f"For the results with their snippets: {read}")
    return {"ok": True, "text": "\n\n".join(blocks), "data": data}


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


def _blocks(
    outcomes: Sequence[batch.Outcome[Search]], max_bytes: int | None
) -> tuple[list[str], list[int], list[Result]]:
    """The text for each query, the indexes of those whose results did not all fit, and the results that did."""
    listings = [_listing(outcome.result) for outcome in outcomes]
    size: Callable[[str], int] = (lambda line: len(line.encode())) if max_bytes else len
    framing = _FRAMING_CHARS * len(outcomes) * (2 if max_bytes else 1)
    rooms = shares(
        [sum(map(size, lines)) for lines in listings], min(max_bytes or MAX_TEXT_CHARS, MAX_TEXT_CHARS) - framing
    )
    blocks, cut, listed = [], [], []
    for index, (outcome, lines, room) in enumerate(zip(outcomes, listings, rooms, strict=True)):
        heading = f"{f'[{index}] ' if len(outcomes) > 1 else ''}Query: {one_line(outcome.name, 200)}"
        search = outcome.result
        if isinstance(search, GatewayError):
            blocks.append(f"{heading}\n{lines[0][:room]}")
            continue
        shown = [line for number, line in enumerate(lines, 1) if sum(map(size, lines[:number])) <= room]
        listed += search.results[: (count := len(shown))]
        notes = [f"{len(lines) or 'No'} result{'s' * (len(lines) != 1)} from {search.provider}."]
        if outcome.cached:
            notes.append(f"Cached {duration(search.age)} ago.")
        if search.altered:
            notes.append("It changed the query; put words in quotes to keep them.")
            shown.insert(0, f"Searched for: {search.altered}\n")
        if search.withheld:
            notes.append(f"{search.withheld} withheld by domain rules.")
        if count < len(lines):
            notes.append(f"Cut to the first {count}.")
            cut.append(index)
        if not lines:
            notes.append("Try other words or fewer filters.")
        listing = [untrusted("".join(shown).rstrip(), mark([search]))] if shown else []
        blocks.append("\n".join([heading, " ".join(notes), *listing]))
    return blocks, cut, listed


def _listing(search: Search | GatewayError) -> list[str]:
    if isinstance(search, GatewayError):
        return [f"Failed ({search.code}): {search.message}"]
    return [
        f"{number}. {result['title'] or '(no title)'}\n   {result['url']}\n"
        for number, result in enumerate(search.results, 1)
    ]
