"""Orders the chunks of all sources by merit, and picks the passages."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from gateway.retrieval.bm25 import Match, match, smooth
from gateway.retrieval.index import Index, Scores
from gateway.retrieval.passages import Passage
from gateway.retrieval.selection import Candidate, select
from gateway.retrieval.similarity import Similarity

# A chunk's merit is the weighted sum of its signals: the log of its odds of holding the answer, for each character
# that it takes. The weights are rounded from a softmax regression on questions with known answers.
_LEXICAL_WEIGHTS = {
    "chunk": 10,
    "neighbourhood": 9,
    "section": 10,
    "entry": 2.4,
    "opens_section": 0.4,
    "words": 0.4,
    "characters": -1,
}
_SEMANTIC_WEIGHTS = {
    "chunk": 6,
    "neighbourhood": 5,
    "section": 7,
    "entry": 1.5,
    "opens_section": 0.8,
    "words": 0.6,
    "characters": -1.2,
    "similarity": 0.3,
    "neighbours_similarity": 0.2,
    "paragraph_similarity": 0.3,
    "section_similarity": 0.9,
}
_REPETITION = 0.7
"""Lowers each further chunk of one section, so that a wrong guess at the section does not take all the room."""
_WEAKEST = 6
"""How far below the best chunk's merit another's may lie."""
_MOST_CANDIDATES = 500
_PARTLY_KNOWN, _MOSTLY_KNOWN = 0.2, 0.5
_DISSIMILAR, _CLEARLY_SIMILAR = 0.18, 0.28


def find_passages(
    indexes: Sequence[Index], similar: Sequence[Similarity | None], question: str, room: int
) -> list[Passage]:
    ranked: list[tuple[float, Candidate]] = []
    for source, (index, similarity) in enumerate(zip(indexes, similar, strict=True)):
        if index.chunks and is_on_subject(found := match(index, question), similarity):
            ranked += [(merit, Candidate(source, chunk)) for merit, chunk in best_chunks(index, found, similarity)]
    return choose(indexes, ranked, question, room, [0] * len(indexes))


def choose(
    indexes: Sequence[Index], ranked: list[tuple[float, Candidate]], question: str, room: int, headers: Sequence[int]
) -> list[Passage]:
    """`ranked` has each chunk with its merit, in any order."""
    ranked = sorted(ranked, key=lambda entry: -entry[0])
    return select(indexes, [each for merit, each in ranked if merit > ranked[0][0] - _WEAKEST], question, room, headers)


def is_on_subject(found: Match, similarity: Similarity | None) -> bool:
    """Any long page has a word or two of any question, so that alone is no match."""
    if similarity and similarity.best >= _CLEARLY_SIMILAR:
        return True
    if found.known >= _MOSTLY_KNOWN or found.has_identifier:
        return True
    is_dissimilar = similarity is not None and similarity.best < _DISSIMILAR
    return not is_dissimilar and found.known >= _PARTLY_KNOWN and (found.has_heading or found.matches.max() >= 2)


def best_chunks(index: Index, found: Match, similarity: Similarity | None) -> Iterator[tuple[float, int]]:
    weights, values = _SEMANTIC_WEIGHTS if similarity else _LEXICAL_WEIGHTS, signals(index, found, similarity)
    merits = np.sum([weight * values[name] for name, weight in weights.items()], axis=0)
    # Without the model, a chunk needs a word of the question, in itself or beside it in the same section.
    in_section = _best_of_each(index.sections, found.matches) > 0
    is_eligible = (smooth(found.matches, (1, 1, 1)) > 0) & in_section | (similarity is not None)
    # Left-out text is mostly menus, so a chunk of it always needs a word of the question, in itself.
    is_eligible[index.content_chunks :] = found.matches[index.content_chunks :] > 0
    eligible = np.flatnonzero(is_eligible)
    taken = Counter[int]()
    for chunk in eligible[np.argsort(-merits[eligible], kind="stable")[:_MOST_CANDIDATES]].tolist():
        taken[section := index.layout.sections[chunk]] += 1
        yield merits[chunk] - _REPETITION * math.log(taken[section]), chunk


def signals(index: Index, found: Match, similarity: Similarity | None) -> dict[str, Scores]:
    layout = index.layout
    values = {
        "chunk": found.chunk,
        "neighbourhood": found.neighbourhood,
        "section": found.section,
        "entry": found.entry,
        "opens_section": (np.diff(index.sections, prepend=-1) != 0).astype(np.float64),
        "words": np.log(index.text.lengths + 5),
        "characters": np.log(np.subtract(layout.ends, layout.starts) + 60),
    }
    if similarity:
        # Left-out text is not embedded, so its chunks count as similar in proportion to their words' score.
        estimated = found.chunk[index.content_chunks :] * similarity.chunk.max() / (found.chunk.max() or 1)
        near = np.concatenate([similarity.chunk, estimated])
        values |= {
            "similarity": near,
            "neighbours_similarity": smooth(near, (0.15, 0.35, 0, 0.35, 0.15)),
            "paragraph_similarity": _best_of_each(np.asarray(layout.blocks), near),
            "section_similarity": _best_of_each(index.sections, near),
        }
    return values


def _best_of_each(groups: NDArray[np.int32], scores: Scores) -> Scores:
    """For each chunk, the best score in its group."""
    best = np.full(groups.max() + 1, -1.0)
    np.maximum.at(best, groups, scores)
    return best[groups]
