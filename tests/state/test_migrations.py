"""Files that a released version wrote open whole. The files in `released/` are from commit 891ccb3."""

import asyncio
import gzip
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

import config_schema
from gateway.state import cache_schema
from gateway.state.cache import Cache
from gateway.state.documents import Page
from rig import code

WRITTEN_AT, PAGES, SEARCH = 1798321184, "1491d8a1e8b174379f68137a", "914a238a08d2b0f906c765ae"
AUDITED_AT = 1798525019


def unpack(name, path):
    path.parent.mkdir(0o700)
    path.write_bytes(gzip.decompress(Path(__file__).with_name("released").joinpath(name).read_bytes()))
    return path


@pytest.fixture
def released_cache(unstarted):
    return unpack("cache-3.db.gz", unstarted.profile / "cache/cache.db")


def test_a_released_audit_keeps_its_rows_and_takes_new_ones(unstarted, origin):
    unpack("audit-1.db.gz", unstarted.profile / "state/audit.db")
    unstarted.set_clock(AUDITED_AT + 60 - int(time.time()))
    unstarted.start().fetch(origin.url("/gone"), agent="new")
    assert [(row["seq"], row["agent"], row["decision"], row["code"], row["status"]) for row in unstarted.audit(5)] == [
        (1, "docs", "allowed", None, None),
        (2, "docs", "allowed", None, None),
        (3, "docs", "denied", "address_blocked", None),
        (4, "coder", "failed", "http_status", None),
        (5, "new", "failed", "http_status", 404),
    ]


def test_a_released_caches_responses_can_be_read_searched_and_asked(unstarted, released_cache):
    unstarted.set_clock(WRITTEN_AT + 60 - int(time.time()))
    gateway = unstarted.start()
    first = gateway.get(PAGES, urlIndex=0)["data"]
    assert (first["content"].startswith("# The pump"), first["totalChars"]) == (True, 19903)
    assert gateway.get(PAGES, urlIndex=0, findText="helpdesk")["data"]["leftOut"]
    assert "brass key" in gateway.get(PAGES, urlIndex=0, question="bleeding radiators")["text"]
    assert code(gateway.get(PAGES, urlIndex=1)) == "http_status"
    assert "Passage 1." in gateway.get(SEARCH)["text"]
    assert sorted(entry["kind"] for entry in gateway.admin("cache_list")["entries"]) == [
        "page",
        "search",
    ]


def test_a_released_page_keeps_its_validator_and_lifetime_for_a_304(released_cache):
    with closing(sqlite3.connect(released_cache)) as db:
        [(key,)] = db.execute("SELECT key FROM documents WHERE kind = 'page'")
    with closing(Cache(released_cache)) as cache:
        assert cache.find(key).headers == {"ETag": '"v1"', "Cache-Control": "max-age=900"}


def test_a_released_body_that_is_damaged_is_dropped_alone(released_cache):
    with closing(sqlite3.connect(released_cache)) as db, db:
        ids = dict(db.execute("SELECT kind, id FROM documents"))
        db.execute("UPDATE bodies SET content = 'x' || content WHERE id = ?", (ids["page"],))
    with closing(Cache(released_cache)) as cache:
        assert cache.document(ids["page"]) is None
        assert "Passage 1." in cache.document(ids["search"]).content


def test_a_cache_of_the_first_format_opens_whole(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "cache.db")) as db:
        db.executescript(f"""{cache_schema.MIGRATIONS[0]}; PRAGMA user_version = 1;
            INSERT INTO documents VALUES ('d', 'k', 'page', 'n', 4, 1, 9, 0, 1),
                ('e', NULL, 'page', 'n', 3, 1, 9, 0, 1);
            INSERT INTO bodies SELECT id, CAST('{{"title": "t", "chain": []}}' AS BLOB), 'text' FROM documents;
            INSERT INTO responses VALUES ('r', 'x', 'url', '[]', 1); INSERT INTO holds VALUES ('r', 'e')""")
    with closing(Cache(path)) as cache:
        assert cache.find("k").content == cache.document("e").content == "text"
        assert asyncio.run(cache.totals()) == {"entries": 1, "bytes": 7}


def test_embeddings_last_as_long_as_some_copy_of_their_text(tmp_path):
    async def run(cache):
        async def put(text):
            page = Page(title="", content=text, key="key")
            await cache.put(["key"], "name", page, config_schema.Cache(), unless_since=None)
            return page

        page = await put("text")
        await cache.store_embeddings(page.digest, "model", b"vectors")
        await cache.store_embeddings("of no stored page", "model", b"vectors")
        await put("text")
        assert await cache.embeddings(page.digest, "model") == b"vectors"
        assert await cache.embeddings(page.digest, "another model") is None
        await put("other")
        assert await cache.embeddings(page.digest, "model") is None

    with closing(Cache(tmp_path / "cache.db")) as cache:
        asyncio.run(run(cache))
