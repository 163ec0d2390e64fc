"""Scores a source's chunks by the question's words."""

from dataclasses import dataclass

import numpy as np

from gateway.rank.index import Index, Scores, pairs
from gateway.rank.terms import Kind, terms

_WEIGHTS = {Kind.WORD: 1.0, Kind.NAME: 1.0, Kind.GRAM: 0.7, Kind.PART: 0.6, Kind.SYMBOL: 0.4, Kind.STOP: 0.4}
_SATURATION = 0.7
_LENGTH_EFFECT = 0.5
_RELATIVE = 0.3
_HEADING = 1.5
_OUTER_HEADING = 0.6


@dataclass(frozen=True)
class Match:
    scores: Scores
    strength: float


def match(index: Index, question: str) -> Match:
    found = terms(question, index.language)
    weights = {text: _WEIGHTS[kind] for text, kind in found} | dict.fromkeys(pairs(found), 0.7)
    subject = {text for text, kind in found if kind not in (Kind.STOP, Kind.SYMBOL)}
    sections, parents = np.array(index.layout.sections), np.array(index.layout.parents)
    lengths = 1 - _LENGTH_EFFECT + _LENGTH_EFFECT * index.text.lengths / max(index.text.lengths.mean(), 1)
    scores, matched = np.zeros(index.chunks), np.zeros(index.chunks)
    for term, weight in weights.items():
        relatives = index.relatives(term) if term in subject else []
        counts = index.text.count([term]) + _RELATIVE * np.minimum(index.text.count(relatives), 1)
        named = np.minimum(index.names.count([term]) + _RELATIVE * np.minimum(index.names.count(relatives), 1), 1)
        above = (named + _OUTER_HEADING * (named + _OUTER_HEADING * named[parents])[parents])[sections]
        spread = np.minimum(counts + 0.3 * above, 1).sum()
        frequency = counts / lengths + _HEADING * above
        scores += weight * np.log((index.chunks + 1) / (spread + 0.5)) * frequency / (frequency + _SATURATION)
        if term in subject:
            matched += frequency > 0
    return Match(scores * (matched > 0), float(matched.max()) / max(len(subject), 1))
