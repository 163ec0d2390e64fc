"""The worker that writes the index's file. `upkeep.py` is the daemon's side."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

import orjson

from gateway.common.subprocess_worker import Parent, confine
from gateway.common.wire import Json
from gateway.retrieval import files
from gateway.retrieval.service import serve
from gateway.retrieval.store import Store
from gateway.retrieval.windows import analyse

_MAX_MEMORY_BYTES = 2 * 2**30
_STEP_SECONDS = 0.5


def _add(store: Store, request: Json) -> Json:
    """Indexes the first few of the texts, and says how many it has dealt with."""
    until, analysed, done = time.monotonic() + _STEP_SECONDS, {}, 0
    with closing(files.KeptTexts(request["stores"])) as texts:
        for text_id in request["texts"]:
            if (found := texts.read(text_id)) and not store.has(found[0]):
                analysed[found[0]] = analyse(found[1])
            done += 1
            if time.monotonic() > until:
                break
    store.add(analysed.items())
    return {"done": done}


def _remove(store: Store, request: Json) -> Json:
    store.remove(request["digests"])
    return {}


def _erase(store: Store, request: Json) -> Json:
    store.erase()
    return {}


def _handle(request: Json, daemon: Parent) -> None:
    try:
        with files.writing(Path(request["index"])) as db:
            store = Store(db)
            if not files.has_tables(db):
                store.create()
            reply = {"add": _add, "remove": _remove, "erase": _erase}[request["op"]](store, request)
    except files.UnusableIndexError:
        reply = {"unusable": True}
    except files.UnreadableCacheError:
        reply = {"unreadable": True}
    except (sqlite3.Error, OSError) as error:
        reply = {"fault": str(error)}
    daemon.send(orjson.dumps(reply))


if __name__ == "__main__":
    confine(niceness=10, max_memory_bytes=_MAX_MEMORY_BYTES)
    serve(_handle)
