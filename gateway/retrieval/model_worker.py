"""The worker that turns texts into vectors. `embedder.py` is the daemon's side."""

from functools import lru_cache
from pathlib import Path

from gateway.retrieval.embedder import MEMORY_BYTES
from gateway.retrieval.messages import Embed, Embedded, Fault
from gateway.retrieval.model import Model, ModelError, stamp
from gateway.retrieval.service import Daemon


@lru_cache(maxsize=1)
def _load(folder: Path, _stamp: tuple[object, ...]) -> Model:
    return Model(folder)


def _handle(request: Embed) -> Embedded | Fault:
    folder = Path(request.folder)
    try:
        model = _load(folder, tuple(stamp(folder)))
    except ModelError as error:
        return Fault("model", str(error))
    return Embedded(model.embed(request.texts), model.id, model.is_multilingual, model.baseline)


if __name__ == "__main__":
    Daemon(niceness=10, memory_bytes=MEMORY_BYTES).serve(_handle, Embed)
