"""The worker that turns texts into vectors. `embedder.py` is the daemon's side."""

from functools import lru_cache
from pathlib import Path

import orjson

from gateway.common.subprocess_worker import Parent, confine
from gateway.common.wire import Json
from gateway.retrieval.model import Model, ModelError, stamp
from gateway.retrieval.service import serve

_MAX_MEMORY_BYTES = 8 * 2**30  # Of address space, most of which the libraries only reserve.


@lru_cache(maxsize=1)
def _load(folder: Path, _stamp: tuple[object, ...]) -> Model:
    return Model(folder)


def _handle(request: Json, daemon: Parent) -> None:
    folder = Path(request["folder"])
    facts: Json
    try:
        model = _load(folder, tuple(stamp(folder)))
    except ModelError as error:
        facts, vectors = {"fault": str(error)}, b""
    else:
        facts = {"model_id": model.id, "is_multilingual": model.is_multilingual, "baseline": model.baseline}
        vectors = model.embed(request["texts"])
    daemon.send(orjson.dumps(facts))
    daemon.send(vectors)


if __name__ == "__main__":
    confine(niceness=10, max_memory_bytes=_MAX_MEMORY_BYTES)
    serve(_handle)
