"""Changes one value in a settings document, and leaves every other character as its author typed it."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

REMOVE = object()

_DECODER = json.JSONDecoder()
_BETWEEN = re.compile(r"[\s,:]*")
_LAST_LINE_BREAK = re.compile(r"\r?\n[ \t]*\Z")


class _Member(NamedTuple):
    key: str
    start: int
    value: int
    end: int


def edit(text: str, path: Sequence[str], value: object) -> str:
    """`text`, which is a JSON object, with `value` at `path`. Keys match as in the settings: in any letter case."""
    return _edit(text, text.index("{"), path, value)


def _edit(text: str, opening: int, path: Sequence[str], value: object) -> str:
    members, closing = _members(text, opening)
    index = next((n for n, member in enumerate(members) if member.key.strip().lower() == path[0].lower()), None)
    if index is None:
        return text if value is REMOVE else _append(text, opening, members, closing, path, value)
    member = members[index]
    if len(path) > 1:
        return _edit(text, member.value, path[1:], value)
    if value is not REMOVE:
        return text[: member.value] + json.dumps(value, ensure_ascii=False) + text[member.end :]
    if len(members) == 1:
        return text[: opening + 1] + text[closing:]
    if index:
        return text[: members[index - 1].end] + text[member.end :]
    return text[: member.start] + text[members[1].start :]


def _append(text: str, opening: int, members: list[_Member], closing: int, path: Sequence[str], value: object) -> str:
    if not members:
        newline = "\r\n" if "\r\n" in text else "\n"
        line = text[:opening].rpartition("\n")[2]
        margin = newline + line[: len(line) - len(line.lstrip(" \t"))]
        step = found[1] if (found := re.search(r"\n([ \t]+)", text)) else "  "
        before, after = text[: opening + 1] + margin + step, margin + text[closing:]
    else:
        like_the_last = _LAST_LINE_BREAK.search(text[opening : members[-1].start])
        before = text[: members[-1].end] + "," + (like_the_last[0] if like_the_last else " ")
        after = text[members[-1].end :]
    before += json.dumps(path[0]) + ": "
    if len(path) == 1:
        return before + json.dumps(value, ensure_ascii=False) + after
    return _edit(before + "{}" + after, len(before), path[1:], value)


def _members(text: str, opening: int) -> tuple[list[_Member], int]:
    """The members of the object that opens at `opening`, and where it closes."""
    members = []
    position = _skip(text, opening + 1)
    while text[position] != "}":
        key, after_key = _DECODER.raw_decode(text, position)
        value = _skip(text, after_key)
        end = _DECODER.raw_decode(text, value)[1]
        members.append(_Member(key, position, value, end))
        position = _skip(text, end)
    return members, position


def _skip(text: str, position: int) -> int:
    match = _BETWEEN.match(text, position)
    assert match
    return match.end()
