"""Stores that are damaged, or from a newer version."""

import os
import random
import sqlite3
from contextlib import closing

import pytest

from rig import code, eventually, numbered, page

CACHE, LEDGER, AUDIT = STORES = ["cache/cache.db", "state/ledger.db", "state/audit.db"]
TEXT = numbered(1000)
PAGE = 4096
REMEDY = "ledger.db is damaged. Stop the daemon and move the file away"


def overwrite(path, start=0):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(random.Random(0).randbytes(path.stat().st_size - start))


HARMS = {
    "overwritten": overwrite,
    "overwritten past the schema": lambda path: overwrite(path, 2 * PAGE),
    "cut short": lambda path: os.truncate(path, 2 * PAGE),
    "emptied": lambda path: os.truncate(path, 0),
}
each_harm = pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)


def harm_under_the_daemon(gateway, store, harm):
    """Emptying the log puts all that is stored in the file, and makes the daemon read it from there."""
    gateway.admin("status")  # Writes out the audit rows and recency marks.
    with closing(sqlite3.connect(gateway.profile / store)) as db:
        eventually(lambda: db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0)
    harm(gateway.profile / store)


@each_harm
def test_at_start_a_damaged_cache_and_audit_are_set_aside_but_a_damaged_ledger_fails_closed(unstarted, origin, harm):
    gateway = unstarted.start()
    assert gateway.fetch(url := origin.serve("/", TEXT))["ok"]
    assert gateway.stop() == 0
    paths = [gateway.profile / store for store in STORES]
    for path in paths:
        harm(path)
    cache, ledger, audit = (path.read_bytes() for path in paths)
    refused = gateway.cli("serve")
    assert (refused.returncode, REMEDY in refused.stderr) == (4, True)
    kept = [f"{CACHE}.damaged", LEDGER, f"{AUDIT}.damaged"]
    assert [(gateway.profile / name).read_bytes() for name in kept] == [cache, ledger, audit]
    (gateway.profile / LEDGER).rename(gateway.profile / "away")
    gateway.start()
    assert [page(gateway.fetch(url))["cached"] for _ in range(2)] == [False, True]
    assert (gateway.spent(), len(gateway.audit(10))) == (1, 2)


def test_a_cache_and_audit_damaged_while_running_are_set_aside_and_no_call_fails(unstarted, origin):
    gateway = unstarted.start()
    urls = [origin.serve(f"/{number}", TEXT) for number in range(4)]
    for name, harm in HARMS.items():
        stored = gateway.fetch(urls[0])["data"]["responseId"]
        for store in (CACHE, AUDIT):
            harm_under_the_daemon(gateway, store, harm)
        with gateway.connect() as client:
            sent = [client.start_fetch(url) for url in urls]
            replies = client.read_rest()
        assert [(reply["id"], code(reply)) for reply in replies] == [(each, "ok") for each in sent], name
        assert code(gateway.get(stored)) == "not_found", name
        assert gateway.get(replies[0]["data"]["responseId"], offset=30_000)["data"]["content"] == TEXT[30_000:]
        assert page(gateway.fetch(urls[0]))["cached"]
        assert gateway.audit()[0]["cache"] == "hit"
        assert {path.name for path in gateway.profile.rglob("*.damaged")} == {"cache.db.damaged", "audit.db.damaged"}
        gateway.admin("cache_clear")
        assert not list(gateway.profile.glob("cache/*.damaged*"))  # It holds the text of pages too.
    assert gateway.spent() == len(origin.requests)


def test_damage_to_any_one_page_of_the_cache_fails_no_call_and_changes_no_text(unstarted, origin):
    def spoil(path):
        assert path.stat().st_size > number * PAGE
        with path.open("r+b") as file:
            file.seek(number * PAGE)
            file.write(chance.randbytes(PAGE))

    unstarted.configure(maxInlineContentChars=9000)
    gateway, chance, text = unstarted.start(), random.Random(4), numbered(500)
    url = origin.serve("/", text)
    for number in range(17):
        harm_under_the_daemon(gateway, CACHE, overwrite)  # For a new file each time.
        assert gateway.fetch(url)["ok"]
        harm_under_the_daemon(gateway, CACHE, spoil)
        for fresh in (False, True):
            reply = gateway.fetch(url, fresh=fresh)
            assert text.startswith(page(reply)["content"]), number
        rest = gateway.get(reply["data"]["responseId"], offset=9000, limit=8000)
        assert text[9000:].startswith(rest["data"]["content"]), number


@pytest.mark.parametrize("table", ["texts", "facts"])
def test_damage_that_sqlite_cannot_see_loses_that_page_alone(unstarted, origin, table):
    def flip(path):
        with closing(sqlite3.connect(path)) as db:
            [(body,)] = db.execute(f"SELECT body FROM {table} ORDER BY rowid LIMIT 1")
        with path.open("r+b") as file:
            file.seek(file.read().index(body[:64]) + 40)
            file.write(bytes([body[40] ^ 1]))

    gateway = unstarted.start()
    stored = gateway.fetch(url := origin.serve("/", TEXT))["data"]["responseId"]
    assert gateway.fetch(other := origin.serve("/other", "Another page."))["ok"]
    gateway.stop()
    gateway.kill()
    harm_under_the_daemon(gateway.start(), CACHE, flip)  # Restarted, so that it has no copy in memory.
    assert code(gateway.get(stored)) == "not_found"
    assert [page(gateway.fetch(url))["cached"] for _ in range(2)] == [False, True]
    assert page(gateway.fetch(other))["cached"]
    assert gateway.get(gateway.fetch(url)["data"]["responseId"], offset=30_000)["data"]["content"] == TEXT[30_000:]


@each_harm
def test_a_ledger_damaged_while_running_lets_nothing_leave_until_the_remedy(unstarted, origin, dns, harm):
    gateway = unstarted.start()
    assert gateway.fetch(cached := origin.serve("/", "fine"))["ok"]
    harm_under_the_daemon(gateway, LEDGER, harm)
    unpaid = origin.url(host="unpaid.test")
    for reply in (gateway.fetch(unpaid), gateway.search("cats"), gateway.fetch(unpaid)):
        assert (code(reply), REMEDY in reply["error"]["message"]) == ("internal", True)
    assert set(dns.queries) == {"site.test"}
    assert page(gateway.fetch(cached))["cached"]
    assert gateway.stop() == 0
    (gateway.profile / LEDGER).rename(gateway.profile / "away")
    assert gateway.start().fetch(unpaid)["ok"]


def test_damage_to_the_ledger_that_goes_unnoticed_frees_no_budget(unstarted, origin):
    unstarted.configure(budget={"perHour": 3})
    gateway = unstarted.start()
    assert gateway.fetch(url := origin.serve("/", "fine"))["ok"]
    overwrite(gateway.profile / LEDGER)  # The daemon has these pages in memory.
    assert [code(gateway.fetch(url, fresh=True)) for _ in range(3)][-1] in ("budget_exhausted", "internal")
    assert len(origin.requests) <= 3


@pytest.mark.parametrize("store", [*STORES, "state/pages.db"])
def test_a_store_from_a_newer_version_is_refused_untouched(unstarted, tmp_path, store):
    (path := unstarted.profile / store).parent.mkdir()
    with closing(sqlite3.connect(newer := tmp_path / path.name)) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE future (x); PRAGMA user_version = 99")
        killed = {part.name: part.read_bytes() for part in tmp_path.glob("*") if not part.name.endswith("-shm")}
    for files in ({path.name: newer.read_bytes()}, killed):  # After a kill, only the log has the version.
        for name, content in files.items():
            path.with_name(name).write_bytes(content)
        refused = unstarted.cli("serve")
        assert (refused.returncode, "newer webward" in refused.stderr) == (4, True)
        left = [part for part in path.parent.glob(f"{path.name}*") if not part.name.endswith("-shm")]
        assert {part.name: part.read_bytes() for part in left} == files
