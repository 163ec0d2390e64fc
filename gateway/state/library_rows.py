"""The stored pages as a library: who fetched each, and which of them an agent's scope takes in."""

import sqlite3
from collections.abc import Mapping
from operator import itemgetter
from typing import NamedTuple

import orjson

import config_schema
from gateway.state.cache_eviction import KEPT_UNTIL, lifetimes


class Scope(NamedTuple):
    agent: str
    account: str
    is_box: bool
    """Whether it takes in what other agents fetched."""
    secret_accounts: list[str]
    """Those whose pages no other agent may find."""
    is_operator: bool = False
    """Whether it takes in every page."""


Listed = tuple[str, int, str, str, str]
"""A page's document id, the id of its text, the URL asked for, the URL that answered, and its `origins` column."""
Dated = tuple[float, Listed]
"""With the time at which it was stored."""


def record_fetchers(db: sqlite3.Connection, fetched: Mapping[tuple[str, str], bool]) -> bool:
    """`fetched` says, by cache key and account, whether others must not learn of a fetch. True if any is news."""
    return (
        db.executemany(
            "INSERT INTO fetchers VALUES (?, ?, ?) "
            "ON CONFLICT DO UPDATE SET is_secret = excluded.is_secret WHERE is_secret != excluded.is_secret",
            [(key, account, is_secret) for (key, account), is_secret in fetched.items()],
        ).rowcount
        > 0
    )


def next_expiry(db: sqlite3.Connection, bounds: config_schema.Cache) -> float:
    query = f"SELECT coalesce(min({KEPT_UNTIL}), 9e999) FROM documents WHERE key IS NOT NULL AND {KEPT_UNTIL} > :now"
    return float(db.execute(query, lifetimes(bounds)).fetchone()[0])


def in_collections(db: sqlite3.Connection, url: str | None) -> list[Dated]:
    """The collections' pages, which are for every agent."""
    return _listed(db, "TRUE", {"url": url})


def in_scope(db: sqlite3.Connection, scope: Scope, bounds: config_schema.Cache, url: str | None) -> list[Dated]:
    """The cache's pages, and only those at `url` if it is given. The agent's rules are the caller's to apply."""
    condition = f"""
        key IS NOT NULL AND {KEPT_UNTIL} > :now AND (:is_operator OR coalesce(owner, :agent) = :agent AND EXISTS (
            SELECT 1 FROM fetchers WHERE fetchers.key = documents.key AND (account = :account
                OR :is_box AND NOT is_secret AND account NOT IN (SELECT value FROM json_each(:secret_accounts)))
        ))
    """
    values = scope._asdict() | {"secret_accounts": orjson.dumps(scope.secret_accounts).decode(), "url": url}
    return _listed(db, condition, values | lifetimes(bounds))


def oldest_first(pages: list[Dated]) -> list[Listed]:
    return [listed for _, listed in sorted(pages, key=itemgetter(0))]


def _listed(db: sqlite3.Connection, condition: str, values: Mapping[str, object]) -> list[Dated]:
    # One row of JSON: row by row, this thread would have to win back the GIL from the event loop for each.
    query = f"""
        SELECT json_group_array(json_array(stored_at, json_array(id, library_text, name, final_url, origins)))
        FROM documents WHERE {"(name = :url OR final_url = :url) AND" if values["url"] else ""}
            origins IS NOT NULL AND json_valid(origins) AND {condition}
    """
    listed: list[Dated] = orjson.loads(db.execute(query, values).fetchone()[0])
    return listed
