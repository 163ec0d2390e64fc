"""Follows the local `$ref`s of a JSON document, such as an OpenAPI file, to the chunks that they point to."""

import re
from collections.abc import Iterator
from itertools import islice
from urllib.parse import unquote

import numpy as np

from gateway.retrieval.analysis.json_layout import unescape
from gateway.retrieval.analysis.layout import ROOT, Layout

_DEEPEST = 3
_MOST_CHUNKS = 24
_MOST_OF_ONE_TARGET = 8
_MOST_TARGETS = 48
_KEY_CHARS = 32  # A chunk can be a member's value alone, so its key stands just before it.
_REFERENCE = re.compile(r'"\$ref"\s*+:\s*+"(#(?:[^"\\]|\\.){1,2000}+)"')
_STRING = re.compile(r'"((?:[^"\\]|\\.)*+)"')
_TELLING = ("required", "$ref", "allOf", "oneOf", "anyOf", "name", "in", "enum", "schema", "content", "items")
_RANKS = {key: rank for rank, key in enumerate((*_TELLING, "properties"))}
_USUAL = len(_RANKS)
_RANKS |= dict.fromkeys(("example", "examples"), _USUAL + 1)


def referenced(content: str, layout: Layout, start: int, end: int) -> list[int]:
    """The chunks outside this span that its `$ref`s point to, then those that theirs point to, and so on."""
    tree = _Tree(content, layout)
    found: list[int] = []
    followed: set[str] = set()
    spans = [(start, end)]
    for _ in range(_DEEPEST):
        pointers = (each for span in spans for each in _pointers(content, *span) if each not in followed)
        targets = list(dict.fromkeys(pointers))[: _MOST_TARGETS - len(followed)]
        followed.update(targets)
        spans = []
        for target in targets:
            for chunk in islice(tree.chunks_at(target), _MOST_OF_ONE_TARGET):
                if chunk in found or start <= layout.starts[chunk] < layout.ends[chunk] <= end:
                    continue
                found.append(chunk)
                spans.append((layout.starts[chunk], layout.ends[chunk]))
                if len(found) == _MOST_CHUNKS:
                    return found
    return found


def _pointers(content: str, start: int, end: int) -> Iterator[str]:
    for each in _REFERENCE.finditer(content, max(start - _KEY_CHARS, 0), end):
        if each.end() > start:
            yield unquote(unescape(each[1]))


class _Tree:
    """The layout's sections as JSON values. Only the values that are visited are looked at."""

    def __init__(self, content: str, layout: Layout) -> None:
        self._content, self._layout = content, layout
        self._parents, self._sections = np.asarray(layout.parents), np.asarray(layout.sections)
        self._known: dict[int, dict[str, int]] = {}

    def chunks_at(self, pointer: str) -> Iterator[int]:
        """The chunks of the value at "#/a/b", most telling first. There are none if the document lacks it."""
        if not pointer.startswith("#/"):
            return
        section = ROOT
        for escaped in pointer[2:].split("/"):
            key, members = escaped.replace("~1", "/").replace("~0", "~"), self._members(section)
            if key in members:
                section = members[key]
            elif members or not (key.isdecimal() or key in self._strings(section)):
                return
            # Otherwise the value lies inside a small one, which has no sections and is given whole.
        yield from self._chunks(section, set())

    def _chunks(self, section: int, first_keys: set[str]) -> Iterator[int]:
        members = self._members(section)
        if not members:
            yield from self._own_chunks(section)
            return
        required = self._strings(members["required"]) if "required" in members else set()
        for key in sorted(members, key=lambda key: -1 if key in first_keys else _RANKS.get(key, _USUAL)):
            yield from self._chunks(members[key], required if key == "properties" else set())

    def _members(self, section: int) -> dict[str, int]:
        if section not in self._known:
            later = np.flatnonzero(self._parents[section + 1 :] == section) + section + 1
            self._known[section] = {self._layout.names[member]: member for member in later.tolist()}
        return self._known[section]

    def _own_chunks(self, section: int) -> list[int]:
        return [int(chunk) for chunk in np.flatnonzero(self._sections == section)]

    def _strings(self, section: int) -> set[str]:
        """The keys and strings in a small value."""
        starts, ends = self._layout.starts, self._layout.ends
        texts = (self._content[starts[chunk] : ends[chunk]] for chunk in self._own_chunks(section))
        return {unescape(each) for text in texts for each in _STRING.findall(text)}
