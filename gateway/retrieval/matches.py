"""Where one query's terms stand in one text. Each matrix has a row for each term, and a column for each chunk."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from gateway.retrieval.analysis.analysis import Analysis, Numbers, Tokens
from gateway.retrieval.analysis.terms import Kind
from gateway.retrieval.bm25 import SYNONYM, Scores
from gateway.retrieval.wanted import Words

_RELATIVE = 0.3
_OUTER_HEADING = 0.6
_HEADING_SPREAD = 0.3
_SHORTEST_ROOT = 4
_MOST_RELATIVES = 30
_PAIR_REACH = 3
"""Two words are side by side if at most two terms, such as stop words, lie between them."""


class Matches:
    def __init__(self, analysis: Analysis, words: Words) -> None:
        self.analysis, self.words = analysis, words
        known = analysis.positions
        own = [[known[each.term]] if each.term in known else [] for each in words.wanted]
        relatives = [[known[word] for word in _relatives(analysis, each.term, each.kind)] for each in words.wanted]
        synonyms = [[known[word] for word in each.synonyms if word in known] for each in words.wanted]
        self._sought = sorted({position for group in (*own, *relatives, *synonyms) for position in group})
        self._slots = np.full(len(analysis.vocabulary), -1, np.int32)
        self._slots[self._sought] = np.arange(len(self._sought))
        self._groups = np.zeros((3, len(own), len(self._sought)), np.float32)
        for kind, groups in enumerate((own, relatives, synonyms)):
            rows = [row for row, group in enumerate(groups) for _ in group]
            self._groups[kind, rows, self._slots[[position for group in groups for position in group]]] = 1

        self.is_present = np.array(list(map(bool, own)), bool)
        self.counts, self.pairs = self._count(analysis.text)
        named, _ = self._count(analysis.names)
        self.named = np.minimum(named, 1)
        """By section, not by chunk."""
        parents = np.asarray(analysis.layout.parents)
        outer = self.named + _OUTER_HEADING * self.named[:, parents]
        self.above = (self.named + _OUTER_HEADING * outer[:, parents])[:, analysis.sections]
        """The matches in the headings above each chunk, of which the outer ones count less."""
        self.spreads = np.minimum(self.counts + _HEADING_SPREAD * self.above, 1).sum(axis=1)

    def _count(self, tokens: Tokens) -> tuple[Scores, Scores]:
        """The matches of each term, and whether each of the query's pairs stands there."""
        slots, units = self._slots[tokens.terms], len(tokens.ends)
        places = np.flatnonzero(slots >= 0)
        slots, unit_of = slots[places], tokens.ends.searchsorted(places, "right")
        found = np.bincount(slots * units + unit_of, minlength=len(self._sought) * units).astype(np.float32)
        own, relatives, synonyms = self._groups @ found.reshape(len(self._sought), units)
        counts = own + _RELATIVE * np.minimum(relatives, 1) + SYNONYM * np.minimum(synonyms, 2)
        return counts, self._find_pairs(slots, places, unit_of.astype(np.int32), units)

    def _find_pairs(self, slots: Numbers, places: np.ndarray, unit_of: Numbers, units: int) -> Scores:
        found = np.zeros((len(self.words.pairs), units), np.float32)
        if not (self.words.pairs and len(slots)):
            return found
        terms = len(self.words.wanted)
        firsts, seconds = np.array(self.words.pairs).T
        pair_numbers = np.full((terms + 1, terms + 1), -1)
        pair_numbers[firsts, seconds] = np.arange(len(firsts))
        term_of = np.where(self._groups[0].any(axis=0), self._groups[0].argmax(axis=0), terms)[slots]
        for step in range(1, _PAIR_REACH + 1):
            pairs = pair_numbers[term_of[:-step], term_of[step:]]
            is_pair = (pairs >= 0) & (places[step:] - places[:-step] <= _PAIR_REACH)
            found[pairs[is_pair], unit_of[step:][is_pair]] = 1
        return found


def _relatives(analysis: Analysis, stem: str, kind: Kind) -> list[str]:
    """The text's other words that hold this stem or that it holds: compounds, and forms that stemming missed."""
    if kind not in (Kind.WORD, Kind.NAME, Kind.PART) or len(stem) < _SHORTEST_ROOT or not stem.isalpha():
        return []
    sizes = range(max(_SHORTEST_ROOT, len(stem) // 3), len(stem))
    halves = [half for size in sizes for half in (stem[:size], stem[-size:]) if half in analysis.positions]
    root = stem[: max(_SHORTEST_ROOT + 1, len(stem) - 2)]
    compounds = islice(_words_with(analysis.listed_vocabulary, root), _MOST_RELATIVES)
    return [word for word in (*halves, *compounds) if word != stem]


def _words_with(vocabulary: str, root: str) -> Iterator[str]:
    end = 0
    while (at := vocabulary.find(root, end)) >= 0:
        end = vocabulary.index("\n", at)
        if (word := vocabulary[vocabulary.rindex("\n", 0, at) + 1 : end]).isalpha():
            yield word
