"""Orders the chunks of all sources by merit, and picks the passages."""

from collections.abc import Sequence

import numpy as np

from gateway.rank.bm25 import match
from gateway.rank.index import Index, Scores
from gateway.rank.passages import Passage
from gateway.rank.selection import Candidate, select


def find_passages(
    indexes: Sequence[Index], similar: Sequence[Scores | None], question: str, room: int
) -> list[Passage]:
    ranked: list[tuple[float, Candidate]] = []
    for source, (index, cosines) in enumerate(zip(indexes, similar, strict=True)):
        if not index.chunks:
            continue
        found = match(index, question)
        if found.strength < 0.2 and (cosines is None or cosines.max() < 0.25):
            continue
        scores = found.scores / (found.scores.max() or 1) * found.strength
        if cosines is not None:
            scores = scores + 2 * cosines
        best = np.argsort(-scores, kind="stable")[:400]
        ranked += [(-scores[at], Candidate(source, int(at))) for at in best if scores[at] > 0.3 * scores[best[0]]]
    return select(indexes, [candidate for _, candidate in sorted(ranked)], question, room)
