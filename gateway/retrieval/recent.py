"""An index in memory of the newest texts that the file lacks, so that a question need not wait for the writer."""

import sqlite3
import time
from collections.abc import Container, Iterable
from typing import NamedTuple

from cachetools import LRUCache

from gateway.retrieval.files import KeptTexts
from gateway.retrieval.store import Store
from gateway.retrieval.windows import analyse

_HUGE_CHARS = 600_000
"""A longer text is left to the writer, since other questions would wait while it was indexed."""
_TEXT_CHARS = 2000
"""What a text counts for, beside its length."""
_CALLERS_CHARS = 6_000_000
_MOST_CHARS = 3 * _CALLERS_CHARS
_BLOATING_CHARS = 2_000_000
_STEP_SECONDS = 0.1


class Progress(NamedTuple):
    has_more: bool
    """Whether another step would index more."""
    huge: list[int]
    """The ids of the texts that were passed over for their size."""


class Recent:
    def __init__(self) -> None:
        self._lengths = LRUCache[str, int](10_000)
        self._chars_ever = 0
        self._start_anew()

    def take_in(self, wanted: Iterable[tuple[int, str]], texts: KeptTexts) -> Progress:
        """One short step of indexing. `wanted` has the id and digest of each text, newest first."""
        if self._chars > _MOST_CHARS:
            self._start_anew()
        until, room, huge = time.monotonic() + _STEP_SECONDS, _CALLERS_CHARS, list[int]()
        for text_id, digest in wanted:
            if digest not in self.indexed and self._lengths.get(digest, 0) <= _HUGE_CHARS:
                if time.monotonic() > until:
                    return Progress(True, huge)
                self._add(text_id, texts)
            if (length := self._lengths.get(digest, 0)) > _HUGE_CHARS:
                huge.append(text_id)
            elif (room := room - length - _TEXT_CHARS) < 0:
                break
        return Progress(False, huge)

    @property
    def has_bloated(self) -> bool:
        """Whether it is empty after holding much. That leaves about 20 MiB which Python cannot give back."""
        return not self.indexed and self._chars_ever > _BLOATING_CHARS

    def release(self, on_disk: Container[str]) -> None:
        """Free the memory, if the file now has all that is held here."""
        if self.indexed and all(digest in on_disk for digest in self.indexed):
            self._start_anew()

    def _add(self, text_id: int, texts: KeptTexts) -> None:
        if found := texts.read(text_id):
            digest, text = found
            self._lengths[digest] = len(text.content)
            if len(text.content) <= _HUGE_CHARS and digest not in self.indexed:
                self.indexed |= self.store.add([(digest, analyse(text))])
                self._chars += len(text.content) + _TEXT_CHARS
                self._chars_ever += len(text.content)

    def _start_anew(self) -> None:
        self.store = Store(sqlite3.connect(":memory:", isolation_level=None))
        self.store.create()
        self.indexed = self.store.texts()
        self._chars = 0
