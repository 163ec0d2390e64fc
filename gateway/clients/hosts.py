"""How each agent host is told of webward, and how its own web tools are turned off."""

import json
import os
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

from gateway.clients.launch import own_command
from gateway.clients.tokens import token_file
from gateway.system.paths import XDG_DEFAULTS, Paths, typed_path, xdg

Step = tuple[str, str]
"""What to do, and the text to do it with."""


def command(paths: Paths, *words: str) -> list[str]:
    """A webward command line that finds the same daemon even if the host clears most of the environment."""
    moved = {kind: xdg(kind) for kind in XDG_DEFAULTS if xdg(kind) != Path.home() / XDG_DEFAULTS[kind]}
    variables = [] if paths.profile else [f"XDG_{kind}_HOME={path}" for kind, path in moved.items()]
    return [*(["/usr/bin/env", *variables] if variables else []), *own_command(), *words, *paths.options]


def _json(value: object) -> str:
    return json.dumps(value, indent=2)


def _claude_code(bridge: Sequence[str]) -> list[Step]:
    return [
        ("Add webward:", f"claude mcp add --scope user webward -- {shlex.join(bridge)}"),
        (
            "Allow its tools and turn off the built-in ones, by merging this into ~/.claude/settings.json:",
            _json({"permissions": {"allow": ["mcp__webward"], "deny": ["WebFetch", "WebSearch"]}}),
        ),
    ]


def _codex(bridge: Sequence[str]) -> list[Step]:
    return [
        ("Add webward:", f"codex mcp add webward -- {shlex.join(bridge)}"),
        ("Turn off the built-in search, at the top of ~/.codex/config.toml:", 'web_search = "disabled"'),
    ]


def _cursor(bridge: Sequence[str]) -> list[Step]:
    server = {"type": "stdio", "command": bridge[0], "args": bridge[1:]}
    return [
        ("Add webward, by merging this into ~/.cursor/mcp.json:", _json({"mcpServers": {"webward": server}})),
        (
            "In the editor, turn off the web search and fetch tools under Cursor Settings > Agents. "
            "For Cursor's CLI, merge this into ~/.cursor/cli-config.json:",
            _json({"permissions": {"deny": ["WebFetch(*)"]}}),
        ),
    ]


def _gemini(bridge: Sequence[str]) -> list[Step]:
    server = {"command": bridge[0], "args": bridge[1:]}
    return [
        ("Add webward, by merging this into ~/.gemini/settings.json:", _json({"mcpServers": {"webward": server}})),
        (
            "Turn off the built-in web tools, by saving this as ~/.gemini/policies/webward.toml:",
            '[[rule]]\ntoolName = ["google_web_search", "web_fetch"]\ndecision = "deny"\npriority = 100',
        ),
    ]


def _opencode(bridge: Sequence[str]) -> list[Step]:
    server = {"type": "local", "command": bridge}
    return [
        (
            "Add webward and turn off the built-in web tools, by merging this into ~/.config/opencode/opencode.json:",
            _json({"mcp": {"webward": server}, "permission": {"webfetch": "deny", "websearch": "deny"}}),
        )
    ]


MCP_HOSTS: dict[str, Callable[[Sequence[str]], list[Step]]] = {
    "claude-code": _claude_code,
    "codex": _codex,
    "cursor": _cursor,
    "gemini": _gemini,
    "opencode": _opencode,
}


def pi_folder() -> Path:
    return (typed_path(os.environ.get("PI_CODING_AGENT_DIR")) or Path.home() / ".pi/agent").absolute() / "extensions"


def has_pi_extension_without_token() -> bool:
    """Whether the installed extension is one that does not read a saved token."""
    file = pi_folder() / "webward.ts"
    return os.access(file, os.R_OK) and b"tokenFile" not in file.read_bytes()


def pi_steps(paths: Paths, agent: str, *, print_only: bool) -> list[Step]:
    write = shlex.join(command(paths, "setup", "pi", "--extension", "--agent", agent, *["--print-only"] * print_only))
    folder, file = (shlex.quote(str(each)) for each in (pi_folder(), pi_folder() / "webward.ts"))
    return [
        ("Add webward's extension:", f"mkdir -p {folder} && {write} > {file}"),
        (
            "Pi has no web tools of its own, but pi-web-access has tools of the same names. If you use it, move its "
            f"folder out of {pi_folder()}, or if it is a package, run:",
            "pi remove npm:pi-web-access",
        ),
    ]


def pi_extension(paths: Paths, agent: str) -> str:
    setup = {"agent": agent, "socket": str(paths.socket), "start": command(paths, "start")}
    setup["tokenFile"] = str(token_file(paths, agent))
    return Path(__file__).with_name("pi.js").read_text(encoding="utf-8").replace("__SETUP__", json.dumps(setup))
