"""Adding, changing, listing and removing agents, and saying what one would be allowed."""

import difflib
from collections.abc import Iterator
from typing import Any

from config_schema.editing import REMOVE
from config_schema.settings import AgentSettings
from config_schema.values import AgentName
from gateway.admin.desk import Desk
from gateway.daemon.rules import Rules
from gateway.net.urls import parse_url, printable
from gateway.policy import review
from gateway.policy.agents import DEFAULT, Agent
from gateway.policy.pages import check_chain, grounds
from gateway.settings_file import Change
from gateway.text import one_line
from gateway.tools.table import TOOLS
from gateway.wire import Code, GatewayError, Json


async def agent_add(desk: Desk, name: AgentName, values: dict[str, Any]) -> Json:
    """`values` is keyed by dotted paths such as "budget.perHour"."""

    def plan(rules: Rules) -> Iterator[Change]:
        if name in rules.settings.agents:
            raise GatewayError(Code.INVALID_ARGUMENTS, f"{name} exists. Change it with: webward agent set {name}")
        yield ("agents", name), {}
        yield from ((_path(name, key), value) for key, value in values.items())

    return _outcome(desk, await desk.change(plan), name)


async def agent_set(desk: Desk, name: AgentName, values: dict[str, Any], unset: tuple[str, ...] = ()) -> Json:
    def plan(rules: Rules) -> Iterator[Change]:
        if name != DEFAULT:
            _check_exists(rules, name)
        yield from ((_path(name, key), REMOVE) for key in unset)
        yield from ((_path(name, key), value) for key, value in values.items())

    return _outcome(desk, await desk.change(plan), name)


async def agent_remove(desk: Desk, name: AgentName) -> Json:
    def plan(rules: Rules) -> Iterator[Change]:
        _check_exists(rules, name)
        yield ("agents", name), REMOVE

    return _outcome(desk, await desk.change(plan), DEFAULT)


async def agent_list(desk: Desk) -> Json:
    rules = desk.rules.current()
    return {"agents": [_describe(desk, agent) for agent in rules.roster.agents.values()], **_context(desk, rules)}


async def explain(desk: Desk, url: str, agent: str = DEFAULT) -> Json:
    """The verdict that a fetch would get before its DNS query."""
    who = desk.rules.current().roster.named(one_line(agent, 256).lower() or DEFAULT)
    about = {"url": printable(url), "agent": who.name, "rulesOf": who.account}
    try:
        who.check_tool("fetch_content")
        parsed = parse_url(url)
        check_chain(who, [parsed])
    except GatewayError as error:
        return {**about, "allowed": False, "rule": error.details.get("rule", "URL rules"), "error": error.to_json()}
    rule = "; ".join(grounds(who, parsed)) or "no domain rule restricts it"
    return {**about, "allowed": True, "rule": rule, "needsToken": who.own.token_sha256 is not None}


def _check_exists(rules: Rules, name: str) -> None:
    if name not in rules.settings.agents:
        raise GatewayError(Code.NOT_FOUND, f"No agent named {name} is configured. See: webward agent list")


def _path(name: str, dotted: str) -> tuple[str, ...]:
    """Where one of an agent's settings is. A misspelt one is refused, since unsetting it would seem to work."""
    known = {key.lower(): key for key in AgentSettings.dotted_keys()}
    typed = "".join(dotted[:80].lower().split())
    if typed in known:
        return ("agents", name, *known[typed].split("."))
    spellings = known | {folded.rpartition(".")[2]: key for folded, key in known.items()}
    near = difflib.get_close_matches(typed, spellings, n=1)
    hint = f'Did you mean "{spellings[near[0]]}"?' if near else f"They are {', '.join(known.values())}."
    raise GatewayError(Code.INVALID_ARGUMENTS, f'An agent has no setting "{dotted[:80]}". {hint}')


def _outcome(desk: Desk, rules: Rules, name: str) -> Json:
    return {"agent": _describe(desk, rules.roster.agents[name]), **_context(desk, rules, name)}


def _context(desk: Desk, rules: Rules, name: str | None = None) -> Json:
    faults = [text for path, text in desk.listeners.faults.items() if not name or path == desk.paths.agent_socket(name)]
    return {
        "domainPolicy": rules.settings.fetch_content.domain_policy.model_dump(mode="json"),
        "warnings": [*review.warnings(rules.settings, name), *faults],
    }


def _describe(desk: Desk, agent: Agent) -> Json:
    own = agent.own
    return {
        "name": agent.name,
        "tools": list(filter(agent.may_use, TOOLS)),
        "domains": own.domains,
        "token": own.token_sha256 is not None,
        "socket": str(desk.paths.agent_socket(agent.name)) if own.socket else None,
        "sensitiveData": own.sensitive_data,
        "maxInlineContentChars": agent.page_chars,
        "budget": own.budget.model_dump(by_alias=True) | {"perRun": agent.per_run},
        "webSearch": agent.search.model_dump(mode="json", exclude_none=True),
        "fetchContent": own.fetch_content.model_dump(mode="json", by_alias=True),
    }
