"""Searches a writable folder for repositories, sockets, and the files that programs outside run by themselves."""

import os
from collections import deque
from collections.abc import Set
from dataclasses import dataclass, field
from pathlib import Path

from gateway.sandbox.git import is_git_folder

RESERVED = (
    *(".mcp.json", ".envrc", "opencode.json", "opencode.jsonc"),
    *(".claude", ".codex", ".cursor", ".gemini", ".opencode", ".pi", ".vscode", ".idea", ".zed"),
)
"""An agent host, an editor or direnv acts on these as soon as it opens the folder."""
RUN_BY_HOOKS = (".husky", ".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml", "lefthook-local.yml")
"""An installed git hook runs what these say."""

_QUICK_FOLDERS = 3000
_INSTALLED = {"pyvenv.cfg", "CACHEDIR.TAG"}
_IN_GIT_FOLDER = ("modules", "worktrees")


@dataclass
class Survey:
    checkouts: list[Path] = field(default_factory=list)
    """The folders that have a .git."""
    git_folders: list[Path] = field(default_factory=list)
    self_running: list[Path] = field(default_factory=list)
    sockets: list[Path] = field(default_factory=list)
    unreadable: list[Path] = field(default_factory=list)


def survey(top: Path, *, is_quick: bool) -> Survey:
    """Shallow folders come first. A quick survey leaves out installed packages and stops early, to start in time."""
    found, waiting, visited = Survey(), deque([str(top)]), 0
    while waiting and not (is_quick and visited >= _QUICK_FOLDERS):
        folder, visited = waiting.popleft(), visited + 1
        try:
            entries = {entry.name: entry for entry in os.scandir(folder)}
        except PermissionError:
            found.unreadable.append(Path(folder))
            continue
        except OSError:
            continue
        if ".git" in entries:
            found.checkouts.append(Path(folder))
        if is_git_folder(entries):
            found.git_folders.append(Path(folder))
        if "/node_modules/" not in folder:  # Packages often ship their editor's settings, and nobody opens them there.
            found.self_running += (Path(folder, name) for name in entries.keys() & {*RESERVED, *RUN_BY_HOOKS})
        for name, entry in entries.items():
            if entry.is_dir(follow_symlinks=False):
                if not (is_quick and _is_bulk(name, entries.keys())):
                    waiting.append(entry.path)
            elif not (entry.is_file(follow_symlinks=False) or entry.is_symlink()) and Path(entry).is_socket():
                found.sockets.append(Path(entry))
    return found


def _is_bulk(name: str, beside: Set[str]) -> bool:
    """Whether a folder holds only installed packages, build products or git's objects."""
    if is_git_folder(beside):
        return name not in _IN_GIT_FOLDER
    return name == "node_modules" or (name != ".git" and not _INSTALLED.isdisjoint(beside))
