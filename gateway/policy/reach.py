"""What an agent may reach through the tools, in a few lines for a person."""

from collections.abc import Collection, Iterator

from gateway.policy.agents import Agent

_NAMED = 8


def reach_of(agent: Agent, tools: Collection[str]) -> Iterator[str]:
    yield f"Tools: {', '.join(filter(agent.may_use, tools)) or 'none'}"
    if not agent.may_use("fetch_content"):
        return
    own, box = agent.domains, agent.box_domains
    limits = " and within ".join(_some(each.include) for each in (own, box) if each.include)
    excluded = {*own.exclude, *box.exclude}
    yield (
        f"Pages: {f'public sites within {limits}' if limits else 'any public site'}"
        + f", except {_some(excluded)}" * bool(excluded)
    )
    if agent.only_urls is not None:
        yield "URLs: only its startUrls, and the search results and links that it is shown"
    if local_hosts := agent.own.fetch_content.local_hosts:
        yield f"Local hosts: {_some(local_hosts)}"
    if origins := {each.origin for each in agent.site_credentials}:
        yield f"Logged in at: {_some(origins)}"


def _some(names: Collection[str]) -> str:
    return ", ".join(sorted(names)[:_NAMED]) + f" and {len(names) - _NAMED} more" * (len(names) > _NAMED)
