"""What each known agent host needs in a sandbox: its model and login endpoints, and its own folders."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from gateway.sandbox.home import Home
from gateway.system.paths import XDG_DEFAULTS, folder_named_by, xdg

_ANTHROPIC = ("api.anthropic.com", "claude.ai", "claude.com", "platform.claude.com")
_OPENAI = ("api.openai.com", "chatgpt.com", "auth.openai.com")
_GOOGLE = ("generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com")


class Host(NamedTuple):
    name: str
    endpoints: tuple[str, ...]
    own_paths: Callable[[], list[Path]]
    variables: tuple[str, ...] = ()

    def sources(self) -> list[Path]:
        return list(filter(Path.exists, self.own_paths()))


def _claude() -> list[Path]:
    if os.environ.get("CLAUDE_CONFIG_DIR", "").strip():
        return [folder_named_by("CLAUDE_CONFIG_DIR", "")]
    return [Path.home() / ".claude", Path.home() / ".claude.json"]


HOSTS = {
    "claude": Host("claude", _ANTHROPIC, _claude),
    "codex": Host("codex", _OPENAI, lambda: [folder_named_by("CODEX_HOME", ".codex")]),
    "cursor-agent": Host(
        "cursor-agent", ("api2.cursor.sh", "cursor.com"), lambda: [Path.home() / ".cursor", xdg("CONFIG") / "cursor"]
    ),
    "gemini": Host(
        "gemini",
        (*_GOOGLE, "accounts.google.com", "www.googleapis.com"),
        lambda: [folder_named_by("GEMINI_CLI_HOME", "") / ".gemini"],
    ),
    "opencode": Host(
        "opencode",
        ("opencode.ai", "models.opencode.ai", "models.dev", _ANTHROPIC[0], _OPENAI[0]),
        lambda: [xdg(kind) / "opencode" for kind in (*XDG_DEFAULTS, "DATA")],
    ),
    "pi": Host("pi", (*_ANTHROPIC, *_OPENAI, *_GOOGLE), lambda: [folder_named_by("PI_CODING_AGENT_DIR", ".pi/agent")]),
}
"""By the name of the host's command."""


def prepared_paths(host: Host) -> list[Path]:
    """Only what exists can be mounted, and the rest of the home folder is read-only."""
    for path in (paths := host.own_paths()):
        if path.suffix != ".json":
            path.mkdir(0o700, parents=True, exist_ok=True)
        elif not path.exists():
            path.touch(0o600)
            path.write_text("{}\n")
    return paths


def host_for(command: str) -> Host | None:
    return HOSTS.get(Path(command).name)


def bring_in(host: Host, home: Home, working_folder: Path) -> list[str]:
    """Prepares the agent's home for a run, and returns notes for the person."""
    return []
