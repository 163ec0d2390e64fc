"""One SQLite file with one writer thread, so that transactions are serial and the event loop never waits on a write."""

import asyncio
import errno
import logging
import os
import sqlite3
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from gateway.common.wire import Code, GatewayError, SetupError
from gateway.state.reserve import Reserve
from gateway.system.paths import open_private

T = TypeVar("T")
Migration = str | tuple[str, Callable[[sqlite3.Connection], None]]
"""A script, and perhaps a function that converts the rows after it, in the same transaction."""
log = logging.getLogger(__name__)

_FAULTS = (sqlite3.Error, OSError, UnicodeDecodeError)  # The last is SQLite's complaint, quoting a garbled schema.
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_UNDECODABLE = "Could not decode to UTF-8"  # From Python's sqlite3, which gives it no code.
_PAGES_ON_A_FULL_DISK = 16
_SMALL_CACHE = "PRAGMA cache_size = -512"  # In KiB. The kernel caches the file too, and can give that memory back.
_PARTS = ("", "-wal", "-shm")


class StoreError(GatewayError):
    def __init__(self, path: Path, cause: Exception) -> None:
        super().__init__(Code.INTERNAL, _explain(path, cause))


class _DamageError(sqlite3.DatabaseError):
    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


class Database:
    def __init__(self, path: Path, migrations: Sequence[Migration], *, expendable: bool) -> None:
        """`migrations[n]` takes the schema from version n to n + 1.

        An `expendable` file is set aside whenever it is found damaged, and an empty one takes its place.
        """
        self.path = path
        self._migrations = migrations
        self._expendable = expendable
        self.reserve = Reserve(path.parent)
        self._writer: sqlite3.Connection | None = None
        self._reader: sqlite3.Connection | None = None
        self._reading = threading.Lock()
        self.generation = 0
        """Rises after each write, before `transact` returns. A result of `look_up` may be reused until it does."""
        try:
            self._attempt(lambda db: None)
        except _FAULTS as error:
            raise SetupError(_explain(path, error)) from error
        self._thread = ThreadPoolExecutor(1, path.stem)

    def look_up(self, query: str, *values: object) -> sqlite3.Row | None:
        """One row by an index, at once: in WAL mode a reader does not wait for the writer."""
        with self._reading:
            if self._reader is None:  # The file has been set aside.
                return None
            try:
                rows = self._reader.execute(query, values).fetchall()
            except _FAULTS as error:
                if not (self._expendable and _is_damage(error)):
                    raise StoreError(self.path, error) from error
                self.report_damage()
                return None
        return rows[0] if rows else None

    async def transact(self, work: Callable[[sqlite3.Connection], T], *, keeps_generation: bool = False) -> T:
        """Run `work` in the writer thread. What it did is committed when this returns, and undone if this raises.

        If it finds an expendable file damaged, it is run again on the empty one.
        """

        def job(db: sqlite3.Connection) -> T:
            with db:
                db.execute("BEGIN IMMEDIATE")
                result = work(db)
            self.generation += not keeps_generation
            return result

        return await self._in_thread(job)

    async def compact(self) -> None:
        """Give free pages back to the disk and empty the write-ahead log, so that what was deleted is gone."""

        def work(db: sqlite3.Connection) -> None:
            pages = _PAGES_ON_A_FULL_DISK if self.reserve.is_low else 0  # The log must hold each step. 0 means all.
            [(free,)] = db.execute("PRAGMA freelist_count")
            if pages:
                db.executescript("PRAGMA wal_checkpoint(TRUNCATE)").close()
            for _ in range(free // pages + 1 if pages else 1):
                db.executescript(f"PRAGMA incremental_vacuum({pages}); PRAGMA wal_checkpoint(TRUNCATE)").close()

        await self._in_thread(work)

    def report_damage(self) -> None:
        """Have an expendable file set aside before the next transaction."""
        assert self._expendable
        self._thread.submit(self._set_aside, self._writer)

    async def reopen_if_deleted(self) -> bool:
        """SQLite would go on with the deleted file, and all that it stored would be lost at the next start."""
        with suppress(FileNotFoundError):
            if self._reader is None or self.path.stat().st_ino == self._inode:
                return False
        log.warning("%s was deleted or replaced, so it is opened afresh.", self.path)
        await asyncio.wrap_future(self._thread.submit(self._disconnect))
        await self._in_thread(lambda db: None)
        return True

    def drop_damaged(self) -> None:
        """Delete the file that was set aside, if any."""
        _remove(Path(f"{self.path}.damaged"))

    def close(self) -> None:
        self._thread.shutdown()
        self._disconnect()

    async def _in_thread(self, job: Callable[[sqlite3.Connection], T]) -> T:
        try:
            # Shielded, since a batch may hold the rows of others besides the caller that gave up.
            return await asyncio.shield(asyncio.wrap_future(self._thread.submit(self._attempt, job)))
        except _FAULTS as error:
            raise StoreError(self.path, error) from error

    def _attempt(self, job: Callable[[sqlite3.Connection], T]) -> T:
        try:
            return job(self._connect())
        except _FAULTS as error:
            if self._expendable and _is_damage(error):
                self._set_aside(self._writer)
            elif not (_is_full(error) and self.reserve.release()):
                raise
        return job(self._connect())

    def _connect(self) -> sqlite3.Connection:
        """Every job comes by here, so a file that could not be made on a full disk is tried again."""
        if self._writer is None:
            self._writer = _open(self.path, self._migrations)
        if self._reader is None:
            reader = sqlite3.connect(self.path, isolation_level=None, timeout=0, check_same_thread=False)
            reader.execute("PRAGMA user_version").fetchall()  # Opens the log now, while there are descriptors.
            reader.execute(_SMALL_CACHE).fetchall()
            reader.row_factory = sqlite3.Row
            self._reader, self._inode = reader, self.path.stat().st_ino
            self.generation += 1
        return self._writer

    def _disconnect(self) -> None:
        with self._reading:
            connections, self._reader, self._writer = (self._reader, self._writer), None, None
            self.generation += 1
        for connection in filter(None, connections):
            connection.close()

    def _set_aside(self, damaged: sqlite3.Connection | None) -> None:
        if damaged is not self._writer:  # Several calls met the same damage, and the first has dealt with it.
            return
        log.warning("%s is damaged. It is kept as %s.damaged, and an empty one is made.", self.path, self.path.name)
        self._disconnect()
        self.drop_damaged()
        for suffix in _PARTS:
            if (part := Path(f"{self.path}{suffix}")).exists():
                part.replace(f"{self.path}.damaged{suffix}")


def _open(path: Path, migrations: Sequence[Migration]) -> sqlite3.Connection:
    if not path.exists():
        _create(path)
    if not path.stat().st_size:  # SQLite would take it for a new one.
        raise _DamageError
    if (version := _version(path)) > len(migrations):
        raise SetupError(
            f"{path} was written by a newer webward (format {version}; this one reads up to {len(migrations)}). "
            "It has been left untouched. Upgrade webward, or move the file away."
        )
    db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    try:
        if db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise _DamageError
        # With WAL, NORMAL loses no commit when the process is killed, and stays consistent when the power fails.
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 8388608;"
            "PRAGMA secure_delete = ON;"  # Only some builds of SQLite overwrite what is deleted unless asked.
        )
        db.execute(_SMALL_CACHE).fetchall()
        for number, migration in enumerate(migrations[version:], version + 1):
            script, convert = (migration, None) if isinstance(migration, str) else migration
            db.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}")
            if convert:
                convert(db)
            db.commit()
    except BaseException:
        db.close()
        raise
    db.row_factory = sqlite3.Row
    return db


def _create(path: Path) -> None:
    """Under another name at first, so that neither a kill nor a full disk leaves a file that looks cut short."""
    draft = Path(f"{path}.new")
    os.close(open_private(draft, os.O_RDWR | os.O_TRUNC))  # SQLite gives its side files the main file's mode.
    with closing(sqlite3.connect(draft)) as db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA auto_vacuum = INCREMENTAL")
    _remove(path)  # The log of a file that was moved away would be replayed into this one.
    draft.replace(path)


def _remove(path: Path) -> None:
    for suffix in _PARTS:
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def _version(path: Path) -> int:
    # On closing, a writer would fold in a log that a kill left behind, and a reader would leave an empty one.
    mode = "ro" if Path(f"{path}-wal").exists() else "rw"
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode={mode}", uri=True)) as db:
        return int(db.execute("PRAGMA user_version").fetchone()[0])


def _is_damage(error: Exception) -> bool:
    is_garbled = isinstance(error, UnicodeDecodeError) or str(error).startswith(_UNDECODABLE)
    return is_garbled or getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED


def _is_full(error: Exception) -> bool:
    codes = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)
    return getattr(error, "sqlite_errorcode", None) in codes or getattr(error, "errno", None) in (
        errno.ENOSPC,
        errno.EDQUOT,
    )


def _explain(path: Path, error: Exception) -> str:
    if _is_damage(error):  # SQLite's own words may quote the file.
        return f"{path} is damaged. Stop the daemon and move the file away, and the next start makes an empty one."
    why = error.strerror if isinstance(error, OSError) else error
    return f"{path} cannot be used: {why}. Check the disk's free space and the file's permissions."
