"""Scores a source's chunks by the question's words, with BM25."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gateway.retrieval.index import Index, Postings, Scores
from gateway.retrieval.question import Wanted, parse_question

_SATURATION = 0.7
_CHUNK_LENGTH_EFFECT = 0.5
_SECTION_LENGTH_EFFECT = 0.75
# What a match counts for, beside one of the word itself in the chunk itself.
_RELATIVE = 0.3
SYNONYM = 0.35
_HEADING = 1.2
_OUTER_HEADING = 0.6
_NEIGHBOURS = (0.125, 0.25, 0.5, 0.25, 0.125)
_ABSENT_TERM = 0.4
"""What a term that the source lacks adds to the score that was possible."""
_ONE_MATCH = 0.3


@dataclass(frozen=True)
class Match:
    """Each score is a share of what the question could score, so sources and questions can be compared."""

    chunk: Scores
    neighbourhood: Scores
    section: Scores
    entry: Scores
    """How surely the question names the API entry or option that the chunk describes."""
    matches: Scores
    """How many of the question's words, stop words aside, stand in the chunk or its headings."""
    known: float
    """The share of the question's subject that stands anywhere in the source."""
    has_identifier: bool
    """Whether the source has one of the question's identifiers."""
    has_heading: bool
    """Whether one of the question's uncommon words stands in a heading."""


def match(index: Index, question: str, rarity: Callable[[str], tuple[float, float]] | None = None) -> Match:
    """For an excerpt, `rarity` gives a term's inverse document frequency in the whole source and in the library."""
    sections, parents = index.sections, np.asarray(index.layout.parents)
    # The values of one JSON record belong together, as the chunks of one section do.
    groups = parents[sections] if index.source.is_json else sections
    chunk_lengths = _relative(index.text.lengths, _CHUNK_LENGTH_EFFECT)
    group_lengths = _relative(np.bincount(groups, index.text.lengths).astype(np.float64), _SECTION_LENGTH_EFFECT)
    chunk, neighbourhood, section, matches = np.zeros((4, index.chunks))
    possible = subject = known = 0.0
    has_identifier = has_heading = False
    for wanted in parse_question(question, index):
        (counts, own), (named, own_named) = _count(index.text, wanted), _count(index.names, wanted)
        named = np.minimum(named, 1)
        above = (named + _OUTER_HEADING * (named + _OUTER_HEADING * named[parents])[parents])[sections]
        spread = np.minimum(counts + 0.3 * above, 1).sum()
        rare = np.log((index.chunks + 1) / (spread + 0.5))
        rare, at_best = rarity(wanted.term) if rarity else (rare, rare * (1 if spread else _ABSENT_TERM))
        weight = wanted.weight * rare
        possible += wanted.weight * at_best
        subject += wanted.topical
        if not spread:
            continue
        known += wanted.topical * min(max(own, own_named), 1)
        has_identifier |= wanted.is_name and max(own, own_named) >= 1
        has_heading |= wanted.topical == 1 and own_named >= 1
        matches += min(wanted.topical / _ONE_MATCH, 1) * (counts + above > 0)
        chunk += weight * _saturated(counts / chunk_lengths + _HEADING * above)
        neighbourhood += weight * _saturated(smooth(counts, _NEIGHBOURS) + _HEADING * above)
        section += weight * _saturated((np.bincount(groups, counts) / group_lengths)[groups] + _HEADING * above)
    possible, subject = possible or 1, subject or 1
    shares = chunk / possible, neighbourhood / possible, section / possible
    entry = index.entries.named_in(question)[sections]
    return Match(*shares, entry, matches, known / subject, has_identifier, has_heading)


def smooth(scores: Scores, kernel: tuple[float, ...]) -> Scores:
    reach = len(kernel) // 2
    return np.asarray(np.convolve(scores, kernel)[reach:-reach], dtype=np.float64)


def _count(postings: Postings, wanted: Wanted) -> tuple[Scores, float]:
    """The matches in each text, and the most in any one text without synonyms."""
    counts = postings.count([wanted.term])
    if wanted.relatives:
        counts += _RELATIVE * np.minimum(postings.count(wanted.relatives), 1)
    most = float(counts.max())
    if wanted.synonyms:
        counts += SYNONYM * np.minimum(postings.count(wanted.synonyms), 2)
    return counts, most


def _saturated(frequency: Scores) -> Scores:
    return frequency / (frequency + _SATURATION)


def _relative(lengths: Scores, effect: float) -> Scores:
    return 1 - effect + effect * lengths * np.count_nonzero(lengths) / max(lengths.sum(), 1)
