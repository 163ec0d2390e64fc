"""One SQLite file with one writer thread, so that transactions are serial and the event loop never waits on a write."""

import asyncio
import logging
import os
import sqlite3
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from gateway.paths import open_private
from gateway.wire import Code, GatewayError, SetupError

T = TypeVar("T")
log = logging.getLogger(__name__)

_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class StoreError(GatewayError):
    def __init__(self, path: Path, cause: sqlite3.Error) -> None:
        super().__init__(Code.INTERNAL, _explain(path, cause))


class Database:
    def __init__(self, path: Path, migrations: Sequence[str], *, expendable: bool) -> None:
        """`migrations[n]` takes the schema from version n to n + 1. An `expendable` file, if damaged, is set aside."""
        self.path = path
        try:
            try:
                self._writer = _open(path, migrations)
            except sqlite3.Error as error:
                if not (expendable and _is_damage(error)):
                    raise
                _set_aside(path)
                self._writer = _open(path, migrations)
        except sqlite3.Error as error:
            raise SetupError(_explain(path, error)) from error
        self._reader = sqlite3.connect(path, isolation_level=None, timeout=0)
        self._reader.row_factory = sqlite3.Row
        self._thread = ThreadPoolExecutor(1, path.stem)

    def look_up(self, query: str, *values: object) -> sqlite3.Row | None:
        """One row by an index, at once: in WAL mode a reader does not wait for the writer."""
        try:
            rows = self._reader.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise StoreError(self.path, error) from error
        return rows[0] if rows else None

    async def transact(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Run `work` in the writer thread. What it did is committed when this returns, and undone if this raises."""
        return await self._in_thread(lambda: self._transact(work))

    async def compact(self) -> None:
        """Give free pages back to the disk and empty the write-ahead log, so that what was deleted is gone."""
        script = "PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)"
        await self._in_thread(lambda: self._writer.executescript(script).close())

    def close(self) -> None:
        self._thread.shutdown()
        self._reader.close()
        self._writer.close()

    async def _in_thread(self, job: Callable[[], T]) -> T:
        try:
            # Shielded, since a batch may hold the rows of others besides the caller that gave up.
            return await asyncio.shield(asyncio.wrap_future(self._thread.submit(job)))
        except sqlite3.Error as error:
            raise StoreError(self.path, error) from error

    def _transact(self, work: Callable[[sqlite3.Connection], T]) -> T:
        with self._writer:
            self._writer.execute("BEGIN IMMEDIATE")
            return work(self._writer)


def _open(path: Path, migrations: Sequence[str]) -> sqlite3.Connection:
    os.close(open_private(path))  # SQLite gives its side files the main file's mode.
    db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    try:
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version > len(migrations):
            raise SetupError(
                f"{path} was written by a newer webward (format {version}; this one reads up to {len(migrations)}). "
                "It has been left untouched. Upgrade webward, or move the file away."
            )
        if (verdict := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            fault = sqlite3.DatabaseError(verdict)
            fault.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
            raise fault
        # With WAL, NORMAL loses no commit when the process is killed, and stays consistent when the power fails.
        db.executescript(
            "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 8388608;"
            "PRAGMA secure_delete = ON;"  # Only some builds of SQLite overwrite what is deleted unless asked.
        )
        for number, script in enumerate(migrations[version:], version + 1):
            db.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT")
    except BaseException:
        db.close()
        raise
    db.row_factory = sqlite3.Row
    return db


def _is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED


def _explain(path: Path, error: sqlite3.Error) -> str:
    remedy = (
        "It is damaged: stop the daemon and move the file away, and an empty one is made"
        if _is_damage(error)
        else "Check the disk's free space and the file's permissions"
    )
    return f"{path} cannot be used: {error}. {remedy}."


def _set_aside(path: Path) -> None:
    log.warning("%s is damaged. It is kept as %s.damaged, and an empty one is made.", path, path.name)
    for suffix in ("", "-wal", "-shm"):
        if (part := Path(f"{path}{suffix}")).exists():
            part.replace(f"{path}.damaged{suffix}")
