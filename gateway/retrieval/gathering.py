"""The first stage of a question, in the worker: from the caller's texts to analysed candidates."""

import sqlite3
import time
from array import array
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property

from cachetools import LRUCache

from gateway.retrieval import files
from gateway.retrieval.analysis.analysis import analyse
from gateway.retrieval.bm25 import Statistics
from gateway.retrieval.candidate import Candidate
from gateway.retrieval.candidates import MOST_TEXTS, Catalogue, shortlist
from gateway.retrieval.files import KeptTexts
from gateway.retrieval.indexing import add_texts
from gateway.retrieval.messages import Ask
from gateway.retrieval.passages import Source
from gateway.retrieval.store import Indexed, Store

INDEXING_SECONDS = 3
"""The longest that a question spends on its caller's texts that are not indexed yet."""
_HUGE_BYTES = 3 * 2**20
"""A larger kept text is indexed in the background, since a question to many texts should not wait for one."""
_HELD_BYTES = 96 * 2**20
_HELD_SETS = 4
_HELD_DIGESTS = 500_000
_MOST_VERSIONS = 2**32


@dataclass(frozen=True)
class Gathered:
    candidates: dict[int, Candidate]
    """By the id of the kept text."""
    statistics: Statistics | None = None
    unsearched: int = 0


@dataclass(frozen=True)
class _Set:
    """One caller's kept texts, by id."""

    indexed: dict[int, Indexed]
    lacking: list[int]

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(list(self.indexed.values()))


class Gatherer:
    """The files are opened anew for each question, so that one which was deleted or set aside is never read."""

    def __init__(self) -> None:
        self._held = LRUCache[str, Candidate](_HELD_BYTES, getsizeof=_size)
        self._sets = LRUCache[bytes, _Set](_HELD_SETS)
        self._digests: dict[int, str] = {}
        self._library_version = 0
        self._in_index: dict[str, Indexed] = {}
        self._index_version = -1

    def in_hand(self, keys: Sequence[str], fetch: Callable[[list[int]], Sequence[Source]]) -> list[Candidate]:
        found = {key: self._held[key] for key in keys if key in self._held}
        if lacking := {key: position for position, key in enumerate(keys) if key not in found}:
            for key, source in zip(lacking, fetch(list(lacking.values())), strict=True):
                found[key] = self._held[key] = Candidate(source, analyse(source))
        return [found[key] for key in keys]

    def kept(self, ask: Ask, in_hand: Container[str]) -> Gathered:
        """A text whose digest is `in_hand` is a candidate already."""
        # A store's version starts at a random number, and in a new store an id names another text.
        is_new_store = abs(ask.library_version - self._library_version) > _MOST_VERSIONS
        if is_new_store or len(self._digests) > _HELD_DIGESTS:
            self._digests.clear()
            self._sets.clear()
        self._library_version = ask.library_version
        ids = array("q", ask.kept)
        with closing(KeptTexts(ask.files)) as texts:
            if len(ids) > MOST_TEXTS:
                return self._shortlisted(ask, texts, in_hand)
            with _reading(ask) as store:
                return self._load(self._distinct(ids, texts).values(), texts, store, in_hand)

    def _shortlisted(self, ask: Ask, texts: KeptTexts, in_hand: Container[str]) -> Gathered:
        with _reading(ask) as store:
            own = self._set(ask, texts, store)
            if not own.lacking or ask.is_repeated:
                return self._best(ask, own, texts, store, in_hand)
        with suppress(sqlite3.Error, OSError):  # The disk is full, or another writer holds the file.
            sources = (source for source in map(texts.read, own.lacking) if source and not _is_huge(source))
            add_texts(ask.files, sources, time.monotonic() + INDEXING_SECONDS)
        with _reading(ask) as store:
            return self._best(ask, self._set(ask, texts, store), texts, store, in_hand)

    def _best(self, ask: Ask, own: _Set, texts: KeptTexts, store: Store | None, in_hand: Container[str]) -> Gathered:
        """The newest few texts that could not be indexed are candidates too, as all the texts of a small set are."""
        best, statistics = [], None
        if store and own.indexed:
            found = shortlist(own.catalogue, store, ask.query)
            ids = list(own.indexed)
            best, statistics = [ids[position] for position in found.positions], found.statistics
        loaded = self._load([*best, *own.lacking[:MOST_TEXTS]], texts, store, in_hand)
        return Gathered(loaded.candidates, statistics, loaded.unsearched + len(own.lacking[MOST_TEXTS:]))

    def _set(self, ask: Ask, texts: KeptTexts, store: Store | None) -> _Set:
        self._follow_index(store)
        if (own := self._sets.get(ask.kept)) and not own.lacking:
            return own
        in_index, distinct = self._in_index, self._distinct(array("q", ask.kept), texts)
        indexed = {text_id: entry for digest, text_id in distinct.items() if (entry := in_index.get(digest))}
        lacking = [text_id for text_id in distinct.values() if text_id not in indexed]
        own = self._sets[ask.kept] = _Set(indexed, lacking)
        return own

    def _follow_index(self, store: Store | None) -> None:
        """As long as texts are only added to the index, all that is held stays true, and only those are read."""
        version = store.version if store else -1
        last = next(reversed(self._in_index.values()), None)
        added = store.texts(after=last.first if last else 0) if store else {}
        if version == self._index_version + len(added):
            self._in_index |= added
        else:
            self._in_index = store.texts() if store and last else added
            self._sets.clear()
        self._index_version = version

    def _distinct(self, ids: Sequence[int], texts: KeptTexts) -> dict[str, int]:
        """The id for each digest, in the order of `ids`. A text that both stores have is searched once."""
        digests = self._digests
        if unknown := [text_id for text_id in ids if text_id not in digests]:
            digests |= texts.digests(unknown)
        distinct: dict[str, int] = {}
        for text_id in filter(digests.__contains__, ids):
            distinct.setdefault(digests[text_id], text_id)
        return distinct

    def _load(self, ids: Iterable[int], texts: KeptTexts, store: Store | None, in_hand: Container[str]) -> Gathered:
        candidates, unsearched = {}, 0
        for text_id in ids:
            if (digest := self._digests[text_id]) in in_hand:
                continue
            if digest not in self._held:
                if not (source := texts.read(text_id)):
                    continue
                analysis = store.analysis(source.id) if store else None
                if analysis is None and _is_huge(source):
                    unsearched += 1
                    continue
                self._held[digest := source.id] = Candidate(source, analysis or analyse(source))
            candidates[text_id] = self._held[digest]
        return Gathered(candidates, unsearched=unsearched)


@contextmanager
def _reading(ask: Ask) -> Iterator[Store | None]:
    with files.reading(ask.files) as db:
        yield Store(db) if db else None


def _is_huge(source: Source) -> bool:
    """By bytes, since the scripts that take the most bytes also take the longest to analyse."""
    return len(source.content.encode()) > _HUGE_BYTES


def _size(candidate: Candidate) -> int:
    source = candidate.source
    return min(candidate.analysis.size + 2 * (len(source.content) + len(source.left_out)), _HELD_BYTES)
