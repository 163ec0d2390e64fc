"""A call's URLs or queries, which succeed or fail one by one and are stored together under one responseId."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from gateway.common.wire import GatewayError, Json
from gateway.state.audit import Entry
from gateway.state.database import StoreError
from gateway.state.documents import Document, Item
from gateway.tools.call import Call
from gateway.tools.flights import Flight

D = TypeVar("D", bound=Document)
log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Outcome(Generic[D]):
    name: str
    result: D | GatewayError
    cached: bool = False


async def each(
    call: Call,
    targets: Sequence[str],
    work: Callable[[Call, str, Entry], Awaitable[D]],
    name: Callable[[str], str],
) -> list[Outcome[D]]:
    """Do `work` on all targets at once. `name` makes a target fit to repeat."""

    async def attempt(target: str, entry: Entry) -> Outcome[D]:
        shown = entry.target or ""
        try:
            document = await work(call, target, entry)
        except GatewayError as error:
            entry.conclude(error)
            return Outcome(shown, error)
        entry.bytes = document.content_bytes
        entry.conclude()
        return Outcome(shown, document, cached=entry.cache == "hit")

    entries = [call.note(name(call.agent.credentials.mask(target))) for target in targets]
    if len(targets) == 1:
        return [await attempt(targets[0], entries[0])]
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(attempt(*pair)) for pair in zip(targets, entries, strict=True)]
    return [task.result() for task in tasks]


def total_failure(outcomes: Sequence[Outcome[D]], noun: str, plural: str) -> Json | None:
    """The reply for a call whose items all failed: the first error, with every item's beside it."""
    errors = [outcome.result for outcome in outcomes if isinstance(outcome.result, GatewayError)]
    if len(errors) < len(outcomes):
        return None
    items = [failed(noun, outcome.name, error) for outcome, error in zip(outcomes, errors, strict=True)]
    return {**errors[0].as_reply(), "data": {plural: items}}


def failed(noun: str, name: str, error: GatewayError) -> Json:
    return {noun: name, **error.as_reply()}


async def keep(flight: Flight[D], key: str, name: str, document: D) -> None:
    """Cache what was just paid for. If the disk refuses, the caller still gets it."""
    call = flight.leader.call
    since = None if call.fresh else flight.asked_at  # A fresh call may have overtaken this one.
    try:
        await call.services.cache.put(key, name, document, call.settings.cache, unless_since=since)
    except StoreError as error:
        log.warning("%s", error)


async def remember(call: Call, noun: str, outcomes: Sequence[Outcome[D]]) -> str | None:
    """The call's responseId, or None if the disk refuses: what fits in the reply is still worth having."""
    # Of a failure only the code is kept: its message may name a host that a later reader may not know of.
    items = [
        Item(name=outcome.name, document=None, failure=outcome.result.code.value)
        if isinstance(outcome.result, GatewayError)
        else Item(name=outcome.name, document=outcome.result.id, failure=None)
        for outcome in outcomes
    ]
    documents = [outcome.result for outcome in outcomes if not isinstance(outcome.result, GatewayError)]
    try:
        return await call.services.cache.remember(noun, items, documents, call.settings.cache)
    except StoreError as error:
        log.warning("%s", error)
        return None
