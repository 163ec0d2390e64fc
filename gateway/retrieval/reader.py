"""The worker that answers questions to the library. `library.py` is the daemon's side.

It opens the files anew for each request, so that it never reads one that has been deleted or set aside.
"""

import gc
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import orjson

from gateway.common.subprocess_worker import Parent, confine
from gateway.common.wire import Json
from gateway.retrieval import files
from gateway.retrieval.analysis.language import is_english
from gateway.retrieval.candidates import Candidate, Readable, Texts, find_candidates
from gateway.retrieval.excerpts import excerpt, pick_passages, similarities_of
from gateway.retrieval.found import TITLE_CHARS
from gateway.retrieval.index import Index
from gateway.retrieval.recent import Recent
from gateway.retrieval.service import serve
from gateway.retrieval.similarity import Similarity, texts_to_embed
from gateway.retrieval.store import Indexed, Store
from gateway.retrieval.windows import cut
from gateway.state.texts import Text

_MAX_MEMORY_BYTES = 2 * 2**30


class _Files(NamedTuple):
    texts: files.KeptTexts
    store: Store | None


class _Reader:
    def __init__(self) -> None:
        self._recent = Recent()
        # What each file lists, and the version at which that was read.
        self._digests: dict[int, str] = {}
        self._on_disk: dict[str, Indexed] = {}
        self._library_version = self._index_version = -1
        self._last: tuple[object, Texts] | None = None
        """An agent often asks several questions in a row, and its texts need be numbered only once."""

    def handle(self, request: Json, daemon: Parent) -> None:
        """With a model's `baseline`, the request is followed by the question's vectors and then by each candidate's."""
        vectors = [daemon.receive() for _ in range(1 + len(request["candidates"]))] if "baseline" in request else []
        operation = {"find": self._find, "texts": self._texts, "pick": self._pick}[request["op"]]
        try:
            with closing(files.KeptTexts(request["stores"])) as texts, files.reading(Path(request["index"])) as db:
                reply = operation(request | {"vectors": vectors}, _Files(texts, Store(db) if db else None))
        except files.UnusableIndexError:
            reply = {"unusable": True}
        except files.UnreadableCacheError:
            reply = {"unreadable": True}
        except (sqlite3.Error, OSError) as error:
            reply = {"fault": str(error)}
        daemon.send(orjson.dumps(reply))

    def _find(self, request: Json, opened: _Files) -> Json:
        """If the caller `may_wait`, the reply may say what has yet to be indexed, in place of the candidates."""
        self._read_lists(request["library_version"], opened)
        digests, on_disk, recent = self._digests, self._on_disk, self._recent
        stores = {True: opened.store} if opened.store else {}
        asked = self._library_version, self._index_version, request["texts"]
        if self._last and self._last[0] == asked:
            found = find_candidates(self._last[1], stores, request["question"])
            return {"candidates": list(map(tuple, found)), "unsearched": 0, "is_behind": False}
        newest: dict[str, int] = {}  # A text that both stores have is searched once.
        for text_id in filter(digests.__contains__, request["texts"]):
            newest.setdefault(digests[text_id], text_id)
        allowed = [(text_id, digest) for digest, text_id in newest.items()]
        lacking = [each for each in allowed if each[1] not in on_disk]
        has_more, huge = recent.take_in(lacking, opened.texts)
        if request["may_wait"] and (has_more or huge):
            return {"has_more": has_more, "huge": huge, "is_behind": True}
        readable = []
        for text_id, digest in allowed:
            if opened.store and digest in on_disk:
                readable.append(Readable(text_id, digest, True, on_disk[digest]))
            elif digest in recent.indexed:
                readable.append(Readable(text_id, digest, False, recent.indexed[digest]))
        texts = Texts(readable)
        self._last = None if lacking else (asked, texts)
        return {
            "candidates": list(map(tuple, find_candidates(texts, stores | {False: recent.store}, request["question"]))),
            "unsearched": len(allowed) - len(readable),
            "is_behind": bool(lacking),
        }

    def _texts(self, request: Json, opened: _Files) -> Json:
        """What the model should read of each candidate."""
        if not (request["multilingual"] or is_english(request["question"])):
            return {"texts": []}
        indexes = self._excerpts([Candidate(*each) for each in request["candidates"]], opened)
        return {"texts": [texts_to_embed(index, is_multilingual=request["multilingual"]) for index in indexes]}

    def _pick(self, request: Json, opened: _Files) -> Json:
        candidates = [Candidate(*each) for each in request["candidates"]]
        indexes = self._excerpts(candidates, opened)
        similar: list[Similarity | None] = [None] * len(indexes)
        if vectors := request["vectors"]:
            similar = similarities_of(indexes, vectors[1:], vectors[0], request["baseline"])
        titles = [index.source.title for index in indexes]
        headers = [size + min(len(title), TITLE_CHARS) for size, title in zip(request["headers"], titles, strict=True)]
        passages, order = pick_passages(candidates, indexes, similar, request["question"], request["room"], headers)
        return {
            "passages": passages,
            "contents": [indexes[each.source].source.content[each.start : each.end] for each in passages],
            "titles": titles,
            "order": order,
            "semantic": any(similar),
            "retiring": self._recent.has_bloated,
        }

    def _read_lists(self, library_version: int, opened: _Files) -> None:
        if library_version != self._library_version:
            self._digests, self._library_version = opened.texts.digests(), library_version
        if (version := opened.store.version if opened.store else -1) != self._index_version:
            self._on_disk, self._index_version = opened.store.texts() if opened.store else {}, version
            self._recent.release(self._on_disk)

    def _excerpts(self, candidates: Sequence[Candidate], opened: _Files) -> list[Index]:
        indexes = []
        for candidate in candidates:
            digest, text = opened.texts.read(candidate.id) or ("", Text(""))
            if digest != candidate.digest:  # It has left the library since the first stage.
                candidate, text = candidate._replace(windows=[]), Text("")
            windows = (opened.store and opened.store.windows(digest)) or self._recent.store.windows(digest)
            indexes.append(excerpt(candidate, text, windows or cut(text)))
        return indexes


if __name__ == "__main__":
    confine(niceness=5, max_memory_bytes=_MAX_MEMORY_BYTES)
    gc.freeze()
    gc.set_threshold(50_000)  # A question makes a few objects for each text, and none is in a cycle.
    serve(_Reader().handle)
