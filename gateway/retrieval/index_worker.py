"""The worker that indexes sources and picks passages. `indexes.py` is the daemon's side."""

import gc

import orjson
from cachetools import LRUCache

from gateway.common.subprocess_worker import Parent, confine
from gateway.common.wire import Json
from gateway.retrieval.analysis.language import is_english
from gateway.retrieval.answering import find_passages
from gateway.retrieval.index import Index
from gateway.retrieval.passages import Source
from gateway.retrieval.service import serve
from gateway.retrieval.similarity import Similarity, similarities, texts_to_embed

_MAX_MEMORY_BYTES = 2 * 2**30
_CACHE_BYTES = 96 * 2**20

_indexes: LRUCache[str, Index] = LRUCache(_CACHE_BYTES, getsizeof=lambda index: min(index.size, _CACHE_BYTES))


def _index_of(source_id: str, daemon: Parent) -> Index:
    if source_id not in _indexes:
        daemon.send(orjson.dumps({"need": source_id}))
        facts = orjson.loads(daemon.receive())
        _indexes[source_id] = Index(Source(source_id, daemon.receive().decode(errors="surrogatepass"), **facts))
    return _indexes[source_id]


def _texts(request: Json, daemon: Parent) -> Json:
    [source_id] = request["sources"]
    return {"texts": texts_to_embed(_index_of(source_id, daemon), is_multilingual=request["multilingual"])}


def _answer(request: Json, daemon: Parent) -> Json:
    """With a model, the request is followed by the question's vectors and then by each source's."""
    model, question = request.get("model"), request["question"]
    vectors = [daemon.receive() for _ in range(1 + len(request["sources"]))] if model else []
    indexes = [_index_of(source_id, daemon) for source_id in request["sources"]]
    similar: list[Similarity | None] = [None] * len(indexes)
    if model and (model["multilingual"] or is_english(question)):
        similar = [
            similarities(index.content_chunks, embedded, vectors[0], model["baseline"])
            for index, embedded in zip(indexes, vectors[1:], strict=True)
        ]
    return {"passages": find_passages(indexes, similar, question, request["room"]), "semantic": any(similar)}


def _handle(request: Json, daemon: Parent) -> None:
    operation = {"texts": _texts, "answer": _answer}[request["op"]]
    daemon.send(orjson.dumps(operation(request, daemon)))


if __name__ == "__main__":
    confine(niceness=5, max_memory_bytes=_MAX_MEMORY_BYTES)
    gc.freeze()
    serve(_handle)
