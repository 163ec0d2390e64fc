"""JSON is passed through as it is. Its headings are an outline of its keys, as JSON Pointers."""

from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from gateway.common.text import clean
from gateway.extract import json_pointer
from gateway.extract.decoding import decode_text
from gateway.extract.job import MAX_ANCHOR_CHARS, Heading, Job, Reading

_MOST_ENTRIES = 1000
_DEEPEST = 6
_SMALL_CHARS = 500
"""A value this short is read at a glance, so its members are not listed."""
_KEYS_LISTED = 100
_ITEMS_LISTED = 5


class _Value(NamedTuple):
    pointer: str
    start: int
    size: int


def read_json(job: Job, body: bytes) -> Reading:
    text = clean(decode_text(job, body))
    if not job.media_type.endswith("json") and not json_pointer.is_valid(text):
        return Reading(content=text)
    return Reading(content=text, headings=_outline(text), is_json=True)


def _outline(text: str) -> list[Heading]:
    """Breadth first, and the largest values first on each level, so that the limit drops only detail."""
    headings: list[Heading] = []
    start = json_pointer.root(text)
    parents = [_Value("", start, len(text) - start)]
    for depth in range(1, _DEEPEST + 1):
        level: list[_Value] = []
        for parent in parents:
            if len(headings) + len(level) < _MOST_ENTRIES:
                level += _sample(text, parent)
        headings += [(value.start, depth, value.pointer) for value in level]
        parents = sorted((value for value in level if value.size > _SMALL_CHARS), key=lambda value: -value.size)
    return sorted(headings[:_MOST_ENTRIES])


def _sample(text: str, parent: _Value) -> Iterator[_Value]:
    """The first members, and of the others those that are large or that stand at even steps through the text."""
    listed = _ITEMS_LISTED if text.startswith("[", parent.start) else _KEYS_LISTED
    step, last = parent.size / listed, parent.start
    members = chain(json_pointer.members(text, parent.start), [("", parent.start + parent.size)])
    for index, ((key, start), (_, end)) in enumerate(pairwise(members)):
        if index < listed or end - last >= step:
            pointer, last = json_pointer.join(parent.pointer, key), start
            if len(pointer) <= MAX_ANCHOR_CHARS and pointer.isprintable():
                yield _Value(pointer, start, end - start)
