"""What the model reads of each chunk, and how near the question the result lies."""

import re

import numpy as np

from gateway.rank.index import Index, Scores
from gateway.rank.language import ENGLISH

MOST_EMBEDDED_CHUNKS = 30_000
_HEADING_CHARS = 60
_TEXT_CHARS = 800
_MARKUP = re.compile(r"[`*\[\]|\\_#]+")


def texts_to_embed(index: Index, *, is_multilingual: bool) -> list[str]:
    """Each chunk under its heading. None for a source that the model cannot read, or would take too long over."""
    if index.chunks > MOST_EMBEDDED_CHUNKS or not (is_multilingual or index.language == ENGLISH):
        return []
    depth = 3 if index.source.is_json else 1
    texts = []
    for chunk in range(index.chunks):
        context = "".join(f"{name[:_HEADING_CHARS]}: " for name in index.layout.path(chunk, with_implied=True)[-depth:])
        texts.append(" ".join(_MARKUP.sub(" ", context + index.words(chunk)).split())[:_TEXT_CHARS])
    return texts


def similarities(index: Index, vectors: bytes, question: bytes, baseline: float) -> Scores | None:
    """Each chunk's cosine with the question, scaled so that unrelated text has about 0 whatever the model."""
    if not vectors or len(vectors) != index.chunks * len(question):
        return None
    asked = np.frombuffer(question, dtype=np.int8).astype(np.float32)
    chunks = np.frombuffer(vectors, dtype=np.int8).reshape(index.chunks, -1).astype(np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", chunks, chunks) * (asked @ asked))
    return np.asarray((chunks @ asked / np.maximum(lengths, 1) - baseline) / max(1 - baseline, 0.01), dtype=np.float64)
