"""What each known agent host needs in a sandbox: its model and login endpoints, and its own folders."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from gateway.system.paths import XDG_DEFAULTS, folder_named_by, xdg

_ANTHROPIC = ("api.anthropic.com", "claude.ai", "claude.com", "platform.claude.com")
_OPENAI = ("api.openai.com", "chatgpt.com", "auth.openai.com")
_GOOGLE = ("generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com")


class Host(NamedTuple):
    endpoints: tuple[str, ...]
    own_paths: Callable[[], list[Path]]


def _claude() -> list[Path]:
    if os.environ.get("CLAUDE_CONFIG_DIR", "").strip():
        return [folder_named_by("CLAUDE_CONFIG_DIR", "")]
    return [Path.home() / ".claude", Path.home() / ".claude.json"]


HOSTS = {
    "claude": Host(_ANTHROPIC, _claude),
    "codex": Host(_OPENAI, lambda: [folder_named_by("CODEX_HOME", ".codex")]),
    "cursor-agent": Host(("api2.cursor.sh", "cursor.com"), lambda: [Path.home() / ".cursor", xdg("CONFIG") / "cursor"]),
    "gemini": Host(
        (*_GOOGLE, "accounts.google.com", "www.googleapis.com"),
        lambda: [folder_named_by("GEMINI_CLI_HOME", "") / ".gemini"],
    ),
    "opencode": Host(
        ("opencode.ai", "models.opencode.ai", "models.dev", _ANTHROPIC[0], _OPENAI[0]),
        lambda: [xdg(kind) / "opencode" for kind in (*XDG_DEFAULTS, "DATA")],
    ),
    "pi": Host((*_ANTHROPIC, *_OPENAI, *_GOOGLE), lambda: [folder_named_by("PI_CODING_AGENT_DIR", ".pi/agent")]),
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
