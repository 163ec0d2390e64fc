"""A question as weighted terms. It has no syntax: quotes, operators and wildcards are only words."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from gateway.retrieval.analysis.language import ENGLISH, common_words, stemmer
from gateway.retrieval.analysis.terms import Kind, terms
from gateway.retrieval.index import Index, pairs


class _Worth(NamedTuple):
    weight: float
    topical: float


_WORTH = {
    Kind.NAME: _Worth(1.0, 1.0),
    Kind.WORD: _Worth(1.0, 1.0),
    Kind.GRAM: _Worth(0.7, 0.5),
    Kind.PART: _Worth(0.6, 0.5),
    Kind.SYMBOL: _Worth(0.4, 0.5),
    Kind.CHARACTER: _Worth(0.4, 0.05),
    Kind.STOP: _Worth(0.4, 0.0),
}
_PAIR_WEIGHT = 0.3
_COMMON_WORD = 0.3
_CALLED = re.compile(r"`(\w+)`|\b(\w+)\(")


@dataclass(frozen=True)
class Wanted:
    term: str
    weight: float
    topical: float = 0
    """How much it says about the question's subject, from 0 for a stop word to 1."""
    is_name: bool = False
    has_relatives: bool = False
    relatives: tuple[str, ...] = ()
    synonyms: tuple[str, ...] = ()


def parse_question(question: str, index: Index) -> list[Wanted]:
    words = [
        replace(each, relatives=tuple(index.relatives(each.term))) if each.has_relatives else each
        for each in weigh_words(question, index.language)
    ]
    return [*words, *(Wanted(pair, _PAIR_WEIGHT) for pair in dict.fromkeys(pairs(terms(question, index.language))))]


def weigh_words(question: str, language: str) -> list[Wanted]:
    """The single terms, as far as they are known without a source."""
    found, stem = terms(question, language), stemmer(language)
    kinds = dict(sorted(found, key=lambda term: _WORTH[term.kind]))  # A term counts as its weightiest kind.
    # A stop word can be the name of what is asked about, as in any() or `with`.
    called = {stem("".join(word).lower()) for word in _CALLED.findall(question)}
    kinds |= dict.fromkeys(called & kinds.keys(), Kind.NAME)
    synonyms = _synonyms() if language == ENGLISH else {}
    return [
        Wanted(
            term,
            _WORTH[kind].weight,
            _WORTH[kind].topical * (_COMMON_WORD if kind is Kind.WORD and term in common_words() else 1),
            kind is Kind.NAME,
            kind in (Kind.WORD, Kind.NAME, Kind.PART),
            synonyms=tuple(synonyms.get(term, ())) if kind is Kind.WORD else (),
        )
        for term, kind in kinds.items()
    ]


@cache
def _synonyms() -> dict[str, set[str]]:
    synonyms: dict[str, set[str]] = defaultdict(set)
    for line in files(__package__).joinpath("synonyms.txt").read_text().splitlines():
        group = set(map(stemmer(ENGLISH), line.partition("#")[0].split()))
        for word in group:
            synonyms[word] |= group - {word}
    return dict(synonyms)
