"""Finds tables whose columns are parted by ruled lines."""

from bisect import bisect
from collections.abc import Iterable, Iterator
from itertools import pairwise

from gateway.extract.readers.pdf.spans import Box, Span, rows_of
from gateway.extract.readers.pdf.tables import Table

_TOUCHING = 4
_MOST_COLUMNS = 60
_MOST_GRIDS = 30


def ruled_tables(spans: list[Span], rules: list[Box]) -> Iterator[Table]:
    horizontal = [rule for rule in rules if rule.top == rule.bottom]
    for stack in _stacks([rule for rule in rules if rule.left == rule.right])[:_MOST_GRIDS]:
        top, bottom = stack[0].top, max(rule.bottom for rule in stack)
        across = [rule for rule in horizontal if top - _TOUCHING <= rule.top <= bottom + _TOUCHING]
        for edges in _joined_edges(stack, across):
            inside = [
                span
                for span in spans
                if top < span.middle < bottom and edges[0] < (span.left + span.right) / 2 < edges[-1]
            ]
            rows = rows_of(part for span in inside for part in _split(span, edges, stack))
            levels = [rule.top for rule in across if rule.left < edges[-1] and rule.right > edges[0]]
            table = Table.of(inside, rows, edges[1:-1], levels, has_grid=True)
            if table.is_filled(0.3):
                yield table


def _stacks(verticals: list[Box]) -> list[list[Box]]:
    """Groups of lines whose heights overlap or touch."""
    stacks: list[list[Box]] = []
    bottom = -float("inf")
    for rule in sorted(verticals, key=lambda rule: rule.top):
        if rule.top > bottom + _TOUCHING:
            stacks.append([])
        stacks[-1].append(rule)
        bottom = max(bottom, rule.bottom)
    return stacks


def _joined_edges(stack: list[Box], across: list[Box]) -> list[list[float]]:
    """The x of each column's edges, for each set of columns that horizontal lines join."""
    ends = [rule.left for rule in across], [rule.right for rule in across]
    outer = [min(ends[0]), max(ends[1])] if across else []  # A table may be open at its sides.
    edges = _distinct([*(rule.left for rule in stack), *outer])
    if len(edges) > _MOST_COLUMNS:
        return []
    groups = [edges[:1]]
    for before, edge in pairwise(edges):
        if not any(rule.left < (before + edge) / 2 < rule.right for rule in across):
            groups.append([])
        groups[-1].append(edge)
    return [group for group in groups if len(group) > 2]


def _distinct(places: Iterable[float]) -> list[float]:
    kept: list[float] = []
    for place in sorted(places):
        if not kept or place - kept[-1] > _TOUCHING:
            kept.append(place)
    return kept


def _split(span: Span, edges: list[float], verticals: list[Box]) -> Iterator[Span]:
    """Cuts a span where a rule runs between its words, since cells can stand closer than a wide gap."""
    start = 0
    for end, (before, word) in enumerate(pairwise(span.words), 1):
        left, right = before.right - 1, word.left + 1
        if bisect(edges, left) != bisect(edges, right) and any(
            left <= rule.left <= right and rule.top < span.middle < rule.bottom for rule in verticals
        ):
            yield Span.of(span.words[start:end])
            start = end
    yield Span.of(span.words[start:]) if start else span
