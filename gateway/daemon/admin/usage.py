"""What has been done and spent: the status, the audit, the cache and the budget."""

import os
import time
from typing import Annotated, Literal

from pydantic import Field

from config_schema import Settings
from gateway import __version__
from gateway.daemon.admin.desk import OPERATOR, Desk
from gateway.daemon.admin.providers import connections
from gateway.policy.agents import Agent
from gateway.state.audit import Entry, Filter
from gateway.state.ledger import DAY, HOUR, windows
from gateway.wire import Code, GatewayError, Json

Seq = Annotated[int, Field(ge=0, lt=2**63)]

_AGENTS_APART = 6  # The busiest. A chart can tell no more apart.


async def ping(desk: Desk) -> Json:
    paths = desk.paths
    places = {"socket": str(paths.socket), "settings": str(paths.settings)}
    return {"version": __version__, "pid": os.getpid(), **places, "service": desk.is_service}


async def status(desk: Desk) -> Json:
    found = await ping(desk) | {
        "startedAt": desk.started_at,
        "callsInFlight": desk.dispatcher.in_flight.total(),
        "lastDay": await desk.audit.totals(time.time() - DAY),
    }
    try:
        settings, roster = desk.rules.current()
    except GatewayError as error:
        return found | {"settingsError": error.message}
    return found | {
        **connections(settings),
        "budget": await _budget(desk, settings, None),
        "agentBudgets": {name: await _budget(desk, settings, agent) for name, agent in roster.agents.items()},
        "cache": await desk.services.cache.totals() | settings.cache.model_dump(by_alias=True),
    }


async def log(
    desk: Desk,
    after: Seq | None = None,
    before: Seq | None = None,
    limit: Annotated[int, Field(ge=1, le=1000)] = 50,
    agent: str | None = None,
    denied: bool = False,
    decision: Literal["allowed", "denied", "failed"] | None = None,
    tool: str | None = None,
    text: str | None = None,
) -> Json:
    wanted = Filter(after, before, _folded(agent), "denied" if denied else decision, tool, text and text.strip())
    return {"rows": await desk.audit.rows(wanted, limit)}


async def history(
    desk: Desk, step: Annotated[int, Field(ge=1, le=31 * DAY)] = HOUR, steps: Annotated[int, Field(ge=1, le=200)] = 24
) -> Json:
    """The last `steps` periods of `step` seconds. They begin on the local clock's minute, hour or day."""
    now = time.time()
    since = now - (now + time.localtime(now).tm_gmtoff) % step - step * (steps - 1)
    totals = await desk.audit.totals(since)
    periods = await desk.audit.periods(since, step, [row["agent"] for row in totals[:_AGENTS_APART]])
    return {"since": since, "step": step, "steps": steps, "totals": totals, "periods": periods}


async def cache_list(desk: Desk) -> Json:
    return {"entries": await desk.services.cache.entries(desk.rules.current().settings.cache)}


async def cache_clear(desk: Desk) -> Json:
    return {"removed": await desk.services.cache.clear()}


async def budget_reset(desk: Desk, agent: str | None = None) -> Json:
    name = _folded(agent)
    if name and name not in desk.rules.current().roster.agents:
        raise GatewayError(
            Code.NOT_FOUND, f"No agent named {name} is configured. Unlisted names spend the budget of default."
        )
    forgotten = await desk.services.ledger.reset(name)
    desk.audit.record(Entry(OPERATOR, None, "budget_reset", name, decision="allowed"))
    return {"operations": forgotten}


async def stop(desk: Desk) -> Json:
    desk.stop()
    return await ping(desk)


async def _budget(desk: Desk, settings: Settings, agent: Agent | None) -> Json:
    limits = windows(settings, agent)
    return {
        window.name: {
            "limit": window.limit,
            "used": used,
            "left": None if window.limit is None else max(window.limit - used, 0),
        }
        for window, used in zip(limits, await desk.services.ledger.usage(limits), strict=True)
    }


def _folded(name: str | None) -> str | None:
    return name.strip().lower() if name else None
