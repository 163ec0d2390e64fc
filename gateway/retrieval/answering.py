"""Gives each chunk of the candidates its probability of holding the answer, and makes an answer of the likeliest."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from gateway.retrieval.bm25 import Scores, Statistics
from gateway.retrieval.candidate import Candidate
from gateway.retrieval.matches import Matches
from gateway.retrieval.passages import Answer
from gateway.retrieval.query import Query, Verdict
from gateway.retrieval.selection import Place, select
from gateway.retrieval.signals import Signals, has_a_word, query_signals, shape_signals
from gateway.retrieval.similarity import Similarity, similarity_signals
from gateway.retrieval.wanted import telling_words, words_of
from gateway.retrieval.weights import chances, probability

__all__ = ["Candidate", "Ranking"]

WEAK_CHARS = 1100
"""The room for a weak answer's passages."""

_WEAK = 0.5
_MOST_TRUST = 0.9
_LEAST_CHANCE = 0.003
"""For each 400 characters of the reply. A chunk that is less likely is left out, so a clear answer is short."""
_LISTING = -3
"""In log odds. A manual's source listings repeat the names and even the sentences of its prose."""
_LABEL_CHARS = 60
_MOST_CHUNKS = 200
_CLEARLY_SIMILAR = 0.4
_MOST_NOT_FOUND = 8


class Ranking:
    """Its arrays have one entry for each chunk of each candidate, in order."""

    def __init__(self, candidates: Sequence[Candidate], query: Query, statistics: Statistics | None) -> None:
        """`statistics` are those of all the texts that are asked, if the candidates are only some of them."""
        self._candidates, self._query = candidates, query
        analyses = [each.analysis for each in candidates if each.analysis.chunks]
        self._starts = np.cumsum([0, *(each.analysis.chunks for each in candidates)])
        self._language = Counter([each.language for each in analyses] or ["en"]).most_common(1)[0][0]
        asked, guessed = (
            [Matches(each, words_of(text, each.language)) for each in analyses if text]
            for text in (query.question, query.expect)
        )
        self._statistics = statistics or _statistics(int(self._starts[-1]), asked, guessed)
        self.signals = _joined(shape_signals(each) for each in analyses)
        self.signals |= _joined(query_signals(each, self._statistics) for each in asked)
        self.signals |= _joined((query_signals(each, self._statistics) for each in guessed), "guess_")
        if not analyses:
            self.chances = np.zeros(0, np.float32)
            return
        self._has_a_word = np.concatenate(list(map(has_a_word, asked)))
        if guessed:
            self._has_a_word |= np.concatenate(list(map(has_a_word, guessed)))
        self.prior = np.concatenate([np.full(each.chunks, _LISTING * each.is_listing, np.float32) for each in analyses])
        self.chances = self._unguessed = chances("question", self.signals, self.prior)
        if guessed:
            # The guess is either right or misleading, so the chances are a mixture of those for the two cases.
            self._guessed = chances("guess", self.signals, self.prior)
            self._trust = _MOST_TRUST * probability("trust", self.agreement())
            self.chances = self._trust * self._guessed + (1 - self._trust) * self._unguessed

    def best_chunks(self, count: int) -> list[Place]:
        return list(map(self._place, np.argsort(-self.chances, kind="stable")[:count].tolist()))

    def answer(self, room: int, headers: Sequence[int], similar: Sequence[Similarity | None] | None = None) -> Answer:
        """`headers` has the room that each candidate takes if any of its passages is chosen."""
        if not len(self.chances):
            return Answer([], "lexical", Verdict(is_weak=True, not_found=self._not_found()))
        is_semantic = any(similar or ())
        is_close = any(each.best >= _CLEARLY_SIMILAR for each in similar or () if each)
        chunk_chances = self.chances
        if similar and is_semantic:
            chunk_chances = chances("model", self.model_signals(similar), np.zeros_like(self.prior))
        if not (is_semantic and (is_close or self._has_a_word.any())):
            chunk_chances = chunk_chances * self._has_a_word
        is_weak = not is_close and self.doubt() > _WEAK
        room = min(room, WEAK_CHARS) if is_weak else room
        places = self._worth_showing(chunk_chances)
        passages = select(self._candidates, places, f"{self._query.question} {self._query.expect}", room, headers)
        chosen = {each.source for each in passages}
        order = [each for each in dict.fromkeys(place.candidate for place in places) if each in chosen]
        verdict = Verdict(is_weak or not passages, self._not_found())
        return Answer(passages, "semantic" if is_semantic else "lexical", verdict, order)

    def doubt(self) -> float:
        """The probability that no candidate holds the answer."""
        return probability("doubt_with_guess" if self._query.expect else "doubt", self.evidence())

    def agreement(self) -> dict[str, float]:
        """The signs that the guess is about the same thing as the question."""
        asked, guessed = (
            {each.term for each in words_of(text, self._language).wanted if each.topical}
            for text in (self._query.question, self._query.expect)
        )
        alone = np.exp(10 * (self.signals["guess_chunk"] + self.signals["guess_section"]))
        return {
            "overlap": math.log(np.sqrt(self._unguessed * alone / alone.sum()).sum() + 1e-3),
            "asked_where_guessed": float(self.signals["section"] @ self._guessed - self.signals["section"].max()),
            "shared_words": math.log1p(len(asked & guessed)),
        }

    def evidence(self) -> dict[str, float]:
        """The signs that the answer is there at all."""
        found = {"size": math.log(self._statistics.chunks + 1), "peak": float(self.chances.max())}
        for prefix, text in (("", self._query.question), ("guess_", self._query.expect)):
            if text:
                wanted = words_of(text, self._language).wanted
                known = sum(each.topical for each in wanted if each.term in self._statistics.present)
                found[f"{prefix}known"] = known / (sum(each.topical for each in wanted) or 1)
                for name in ("chunk", "section", "pairs", "heading"):
                    found[prefix + name] = float(self.signals[prefix + name] @ self.chances)
        asked, missing = telling_words(self._query.question, self._language), self._missing(self._query.question)
        unmatched = [term for term in missing.values() if not self._statistics.spreads[term]]
        found |= {
            "telling": math.log1p(len(asked)),
            "missing_share": len(missing) / (len(asked) or 1),
            "without_synonym": math.log1p(len(unmatched)),
            "missing_name": any(not word.islower() and not self._query.question.startswith(word) for word in missing),
        }
        if self._query.expect:
            # A caller that guesses a word of its own question thinks that the answer cannot do without it.
            both = set(missing.values()).intersection(self._missing(self._query.expect).values())
            found |= {"missing_from_both": min(len(both), 2), "shared_words": self.agreement()["shared_words"]}
            found["distrusted_guess"] = (1 - self._trust) * (1 - 2 * found["guess_section"])
        return found

    def model_signals(self, similar: Sequence[Similarity | None]) -> Signals:
        analysed = [(each.analysis, own) for each, own in zip(self._candidates, similar, strict=True)]
        by_words = np.split(self.signals["chunk"] / (self.signals["chunk"].max() or 1), self._starts[1:-1])
        most = max(float(each.chunk.max()) for each in similar if each)
        signals = _joined(
            similarity_signals(analysis, own, most * estimates)
            for (analysis, own), estimates in zip(analysed, by_words, strict=True)
            if analysis.chunks
        )
        return signals | {"words": np.log(self.chances + 1e-12)}

    def _worth_showing(self, chunk_chances: Scores) -> list[Place]:
        """The likeliest chunk, and then those that give the most chance for their length."""
        layouts = [each.analysis.layout for each in self._candidates]
        lengths = np.concatenate([np.subtract(each.ends, each.starts, dtype=np.float32) for each in layouts])
        values = chunk_chances * 400 / (lengths + _LABEL_CHARS)
        if not chunk_chances.any():
            return []
        values[chunk_chances.argmax()] = np.inf
        best = np.argsort(-values, kind="stable")[:_MOST_CHUNKS]
        places, repeats = [], Counter[str]()
        for chunk in best.tolist():
            place = self._place(chunk)
            analysis, value = self._candidates[place.candidate].analysis, float(values[chunk])
            if analysis.is_json:  # A key that many records have would otherwise fill the reply with its values.
                repeats[key := analysis.layout.names[analysis.sections[place.chunk]]] += 1
                value /= repeats[key] ** 2
            places.append((value, place))
        least = _LEAST_CHANCE * min(1, 10 * float(chunk_chances.max()))
        return [place for value, place in sorted(places, key=lambda each: -each[0]) if value >= least]

    def _place(self, chunk: int) -> Place:
        candidate = int(self._starts.searchsorted(chunk, "right")) - 1
        return Place(candidate, chunk - int(self._starts[candidate]))

    def _missing(self, text: str) -> dict[str, str]:
        """The telling words that stand nowhere, in the spelling of any candidate's language, each with its term."""
        missing = telling_words(text, self._language)
        for language in {self._language, *(each.analysis.language for each in self._candidates)}:
            for word, term in telling_words(text, language).items():
                # A term that the index was not asked about is not known to be missing.
                if term in self._statistics.present or term not in self._statistics.spreads:
                    missing.pop(word, None)
        return missing

    def _not_found(self) -> tuple[str, ...]:
        return tuple(self._missing(self._query.question))[:_MOST_NOT_FOUND]


def _statistics(chunks: int, *queries: Sequence[Matches]) -> Statistics:
    spreads: dict[str, float] = {}
    present = set()
    for query in queries:
        own = Counter[str]()
        for matches in query:
            terms = [each.term for each in matches.words.wanted]
            own.update(dict(zip(terms, matches.spreads.tolist(), strict=True)))
            present.update(term for term, is_present in zip(terms, matches.is_present, strict=True) if is_present)
        spreads |= own
    return Statistics(chunks, spreads, frozenset(present))


def _joined(each_texts: Iterable[Signals], prefix: str = "") -> Signals:
    signals = list(each_texts)
    return {prefix + name: np.concatenate([each[name] for each in signals]) for name in (signals[0] if signals else ())}
