"""The tokenizer: turns text into the terms that are indexed and looked up."""

import unicodedata
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import regex

from gateway.retrieval.analysis.language import fold, language_of, stemmer, stop_words

_LONGEST_WORD = 64
# Scripts without blanks between words. The first are matched in pairs of characters, and the second in threes.
_SYLLABIC = r"\p{Han}\p{Hiragana}\p{Hangul}"
_ALPHABETIC = r"\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_SYLLABIC}{_ALPHABETIC}]]"
_TOKEN = regex.compile(
    rf"""(?P<syllables>[{_SYLLABIC}]+)
    | (?P<letters>[{_ALPHABETIC}]+)
    | (?P<version>\d+(?:\.\d+){{1,3}})
    | (?P<sigil>(?<!{_LETTER})(?:--?|[\\%@$.]))? (?P<name>{_LETTER}+(?:[-_]{_LETTER}+){{0,15}})""",
    regex.VERBOSE | regex.V1,
)
_PART = regex.compile(r"\p{Lu}{2,}s(?!\p{Ll})|\p{Lu}+(?=\p{Lu}\p{Ll})|\p{Lu}*[^-_\p{Lu}\d]+|\p{Lu}+|\d+")
_OPERATOR = regex.compile(r"`?([-+*/<>=!&|@#?~^%:]{2,3})`?[,.?]?")
_HIRAGANA = regex.compile(r"\p{Hiragana}")


class Kind(Enum):
    WORD = auto()
    """A stemmed word."""
    STOP = auto()
    """A word that says nothing about the subject."""
    NAME = auto()
    """A whole identifier or version. max_wal_size and maxWalSize are the same name."""
    PART = auto()
    """A stemmed word inside an identifier."""
    SYMBOL = auto()
    """A word with the sign before it, such as -n or %s, or an operator."""
    CHARACTER = auto()
    """One character out of a run of Chinese, Japanese or Korean."""
    GRAM = auto()
    """Neighbouring characters in a script that has no blanks between words."""


class Term(NamedTuple):
    text: str
    kind: Kind


def terms(text: str, language: str) -> list[Term]:
    """The text's terms, in order."""
    return [
        term
        for run in text.split()
        for term in (_cached_terms(run, language) if len(run) <= _LONGEST_WORD else _terms(run, language))
    ]


@lru_cache(maxsize=20_000)
def _cached_terms(run: str, language: str) -> tuple[Term, ...]:
    return tuple(_terms(run, language))


def _terms(run: str, language: str) -> Iterator[Term]:
    if run.isascii() and run.isalnum() and run[0].isalpha():  # The usual case, which needs no search.
        yield from _name_terms(run[:_LONGEST_WORD], language)
        return
    if operator := _OPERATOR.fullmatch(run):
        yield Term(operator[1], Kind.SYMBOL)
    for token in _TOKEN.finditer(unicodedata.normalize("NFKC", run).replace("\\_", "_")):
        if name := token["name"]:
            yield from _name_terms(name[:_LONGEST_WORD], language)
            if sigil := token["sigil"]:
                yield Term(sigil + (name if len(name) == 1 else fold(name[:_LONGEST_WORD])), Kind.SYMBOL)
        elif token["version"]:
            yield Term(token[0], Kind.NAME)
        elif token["syllables"]:
            yield from _syllable_terms(token[0], language)
        else:
            yield from _letter_terms(token[0], language)


@lru_cache(maxsize=20_000)
def _name_terms(name: str, language: str) -> tuple[Term, ...]:
    language = language_of(name, language)
    stem, stops = stemmer(language), stop_words(language)
    is_plain = name.isascii() and name.isalpha() and name[1:].islower()
    parts = [name.lower()] if is_plain else [fold(part) for part in _PART.findall(name)]
    whole, kind = ([Term(stem("".join(parts)), Kind.NAME)], Kind.PART) if len(parts) > 1 else ([], Kind.WORD)
    return (*whole, *(Term(stem(part), Kind.STOP if part in stops else kind) for part in parts))


def _syllable_terms(run: str, language: str) -> Iterator[Term]:
    stops = stop_words(language)
    # Hiragana spell grammar. In Korean, a syllable that is a stop word alone is also part of many other words.
    is_grammar = [_HIRAGANA.match(each) is not None or (language == "zh" and each in stops) for each in run]
    for each, skipped in zip(run, is_grammar, strict=True):
        if not skipped:
            yield Term(each, Kind.WORD if len(run) == 1 and each not in stops else Kind.CHARACTER)
    for at, (first, second) in enumerate(pairwise(is_grammar)):
        gram = run[at : at + 2]
        yield Term(gram, Kind.STOP if first or second or gram in stops or run in stops else Kind.GRAM)


def _letter_terms(run: str, language: str) -> Iterator[Term]:
    stops = stop_words(language)
    for at in range(max(len(run) - 2, 1)):
        gram = run[at : at + 3]
        yield Term(gram, Kind.STOP if gram in stops else Kind.GRAM)
