"""What the index holds of a text: its layout, and the terms of each window.

A window is a run of the ranker's chunks, of about one section. It is the unit that the index finds.
"""

import re
from array import array
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, pairwise, repeat
from typing import NamedTuple

from gateway.retrieval.analysis.cuts import without_addresses
from gateway.retrieval.analysis.json_layout import lay_out_json, unescape
from gateway.retrieval.analysis.language import detect_language
from gateway.retrieval.analysis.layout import CHUNK_CHARS, ROOT, Layout
from gateway.retrieval.analysis.terms import Kind, terms
from gateway.retrieval.analysis.text_layout import lay_out_text
from gateway.state import texts
from gateway.state.texts import Text

LEVELS = "12345"
"""A token is a term and one of these digits, which says how much of the window is about that term."""

_SHORTEST, _LONGEST = 500, 1200
_USUAL_TERMS = 90
_SATURATION = 0.9
_LENGTH_EFFECT = 0.5
_HEADING = 1.2
_OUTER_HEADING = 0.6
_LANGUAGE_SAMPLES, _SAMPLE_CHARS = 16, 300
_LONGEST_CACHED = 200
_PUNCTUATION = re.compile(r"""[,;"'`()\[\]{}]+|\.\s""")
"""It is part of no term. Without it, many more runs of characters are found in the cache."""


class Windows(NamedTuple):
    layout: Layout
    bounds: list[int]
    """Each window's first chunk, and then the number of chunks."""

    def pack(self) -> bytes:
        each = self.layout
        columns = [column.tolist() for column in (each.starts, each.ends, each.sections, each.blocks, each.parents)]
        return texts.compress([columns, list(each.leads.items()), each.names, sorted(each.implied), self.bounds])

    @classmethod
    def unpack(cls, packed: bytes) -> "Windows":
        columns, leads, names, implied, bounds = texts.decompress(packed)
        starts, ends, sections, blocks, parents = (array("i", column) for column in columns)
        return cls(Layout(starts, ends, sections, blocks, dict(leads), names, parents, set(implied)), bounds)


class Analysis(NamedTuple):
    language: str
    windows: bytes
    tokens: list[str]
    """Each window's, with blanks between them."""


def analyse(text: Text) -> Analysis:
    windows = cut(text)
    layout = windows.layout
    spans = [(layout.starts[first], layout.ends[end - 1]) for first, end in pairwise(windows.bounds)]
    words = [(unescape if text.is_json else without_addresses)(text.content[start:end]) for start, end in spans]
    language = detect_language(" ".join(_samples(" ".join(words))))
    tokens = [
        _tokens(each, _heading_weights(layout, range(*chunks), language), language)
        for each, chunks in zip(words, pairwise(windows.bounds), strict=True)
    ]
    return Analysis(language, windows.pack(), tokens)


def cut(text: Text) -> Windows:
    headings = list(map(tuple, text.headings))
    layout = lay_out_json(text.content) if text.is_json else lay_out_text(text.content, headings, text.sections)
    layout.names[ROOT] = text.title
    bounds: list[int] = []
    length = _LONGEST
    for chunk, (start, end) in enumerate(zip(layout.starts, layout.ends, strict=True)):
        if length >= _LONGEST or (length >= _SHORTEST and layout.sections[chunk] != layout.sections[chunk - 1]):
            bounds.append(chunk)
            length = 0
        length += end - start if text.is_json else len(without_addresses(text.content[start:end]))
    return Windows(layout, [*bounds, len(layout.starts)])


def _samples(words: str) -> Iterator[str]:
    step = max(len(words) // _LANGUAGE_SAMPLES, _SAMPLE_CHARS)
    return (words[at : at + _SAMPLE_CHARS] for at in range(0, len(words), step))


def _heading_weights(layout: Layout, chunks: range, language: str) -> dict[str, float]:
    """Stop words count here, since an API entry may be named by one."""
    weights = {ROOT: _HEADING * _OUTER_HEADING**2}
    for section in {layout.sections[chunk] for chunk in chunks}:
        for depth in range(3):
            weights[section] = max(weights.get(section, 0), _HEADING * _OUTER_HEADING**depth)
            section = layout.parents[section]
    return {
        term: weights[section]
        for section in sorted(weights, key=weights.__getitem__)
        for term in _heading_terms(layout.names[section][:CHUNK_CHARS], language)
    }


@lru_cache(maxsize=100)
def _heading_terms(heading: str, language: str) -> list[str]:
    return [term.text for term in terms(heading, language)]


def _tokens(words: str, headings: dict[str, float], language: str) -> str:
    """A level is BM25's term frequency part. It depends on no other text, so it can be worked out once."""
    runs = _PUNCTUATION.sub(" ", words).split()
    terms_of = _cached_terms if max(map(len, runs), default=0) <= _LONGEST_CACHED else _terms
    counts = Counter(chain.from_iterable(map(terms_of, runs, repeat(language))))
    length = 1 - _LENGTH_EFFECT + _LENGTH_EFFECT * counts.total() / _USUAL_TERMS
    levels = {count: _level(count / length) for count in set(counts.values())}
    tokens = {term: term + levels[count] for term, count in counts.items()}
    tokens |= {term: term + _level(counts[term] / length + weight) for term, weight in headings.items()}
    return " ".join(tokens.values())


def _level(frequency: float) -> str:
    return LEVELS[max(int(frequency / (frequency + _SATURATION) * 8) - 3, 0)]


def worth(level: str) -> float:
    """The middle of the range that `_level` rounds to this level."""
    return (LEVELS.index(level) + 3.5) / 8


def _terms(run: str, language: str) -> tuple[str, ...]:
    return tuple(text for text, kind in terms(run, language) if kind is not Kind.STOP)


_cached_terms = lru_cache(maxsize=50_000)(_terms)
