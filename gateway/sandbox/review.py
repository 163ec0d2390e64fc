"""After a run: names what is new in the writable folders that could run outside, and makes new repositories harmless.

A repository can be made in any folder, so no mount prevents it. Yet `git status` in the folder above it would run
what its settings say. Its hooks, and any setting that is not known to be plain data, are therefore set aside.
"""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from gateway.sandbox import git
from gateway.sandbox.guards import Guards
from gateway.sandbox.survey import Survey, survey

_PLAIN_SETTING = re.compile(
    r"""core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks|precomposeunicode|autocrlf)
    | extensions\.(objectformat|refstorage) | user\.(name|email)
    | remote\..+\.(url|fetch|tagopt) | branch\..+\.(remote|merge|vscode-merge-base) | submodule\..+\.(url|active)""",
    re.VERBOSE,
)


class Review:
    def __init__(self, folders: Sequence[Path], guards: Guards, tool: git.Git, began_at: int) -> None:
        """`began_at` is in nanoseconds, on the clock that stamps files."""
        self._folders, self._guards, self._git, self._began_at = folders, guards, tool, began_at
        self._done: set[Path] = set()

    def lines(self) -> list[str]:
        found = (line for folder in self._folders for line in self._review(self._survey(folder)))
        return [*self._changed_settings(), *found]

    def _survey(self, folder: Path) -> Survey:
        """Git can enter a folder that cannot be listed, so one that was closed during the run is opened again."""
        while True:
            found = survey(folder, is_quick=False)
            if not sum(map(self._reopen, found.unreadable)):
                return found

    def _reopen(self, folder: Path) -> bool:
        with suppress(OSError):
            if self._is_changed(folder) and not (mode := folder.stat().st_mode) & stat.S_IRUSR:
                folder.chmod(mode | stat.S_IRUSR)
                return True
        return False

    def _review(self, found: Survey) -> Iterator[str]:
        for checkout in found.checkouts:
            dot_git = checkout / ".git"
            folder = git.git_folder_of(dot_git)
            is_known = checkout in self._guards.checkouts and folder in self._guards.repositories
            if not is_known and (self._is_changed(dot_git) or self._is_new(folder)):
                yield f"New repository: {checkout}"
                yield from self._disarm_or_warn(folder, dot_git)
        for folder in found.git_folders:
            if self._is_new(folder):
                yield f"New repository: {folder}"
                yield from self._disarm_or_warn(folder, folder / "commondir")
        for path in found.self_running:
            if self._is_changed(path) and path not in self._guards.paths:
                yield f"Read this before you open its folder outside the sandbox: {path}"

    def _is_new(self, folder: Path) -> bool:
        if folder in self._guards.repositories or folder in self._done or not self._is_inside(folder):
            return False
        parts = (folder, folder / "commondir", folder / "config", folder / "config.worktree", *_hooks(folder))
        return any(map(self._is_changed, parts))

    def _disarm_or_warn(self, folder: Path, pointer: Path) -> Iterator[str]:
        try:
            yield from self._disarm(folder, pointer)
        except OSError as error:
            yield f"  It could not be made harmless ({error.strerror}). Delete it before you run git here."

    def _disarm(self, folder: Path, pointer: Path) -> Iterator[str]:
        """`pointer` is the file that leads git to `folder`."""
        for each, leads_there in ((folder, pointer), (git.common_folder_of(folder), folder / "commondir")):
            if each in self._guards.repositories or each in self._done:
                continue
            if not self._is_inside(each):  # It may be in an agent's home, which a later run can change.
                yield f"  It led out of the writable folders, so this was set aside: {_set_aside(leads_there)}"
                return
            self._done.add(each)
            if _hooks(each):
                yield f"  Its hooks were set aside: {_set_aside(each / 'hooks')}"
            for file in (each / "config", each / "config.worktree"):
                yield from self._keep_plain_settings(file)

    def _keep_plain_settings(self, file: Path) -> Iterator[str]:
        if not os.path.lexists(file):
            return
        text = git.read_file(file)
        settings = self._git.settings("--file", "-", text=text)
        plain = [each for each in settings if _PLAIN_SETTING.fullmatch(each[0])]
        is_whole = not file.is_symlink() and file.stat().st_size == len(text)
        if not (settings and plain == settings and is_whole):
            yield f"  Its settings could run a program, so only the plain ones were kept. The rest: {_set_aside(file)}"
            with file.open("xb") as kept:
                kept.write(git.written(plain))

    def _changed_settings(self) -> Iterator[str]:
        """A file that is replaced from outside is writable for a moment, until the keeper has mounted it again."""
        for folder, before in self._guards.repositories.items():
            if folder / "config" in self._guards.paths and (after := git.read_file(folder / "config")) != before:
                earlier, now = (set(self._git.settings("--file", "-", text=text)) for text in (before, after))
                if names := sorted({name for name, _ in now - earlier if not _PLAIN_SETTING.fullmatch(name)}):
                    yield f"{folder / 'config'} now sets {', '.join(names)}. If you did not do that, undo it."

    def _is_inside(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self._folders))

    def _is_changed(self, path: Path) -> bool:
        with suppress(OSError):
            return path.lstat().st_ctime_ns >= self._began_at  # No program can set this time back.
        return False


def _hooks(git_folder: Path) -> list[Path]:
    hooks = git_folder / "hooks"
    if hooks.is_symlink():
        return [hooks]
    try:
        return [each for each in hooks.iterdir() if each.suffix != ".sample"]
    except PermissionError:
        return [hooks]
    except OSError:
        return []


def _set_aside(path: Path) -> Path:
    path.parent.chmod(path.parent.stat().st_mode | stat.S_IRWXU)
    return path.rename(path.with_name(f"{path.name}.from-sandbox-{os.urandom(2).hex()}"))
