"""The second stage of a question: the ranker picks passages from the windows that the first stage kept."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate

from gateway.retrieval import selection
from gateway.retrieval.analysis.layout import ROOT, Layout
from gateway.retrieval.answering import best_chunks, choose, is_on_subject
from gateway.retrieval.bm25 import match
from gateway.retrieval.candidates import Candidate
from gateway.retrieval.index import Index
from gateway.retrieval.passages import Passage, Source
from gateway.retrieval.similarity import Similarity, similarities
from gateway.retrieval.windows import Windows
from gateway.state.texts import Text

_TEXT_WEIGHT = 12
"""What the score of the whole text adds to a chunk's merit."""
_STOP_WORD_RARITY = 1.5


def excerpt(candidate: Candidate, text: Text, windows: Windows) -> Index:
    """An index of the candidate's windows alone. Its offsets and headings are those of the whole text."""
    whole, part = windows.layout, Layout()
    sections = {ROOT: ROOT}

    def copy_section(section: int) -> int:
        if section not in sections:
            sections[section] = part.add_section(whole.names[section], copy_section(whole.parents[section]))
            if section in whole.implied:
                part.implied.add(sections[section])
        return sections[section]

    blocks: dict[int, int] = {}
    for window in candidate.windows:
        for chunk in range(windows.bounds[window], windows.bounds[window + 1]):
            block = blocks.setdefault(whole.blocks[chunk], len(blocks))
            added = part.add_chunk(whole.starts[chunk], whole.ends[chunk], copy_section(whole.sections[chunk]), block)
            if chunk in whole.leads:
                part.leads[added] = whole.leads[chunk]
    return Index(Source(candidate.digest, text.content, (), text.title, text.is_json), part, candidate.language)


def similarities_of(
    indexes: Sequence[Index], vectors: Sequence[bytes], question: bytes, baseline: float
) -> list[Similarity | None]:
    """The excerpts are measured together, as if they were one page, so that their chunks can be compared."""
    counts = [index.chunks if embedded else 0 for index, embedded in zip(indexes, vectors, strict=True)]
    joint = similarities(sum(counts), b"".join(vectors), question, baseline)
    similar = []
    for count, end, embedded in zip(counts, accumulate(counts), vectors, strict=True):
        own = similarities(count, embedded, question, baseline)
        similar.append(own and joint and Similarity(joint.chunk[end - count : end], own.best))
    return similar


def pick_passages(
    candidates: Sequence[Candidate],
    indexes: Sequence[Index],
    similar: Sequence[Similarity | None],
    question: str,
    room: int,
    headers: Sequence[int],
) -> tuple[list[Passage], list[int]]:
    """The passages, and the positions of the candidates that have any, best first."""
    ranked = []
    for source, (candidate, index, similarity) in enumerate(zip(candidates, indexes, similar, strict=True)):
        if index.chunks and is_on_subject(found := match(index, question, partial(_rarity, candidate)), similarity):
            for merit, chunk in best_chunks(index, found, similarity):
                ranked.append((merit + _TEXT_WEIGHT * candidate.score, selection.Candidate(source, chunk)))
    passages = choose(indexes, ranked, question, room, headers)
    chosen = {passage.source for passage in passages}
    order = dict.fromkeys(each.source for _, each in sorted(ranked, reverse=True))
    return passages, [source for source in order if source in chosen]


def _rarity(candidate: Candidate, term: str) -> tuple[float, float]:
    """The index has no stop words and no pairs of words. A pair is at least as rare as either word."""
    return max(candidate.rarity.get(word, (_STOP_WORD_RARITY,) * 2) for word in term.split())
