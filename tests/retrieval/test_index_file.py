"""index.db follows the cache: what leaves the cache leaves it, and it is built anew when it is lost."""

import json
from contextlib import suppress

import pytest

from gateway.retrieval.analysis.parts import token
from gateway.retrieval.analysis.terms import terms
from rig import eventually, page
from rig.library import KETTLE, PUMP, ask, keep, manual, urls


def index_has(gateway, word):
    """Whether any of the word's tokens can be read in the files. FTS5 leaves out what one shares with the last."""
    tail = token(next(iter(terms(word, "en"))).text, 0)[2:-1].encode()
    for name in ("index.db-wal", "index.db"):  # The log may be folded into the file, and deleted, meanwhile.
        with suppress(FileNotFoundError):
            if tail in (gateway.profile / "cache" / name).read_bytes():
                return True
    return False


@pytest.fixture
def indexed(unstarted, origin):
    """A daemon whose index file holds a fetched page on pumps, and a collection with one on kettles."""
    unstarted.set_clock(0)
    gateway = unstarted.start()
    keep(gateway, origin, "/pump", manual("Pumps", PUMP))
    url = origin.serve("/docs/", manual("Kettles", KETTLE), type="text/markdown")
    assert json.loads(gateway.cli("library", "add", url, "--json").stdout)["state"] == "complete"
    assert index_has(gateway, "impeller")
    assert index_has(gateway, "vinegar")
    return gateway


def test_clearing_the_cache_and_removing_a_collection_leave_no_word_in_the_file(indexed, origin):
    indexed.admin("cache_clear")
    assert (index_has(indexed, "impeller"), urls(ask(indexed, "impeller"))) == (False, [])
    assert urls(ask(indexed, "vinegar")) == [origin.url("/docs/")]
    indexed.admin("library_remove", url=origin.url("/docs/"))
    assert (index_has(indexed, "vinegar"), urls(ask(indexed, "vinegar"))) == (False, [])


@pytest.mark.parametrize("how", ["expired", "evicted", "gone", "changed"])
def test_a_page_that_leaves_the_cache_leaves_the_answers_at_once_and_then_the_file(indexed, origin, how):
    if how == "expired":
        indexed.advance(8 * 86_400)
    elif how == "evicted":
        indexed.configure(cache={"maxEntries": 1})
        page(indexed.fetch(origin.serve("/other", "another page")))
    else:
        indexed.fetch(origin.serve("/pump", "Sold out.", status=404 if how == "gone" else 200), fresh=True)
    assert urls(ask(indexed, "impeller")) == []
    indexed.advance(2 * 3600)
    indexed.stop()
    indexed.start()
    eventually(lambda: not index_has(indexed, "impeller"))
    assert index_has(indexed, "vinegar")


@pytest.mark.parametrize("content", [None, b"", b"not a database" * 999])
def test_a_deleted_or_damaged_file_loses_no_answer(indexed, origin, content):
    path = indexed.profile / "cache/index.db"
    path.unlink() if content is None else path.write_bytes(content)
    assert urls(ask(indexed, "impeller")) == [origin.url("/pump")]
    assert urls(ask(indexed, "vinegar")) == [origin.url("/docs/")]


def test_with_keep_0_a_page_is_found_only_within_its_ttl(unstarted, origin):
    unstarted.configure(cache={"keep": 0})
    unstarted.set_clock(0)
    url = keep(unstarted.start(), origin, "/pump", manual("Pumps", PUMP))
    assert urls(ask(unstarted, "impeller")) == [url]
    unstarted.advance(3601)
    assert urls(ask(unstarted, "impeller")) == []
