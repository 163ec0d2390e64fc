"""What `webward run --explain` prints."""

from collections.abc import Iterable, Iterator, Sequence

from gateway.common.wire import Json
from gateway.sandbox.hosts import Host
from gateway.sandbox.mounts import Kind
from gateway.sandbox.plan import Plan
from gateway.system.paths import SANDBOX_SOCKET

_DOWNLOADS_ON = "on: pip, npm, git, curl and the like can read what the agent may fetch, and cannot upload"
_DOWNLOADS_OFF = "off: programs reach only the tunnels, since the agent has downloads off or may not use fetch_content"


def explanation(
    plan: Plan, host: Host | None, variables: Iterable[str], about: Json, ports: Sequence[int]
) -> Iterator[str]:
    """`about` is the daemon's reply to the `sandbox` op."""
    mounts, own = plan.mounts, SANDBOX_SOCKET.parent
    hidden = [*mounts.paths(Kind.SEALED)[1:], *(each for each in mounts.paths(Kind.FILE) if each.parent != own)]
    writable = [each for each in mounts.paths(Kind.WRITE) if mounts.kind_at(each.parent) is not Kind.WRITE]
    sections: dict[str, Iterable[object]] = {
        "Writable": [*writable, *plan.request.opened],
        "Home": [f"{mounts.home_path} is the agent's own, kept in {mounts.home.path}"],
        "Copied into that home": host.sources() if host else [],
        "Private and empty": [each for each in mounts.paths(Kind.SCRATCH) if each != own],
        "Read-only": mounts.paths(Kind.READ),
        "Guarded, since programs outside run them": sorted(
            path for path, guard in plan.guards.paths.items() if not guard.is_writable
        ),
        "Hidden inside those": sorted(hidden),
        "Environment": [", ".join(sorted(variables))],
        "Reachable through webward's tools": about["reach"],
        "Downloads": [_DOWNLOADS_ON if about["downloads"] else _DOWNLOADS_OFF],
        "Tunnels": about["tunnels"] or ["none"],
        "Published": [f"127.0.0.1:{port}" for port in ports],
    }
    for heading, entries in sections.items():
        if lines := [f"  {each}" for each in dict.fromkeys(entries)]:
            yield from (f"{heading}:", *lines)
    yield "Nothing else is visible or reachable. Nothing was run."
