"""Gets the vectors for a question and its sources: from memory, from the store, or from the model's worker."""

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import orjson
from cachetools import LRUCache

from gateway.common.subprocess_worker import Worker
from gateway.common.wire import GatewayError
from gateway.retrieval.indexes import Indexes, Vectors
from gateway.retrieval.passages import Source
from gateway.retrieval.service import Service, WorkerDiedError

MAX_JOBS = 24
MAX_AGENT_JOBS = 10
_BATCH = 24
_MEMORY_BYTES = 16 * 2**20
_CLAUSE_END = re.compile(r"(?<=[.?!,;]) +")
_SHORTEST_CLAUSE = 16
_MOST_CLAUSES = 6

_log = logging.getLogger(__name__)

ExcerptTexts = Callable[[bool], Awaitable[list[list[str]]]]
"""Given whether the model is multilingual, the texts to embed of each excerpt."""


class EmbeddingStore(Protocol):
    async def embeddings(self, document_id: str, model_id: str) -> bytes | None: ...

    async def store_embeddings(self, document_id: str, model_id: str, vectors: bytes) -> None: ...


class UnusableModelError(Exception):
    """Says what is wrong with the model, and the remedy."""


@dataclass(frozen=True)
class Embedded:
    vectors: bytes
    model_id: str
    is_multilingual: bool
    baseline: float


@dataclass(frozen=True)
class _Job:
    agent: str
    task: asyncio.Task[bytes | None]


def with_clauses(question: str) -> list[str]:
    """Of a question that tells a story, one clause is often much nearer the answer than the whole."""
    clauses = [clause for clause in _CLAUSE_END.split(question) if len(clause) >= _SHORTEST_CLAUSE]
    return list(dict.fromkeys([question, *clauses[-_MOST_CLAUSES:]]))


class Embedder:
    def __init__(self, store: EmbeddingStore, indexes: Indexes) -> None:
        self._store = store
        self._indexes = indexes
        self._service = Service("gateway.retrieval.model_worker")
        self._jobs: dict[tuple[str, str], _Job] = {}
        # Also serves the pages that the store does not keep.
        self._recent: LRUCache[tuple[str, str], bytes] = LRUCache(
            _MEMORY_BYTES, getsizeof=lambda vectors: min(len(vectors) + 1024, _MEMORY_BYTES)
        )

    async def vectors(self, sources: Sequence[Source], question: str, folder: str, agent: str) -> Vectors | None:
        """None if a source could not be embedded. Cancelling this leaves the sources' jobs running."""
        # A question queues apart from its agent's pages, so that it waits for one batch of them at most.
        asked = await self.embed(with_clauses(question), folder, f"{agent}?")
        found = await asyncio.gather(*(self._source_vectors(source, asked, folder, agent) for source in sources))
        ready = [vectors for vectors in found if vectors is not None]
        if len(ready) < len(sources):
            return None
        return Vectors(asked.vectors, ready, asked.baseline, asked.is_multilingual)

    async def excerpt_vectors(self, texts_of: ExcerptTexts, question: str, folder: str, agent: str) -> Vectors | None:
        """For parts of sources, which are embedded for this one question. None if the model suits none of them."""
        asked = await self.embed(with_clauses(question), folder, f"{agent}?")
        excerpts = await texts_of(asked.is_multilingual)
        texts = sorted({text for excerpt in excerpts for text in excerpt}, key=len)  # A batch is padded to its longest.
        vectors: dict[str, bytes] = {}
        for first in range(0, len(texts), _BATCH):
            batch = await self.embed(some := texts[first : first + _BATCH], folder, f"{agent}?")
            if batch.model_id != asked.model_id:
                return None
            width = len(batch.vectors) // len(some)
            vectors |= {text: batch.vectors[at * width : (at + 1) * width] for at, text in enumerate(some)}
        sources = [b"".join(vectors[text] for text in excerpt) for excerpt in excerpts]
        return Vectors(asked.vectors, sources, asked.baseline, asked.is_multilingual) if vectors else None

    async def embed(self, texts: list[str], folder: str, agent: str) -> Embedded:
        async def exchange(worker: Worker) -> tuple[bytes, bytes]:
            worker.send(orjson.dumps({"folder": folder, "texts": texts}))
            return await worker.receive(), await worker.receive()

        try:
            reply, vectors = await self._service.run(exchange, agent)
        except WorkerDiedError as error:
            raise UnusableModelError(
                f"The process that runs the model in {folder} died, perhaps for lack of memory. "
                "Run `webward model add` to download the default model, or `webward model remove` to do without."
            ) from error
        if "fault" in (facts := orjson.loads(reply)):
            raise UnusableModelError(facts["fault"])
        return Embedded(vectors, **facts)

    def close(self) -> None:
        for job in self._jobs.values():
            job.task.cancel()
        self._service.close()

    async def _source_vectors(self, source: Source, model: Embedded, folder: str, agent: str) -> bytes | None:
        key = source.id, model.model_id
        if key not in self._recent and key not in self._jobs and (stored := await self._store.embeddings(*key)):
            self._recent[key] = stored
        if key in self._recent:
            return self._recent[key]
        if key not in self._jobs:
            if len(self._jobs) >= MAX_JOBS or sum(job.agent == agent for job in self._jobs.values()) >= MAX_AGENT_JOBS:
                return None
            self._jobs[key] = _Job(agent, asyncio.create_task(self._embed_source(source, model, folder, agent)))
            self._jobs[key].task.add_done_callback(lambda _: self._jobs.pop(key))
        return await asyncio.shield(self._jobs[key].task)

    async def _embed_source(self, source: Source, model: Embedded, folder: str, agent: str) -> bytes | None:
        """In batches, between which other pages and questions get their turn."""
        try:
            texts = await self._indexes.texts_to_embed(source, agent, is_multilingual=model.is_multilingual)
            batches = []
            for first in range(0, len(texts), _BATCH):
                batch = await self.embed(texts[first : first + _BATCH], folder, agent)
                if batch.model_id != model.model_id:  # Its files were replaced meanwhile.
                    return None
                batches.append(batch.vectors)
            vectors = self._recent[source.id, model.model_id] = b"".join(batches)
            if vectors:
                await self._store.store_embeddings(source.id, model.model_id, vectors)
        except (UnusableModelError, GatewayError) as error:
            _log.warning("A page's embeddings were not made or not stored. %s", error)
            return None
        return vectors
