"""The daemon's entry point to ranking. All the work is done in worker processes."""

import asyncio
import logging
from collections.abc import Awaitable, Sequence

from gateway.retrieval.embedder import Embedder, EmbeddingStore, ExcerptTexts, UnusableModelError
from gateway.retrieval.indexes import Indexes, Vectors
from gateway.retrieval.passages import Answer, Source

__all__ = ["EmbeddingStore", "Ranker"]

EMBEDDING_WAIT_SECONDS = 3

_log = logging.getLogger(__name__)


class Ranker:
    def __init__(self, store: EmbeddingStore) -> None:
        self._indexes = Indexes()
        self._embedder = Embedder(store, self._indexes)
        self._logged_fault = ""

    async def answer(
        self, sources: Sequence[Source], question: str, *, room: int, agent: str, model: str | None
    ) -> Answer:
        """The passages that best answer the question, which `write_passages` writes in at most `room` characters."""
        question = question.encode(errors="replace").decode()
        vectors = await self._if_ready(self._embedder.vectors(sources, question, model, agent)) if model else None
        return await self._indexes.answer(sources, question, room, vectors, agent)

    async def excerpt_vectors(self, texts_of: ExcerptTexts, question: str, model: str, agent: str) -> Vectors | None:
        """For the library, which ranks parts of many sources. None if the model is unusable, unsuited or too slow."""
        return await self._if_ready(self._embedder.excerpt_vectors(texts_of, question, model, agent))

    async def check_model(self, model: str) -> str | None:
        """What is wrong with the model in this folder, and the remedy."""
        try:
            await self._embedder.embed(["Does the model work?"], model, "(operator)")
        except UnusableModelError as error:
            return str(error)
        return None

    def close(self) -> None:
        self._embedder.close()
        self._indexes.close()

    async def _if_ready(self, vectors: Awaitable[Vectors | None]) -> Vectors | None:
        try:
            async with asyncio.timeout(EMBEDDING_WAIT_SECONDS):
                return await vectors
        except TimeoutError:
            return None
        except UnusableModelError as error:
            if str(error) != self._logged_fault:
                self._logged_fault = str(error)
                _log.warning("Ranking is lexical. %s", error)
            return None
