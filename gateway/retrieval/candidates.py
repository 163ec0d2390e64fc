"""Chooses, from many texts, the few whose chunks are worth scoring.

FTS5's own bm25() counts all rows, so a score would betray texts that the caller may not read. Here FTS5 only lists the
parts that hold a term, and every statistic comes from the caller's own texts.
"""

from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from gateway.retrieval.analysis.parts import FREQUENCIES, token
from gateway.retrieval.bm25 import SYNONYM, Scores, Statistics, saturated
from gateway.retrieval.query import Query
from gateway.retrieval.store import Indexed, Store
from gateway.retrieval.wanted import Wanted, words_of

MOST_TEXTS = 16

_MOST_TERMS = 32
_CHUNKS_A_MATCH = 0.75


class Shortlist(NamedTuple):
    positions: list[int]
    """In the catalogue, best first. Texts that score the same keep their order."""
    statistics: Statistics


class Catalogue:
    """The caller's texts, with their parts numbered from 0 as if there were no others."""

    def __init__(self, texts: Sequence[Indexed]) -> None:
        firsts, counts, chunks = (np.array([each[field] for each in texts], np.int64) for field in range(3))
        self.texts, self.chunks = len(texts), int(chunks.sum())
        self.text_of = np.repeat(np.arange(len(texts)), counts)
        languages, of_text = np.unique([each.language for each in texts], return_inverse=True)
        self.languages: list[str] = languages.tolist()
        self.language_of = of_text[self.text_of]
        rows = np.arange(len(self.text_of)) + (firsts - counts.cumsum() + counts)[self.text_of]
        self._parts = np.argsort(rows, kind="stable")
        self._rows = rows[self._parts]

    def frequencies(self, store: Store, terms: Sequence[str]) -> Scores:
        """For each part, how often it has the commonest of these terms."""
        found = np.zeros(len(self._rows), np.float32)
        for level, frequency in enumerate(FREQUENCIES):
            if len(found) and terms and (listed := store.rows_with([token(term, level) for term in terms])):
                rows = np.fromstring(listed, dtype=np.int64, sep=",")
                places = np.minimum(self._rows.searchsorted(rows), len(found) - 1)
                found[self._parts[places[self._rows[places] == rows]]] = frequency
        return found


def shortlist(catalogue: Catalogue, store: Store, query: Query) -> Shortlist:
    queries = [text for text in (query.question, query.expect) if text]
    found: dict[str, Scores] = {}
    present = set()
    for language in catalogue.languages:
        for each in chain.from_iterable(_telling(text, language) for text in queries):
            if each.term not in found:
                found[each.term] = own = catalogue.frequencies(store, [each.term])
                if own.any():
                    present.add(each.term)
                if not query.expect:  # A guess brings better synonyms of its own, and these are slow to look up.
                    own += SYNONYM * np.minimum(catalogue.frequencies(store, each.synonyms), 2)
    spreads = {term: _CHUNKS_A_MATCH * float(frequencies.sum()) for term, frequencies in found.items()}
    statistics = Statistics(catalogue.chunks, spreads, frozenset(present))

    scores = np.zeros((len(queries), len(catalogue.text_of)), np.float32)
    for number, language in enumerate(catalogue.languages):
        parts = np.flatnonzero(catalogue.language_of == number)
        for text, own in zip(queries, scores, strict=True):
            words = words_of(text, language)
            worths = statistics.worths(words)
            for each, worth in zip(_telling(text, language), worths / (worths.sum() or 1), strict=False):
                own[parts] += worth * saturated(found[each.term][parts])
    # The question has places of its own on the list, so that a wrong guess cannot push its texts out.
    with_guess, alone = _best_texts(catalogue, scores.sum(axis=0)), _best_texts(catalogue, scores[0])
    in_turns = (each for pair in zip_longest(with_guess, alone) for each in pair if each is not None)
    return Shortlist(list(dict.fromkeys(in_turns))[:MOST_TEXTS], statistics)


def _telling(text: str, language: str) -> list[Wanted]:
    """The first of the query's terms, which come in the order of their worth."""
    return [each for each in words_of(text, language).wanted[:_MOST_TERMS] if each.topical]


def _best_texts(catalogue: Catalogue, scores: Scores) -> list[int]:
    best = np.zeros(catalogue.texts, np.float32)
    np.maximum.at(best, catalogue.text_of, scores)
    return [text for text in np.argsort(-best, kind="stable")[:MOST_TEXTS].tolist() if best[text] > 0]
