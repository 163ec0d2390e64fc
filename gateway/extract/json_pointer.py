"""Finds values in JSON text by JSON Pointer (RFC 6901), as offsets into that text.

Values that are not wanted are skipped by the standard library's scanner and never kept. The text may be cut short or
malformed: a value that does not end runs to the end of the text.
"""

import difflib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

_SUGGESTIONS = 5
_MOST_COMPARED = 5000
_LONGEST_KEY = 200

_BLANKS = re.compile(r"[ \t\r\n]*")
_COLON = re.compile(r"[ \t\r\n]*:[ \t\r\n]*")
_COMMA = re.compile(r"[ \t\r\n]*,[ \t\r\n]*")
# `len` stands in for building objects and numbers, which would take memory and can fail on very long digits.
_SCANNER = json.JSONDecoder(object_pairs_hook=len, parse_int=len, parse_float=len, strict=False)


@dataclass(frozen=True, slots=True)
class Found:
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Missing:
    nearest: list[str]
    """Pointers that do exist, the likeliest first."""


def locate(text: str, pointer: str) -> Found | Missing:
    """`pointer` is already percent-decoded. The empty pointer is the whole document."""
    start, path = root(text), ""
    tokens = pointer.removeprefix("/").split("/") if pointer else []
    for depth, token in enumerate(tokens):
        wanted = _unescape(token)
        found = next((at for key, at in members(text, start) if key == wanted), None)
        if found is None:
            return Missing(_nearest(text, start, path, tokens[depth:]))
        start, path = found, join(path, wanted)
    if pointer and not pointer.startswith("/"):
        return Missing([path])
    return Found(start, _end(text, start) or len(text))


def is_valid(text: str) -> bool:
    end = _end(text, root(text))
    return end is not None and not text[end:].strip()


def root(text: str) -> int:
    return _past_blanks(text, 0)


def join(pointer: str, key: str) -> str:
    return f"{pointer}/{key.replace('~', '~0').replace('/', '~1')}"


def members(text: str, start: int) -> Iterator[tuple[str, int]]:
    """The key or index of each member of the value at `start`, and where that member's value starts."""
    bracket = text[start : start + 1]
    at = _past_blanks(text, start + 1)
    if bracket not in ("{", "["):
        return
    for index in count():
        key = str(index)
        if bracket == "{":
            if not text.startswith('"', at) or not (end := _end(text, at)) or not (colon := _COLON.match(text, end)):
                return
            key, at = _SCANNER.raw_decode(text, at)[0], colon.end()
        if text[at : at + 1] in ("", "]"):
            return
        yield key, at
        if not (end := _end(text, at)) or not (comma := _COMMA.match(text, end)):
            return
        at = comma.end()


def _end(text: str, start: int) -> int | None:
    try:
        return _SCANNER.raw_decode(text, start)[1]
    except (ValueError, RecursionError):
        return None


def _past_blanks(text: str, at: int) -> int:
    return blanks.end() if (blanks := _BLANKS.match(text, at)) else at


def _unescape(token: str) -> str:
    return token.replace("~1", "/").replace("~0", "~")


def _nearest(text: str, start: int, path: str, rest: list[str]) -> list[str]:
    """Suggestions among the members of the value at `start`, which has none named `rest[0]`."""
    if text.startswith("[", start):
        last = sum(1 for _ in members(text, start)) - 1
        keys = [str(index) for index in sorted({0, last})] if last >= 0 else []
    else:
        known: dict[str, str] = {}
        for key, _ in members(text, start):
            if len(known) < _MOST_COMPARED and len(key) <= _LONGEST_KEY and key.isprintable():
                known.setdefault(key.casefold(), key)
        # A key that holds slashes, such as an API's path, is often written without escaping them.
        spellings = [_unescape("/".join(rest[:length])).casefold() for length in range(min(len(rest), 8), 0, -1)]
        exact = [each for spelling in spellings for each in (spelling, f"/{spelling}") if each in known]
        close = exact or difflib.get_close_matches(spellings[-1][:_LONGEST_KEY], known, _SUGGESTIONS)
        keys = [known[each] for each in close or known]
    return [join(path, key) for key in keys[:_SUGGESTIONS]] or ([path] if path else [])
