"""One query's trip to the network: along the operator's list of providers, then through the domain filter."""

import asyncio
import time
from collections.abc import Sequence
from functools import partial

from gateway.common.wire import Code, GatewayError
from gateway.policy.keys import find_key
from gateway.search.client import Answer, Hit
from gateway.search.query import Query
from gateway.search.searcher import Caller
from gateway.state.documents import Result, Search
from gateway.tools.batch import keep
from gateway.tools.flights import Flight


async def ask_in_turn(flight: Flight[Search], providers: Sequence[str], query: Query, key: str) -> Search:
    errors: list[GatewayError] = []
    for tried, name in enumerate(providers, 1):
        began, others = time.time(), len(providers) - tried
        try:
            answer = await _ask(flight, name, query, others)
        except GatewayError as error:
            errors.append(error)
            # Each provider that is asked gets an audit row, and the last gets the query's own.
            row = own = flight.leader.entry
            if others:
                row = flight.leader.call.note(query.text)
                row.at, row.cache = began, own.cache
            row.provider = name
            row.conclude(error)
        else:
            search = _filtered(name, answer, query, key)
            flight.leader.entry.cost = answer.cost
            await keep(flight, key, query.text, search)
            return search
    raise GatewayError(errors[0].code, " Then: ".join(error.message for error in errors), **errors[0].details)


async def _ask(flight: Flight[Search], name: str, query: Query, others: int) -> Answer:
    call = flight.leader.call
    flight.stage = f"waiting for {name}"
    flight.leader.entry.provider = name
    # A provider that hangs may not use up the time of those behind it, so newcomers extend only the last one's.
    now = asyncio.get_running_loop().time()
    cut_off = now + (flight.deadline - now) / (others + 1) if others else None
    caller = Caller(flight.party, call.user_agent, lambda: cut_off or flight.deadline, partial(flight.pay, search=True))
    try:
        async with asyncio.timeout_at(cut_off):
            return await call.services.providers.search(name, find_key(call.settings, name), query, caller)
    except TimeoutError:
        raise GatewayError(
            Code.PROVIDER_FAILED, f"{name} did not answer in time. Try again later.", provider=name, reason="outage"
        ) from None


def _filtered(provider: str, answer: Answer, query: Query, key: str) -> Search:
    """Providers treat a domain filter as a hint, so it is applied again here, before anything is stored."""
    allowed = [hit for hit in answer.hits if query.domains.allows(hit.host)]
    hits = list({hit.url: hit for hit in allowed}.values())[: query.count]
    return Search(
        key=key,
        content="\n\n".join(_passage(number, hit) for number, hit in enumerate(hits, 1)),
        provider=provider,
        results=[Result(title=hit.title, url=hit.url, published=hit.published) for hit in hits],
        withheld=len(answer.hits) - len(allowed),
        has_snippets=any(hit.snippet for hit in hits),
        cost=answer.cost,
        included=[name for name in query.domains.include if any(hit.host.endswith(name) for hit in hits)],
    )


def _passage(number: int, hit: Hit) -> str:
    lines = [f"{number}. {hit.title}", hit.url, hit.published and f"Published {hit.published}", hit.snippet]
    return "\n".join(filter(None, lines))
