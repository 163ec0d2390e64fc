"""The shared cache, and the stored responses that point into it.

A document stays while it is a usable cache entry or a live response holds it. Past the bounds the least recently used
go, those that no response holds first. What was stored last is never evicted, so a new id always works.
"""

import hashlib
import secrets
import sqlite3
import time
import zlib
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TypeVar

import orjson
from cachetools import LRUCache

import config_schema
from gateway.common.wire import Json
from gateway.state import cache_schema
from gateway.state.database import Database
from gateway.state.documents import Document, Item, Page, Response, Search

T = TypeVar("T")

ID_CHARS = 24
REVALIDATE_SECONDS = 86_400
"""How long an expired page with an ETag or Last-Modified is kept, in the hope of a 304."""

_KINDS: dict[str, type[Document]] = {"page": Page, "search": Search}
_COLUMNS = {column.name for column in fields(Document)}
_LOST = "EXISTS (SELECT 1 FROM holds WHERE response = responses.id AND document NOT IN (SELECT id FROM documents))"
_MEMORY_BYTES = 8 * 2**20


class Cache:
    def __init__(self, path: Path) -> None:
        self._db = Database(path, cache_schema.MIGRATIONS, expendable=True)
        # Documents never change, so a copy cannot go stale. Whether one is still stored is always asked of the file.
        self._in_memory = LRUCache[str, tuple[Document, int]](_MEMORY_BYTES, getsizeof=lambda kept: kept[1])
        self._used: dict[str, float] = {}
        self._renewed: dict[str, float] = {}

    def find(self, key: str) -> Document | None:
        """The entry under `key`, fresh or not."""
        return self._load("key", key)

    def document(self, document_id: str) -> Document | None:
        return self._load("id", document_id)

    def response(self, response_id: str, ttl: float) -> Response | None:
        row = self._live_response("id", response_id, ttl)
        return None if row is None else Response(row["id"], row["noun"], orjson.loads(row["items"]))

    async def put(
        self,
        replaces: Sequence[str],
        name: str,
        document: Document,
        bounds: config_schema.Cache,
        *,
        unless_since: float | None,
    ) -> None:
        """Drop the entries under the keys in `replaces`, and store `document` if it has a key.

        Nothing changes if one of those entries was stored after `unless_since`.
        """

        def work(db: sqlite3.Connection) -> None:
            # The upper bound ignores an entry from the future, which only means that the clock was set back.
            newer = "SELECT 1 FROM documents WHERE key = ? AND stored_at BETWEEN ? AND ?"
            if unless_since and any(db.execute(newer, (key, unless_since, time.time())).fetchone() for key in replaces):
                return
            db.executemany("UPDATE documents SET key = NULL WHERE key = ?", [(key,) for key in replaces])
            if document.key is not None and document.size <= bounds.max_bytes:
                _insert(db, name, document, document.key)
            cache_schema.evict(db, bounds, spared={document.id})

        await self._write(work)
        self._keep_in_memory(document, document.size)

    async def store_response(
        self, noun: str, items: list[Item], documents: Sequence[Document], bounds: config_schema.Cache
    ) -> str:
        """Store a response and return its id. The same items always get the same id, for as long as it lives."""
        encoded = orjson.dumps(items)
        digest = _digest(noun, encoded)
        known = self._live_response("digest", digest, bounds.ttl)
        if known and not known["lost"]:
            self.renew(known["id"])
            return str(known["id"])
        names = {item["document"]: item["name"] for item in items}

        def work(db: sqlite3.Connection) -> str:
            [(response_id,)] = db.execute(
                "INSERT INTO responses VALUES (?, ?, ?, ?, ?) "
                "ON CONFLICT (digest) DO UPDATE SET given_at = excluded.given_at RETURNING id",
                (secrets.token_hex(ID_CHARS // 2), digest, noun, encoded, time.time()),
            )
            for document in documents:
                if not db.execute("SELECT 1 FROM documents WHERE id = ?", (document.id,)).fetchone():
                    _insert(db, names[document.id], document, key=None)
                db.execute("INSERT OR IGNORE INTO holds VALUES (?, ?)", (response_id, document.id))
            cache_schema.evict(db, bounds, spared={response_id, *(document.id for document in documents)})
            return str(response_id)

        return await self._write(work)

    async def embeddings(self, digest: str, model_id: str, /) -> bytes | None:
        row = self._db.look_up("SELECT vectors FROM embeddings WHERE digest = ? AND model = ?", digest, model_id)
        return row["vectors"] if row else None

    async def store_embeddings(self, digest: str, model_id: str, vectors: bytes, /) -> None:
        """They are kept for as long as some document with that digest is."""

        def work(db: sqlite3.Connection) -> None:
            db.execute("DELETE FROM embeddings WHERE digest = ?", (digest,))
            if db.execute("SELECT 1 FROM documents WHERE digest = ?", (digest,)).fetchone():
                db.execute("INSERT INTO embeddings VALUES (?, ?, ?)", (digest, model_id, vectors))

        await self._write(work)

    def renew(self, response_id: str) -> None:
        self._renewed[response_id] = time.time()

    async def retain(self, prefix: str) -> None:
        """Stop every entry whose key lacks `prefix` from being a hit. Stored responses are not affected."""
        query = "UPDATE documents SET key = NULL WHERE key NOT GLOB ?"
        await self._write(lambda db: db.execute(query, (f"{prefix}*",)).rowcount)

    async def flush(self) -> None:
        if self._used or self._renewed:
            await self._write(lambda db: None)

    async def sweep(self, bounds: config_schema.Cache) -> None:
        await self._write(lambda db: cache_schema.expire(db, bounds.ttl))
        await self._write(lambda db: cache_schema.evict(db, bounds, spared=cache_schema.newest_holds(db)))
        await self._db.compact()

    async def totals(self) -> Json:
        entries, size = await self._db.transact(lambda db: cache_schema.totals(db, "documents"))
        return {"entries": entries, "bytes": size}

    async def entries(self, bounds: config_schema.Cache) -> list[Json]:
        query = """
            SELECT kind, name, bytes, stored_at AS storedAt, used_at AS usedAt, held,
                   iif(key IS NULL, NULL, stored_at + min(max_age, ?)) AS expiresAt
            FROM documents ORDER BY used_at DESC
        """

        def work(db: sqlite3.Connection) -> list[Json]:
            cache_schema.expire(db, bounds.ttl)
            return [{**row, "held": bool(row["held"])} for row in db.execute(query, (bounds.ttl,))]

        return await self._write(work)

    async def clear(self) -> int:
        def work(db: sqlite3.Connection) -> int:
            self._db.drop_damaged()
            db.execute("DELETE FROM responses")
            return db.execute("DELETE FROM documents").rowcount

        removed = await self._write(work)
        self._in_memory.clear()
        await self._db.compact()
        return removed

    def close(self) -> None:
        self._db.close()

    def _load(self, column: str, value: str) -> Document | None:
        if (found := self._db.look_up(f"SELECT id FROM documents WHERE {column} = ?", value)) is None:
            return None
        self._used[found["id"]] = time.time()
        return kept[0] if (kept := self._in_memory.get(found["id"])) else self._read(found["id"])

    def _read(self, document_id: str) -> Document | None:
        row = self._db.look_up("SELECT * FROM documents JOIN bodies USING (id) WHERE id = ?", document_id)
        if row is None:
            return None
        if row["checksum"] not in (None, _checksum(row["id"], row["kind"], row["facts"], row["content"])):
            self._db.report_damage()
            return None
        document = _KINDS[row["kind"]](**{name: row[name] for name in _COLUMNS}, **orjson.loads(row["facts"]))
        self._keep_in_memory(document, row["bytes"])
        return document

    def _keep_in_memory(self, document: Document, size: int) -> None:
        if size < _MEMORY_BYTES // 4:
            self._in_memory[document.id] = document, max(size, _MEMORY_BYTES // 1024)  # Its URLs take room too.

    def _live_response(self, column: str, value: str | bytes, ttl: float) -> sqlite3.Row | None:
        row = self._db.look_up(f"SELECT *, {_LOST} AS lost FROM responses WHERE {column} = ?", value)
        if row and row["digest"] != _digest(row["noun"], row["items"]):
            self._db.report_damage()
            return None
        return row if row and self._renewed.get(row["id"], row["given_at"]) > time.time() - ttl else None

    async def _write(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Pending recency marks and renewals are written first, in the same transaction, so that eviction sees them."""
        used, self._used = self._used, {}
        renewed = self._renewed.copy()  # Callers rely on these, so they are kept until they are committed.

        def marked(db: sqlite3.Connection) -> T:
            db.executemany("UPDATE documents SET used_at = ? WHERE id = ?", [(at, key) for key, at in used.items()])
            db.executemany("UPDATE responses SET given_at = ? WHERE id = ?", [(at, key) for key, at in renewed.items()])
            return work(db)

        result = await self._db.transact(marked)
        self._renewed = dict(self._renewed.items() - renewed.items())
        return result


def _digest(noun: str, items: bytes) -> bytes:
    return hashlib.sha256(noun.encode() + items).digest()


def _checksum(document_id: str, kind: str, facts: bytes, content: str) -> int:
    return zlib.crc32(content.encode(), zlib.crc32(f"{document_id}{kind}".encode() + facts))


def _insert(db: sqlite3.Connection, name: str, document: Document, key: str | None) -> None:
    facts = {fact.name: getattr(document, fact.name) for fact in fields(document) if fact.name not in _COLUMNS}
    kind = "page" if isinstance(document, Page) else "search"
    grace = REVALIDATE_SECONDS if facts.get("conditions") else 0
    db.execute(
        "INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ? IN (SELECT document FROM holds), ?)",
        (
            document.id,
            key,
            kind,
            name,
            document.size,
            document.stored_at,
            document.max_age,
            grace,
            time.time(),
            document.id,
            document.digest,
        ),
    )
    body = orjson.dumps(facts), document.content
    db.execute("INSERT INTO bodies VALUES (?, ?, ?, ?)", (document.id, *body, _checksum(document.id, kind, *body)))
