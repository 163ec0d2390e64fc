"""What the model reads of each chunk, and how near the question the result lies."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gateway.retrieval.analysis.language import ENGLISH
from gateway.retrieval.index import Index, Scores

MOST_EMBEDDED_CHUNKS = 30_000
_HEADING_CHARS = 60
_TEXT_CHARS = 800
_MARKUP = re.compile(r"[`*\[\]|\\_#]+")
_SPREAD = (0.02, 0.15)
_PRIOR_CHUNKS = 10  # So that a page of a few chunks is not taken for its own subject.


@dataclass(frozen=True)
class Similarity:
    chunk: Scores
    """Each chunk's cosine with the question, in standard deviations, with the page's subject taken out of both."""
    best: float
    """The nearest chunk's cosine, scaled so that unrelated text has about 0 whatever the model."""


def texts_to_embed(index: Index, *, is_multilingual: bool) -> list[str]:
    """Each chunk under its heading. None for a source that the model cannot read, or would take too long over."""
    if index.content_chunks > MOST_EMBEDDED_CHUNKS or not (is_multilingual or index.language == ENGLISH):
        return []
    depth = 3 if index.source.is_json else 1
    texts = []
    for chunk in range(index.content_chunks):
        context = "".join(f"{name[:_HEADING_CHARS]}: " for name in index.layout.path(chunk, with_implied=True)[-depth:])
        texts.append(" ".join(_MARKUP.sub(" ", context + index.words(chunk)).split())[:_TEXT_CHARS])
    return texts


def similarities(chunk_count: int, vectors: bytes, question: bytes, baseline: float) -> Similarity | None:
    """`question` has a vector for the whole and for each clause. `baseline` is the cosine of unrelated texts."""
    width, excess = divmod(len(vectors), max(chunk_count, 1))
    if not width or excess or len(question) % width:
        return None
    asked, chunks = _normalize(_matrix(question, width)), _normalize(_matrix(vectors, width))
    best = (float((chunks @ asked[0]).max()) - baseline) / max(1 - baseline, 0.01)
    # What all of a page's chunks have in common, its subject, does not tell them apart.
    share = chunk_count / (chunk_count + _PRIOR_CHUNKS)
    subject = chunks.mean(axis=0, keepdims=True)
    chunks -= share * subject
    asked -= share * (asked @ _normalize(subject).T) * subject
    cosines = (_normalize(asked) @ _normalize(chunks).T).astype(np.float64)
    cosines /= np.clip(cosines.std(axis=1, keepdims=True), *_SPREAD)
    return Similarity((cosines[0] + cosines.max(axis=0)) / 2, best)


def _matrix(vectors: bytes, width: int) -> NDArray[np.float32]:
    return np.frombuffer(vectors, dtype=np.int8).reshape(-1, width).astype(np.float32)


def _normalize(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    """In place, since a large page's vectors take tens of megabytes."""
    rows /= np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-6)[:, None]
    return rows
