"""The index's file and the two stores of pages: opening them, and what the index lacks. The daemon imports this."""

import os
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from gateway import __version__
from gateway.state.texts import DamagedValueError, Text, unpack
from gateway.system.paths import open_private

FORMAT = zlib.crc32(f"{__version__} 1".encode()) >> 1
"""Another version may cut and stem texts differently, so its index is built anew."""

_PARTS = ("", "-wal", "-shm")
_GARBLED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT)


class UnusableIndexError(Exception):
    """The file is damaged or of another version, and must be built anew."""


class UnreadableCacheError(Exception):
    """Apart from SQLite's own errors, so that a fault in a store of pages is not taken for one in the index's."""


class Difference(NamedTuple):
    missing: list[int]
    """The ids of the library's texts that the index lacks: the cache's first, and each store's oldest first."""
    missing_bytes: int
    gone: list[str]
    """The digests of the indexed texts that have left the library."""
    has_remains: bool
    """Whether the terms of removed texts are still in the file."""
    kept: int
    """How many indexed texts are still in the library."""


class KeptTexts:
    """The library's texts, read from cache.db and pages.db. No id is in both, but a digest may be."""

    def __init__(self, stores: Sequence[str]) -> None:
        with _noticing_faults(), ExitStack() as stack:
            self._dbs = [stack.enter_context(closing(_connect(Path(path), "mode=ro"))) for path in stores]
            self.close = stack.pop_all().close

    def digests(self) -> dict[int, str]:
        lists = self._rows("SELECT json_group_object(digest, id) FROM library_texts")
        return {text_id: digest for (listed,) in lists for digest, text_id in orjson.loads(listed).items()}

    def size(self, text_ids: list[int]) -> int:
        query = "SELECT total(length(body)) FROM library_texts WHERE id IN (SELECT value FROM json_each(?))"
        return int(sum(size for (size,) in self._rows(query, orjson.dumps(text_ids).decode())))

    def read(self, text_id: int) -> tuple[str, Text] | None:
        """With its digest. None if it has gone, or is damaged: the daemon deals with that when it reads the page."""
        rows = self._rows("SELECT digest, body FROM library_texts WHERE id = ?", text_id)
        try:
            return (rows[0][0], unpack(rows[0][1])) if rows else None
        except DamagedValueError:
            return None

    def _rows(self, query: str, *values: object) -> list[Any]:
        with _noticing_faults():
            return [row for db in self._dbs for row in db.execute(query, values).fetchall()]


@contextmanager
def _noticing_faults() -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise UnreadableCacheError from error


def index_path(cache: Path) -> Path:
    return cache.with_name("index.db")


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection | None]:
    """One snapshot of the index, or None if there is none yet."""
    if not path.exists():
        yield None
        return
    with noticing_damage(), closing(_connect_to_read(path)) as db:
        db.execute("BEGIN")
        yield db if has_tables(db) else None


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    os.close(open_private(path))  # SQLite gives its side files the main file's mode.
    with noticing_damage(), closing(_connect(path, "mode=rw")) as db:
        db.executescript(
            "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "PRAGMA secure_delete = ON"
        )
        yield db


def has_tables(db: sqlite3.Connection) -> bool:
    [(found, tables)] = db.execute("SELECT user_version, count(name) FROM pragma_user_version LEFT JOIN sqlite_schema")
    if found != FORMAT and tables:
        raise UnusableIndexError
    return bool(tables)


@contextmanager
def noticing_damage() -> Iterator[None]:
    try:
        yield
    except (DamagedValueError, UnicodeDecodeError) as error:
        raise UnusableIndexError from error
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in _GARBLED:
            raise UnusableIndexError from error
        raise


def compare(index: Path, stores: Sequence[str]) -> Difference:
    indexed, has_remains = set[str](), False
    with reading(index) as db:
        if db:
            [(listed, has_remains)] = db.execute(
                "SELECT (SELECT json_group_array(digest) FROM texts), has_remains FROM state"
            )
            indexed = set(orjson.loads(listed))
    with closing(KeptTexts(stores)) as texts:
        digests = texts.digests()
        missing = sorted(text_id for text_id, digest in digests.items() if digest not in indexed)
        gone = indexed.difference(digests.values())
        return Difference(missing, texts.size(missing), list(gone), bool(has_remains), len(indexed) - len(gone))


def delete(path: Path) -> None:
    for suffix in _PARTS:
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def _connect_to_read(path: Path) -> sqlite3.Connection:
    db = _connect(path, "mode=rw")  # So that the last to close it can fold in the log.
    try:
        db.execute("PRAGMA user_version").fetchall()
    except sqlite3.OperationalError:  # On a full disk there is no room for the side files, and nothing can write.
        db.close()
        return _connect(path, "immutable=1")
    return db


def _connect(path: Path, options: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?{options}", uri=True, isolation_level=None)
