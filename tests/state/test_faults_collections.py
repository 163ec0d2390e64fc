"""What damage to either store of pages costs a collection."""

import asyncio
import os
import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from gateway.state.cache import Cache
from gateway.state.documents import Page
from rig import eventually
from rig.sites import Site, collection, kept_text, word

PAGE = 4096
URLS = [f"https://site.test/docs/{number}" for number in range(60)]


def crawl(gateway, op, url):
    gateway.admin(op, url=url)
    eventually(lambda: collection(gateway)["state"] == "complete", 60)


def answers(gateway, question):
    return [each["url"] for each in gateway.kept(question=question)["data"]["passages"]]


def spoil(path, number):
    with path.open("r+b") as file:
        file.seek(number * PAGE)
        file.write(random.Random(number).randbytes(PAGE))


def spoil_table(path, name):
    """Emptying the log makes a running daemon read the file."""
    with closing(sqlite3.connect(path)) as db:
        eventually(lambda: db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0)
        [(root,)] = db.execute("SELECT rootpage FROM sqlite_schema WHERE name = ?", (name,))
    spoil(path, root - 1)


def test_nothing_that_happens_to_the_cache_costs_a_collection_a_page(unstarted, origin):
    gateway, paths = unstarted.start(), Site(origin).manual(3)
    crawl(gateway, "library_add", origin.url("/docs/"))
    cache = gateway.profile / "cache/cache.db"
    harms = [
        lambda: gateway.admin("cache_clear"),
        lambda: spoil_table(cache, "sqlite_autoindex_texts_1"),  # Only the library's worker meets this.
        lambda: spoil_table(cache, "documents"),
        lambda: shutil.rmtree(cache.parent) or eventually(lambda: "was deleted" in gateway.log and cache.exists()),
    ]
    for number, harm in enumerate(harms):
        gateway.fetch(other := origin.serve(f"/other{number}", f"About {word(paths[1])} too."))
        assert set(answers(gateway, word(paths[1]))) == {other, origin.url(paths[1])}
        harm()
        gateway.admin("status")
        assert origin.url(paths[1]) in answers(gateway, word(paths[1])), number
        assert (collection(gateway)["pages"], collection(gateway)["lost"]) == (4, 0)
        gateway.admin("cache_clear")
    assert (gateway.profile / "state/pages.db").stat().st_mode & 0o077 == 0


def test_a_damaged_page_of_a_collection_is_reported_lost_and_update_reads_it_again(unstarted, origin):
    gateway, paths = unstarted.start(), Site(origin).manual(3)
    crawl(gateway, "library_add", origin.url("/docs/"))
    gateway.stop()
    with closing(sqlite3.connect(gateway.profile / "state/pages.db")) as db, db:
        db.execute("UPDATE texts SET body = substr(body, 2) WHERE id = (SELECT max(id) FROM texts)")
    gateway.start()
    assert sum(bool(kept_text(gateway, origin.url(path))) for path in paths) == 3
    assert (collection(gateway)["pages"], collection(gateway)["lost"]) == (3, 1)
    crawl(gateway, "library_update", origin.url("/docs/"))
    assert all(kept_text(gateway, origin.url(path)) for path in paths)

    spoil_table(gateway.profile / "state/pages.db", "sqlite_autoindex_documents_1")
    assert all(eventually(lambda path=path: kept_text(gateway, origin.url(path))) for path in paths)
    assert answers(gateway, word(paths[1])) == [origin.url(paths[1])]
    assert (gateway.profile / "state/pages.db.damaged").exists()
    gateway.admin("library_remove", url=origin.url("/docs/"))
    assert not list(gateway.profile.glob("state/*.damaged*"))


def text_of(url):
    return random.Random(url).randbytes(1500).hex()


def open_cache(folder):
    return closing(Cache(folder / "cache.db", folder / "pages.db"))


def whole_pages(folder):
    with open_cache(folder) as cache:
        found = {url: page.content for url in URLS if (page := cache.pinned(url))}
    assert found == {url: text_of(url) for url in found}
    return len(found)


@pytest.fixture
def pages(tmp_path):
    with open_cache(tmp_path) as cache:
        for url in URLS:
            asyncio.run(cache.pin("https://site.test/docs/", Page(title="", content=text_of(url), chain=[url])))
    return tmp_path / "pages.db"


def test_damage_to_part_of_the_collections_file_loses_only_the_pages_that_need_that_part(pages):
    whole, kept = pages.read_bytes(), []
    with closing(sqlite3.connect(pages)) as db:
        query = "SELECT rootpage - 1 FROM sqlite_schema WHERE name IN ('documents', 'facts', 'texts')"
        roots = {root for (root,) in db.execute(query)}
    for number in sorted(set(range(1, len(whole) // PAGE, 2)) - roots):
        pages.write_bytes(whole)
        spoil(pages, number)
        kept.append(whole_pages(pages.parent))
    assert min(kept) >= 35, kept
    assert sorted(kept)[len(kept) // 2] >= 58, kept


def test_a_collections_file_that_was_cut_short_keeps_its_earlier_pages(pages):
    os.truncate(pages, pages.stat().st_size - 4 * PAGE)
    assert 35 <= whole_pages(pages.parent) < 60


def test_a_salvage_that_was_killed_is_finished_by_the_next_start(pages):
    shutil.copy(pages, pages.with_name("pages.db.salvaging"))
    with closing(sqlite3.connect(pages)) as db:
        db.executescript("PRAGMA foreign_keys = ON; DELETE FROM documents WHERE rowid > 20")
    assert whole_pages(pages.parent) == 60
    assert not pages.with_name("pages.db.salvaging").exists()
