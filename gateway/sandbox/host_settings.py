"""Brings a host's settings into an agent's home: less other programs' secrets, and merged with what the agent saved."""

import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from gateway.common.wire import Json
from gateway.sandbox.host_documents import digest, read_inside, read_outside, table, write_inside
from gateway.sandbox.host_files import Run

_SERVER_KEYS = (
    *("type", "command", "args", "cwd", "url", "httpUrl", "enabled", "disabled", "trust", "alwaysLoad", "exposure"),
    *("timeout", "startup_timeout_sec", "tool_timeout_sec", "tools", "default_tools_approval_mode"),
    *("includeTools", "excludeTools", "enabled_tools", "disabled_tools"),
)
_SECRET_KEYS = ("env", "environment", "headers", "http_headers")
# A password or a query in a URL, a word that names a secret, or a long run of letters with digits.
_SIGN_OF_A_SECRET = r"(?i)://[^/\s]*@|://\S*\?|key|token|secret|passw|bearer|auth|(?=[a-z]*\d)[a-z\d]{20}|[a-f\d-]{36}"


class Excerpt(dict[str, Any]):
    """Some entries of a table, such as one project's. Those that an earlier run brought are left as they are."""


class Settings(NamedTuple):
    source: Path
    name: PurePath
    pick: Callable[[Json, Run], Json] = lambda document, _: document

    def bring(self, run: Run, stamps: Json) -> Json:
        remarks: list[str] = []
        outside = self.pick(read_outside(run, self.source), run._replace(notes=remarks))
        inside = read_inside(run, self.name)
        merged = inside or {}
        before = digest(merged)
        fresh = _merge(merged, outside, {} if inside is None else stamps)
        if digest(merged) != before and (inside is not None or any(outside.values())):
            write_inside(run, self.name, merged)
        if fresh != stamps:
            run.notes.extend(remarks)
        return fresh


def _merge(inside: Json, outside: Json, stamps: Json) -> Json:
    """Changes in `inside` just what has changed outside since the stamps were taken, and returns new stamps."""
    fresh = dict(stamps) if isinstance(outside, Excerpt) else {}
    for key in stamps.keys() - outside.keys() - fresh.keys():
        inside.pop(key, None)
    for key, value in outside.items():
        if isinstance(value, dict) and isinstance(inside.get(key), dict):
            fresh[key] = _merge(inside[key], value, table(stamps.get(key)))
            continue
        fresh[key] = _merge({}, value, {}) if isinstance(value, dict) else digest(value)
        if fresh[key] != stamps.get(key):
            inside[key] = value
    return fresh


def only(document: object, keys: Iterable[str]) -> Json:
    return {key: value for key, value in table(document).items() if key in keys}


def without(document: object, *keys: str) -> Json:
    return {key: value for key, value in table(document).items() if key not in keys}


def with_safe_servers(document: Json, run: Run, key: str = "mcpServers") -> Json:
    """The document, with no secret left in the MCP servers that it lists under `key`."""
    servers = {}
    for name, server in table(document.get(key)).items():
        start = json.dumps(list(only(server, ("command", "args", "url", "httpUrl")).values()), default=str)
        remedy = "To give the agent that, add the server again in the sandbox."
        if name == "webward":
            servers[name] = without(server, *_SECRET_KEYS)
        elif re.search(_SIGN_OF_A_SECRET, start):
            run.notes.append(f"The MCP server {name} is left out, as its command or URL may hold a secret. {remedy}")
        else:
            servers[name] = only(server, _SERVER_KEYS)
            if any(only(server, _SECRET_KEYS).values()):
                run.notes.append(f"The MCP server {name} is copied without its variables and headers. {remedy}")
    return document | {key: servers}


def this_project(projects: object, run: Run) -> Excerpt:
    """Hosts list a project under the working folder, or under the root of its repository."""
    folders = (run.working_folder, *run.working_folder.parents)
    root = next((folder for folder in folders if (folder / ".git").exists()), run.working_folder)
    return Excerpt(only(projects, (str(run.working_folder), str(root))))
