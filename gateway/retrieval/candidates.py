"""The first stage of a question: scores every window that the caller may read, and keeps the best.

FTS5's own bm25() counts all rows, so a score would betray texts that the caller may not read. Here FTS5 only lists the
windows that hold a term, and every statistic comes from the caller's own texts.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gateway.retrieval.analysis.terms import terms
from gateway.retrieval.bm25 import SYNONYM
from gateway.retrieval.question import Wanted, weigh_words
from gateway.retrieval.store import Indexed, Store
from gateway.retrieval.windows import LEVELS, worth

Scores = NDArray[np.float32]
Stores = Mapping[bool, Store]
"""The index on disk is under True, and the one in memory is under False."""

MOST_TEXTS = 8
MOST_WINDOWS = 24
_MOST_TERMS = 48
_TEXT_WEIGHT = 0.5
_SYNONYM_WORTH = 0.5
_OWN_SHARE = 0.7
"""How far a text's own use of a word, and not the library's, says how common the word is in that text."""
_PRIOR_WINDOWS = 10


class Readable(NamedTuple):
    id: int
    digest: str
    is_on_disk: bool
    indexed: Indexed


class Candidate(NamedTuple):
    id: int
    digest: str
    language: str
    windows: list[int]
    score: float
    """How well the whole text matches, as a share of what the question could score."""
    rarity: dict[str, tuple[float, float]]
    """The inverse document frequency of each of the question's terms: in this text, and in the library."""


class Texts:
    """The caller's texts, with their windows numbered from 0 as if there were no others."""

    def __init__(self, readable: Sequence[Readable]) -> None:
        self.readable = readable = [each for each in readable if each.indexed.windows]
        firsts, counts = (np.array([each.indexed[field] for each in readable], np.int64) for field in (0, 1))
        languages = [each.indexed.language for each in readable]
        self.languages = sorted(set(languages))
        self.starts = np.concatenate(([0], counts.cumsum()))
        self.count = int(self.starts[-1])
        self.text_of = np.repeat(np.arange(len(readable), dtype=np.int32), counts)
        numbers = {language: number for number, language in enumerate(self.languages)}
        self._language_of = np.array([numbers[language] for language in languages], dtype=np.int8)[self.text_of]
        rows = np.arange(self.count) + (firsts - self.starts[:-1])[self.text_of]
        self._parts = []
        for is_on_disk in {each.is_on_disk for each in readable}:
            windows = np.flatnonzero(np.array([each.is_on_disk == is_on_disk for each in readable])[self.text_of])
            windows = windows[np.argsort(rows[windows], kind="stable")]
            self._parts.append((is_on_disk, rows[windows], windows))

    def matches(self, stores: Stores, spellings: Iterable[tuple[str, str]]) -> Scores:
        """For each window, the best worth of these terms. Each is given with the language that it counts in."""
        languages = defaultdict(list)
        for language, term in spellings:
            languages[term].append(self.languages.index(language))
        found = np.zeros(self.count, dtype=np.float32)
        for term, numbers in languages.items():
            counts_in = np.isin(np.arange(len(self.languages)), numbers)
            for level in LEVELS:
                for is_on_disk, rows, windows in self._parts:
                    if listed := stores[is_on_disk].rows_with(term + level):
                        hits = np.fromstring(listed, dtype=np.int64, sep=",")
                        places = np.minimum(rows.searchsorted(hits), len(rows) - 1)
                        own = windows[places[rows[places] == hits]]
                        own = own[counts_in[self._language_of[own]]]
                        found[own] = np.maximum(found[own], worth(level))
        return found


def find_candidates(texts: Texts, stores: Stores, question: str) -> list[Candidate]:
    """Best first. Texts that score the same keep their order."""
    if not (readable := texts.readable):
        return []
    lengths = np.diff(texts.starts)
    window_scores, text_scores = np.zeros(texts.count, dtype=np.float32), np.zeros(len(readable))
    rarities = []
    possible = 0.0
    for word in _words(question, texts.languages):
        found = texts.matches(stores, [(language, wanted.term) for language, wanted in word.items()])
        present = (found > 0).astype(np.float32)
        if synonyms := [(language, each) for language, wanted in word.items() for each in wanted.synonyms]:
            similar = texts.matches(stores, synonyms)
            present = np.maximum(present, SYNONYM * (similar > 0))
            found = np.maximum(found, similar * _SYNONYM_WORTH)
        spreads = np.add.reduceat(present, texts.starts[:-1])
        overall = (spreads.sum() + 0.5) / (texts.count + 1)
        within = (1 - _OWN_SHARE) * overall + _OWN_SHARE * (spreads + _PRIOR_WINDOWS * overall) / (
            lengths + _PRIOR_WINDOWS
        )
        in_library, in_texts = -math.log(overall), -np.log(within)
        weight = min(wanted.weight for wanted in word.values())
        possible += weight * in_library
        text_scores += weight * (in_library - in_texts)
        in_texts = (in_texts + in_library) / 2
        window_scores += weight * in_texts[texts.text_of] * found
        rarities.append((word, in_library, in_texts))
    candidates = []
    for text, windows in _best_windows(texts, window_scores, text_scores).items():
        language = readable[text].indexed.language
        rarity = {
            word[language].term: (float(own[text]), overall) for word, overall, own in rarities if language in word
        }
        candidates.append(
            Candidate(*readable[text][:2], language, sorted(windows), float(text_scores[text] / possible), rarity)
        )
    return candidates


def _best_windows(texts: Texts, scores: Scores, text_scores: NDArray[np.float64]) -> dict[int, list[int]]:
    matched = np.flatnonzero(scores)
    merits = scores[matched] + _TEXT_WEIGHT * text_scores[texts.text_of[matched]]
    if len(merits) > (most := 20 * MOST_WINDOWS):  # Sorting them all would cost more than finding them did.
        is_good = merits >= np.partition(merits, -most)[-most]
        matched, merits = matched[is_good], merits[is_good]
    chosen: dict[int, list[int]] = {}
    taken = 0
    for window in matched[np.argsort(-merits, kind="stable")[:most]].tolist():
        text = int(texts.text_of[window])
        if taken < MOST_WINDOWS and (text in chosen or len(chosen) < MOST_TEXTS):
            chosen.setdefault(text, []).append(window - int(texts.starts[text]))
            taken += 1
    return chosen


def _words(question: str, languages: Sequence[str]) -> list[dict[str, Wanted]]:
    """Each word of the question as each language stems it, so that its rarity is counted over all languages."""
    words: dict[tuple[int, int], dict[str, Wanted]] = defaultdict(dict)
    for language in languages:
        wanted = {each.term: each for each in weigh_words(question, language) if each.topical}
        for number, run in enumerate(question.split()):
            for place, term in enumerate(terms(run, language)):
                if term.text in wanted:
                    words[number, place][language] = wanted.pop(term.text)
    by_weight = sorted(words.values(), key=lambda word: -max(each.weight * each.topical for each in word.values()))
    return by_weight[:_MOST_TERMS]
