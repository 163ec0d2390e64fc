"""Decides when the index's file is brought up to date with the library, and has the writer do it."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from gateway.common.wire import GatewayError, Json
from gateway.retrieval import files
from gateway.retrieval.files import Difference, UnreadableCacheError, UnusableIndexError
from gateway.retrieval.requests import disk_fault, send, store_paths
from gateway.retrieval.service import Service
from gateway.state.cache import Cache

T = TypeVar("T")
log = logging.getLogger(__name__)

_OWN_NAME = "(library)"
_BATCH = 200
_CHECK_SECONDS = 10
_ERASE_SECONDS = 60
"""Erasing rewrites all postings, so a full cache, which evicts at every fetch, must not cause it too often."""
_IDLE_SECONDS = 2
# The texts and compressed bytes that the file may lack. A question indexes a little by itself in about a second.
_LITTLE = (100, 2**19)
_MUCH = (1500, 2**23)


class Upkeep:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._path = files.index_path(cache.path)
        self._writer = Service("gateway.retrieval.writer", _IDLE_SECONDS)
        self._task: asyncio.Task[None] | None = None
        self._erasing = asyncio.Lock()
        self._next_check = self._next_erasure = 0.0
        self._last_version: int | None = None
        self._settled_version: int | None = None
        """The library's version when there was last nothing to do."""
        self._is_wanted = False
        self._logged_fault = ""

    def tend(self) -> None:
        """Starts a check in the background if one is due. An unchanged library costs one look-up."""
        if time.monotonic() < self._next_check or (self._task and not self._task.done()):
            return
        version = self._cache.library_version
        is_quiet, self._last_version = version == self._last_version, version
        self._next_check = time.monotonic() + _CHECK_SECONDS
        if self._is_wanted or version != self._settled_version:
            self._task = asyncio.create_task(self._check(version, is_quiet=is_quiet))

    def want(self, *, at_once: bool) -> None:
        """A question has met texts that the file lacks."""
        self._is_wanted = True
        if at_once and not self._logged_fault:
            self._next_check = 0
            self.tend()

    async def add(self, text_ids: list[int], agent: str) -> None:
        """Index these texts now. The work takes turns with other agents' requests."""
        await self.mending(lambda: self._add(text_ids, agent))

    async def add_all(self) -> None:
        async def work() -> None:
            await self._add((await self._compare()).missing, _OWN_NAME)

        await self.mending(work)

    async def erase(self) -> None:
        """Take what has left the library out of the file. If that fails, as on a full disk, the whole file goes."""
        async with self._erasing:
            self._next_erasure = time.monotonic() + _ERASE_SECONDS
            try:
                difference = await self._compare()
                if not (difference.gone or difference.has_remains):
                    return
                if difference.kept:
                    for first in range(0, len(difference.gone), _BATCH):
                        await self._send(
                            {"op": "remove", "digests": difference.gone[first : first + _BATCH]}, _OWN_NAME
                        )
                    await self._send({"op": "erase"}, _OWN_NAME)
                    return
            except (GatewayError, UnusableIndexError, UnreadableCacheError) as error:
                log.warning("%s is deleted, and will be built anew. %s", self._path, error)
            await self._delete()

    async def mending(self, work: Callable[[], Awaitable[T]]) -> T:
        """If `work` finds the index or a store of pages damaged, it is run again once that file has been replaced."""
        try:
            return await work()
        except UnreadableCacheError:
            await self._cache.check()
        except UnusableIndexError:
            log.warning("%s is damaged or of another version, and will be built anew.", self._path)
            await self._delete()
        try:
            return await work()
        except UnreadableCacheError:
            raise disk_fault(self._cache.path, "cache.db or pages.db could not be read") from None
        except UnusableIndexError:
            raise disk_fault(self._cache.path, "a new one was damaged too") from None

    def close(self) -> None:
        if self._task:
            self._task.cancel()
        self._writer.close()

    async def _check(self, version: int, *, is_quiet: bool) -> None:
        is_wanted, self._is_wanted = self._is_wanted, False
        try:
            difference = await self.mending(self._compare)
            has_gone = bool(difference.gone or difference.has_remains)
            if has_gone and time.monotonic() >= self._next_erasure:
                await self.erase()
            elif not has_gone and not _lacks(difference, _LITTLE):
                self._settled_version = version
            if is_wanted or _lacks(difference, _LITTLE if is_quiet else _MUCH):
                await self.add_all()
            self._logged_fault = ""
        except GatewayError as error:
            if error.message != self._logged_fault:
                self._logged_fault = error.message
                log.warning("%s", error)

    async def _compare(self) -> Difference:
        try:
            return await asyncio.to_thread(files.compare, self._path, store_paths(self._cache))
        except (sqlite3.Error, OSError) as error:
            raise disk_fault(self._cache.path, error) from error

    async def _add(self, text_ids: list[int], agent: str) -> None:
        done = 0
        while done < len(text_ids):
            done += (await self._send({"op": "add", "texts": text_ids[done : done + _BATCH]}, agent))["done"]

    async def _delete(self) -> None:
        """In the writer's turn, so that nothing is being written."""
        self._settled_version = None
        try:
            async with self._writer.turn(_OWN_NAME):
                await asyncio.to_thread(files.delete, self._path)
        except OSError as error:
            raise disk_fault(self._cache.path, error.strerror) from error

    async def _send(self, request: Json, agent: str) -> Json:
        return await send(self._writer, self._cache, request, agent)


def _lacks(difference: Difference, amount: tuple[int, int]) -> bool:
    return len(difference.missing) > amount[0] or difference.missing_bytes > amount[1]
