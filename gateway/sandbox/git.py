"""Where git keeps a repository, and what its settings say. Nothing here makes git run another program."""

import os
import subprocess
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

Setting = tuple[str, str]

_MAX_FILE_BYTES = 2**20


class Git:
    def __init__(self, program: str | None) -> None:
        self._program = program

    def settings(self, *source: str | Path, text: bytes = b"") -> list[Setting]:
        """`source` has the options of `git config` that say which to list. Without git there are none."""
        listed = os.fsdecode(self._run("config", *source, "--list", "--null", text=text)).split("\0")
        return [(name, value) for name, _, value in (each.partition("\n") for each in listed) if name]

    def _run(self, *words: str | Path, text: bytes) -> bytes:
        with suppress(subprocess.TimeoutExpired):
            if self._program:
                return subprocess.run([self._program, *words], input=text, capture_output=True, timeout=5).stdout
        return b""


def written(settings: Iterable[Setting]) -> bytes:
    """The text of a settings file."""
    lines = []
    for name, value in settings:
        section, _, key = name.rpartition(".")
        section, _, subsection = section.partition(".")
        heading = f"{section} {_quoted(subsection)}" if subsection else section
        lines.append(f"[{heading}]\n\t{key} = {_quoted(value)}\n")
    return os.fsencode("".join(lines))


def is_git_folder(names: Collection[str]) -> bool:
    """Whether git would take a folder with these entries for a repository, whatever the folder is called."""
    return "HEAD" in names and ("commondir" in names or ("objects" in names and "refs" in names))


def checkout_around(folder: Path) -> Path | None:
    """The nearest folder that has a .git, from this one upwards."""
    return next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None)


def git_folder_of(dot_git: Path) -> Path:
    """Where a checkout's .git leads. It is a folder, or a file that names one."""
    named = read_file(dot_git).removeprefix(b"gitdir:").strip()
    return Path(os.path.realpath(dot_git.parent / os.fsdecode(named) if named else dot_git))


def common_folder_of(git_folder: Path) -> Path:
    """The folder that holds its settings and hooks. For a linked worktree that is the main repository's."""
    return Path(os.path.realpath(git_folder / os.fsdecode(read_file(git_folder / "commondir").strip())))


def checkout_of(git_folder: Path) -> Path | None:
    """The linked worktree that a folder in .git/worktrees belongs to."""
    named = read_file(git_folder / "gitdir").strip()
    return Path(os.path.realpath(git_folder / os.fsdecode(named))).parent if named else None


def read_file(path: Path) -> bytes:
    """Empty for anything but a plain file, since a planted pipe would block for ever."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(_MAX_FILE_BYTES).replace(b"\0", b"")
    return b""


def _quoted(text: str) -> str:
    return '"{}"'.format(text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n"))
