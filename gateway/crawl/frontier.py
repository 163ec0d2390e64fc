"""collections.db: each collection, the URLs that its crawl has found, and what came of each. The pages are in pages.db.

A pass reads every URL once. Each result is committed with the links that it led to, so a pass resumes where it ended.
"""

import sqlite3
import time
import zlib
from collections.abc import Collection, Sequence
from enum import IntEnum, StrEnum, auto
from pathlib import Path
from typing import NamedTuple

import orjson

from gateway.common.wire import Json
from gateway.state.database import Database

_MIGRATIONS = [
    """
    CREATE TABLE collections (
        name TEXT PRIMARY KEY, asked TEXT NOT NULL, start TEXT NOT NULL, max_pages INTEGER NOT NULL,
        takes_noindex INTEGER NOT NULL, ending TEXT, updated_at REAL, began_at REAL NOT NULL
    );
    CREATE TABLE urls (
        collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE, url TEXT NOT NULL,
        rank INTEGER NOT NULL, barren INTEGER NOT NULL, from_kin INTEGER NOT NULL, is_listed INTEGER NOT NULL,
        attempts INTEGER NOT NULL DEFAULT 0, outcome TEXT, error TEXT,
        is_kept INTEGER NOT NULL DEFAULT 0, text TEXT, words TEXT, links BLOB,
        UNIQUE (collection, url)
    );
    CREATE INDEX queue ON urls (collection, rank, attempts) WHERE outcome IS NULL;
    CREATE INDEX outcomes ON urls (collection, outcome, is_kept, rank)
    """
]
_ENQUEUE = """
    INSERT INTO urls (collection, url, rank, barren, from_kin, is_listed)
    SELECT :name, json_extract(value, '$[0]'), json_extract(value, '$[1]'), json_extract(value, '$[2]'),
           json_extract(value, '$[3]'), json_extract(value, '$[4]')
    FROM json_each(:links) WHERE true
    ON CONFLICT DO UPDATE SET
        rank = min(rank, excluded.rank), barren = min(barren, excluded.barren),
        from_kin = min(from_kin, excluded.from_kin), is_listed = max(is_listed, excluded.is_listed)
    WHERE outcome IS NULL
"""
_PROBLEMS_SHOWN = 10


class Rank(IntEnum):
    """The order in which URLs are read, so that a limit on pages is spent on the likeliest content."""

    LISTING = 0
    KEPT = 1
    PAGE = 2
    MARKDOWN = 3
    SUSPECT = 4


class Outcome(StrEnum):
    ADDED = auto()
    CHANGED = auto()
    UNCHANGED = auto()
    REMOVED = auto()
    """It was kept, and is now gone."""
    MISSING = auto()
    MOVED = auto()
    DUPLICATE = auto()
    TRAP = auto()
    FORBIDDEN = auto()
    UNKEEPABLE = auto()
    """no-store, noindex, or no text."""
    FAILED = auto()
    LISTING = auto()


CONFIRMED = (Outcome.ADDED, Outcome.CHANGED, Outcome.UNCHANGED)


class Link(NamedTuple):
    url: str
    rank: int
    barren: int = 0
    """How many pages in a row, on the way to it, brought nothing."""
    from_kin: bool = False
    is_listed: bool = False


class Survey(NamedTuple):
    """What is remembered of a page, so that a 304 tells as much as its body did."""

    text: str
    words: str
    links: list[str]


class Queued(NamedTuple):
    link: Link
    attempts: int = 0
    kept: Survey | None = None


class Result(NamedTuple):
    outcome: Outcome | None
    """None to try again later."""
    links: Sequence[Link] = ()
    survey: Survey | None = None
    error: Json | None = None


class Plan(NamedTuple):
    name: str
    asked: str
    start: str
    """Where the URL that was asked for led."""
    max_pages: int
    takes_noindex: bool = False
    """If even the first page is marked noindex, the mark says nothing about the others."""
    ending: str | None = None
    """"complete" or "limited" once the last pass has ended."""
    updated_at: float | None = None
    began_at: float = 0
    """When the last pass began."""


class Frontier:
    def __init__(self, path: Path) -> None:
        self._db = Database(path, _MIGRATIONS, expendable=True)

    async def plans(self) -> dict[str, Plan]:
        query = "SELECT * FROM collections ORDER BY name"
        return await self._db.transact(lambda db: {row["name"]: Plan(*row) for row in db.execute(query)})

    async def begin(self, plan: Plan, seeds: Sequence[Link], *, afresh: bool) -> None:
        """Start a pass, or resume the last. A resumed one tries again what failed."""

        def work(db: sqlite3.Connection) -> None:
            db.execute(
                "INSERT INTO collections VALUES (?, ?, ?, ?, ?, NULL, NULL, ?) ON CONFLICT DO UPDATE SET "
                "ending = NULL, began_at = excluded.began_at, "
                "asked = excluded.asked, start = excluded.start, max_pages = excluded.max_pages",
                (*plan[:5], time.time() if afresh else plan.began_at),
            )
            if afresh:
                db.execute("DELETE FROM urls WHERE collection = ? AND NOT is_kept", (plan.name,))
            db.execute(
                "UPDATE urls SET outcome = NULL, error = NULL, attempts = 0, rank = iif(is_kept, ?, rank) "
                "WHERE collection = ? AND (? OR coalesce(outcome, 'failed') = 'failed')",
                (Rank.KEPT, plan.name, afresh),
            )
            _enqueue(db, plan.name, seeds)

        await self._db.transact(work)

    async def next(self, name: str, other_than: Collection[str]) -> Queued | None:
        query = """
            SELECT * FROM urls INDEXED BY queue
            WHERE collection = ? AND outcome IS NULL AND url NOT IN (SELECT value FROM json_each(?))
            ORDER BY rank, attempts, rowid LIMIT 1
        """
        values = name, orjson.dumps(list(other_than)).decode()

        def work(db: sqlite3.Connection) -> Queued | None:
            if (row := db.execute(query, values).fetchone()) is None:
                return None
            link = Link(*(row[field] for field in Link._fields))
            if not row["is_kept"]:
                return Queued(link, row["attempts"])
            return Queued(link, row["attempts"], Survey(row["text"], row["words"], _unpack(row["links"])))

        return await self._db.transact(work)

    async def record(self, name: str, url: str, result: Result) -> int:
        """Returns how many new URLs it queued."""

        def work(db: sqlite3.Connection) -> int:
            where, error = "WHERE collection = ? AND url = ?", result.error and orjson.dumps(result.error).decode()
            db.execute(
                f"UPDATE urls SET outcome = ?, error = ?, attempts = attempts + 1 {where}",
                (result.outcome, error, name, url),
            )
            if survey := result.survey:
                is_kept = result.outcome in CONFIRMED
                db.execute(
                    f"UPDATE urls SET is_kept = ?, text = ?, words = ?, links = ? {where}",
                    (is_kept, survey.text, survey.words, _pack(survey.links) if is_kept else None, name, url),
                )
            return _enqueue(db, name, result.links)

        return await self._db.transact(work)

    async def rows(self, name: str) -> list[sqlite3.Row]:
        query = "SELECT url, rank, outcome, is_kept, text, words FROM urls WHERE collection = ? ORDER BY rowid"
        return await self._db.transact(lambda db: db.execute(query, (name,)).fetchall())

    async def with_outcome(self, name: str, *outcomes: Outcome) -> list[str]:
        query = "SELECT url FROM urls WHERE collection = ? AND outcome IN (SELECT value FROM json_each(?))"
        values = name, orjson.dumps(outcomes).decode()
        return await self._db.transact(lambda db: [row["url"] for row in db.execute(query, values)])

    async def error(self, name: str, url: str) -> Json | None:
        query = "SELECT error FROM urls WHERE collection = ? AND url = ? AND error IS NOT NULL"
        row = await self._db.transact(lambda db: db.execute(query, (name, url)).fetchone())
        return row and dict(orjson.loads(row["error"]))

    async def release(self, name: str, urls: Collection[str]) -> None:
        """Note that these pages are no longer kept."""
        query = "UPDATE urls SET is_kept = 0, links = NULL WHERE collection = ? AND url = ?"
        await self._db.transact(lambda db: db.executemany(query, [(name, url) for url in urls]).rowcount)

    async def end(self, name: str, ending: str) -> None:
        query = "UPDATE collections SET ending = ?, updated_at = ? WHERE name = ?"
        await self._db.transact(lambda db: db.execute(query, (ending, time.time(), name)).rowcount)
        await self._db.compact()

    async def progress(self, name: str) -> Json:
        """How many pages should be in the cache, how many URLs wait, and what came of the others in the last pass."""
        counts = "SELECT outcome, count(*), sum(is_kept) FROM urls WHERE collection = ? AND rank > 0 GROUP BY 1"
        failures = "SELECT url, error FROM urls WHERE collection = ? AND outcome = 'failed' AND rank > 0 LIMIT ?"

        def work(db: sqlite3.Connection) -> Json:
            rows = db.execute(counts, (name,)).fetchall()
            outcomes = {outcome: count for outcome, count, _ in rows}
            return {
                "kept": sum(kept for outcome, _, kept in rows if outcome != Outcome.REMOVED),
                "queued": outcomes.pop(None, 0),
                "outcomes": outcomes,
                "failures": [
                    {"url": url, **orjson.loads(error)} for url, error in db.execute(failures, (name, _PROBLEMS_SHOWN))
                ],
            }

        return await self._db.transact(work)

    async def remove(self, name: str) -> None:
        await self._db.transact(lambda db: db.execute("DELETE FROM collections WHERE name = ?", (name,)).rowcount)
        self._db.drop_damaged()
        await self._db.compact()

    def close(self) -> None:
        self._db.close()


def _enqueue(db: sqlite3.Connection, name: str, links: Sequence[Link]) -> int:
    last = "SELECT coalesce(max(rowid), 0) FROM urls"
    [before] = db.execute(last).fetchone()
    db.execute(_ENQUEUE, {"name": name, "links": orjson.dumps(list(map(tuple, links))).decode()})
    return int(db.execute(last).fetchone()[0] - before)


def _pack(links: list[str]) -> bytes:
    return zlib.compress("\n".join(links).encode())


def _unpack(packed: bytes) -> list[str]:
    return zlib.decompress(packed).decode().split()
