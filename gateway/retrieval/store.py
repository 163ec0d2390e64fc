"""The search index's tables. A text is known by its digest, and its windows have consecutive row ids in FTS5."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from gateway.retrieval.files import FORMAT
from gateway.retrieval.windows import Analysis, Windows
from gateway.state.texts import compress, decompress

# The terms are stemmed already, so FTS5 only has to split at blanks. It keeps no text, positions or lengths.
_SCHEMA = f"""
    BEGIN;
    CREATE VIRTUAL TABLE postings USING fts5(
        tokens, content='', columnsize=0, detail=none, tokenize="ascii tokenchars '-+*/<>=!&|@#?~^%:$.\\'"
    );
    CREATE TABLE texts (first INTEGER PRIMARY KEY, count INTEGER NOT NULL, language TEXT NOT NULL, digest TEXT UNIQUE);
    -- FTS5 deletes a row only when it is given the row's tokens again.
    CREATE TABLE bodies (first INTEGER PRIMARY KEY, windows BLOB NOT NULL, tokens BLOB NOT NULL);
    CREATE TABLE state AS SELECT abs(random() / 2) AS version, 1 AS next_row, 0 AS has_remains;
    PRAGMA user_version = {FORMAT};
    COMMIT
"""


class Indexed(NamedTuple):
    first: int
    """The row id of its first window."""
    windows: int
    language: str


class Store:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def create(self) -> None:
        self._db.executescript(_SCHEMA)

    @property
    def version(self) -> int:
        """Changes whenever a text is added or removed, and differs between files."""
        return int(self._db.execute("SELECT version FROM state").fetchone()[0])

    def texts(self) -> dict[str, Indexed]:
        rows = self._db.execute("SELECT digest, first, count, language FROM texts")
        return {digest: Indexed(first, count, language) for digest, first, count, language in rows}

    def has(self, digest: str) -> bool:
        return self._db.execute("SELECT 1 FROM texts WHERE digest = ?", (digest,)).fetchone() is not None

    def windows(self, digest: str) -> Windows | None:
        query = "SELECT windows FROM texts JOIN bodies USING (first) WHERE digest = ?"
        row = self._db.execute(query, (digest,)).fetchone()
        return Windows.unpack(row[0]) if row else None

    def rows_with(self, token: str) -> str:
        """With commas between them: one string is many times faster to read than as many rows."""
        query = "SELECT group_concat(rowid) FROM postings WHERE postings MATCH ?"
        return self._db.execute(query, ('"{}"'.format(token.replace('"', '""')),)).fetchone()[0] or ""

    def add(self, analysed: Iterable[tuple[str, Analysis]]) -> dict[str, Indexed]:
        added = {}
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            for digest, (language, windows, tokens) in analysed:
                [(first,)] = db.execute("SELECT next_row FROM state")
                db.execute("UPDATE state SET version = version + 1, next_row = next_row + ?", (len(tokens) or 1,))
                db.execute("INSERT INTO texts VALUES (?, ?, ?, ?)", (first, len(tokens), language, digest))
                db.execute("INSERT INTO bodies VALUES (?, ?, ?)", (first, windows, compress(tokens)))
                db.executemany("INSERT INTO postings (rowid, tokens) VALUES (?, ?)", enumerate(tokens, first))
                added[digest] = Indexed(first, len(tokens), language)
        return added

    def remove(self, digests: Iterable[str]) -> None:
        """Their terms remain in the file until `erase` is done."""
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            for digest in digests:
                for (first,) in db.execute("DELETE FROM texts WHERE digest = ? RETURNING first", (digest,)).fetchall():
                    [(tokens,)] = db.execute("DELETE FROM bodies WHERE first = ? RETURNING tokens", (first,))
                    rows = enumerate(decompress(tokens), first)
                    db.executemany("INSERT INTO postings (postings, rowid, tokens) VALUES ('delete', ?, ?)", rows)
                    db.execute("UPDATE state SET version = version + 1, has_remains = 1")

    def erase(self) -> None:
        """Rewrite the postings without the terms of removed texts, and give the space back."""
        db = self._db
        db.execute("INSERT INTO postings (postings) VALUES ('optimize')")
        db.executescript("PRAGMA incremental_vacuum")
        if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise sqlite3.OperationalError("another process holds it open")
        db.execute("UPDATE state SET has_remains = 0")
