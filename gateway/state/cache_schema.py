"""The cache's tables, and what is dropped from them. Storing one document costs the same however many there are."""

import sqlite3
import time
from collections.abc import Collection
from contextlib import closing

import config_schema

MAX_RESPONSES = 10_000
MAX_RESPONSE_BYTES = 16 * 2**20
"""Of the URLs and queries that responses list. Making a response costs an agent nothing."""

MIGRATIONS = [
    """
    CREATE TABLE documents (
        id TEXT PRIMARY KEY, key TEXT UNIQUE, kind TEXT NOT NULL, name TEXT NOT NULL, bytes INTEGER NOT NULL,
        stored_at REAL NOT NULL, max_age REAL NOT NULL, grace REAL NOT NULL, used_at REAL NOT NULL
    );
    CREATE INDEX documents_by_use ON documents (used_at);
    -- Apart from the row above, so that marking a use does not rewrite a megabyte.
    CREATE TABLE bodies (id TEXT PRIMARY KEY REFERENCES documents ON DELETE CASCADE, facts BLOB, content TEXT);
    CREATE TABLE responses (
        id TEXT PRIMARY KEY, digest BLOB UNIQUE, noun TEXT NOT NULL, items BLOB NOT NULL, given_at REAL NOT NULL
    );
    CREATE INDEX responses_by_age ON responses (given_at);
    CREATE TABLE holds (
        response TEXT REFERENCES responses ON DELETE CASCADE, document TEXT, PRIMARY KEY (response, document)
    ) WITHOUT ROWID;
    CREATE INDEX holds_by_document ON holds (document)
    """,
    "ALTER TABLE bodies ADD COLUMN checksum INTEGER",  # SQLite notices damage to its own structure, but not to text.
    """
    ALTER TABLE documents ADD COLUMN held INTEGER NOT NULL DEFAULT 0;
    UPDATE documents SET held = id IN (SELECT document FROM holds);
    DROP INDEX documents_by_use;
    CREATE INDEX documents_by_worth ON documents (held, used_at);
    CREATE INDEX documents_unwanted ON documents (held, key) WHERE key IS NULL;
    CREATE TRIGGER hold AFTER INSERT ON holds BEGIN UPDATE documents SET held = 1 WHERE id = new.document; END;
    CREATE TRIGGER let_go AFTER DELETE ON holds BEGIN
        UPDATE documents SET held = EXISTS (SELECT 1 FROM holds WHERE document = id) WHERE id = old.document;
    END;
    CREATE TABLE totals AS
        SELECT 'documents' AS name, count(*) AS entries, coalesce(sum(bytes), 0) AS bytes FROM documents
        UNION ALL SELECT 'responses', count(*), coalesce(sum(length(items)), 0) FROM responses;
    CREATE TRIGGER document_in AFTER INSERT ON documents BEGIN
        UPDATE totals SET entries = entries + 1, bytes = bytes + new.bytes WHERE name = 'documents';
    END;
    CREATE TRIGGER document_out AFTER DELETE ON documents BEGIN
        UPDATE totals SET entries = entries - 1, bytes = bytes - old.bytes WHERE name = 'documents';
    END;
    CREATE TRIGGER response_in AFTER INSERT ON responses BEGIN
        UPDATE totals SET entries = entries + 1, bytes = bytes + length(new.items) WHERE name = 'responses';
    END;
    CREATE TRIGGER response_out AFTER DELETE ON responses BEGIN
        UPDATE totals SET entries = entries - 1, bytes = bytes - length(old.items) WHERE name = 'responses';
    END
    """,
    """
    ALTER TABLE documents ADD COLUMN digest TEXT;
    CREATE INDEX documents_by_digest ON documents (digest);
    CREATE TABLE embeddings (digest TEXT PRIMARY KEY, model TEXT NOT NULL, vectors BLOB NOT NULL);
    CREATE TRIGGER embeddings_in AFTER INSERT ON embeddings BEGIN
        UPDATE totals SET bytes = bytes + length(new.vectors) WHERE name = 'documents';
    END;
    CREATE TRIGGER embeddings_out AFTER DELETE ON embeddings BEGIN
        UPDATE totals SET bytes = bytes - length(old.vectors) WHERE name = 'documents';
    END;
    CREATE TRIGGER last_copy_out AFTER DELETE ON documents BEGIN
        DELETE FROM embeddings WHERE digest = old.digest
        AND NOT EXISTS (SELECT 1 FROM documents WHERE digest = old.digest);
    END
    """,
]


def totals(db: sqlite3.Connection, table: str) -> tuple[int, int]:
    """Its entries and their bytes."""
    entries, size = db.execute("SELECT entries, bytes FROM totals WHERE name = ?", (table,)).fetchone()
    return entries, size


def expire(db: sqlite3.Connection, ttl: float) -> None:
    """This reads every row, so it is for the sweep."""
    values = {"now": time.time(), "ttl": ttl}
    db.execute("UPDATE documents SET key = NULL WHERE stored_at > :now AND key IS NOT NULL", values)
    _drop_unwanted(db, ttl)
    db.execute("DELETE FROM documents WHERE held = 0 AND stored_at + min(max_age, :ttl) + grace <= :now", values)


def evict(db: sqlite3.Connection, bounds: config_schema.Cache, spared: Collection[str]) -> None:
    """Bring both tables within their bounds, without dropping any of the `spared` ids."""
    oldest = "SELECT id, length(items) FROM responses ORDER BY given_at"
    _trim(db, "responses", oldest, MAX_RESPONSES, MAX_RESPONSE_BYTES, spared)
    _drop_unwanted(db, bounds.ttl)
    cheapest = """
        SELECT id, bytes + coalesce(length(vectors), 0) FROM documents LEFT JOIN embeddings USING (digest)
        ORDER BY held, used_at
    """
    _trim(db, "documents", cheapest, bounds.max_entries, bounds.max_bytes, spared)


def newest_holds(db: sqlite3.Connection) -> set[str]:
    query = "SELECT document FROM holds WHERE response = (SELECT id FROM responses ORDER BY given_at DESC LIMIT 1)"
    return {document for (document,) in db.execute(query)}


def _drop_unwanted(db: sqlite3.Connection, ttl: float) -> None:
    values = {"now": time.time(), "ttl": ttl}
    # After the clock is set back, what is stamped in the future would outlast everything else.
    db.execute("UPDATE responses SET given_at = :now WHERE given_at > :now", values)
    db.execute("UPDATE documents SET used_at = :now WHERE held IN (0, 1) AND used_at > :now", values)
    db.execute("DELETE FROM responses WHERE given_at <= :now - :ttl", values)
    db.execute("DELETE FROM documents INDEXED BY documents_unwanted WHERE key IS NULL AND held = 0")


def _trim(
    db: sqlite3.Connection, table: str, in_order: str, most: int, most_bytes: int, spared: Collection[str]
) -> None:
    (entries, size), victims = totals(db, table), []
    with closing(db.execute(in_order)) as rows:
        while (entries > most or size > most_bytes) and (row := rows.fetchone()):
            if row[0] not in spared:
                victims.append((row[0],))
                entries, size = entries - 1, size - row[1]
    db.executemany(f"DELETE FROM {table} WHERE id = ?", victims)
