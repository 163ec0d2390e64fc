"""The worker that indexes sources and picks passages. `indexes.py` is the daemon's side."""

import gc

import orjson
from cachetools import LRUCache

from gateway.common.subprocess_worker import Parent, confine
from gateway.common.wire import Json
from gateway.rank.answering import find_passages
from gateway.rank.index import Index
from gateway.rank.passages import Source
from gateway.rank.service import serve
from gateway.rank.similarity import similarities, texts_to_embed

_MAX_MEMORY_BYTES = 2 * 2**30
_CACHE_BYTES = 96 * 2**20

_indexes: LRUCache[str, Index] = LRUCache(_CACHE_BYTES, getsizeof=lambda index: min(index.size, _CACHE_BYTES))


def _index_of(source_id: str, daemon: Parent) -> Index:
    if source_id not in _indexes:
        daemon.send(orjson.dumps({"need": source_id}))
        facts = orjson.loads(daemon.receive())
        _indexes[source_id] = Index(Source(source_id, daemon.receive().decode(errors="surrogatepass"), **facts))
    return _indexes[source_id]


def _handle(request: Json, daemon: Parent) -> None:
    ids = request["sources"]
    reply: Json
    if request["op"] == "texts":
        reply = {"texts": texts_to_embed(_index_of(ids[0], daemon), is_multilingual=request["multilingual"])}
    else:
        asked, *embedded = [daemon.receive() for _ in range(1 + len(ids))]
        indexes = [_index_of(each, daemon) for each in ids]
        similar = [
            similarities(index, vectors, asked, request["baseline"])
            for index, vectors in zip(indexes, embedded, strict=True)
        ]
        passages = find_passages(indexes, similar, request["question"], request["room"])
        reply = {"passages": passages, "semantic": any(each is not None for each in similar)}
    daemon.send(orjson.dumps(reply))


if __name__ == "__main__":
    confine(niceness=5, max_memory_bytes=_MAX_MEMORY_BYTES)
    gc.freeze()
    serve(_handle)
