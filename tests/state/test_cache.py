"""The cache and stored responses: keys, expiry, revalidation and bounds."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from gateway.state import cache_schema
from gateway.state.cache import Cache
from rig import code, eventually, numbered, page, providers
from rig.daemon import Gateway
from rig.web import HTML, redirect, response

LONG = numbered(1000)


@pytest.fixture(scope="module")
def shared_gateway(shared_dns, shared_mocks):
    """With a clock that these tests can move."""
    with closing(Gateway(shared_dns, shared_mocks.url("", "provider.test"))) as gateway:
        gateway.set_clock(0)
        yield gateway.start()


def age(gateway, seconds):
    gateway.set_clock(gateway.clock + seconds)


def is_hit(gateway, url):
    return page(gateway.fetch(url))["cached"]


def test_letter_case_makes_two_entries_and_fragments_one(gateway, origin):
    origin.serve("*", "text")
    assert [is_hit(gateway, origin.url(path)) for path in ("/a#x", "/A", "/a#y", "/a")] == [False, False, True, True]
    assert [request.target for request in origin.requests] == ["/a", "/A"]


def test_a_hit_says_its_age_and_fresh_replaces_it(gateway, origin):
    gateway.fetch(url := origin.serve("/", "old"))
    origin.serve("/", "new")
    age(gateway, 600)
    assert "Cached 10 min ago" in gateway.fetch(url)["text"]
    assert page(gateway.fetch(url, fresh=True))["content"] == page(gateway.fetch(url))["content"] == "new"
    assert len(origin.requests) == 2


@pytest.mark.parametrize(
    ("control", "life"),
    [(None, 3600), ("public, max-age=100", 100), ("max-age=999999", 3600), ("max-age=0", 30), ("No-Cache", 30)],
)
def test_entries_expire(gateway, origin, control, life):
    gateway.fetch(url := origin.serve("/", "text", headers={"Cache-Control": control}))
    age(gateway, life - 10)
    assert is_hit(gateway, url)
    age(gateway, 10)
    assert not is_hit(gateway, url)


def test_a_clock_set_back_does_not_make_an_entry_immortal(gateway, origin):
    gateway.fetch(url := origin.serve("/", "text"))
    age(gateway, -86_400)
    assert [is_hit(gateway, url), is_hit(gateway, url)] == [False, True]


def test_a_slow_download_does_not_replace_a_fresh_one_that_overtook_it(gateway, origin):
    with gateway.connect() as client:
        client.start_fetch(url := origin.hold("/", response("old")))
        eventually(lambda: origin.requests)
        origin.serve("/", "new")
        assert gateway.fetch(url, fresh=True)["ok"]
        origin.gate.set()
        assert page(client.read())["content"] == "old"
    assert page(gateway.fetch(url))["content"] == "new"


@pytest.mark.parametrize(("control", "hits"), [("no-store", [False, False]), ("max-age=100", [True, False])])
@pytest.mark.parametrize("way", ["location", "refresh"])
def test_a_redirect_limits_the_life_of_the_page(gateway, origin, control, hits, way):
    origin.serve("/end", "text")
    origin.route("/on", redirect("/end", 301))
    headers = {"Cache-Control": control}
    stub = response('<meta http-equiv="refresh" content="0;url=/on">', type=HTML, headers=headers)
    gateway.fetch(url := origin.route("/", stub if way == "refresh" else redirect("/on", headers=headers)))
    first = is_hit(gateway, url)
    age(gateway, 100)
    assert [first, is_hit(gateway, url)] == hits


def test_no_store_is_never_a_hit_but_can_be_paged(gateway, origin):
    gateway.fetch(url := origin.serve("/", "cacheable"))
    origin.serve("/", LONG, headers={"Cache-Control": "no-store"})
    stored = gateway.fetch(url, fresh=True)["data"]["responseId"]
    assert not is_hit(gateway, url)
    assert gateway.get(stored, offset=31_000)["data"]["content"] == LONG[31_000:]


@pytest.mark.parametrize(
    ("header", "condition", "value"),
    [("ETag", "If-None-Match", 'W/"v1"'), ("Last-Modified", "If-Modified-Since", "Thu, 01 Jan 2015 00:00:00 GMT")],
)
def test_an_expired_page_is_revalidated(gateway, origin, header, condition, value):
    def conditional(request):
        return response(status=304) if request.headers[condition] == value else response("v1", headers={header: value})

    gateway.fetch(url := origin.route("/", conditional))
    age(gateway, 4000)
    gateway.fetch(origin.serve("/other", "another page"))
    gateway.admin("cache_list")  # It drops what has expired.
    assert page(gateway.fetch(url))["content"] == "v1"
    assert (gateway.audit()[0]["cache"], gateway.spent()) == ("revalidated", 2)  # The first has left the hour.
    assert is_hit(gateway, url)
    age(gateway, 4000)
    origin.serve("/", "v2")
    assert page(gateway.fetch(url))["content"] == "v2"


def test_a_304_that_was_not_asked_for_is_an_error(gateway, origin):
    assert gateway.fetch(origin.serve("/", "", status=304))["error"]["status"] == 304


def test_an_id_lives_from_when_it_was_last_given_out(gateway, origin):
    stored = gateway.fetch(origin.serve("/", LONG))["data"]["responseId"]
    for _ in range(3):
        age(gateway, 3000)
        gateway.fetch(origin.serve("/other", "another page"))
        gateway.admin("cache_list")  # It drops what has expired.
        assert gateway.get(stored)["data"]["responseId"] == stored
    age(gateway, 3600)
    for unknown in (stored, "0" * 24, "' OR 1=1 --"):
        error = gateway.get(unknown)["error"]
        assert error["code"] == "not_found"
        assert "again" in error["message"]


@pytest.mark.parametrize("bounds", [{"maxEntries": 2}, {"maxBytes": 250}])
def test_the_least_recently_used_goes(gateway, origin, bounds):
    gateway.configure(cache=bounds)
    origin.serve("*", "x" * 100)
    hits = [is_hit(gateway, origin.url(f"/{name}")) for name in "abacab"]
    assert hits == [False, False, True, False, True, False]


def test_pages_with_a_live_id_go_last(gateway, origin):
    gateway.configure(cache={"maxEntries": 2})
    origin.serve("*", "short")
    oldest = gateway.fetch(origin.serve("/long", LONG))["data"]["responseId"]
    for name in "abc":
        gateway.fetch(origin.url(f"/{name}"))
    assert gateway.get(oldest)["ok"]
    newer = [gateway.fetch(origin.serve(f"/long{n}", LONG))["data"]["responseId"] for n in range(2)]
    assert [code(gateway.get(stored)) for stored in (oldest, *newer)] == ["not_found", "ok", "ok"]
    assert len(gateway.admin("cache_list")["entries"]) == 2


def test_an_id_is_never_dead_on_arrival(gateway, origin):
    gateway.configure(cache={"maxEntries": 1, "maxBytes": 10})
    origin.serve("*", LONG)
    stored = gateway.fetch(*(origin.url(f"/{n}") for n in range(3)))["data"]["responseId"]
    assert [code(gateway.get(stored, urlIndex=n)) for n in range(3)] == ["ok"] * 3


def test_clearing_leaves_no_text_on_disk(gateway, origin):
    stored = gateway.fetch(origin.serve("/", numbered(1000, "confidential")))["data"]["responseId"]
    assert origin.url() in gateway.cli("cache", "list").stdout
    assert gateway.cli("cache", "clear").returncode == 0
    assert code(gateway.get(stored)) == "not_found"
    assert not any(b"confidential" in path.read_bytes() for path in (gateway.profile / "cache").iterdir())


def test_a_cache_that_cannot_be_written_fails_no_call(unstarted, origin, mocks, key):
    unstarted.configure(exaApiKey=key, agents={"small": {"maxInlineContentChars": 512}})
    gateway = unstarted.start()
    stored = gateway.fetch(url := origin.serve("/", LONG))["data"]["responseId"]
    with closing(sqlite3.connect(gateway.profile / "cache/cache.db")) as db:
        for table in ("documents", "responses"):
            for change in ("INSERT", "UPDATE"):
                db.execute(
                    f"CREATE TRIGGER {table}{change} BEFORE {change} ON {table} BEGIN SELECT raise(FAIL, 'full'); END"
                )
    assert gateway.fetch(url)["data"]["responseId"] == gateway.get(stored, offset=32)["data"]["responseId"] == stored

    reply = gateway.fetch(origin.serve("/new", LONG), agent="small")
    assert page(reply)["content"] == LONG[: page(reply)["nextOffset"]]
    assert "could not be stored" in reply["text"]
    assert len(reply["text"]) <= 512
    mocks.route("/exa", providers.exa())
    found = gateway.search("cats")
    assert providers.URLS[0] in found["text"]
    assert "responseId" not in str([reply, found])


def test_free_calls_cannot_grow_the_file_without_bound(gateway, origin):
    url = origin.serve("/", LONG)
    with gateway.connect() as client:
        asked = ({"urls": [f"{url}#{number}{'x' * 8000}"] * 6} for number in range(400))
        ids = [client.call(tool="fetch_content", args=args)["data"]["responseId"] for args in asked]
    assert [code(gateway.get(stored, urlIndex=0)) for stored in (ids[0], ids[-300])] == ["not_found", "ok"]


def test_a_cache_of_the_first_format_opens_whole(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "cache.db")) as db:
        db.executescript(f"""{cache_schema.MIGRATIONS[0]}; PRAGMA user_version = 1;
            INSERT INTO documents VALUES ('d', 'k', 'page', 'n', 4, 1, 9, 0, 1);
            INSERT INTO documents VALUES ('e', NULL, 'page', 'n', 3, 1, 9, 0, 1);
            INSERT INTO bodies VALUES ('d', CAST('{{"title": "t", "chain": []}}' AS BLOB), 'text');
            INSERT INTO responses VALUES ('r', 'x', 'url', '[]', 1); INSERT INTO holds VALUES ('r', 'e')""")
    with closing(Cache(path)) as cache:
        assert (cache.find("k").content, asyncio.run(cache.totals())) == ("text", {"entries": 2, "bytes": 7})
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("SELECT id, held FROM documents ORDER BY id").fetchall() == [("d", 0), ("e", 1)]


def test_a_hit_is_cut_where_the_first_reply_was(gateway, origin):
    url = origin.serve("/", "x" * 20_000)
    first, second = (page(gateway.fetch(url)) for _ in range(2))
    assert (second["cached"], second["nextOffset"]) == (True, first["nextOffset"])
