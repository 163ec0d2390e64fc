"""`setup --apply`: makes the changes to a host's own files, shows them, and keeps the old files."""

import difflib
import json
import os
import shutil
import tempfile
from collections.abc import MutableMapping, Sequence
from itertools import count
from pathlib import Path

import tomlkit

from gateway.cli.common import Exit, fail, show
from gateway.clients.hosts import Edit
from gateway.common.wire import Json


def apply(edits: Sequence[Edit]) -> None:
    """Every file is read before any is written, so that one that cannot be read leaves all unchanged."""
    old = {edit.path: _read(edit.path) for edit in edits}
    new = dict(old)
    for edit in edits:
        new[edit.path] = (
            edit.content if isinstance(edit.content, str) else _merged(edit.path, new[edit.path], edit.content)
        )
    for path, text in new.items():
        if text == old[path]:
            show(f"{path} is right already.", "")
            continue
        backup = _write(path, text)
        # No context is shown, since a neighbouring line may hold another server's key.
        changes = list(difflib.unified_diff(old[path].splitlines(), text.splitlines(), n=0, lineterm=""))[2:]
        is_program = path.suffix == ".ts"
        show(f"Changed {path}. The old file is {backup}." if backup else f"Wrote {path}.")
        show(*(f"    {line}" for line in changes if not (is_program or line.startswith("@@"))), "")


def _read(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig") if path.exists() else ""
    except UnicodeDecodeError:
        fail(f"Nothing was changed, because {path} is not UTF-8. Save it as UTF-8.", Exit.FAILED)


def _merged(path: Path, text: str, wanted: Json) -> str:
    try:
        if path.suffix == ".toml":
            _merge(toml := tomlkit.parse(text), wanted)
            return toml.as_string()
        _merge(document := json.loads(text.strip() or "{}"), wanted)
    except (ValueError, TypeError) as error:
        advice = "JSON with comments cannot be rewritten safely. Run this without --apply, and make the change by hand."
        fail(f"Nothing was changed, because {path} cannot be read ({error}). {advice}", Exit.FAILED)
    if text.strip() and document == json.loads(text):
        return text
    indent = next((line[: -len(line.lstrip())] for line in text.splitlines()[1:] if line.strip()), "") or "  "
    written = json.dumps(document, indent=indent, ensure_ascii=False) + "\n"
    return written.replace("\n", "\r\n") if "\r\n" in text else written


def _merge(document: object, wanted: Json, *, is_ours: bool = False) -> None:
    """Lists gain what they lack, except in webward's own entry, where they are replaced."""
    if not isinstance(document, MutableMapping):
        raise TypeError(f"{', '.join(wanted)} would have to go into something that is not a table or object")
    for key, value in wanted.items():
        if key in document and isinstance(value, dict):
            _merge(document[key], value, is_ours=is_ours or key == "webward")
        elif isinstance(value, list) and isinstance(document.get(key), list) and not is_ours:
            document[key].extend([each for each in value if each not in document[key]])
        elif document.get(key) != value:
            document[key] = value


def _write(path: Path, text: str) -> Path | None:
    """In one step, and through a symlink. Returns the backup, which never replaces an earlier one."""
    target, backup = path.resolve(), None
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=target.parent, prefix=".webward-", delete=False) as draft:
        draft.write(text.encode(errors="backslashreplace"))
    if target.exists():
        names = (path.with_name(f"{path.name}.webward-backup{number or ''}") for number in count())
        shutil.copy2(target, backup := next(name for name in names if not os.path.lexists(name)))
        shutil.copymode(target, draft.name)
    Path(draft.name).replace(target)
    return backup
