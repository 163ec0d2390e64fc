"""A source's inverted index."""

from array import array
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np
from numpy.typing import NDArray

from gateway.retrieval.analysis.cuts import split, without_addresses
from gateway.retrieval.analysis.json_layout import lay_out_json, pointer, unescape
from gateway.retrieval.analysis.language import detect_language
from gateway.retrieval.analysis.layout import CHUNK_CHARS, ROOT, Layout
from gateway.retrieval.analysis.terms import Kind, Term, terms
from gateway.retrieval.analysis.text_layout import lay_out_text
from gateway.retrieval.entries import Entries
from gateway.retrieval.passages import PATH_SEPARATOR, Source

Scores = NDArray[np.float64]

_UNIT_BITS = 23
_UNIT_MASK = (1 << _UNIT_BITS) - 1
_KEY_MASK = (1 << 63) - 1 - _UNIT_MASK
_PAIR_FACTOR = 0x1E3779B97F4A7C15  # Any large odd number.
_MOST_WORDS = 100_000
_SHORTEST_ROOT = 4
_MOST_RELATIVES = 30
_PAIRED = (Kind.WORD, Kind.PART)
_LEFT_OUT_SECTION = "…"  # The name has no word to match, and keeps its passages from being joined to the content's.


def pairs(found: list[Term]) -> list[str]:
    """Each two neighbouring words, as one term."""
    words = [text for text, kind in found if kind in _PAIRED]
    return [f"{first} {second}" for first, second in pairwise(words)]


def _key(term: str) -> int:
    """A term's hash, with its low bits free. A pair's follows from its words', so that numpy can work it out."""
    first, _, second = term.rpartition(" ")
    return ((hash(first) & _KEY_MASK) * _PAIR_FACTOR + (hash(second) & _KEY_MASK)) & _KEY_MASK


class _PackedKeys(dict[str, bytes]):
    """The keys of the terms in each run of characters between blanks. An odd key is that of a word that pairs."""

    def __init__(self, language: str, vocabulary: dict[str, None]) -> None:
        self._language, self._vocabulary = language, vocabulary

    def __missing__(self, run: str) -> bytes:
        found = terms(run, self._language)
        if len(self._vocabulary) < _MOST_WORDS:
            self._vocabulary.update({word: None for word, kind in found if kind in _PAIRED})
        packed = array("q", [hash(word) & _KEY_MASK | (kind in _PAIRED) for word, kind in found]).tobytes()
        if len(self) < _MOST_WORDS:
            self[run] = packed
        return packed


class Postings:
    """Where terms occur in a list of texts: a sorted array with a term's key and a text's number in each entry."""

    def __init__(self, texts: Iterable[str], language: str, vocabulary: dict[str, None]) -> None:
        keys_of, packed, ends = _PackedKeys(language, vocabulary).__getitem__, array("q"), [0]
        for text in texts:
            packed.frombytes(b"".join(map(keys_of, text.split())))
            ends.append(len(packed))
        lengths, keys = np.diff(ends), np.frombuffer(packed, dtype=np.int64)
        is_paired = keys % 2 == 1
        keys &= _KEY_MASK
        keys |= np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        words = keys[is_paired]
        in_one_text = (words[:-1] ^ words[1:]) & _UNIT_MASK == 0
        paired = (words[:-1] & _KEY_MASK) * _PAIR_FACTOR + words[1:] & (_KEY_MASK | _UNIT_MASK)
        self.lengths = lengths.astype(np.float64)
        self._entries = np.concatenate([keys, paired[in_one_text]])
        self._entries.sort()

    @property
    def size(self) -> int:
        return self._entries.nbytes + self.lengths.nbytes

    def count(self, wanted: Iterable[str]) -> Scores:
        """How often these terms occur in each text."""
        keys = np.array([_key(term) for term in wanted], dtype=np.int64)
        firsts, lasts = self._entries.searchsorted(keys), self._entries.searchsorted(keys | _UNIT_MASK, "right")
        hits = np.concatenate([keys[:0], *(self._entries[a:b] for a, b in zip(firsts, lasts, strict=True))])
        return np.bincount(hits & _UNIT_MASK, minlength=len(self.lengths)).astype(np.float64)


class Index:
    def __init__(self, source: Source, layout: Layout | None = None, language: str = "") -> None:
        """To index only a part of the source, give that part's `layout` and the whole's `language`."""
        self.source = source
        self.layout = layout or (
            lay_out_json(source.content)
            if source.is_json
            else lay_out_text(source.content, source.headings, source.sections)
        )
        self.layout.names[ROOT] = source.title
        self.content_chunks = len(self.layout.starts)
        """The chunks after these are of the left-out text."""
        if source.left_out:
            self._append_left_out()
        self.chunks = len(self.layout.starts)
        self.sections = np.asarray(self.layout.sections)
        sample = map(self.words, range(0, self.content_chunks, self.content_chunks // 200 + 1))
        self.language = language or detect_language(" ".join(sample))
        vocabulary: dict[str, None] = {}
        self.text = Postings(map(self.words, range(self.chunks)), self.language, vocabulary)
        self.names = Postings((name[:CHUNK_CHARS] for name in self.layout.names), self.language, vocabulary)
        self.entries = Entries(self.layout.names)
        self._vocabulary = "\n".join(["", *vocabulary, ""])

    @property
    def size(self) -> int:
        """About how many bytes it holds."""
        layout = self.layout
        spans = len(layout.leads) + len(self.source.headings) + len(self.source.sections)
        objects = 16 * self.chunks + 80 * len(layout.names) + 200 * spans
        return self.source.content.__sizeof__() + self.text.size + self.names.size + objects

    def words(self, chunk: int) -> str:
        return self.words_between(self.layout.starts[chunk], self.layout.ends[chunk])

    def words_between(self, start: int, end: int) -> str:
        text = self.source.content[start:end]
        return unescape(text) if self.source.is_json else without_addresses(text)

    def heading(self, chunk: int) -> str:
        path = self.layout.path(chunk)
        return pointer(path) if self.source.is_json else PATH_SEPARATOR.join(path)

    def relatives(self, stem: str) -> list[str]:
        """The source's other words that hold this stem or that it holds: compounds, and forms that stemming missed."""
        if len(stem) < _SHORTEST_ROOT or not stem.isalpha():
            return []
        sizes = range(max(_SHORTEST_ROOT, len(stem) // 3), len(stem))
        halves = [half for size in sizes for half in (stem[:size], stem[-size:]) if f"\n{half}\n" in self._vocabulary]
        compounds = islice(self._words_with(stem[: max(_SHORTEST_ROOT + 1, len(stem) - 2)]), _MOST_RELATIVES)
        return [word for word in dict.fromkeys([*halves, *compounds]) if word != stem]

    def _append_left_out(self) -> None:
        first, text = len(self.source.content), self.source.content + self.source.left_out
        self.source = replace(self.source, content=text, left_out="")
        section = self.layout.add_section(_LEFT_OUT_SECTION, ROOT)
        for start, end in split(text, first, len(text), CHUNK_CHARS // 2, is_code=True):
            self.layout.add_chunk(start, end, section, len(self.layout.starts))

    def _words_with(self, root: str) -> Iterable[str]:
        end = 0
        while (at := self._vocabulary.find(root, end)) >= 0:
            end = self._vocabulary.index("\n", at)
            yield self._vocabulary[self._vocabulary.rindex("\n", 0, at) + 1 : end]
