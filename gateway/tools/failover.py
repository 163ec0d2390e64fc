"""One query's trip to the network: along the operator's list of providers, then through the domain filter."""

import asyncio
from collections.abc import Sequence
from functools import partial

from gateway.search.keys import find_key
from gateway.search.provider import Answer, Hit
from gateway.search.providers import Asker
from gateway.search.query import Query
from gateway.state.documents import Result, Search
from gateway.tools.batch import keep
from gateway.tools.flights import Flight
from gateway.wire import Code, GatewayError


async def ask_in_turn(flight: Flight[Search], providers: Sequence[str], query: Query, key: str) -> Search:
    call = flight.leader.call
    errors: list[GatewayError] = []
    for tried, name in enumerate(providers):
        try:
            answer = await _ask(flight, name, query, others=len(providers) - tried - 1)
        except GatewayError as error:
            errors.append(error)
        else:
            search = _filtered(name, answer, query, key)
            flight.leader.entry.cost = answer.cost
            await keep(call, key, query.text, search)
            return search
    raise GatewayError(errors[0].code, " Then: ".join(error.message for error in errors), **errors[0].details)


async def _ask(flight: Flight[Search], name: str, query: Query, others: int) -> Answer:
    call = flight.leader.call
    flight.stage = f"waiting for {name}"
    flight.leader.entry.provider = name
    # A provider that hangs may not use up the time of those behind it.
    now = asyncio.get_running_loop().time()
    deadline = now + (flight.deadline - now) / (others + 1)
    asker = Asker(call.agent.name, call.user_agent, deadline, partial(flight.pay, search=True))
    try:
        async with asyncio.timeout_at(deadline if others else None):
            return await call.services.providers.ask(name, find_key(call.settings, name), query, asker)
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
    )


def _passage(number: int, hit: Hit) -> str:
    lines = [f"{number}. {hit.title}", hit.url, hit.published and f"Published {hit.published}", hit.snippet]
    return "\n".join(filter(None, lines))
