"""The cache and stored responses: keys, expiry and revalidation."""

import sqlite3
from contextlib import closing

import pytest

from rig import eventually, numbered, page, providers
from rig.web import HTML, redirect, response

LONG = numbered(1000)

pytestmark = pytest.mark.clock


def is_hit(gateway, url):
    return page(gateway.fetch(url))["cached"]


def test_letter_case_makes_two_entries_and_fragments_one(gateway, origin):
    origin.serve("*", "text")
    assert [is_hit(gateway, origin.url(path)) for path in ("/a#x", "/A", "/a#y", "/a")] == [False, False, True, True]
    assert [request.target for request in origin.requests] == ["/a", "/A"]


def test_a_hit_says_its_age_and_fresh_replaces_it(gateway, origin):
    gateway.fetch(url := origin.serve("/", "old"))
    origin.serve("/", "new")
    gateway.advance(600)
    assert "Cached 10 min ago" in gateway.fetch(url)["text"]
    assert page(gateway.fetch(url, fresh=True))["content"] == page(gateway.fetch(url))["content"] == "new"
    assert len(origin.requests) == 2


@pytest.mark.parametrize(
    ("control", "life"),
    [(None, 3600), ("public, max-age=100", 100), ("max-age=999999", 3600), ("max-age=0", 30), ("No-Cache", 30)],
)
def test_entries_expire(gateway, origin, control, life):
    gateway.fetch(url := origin.serve("/", "text", headers={"Cache-Control": control}))
    gateway.advance(life - 10)
    assert is_hit(gateway, url)
    gateway.advance(10)
    assert not is_hit(gateway, url)


def test_a_clock_set_back_does_not_make_an_entry_immortal(gateway, origin):
    gateway.fetch(url := origin.serve("/", "text"))
    gateway.advance(-86_400)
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
    gateway.advance(100)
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
    gateway.advance(4000)
    gateway.fetch(origin.serve("/other", "another page"))
    gateway.admin("cache_list")  # It drops what has expired.
    assert page(gateway.fetch(url))["content"] == "v1"
    assert (gateway.audit()[0]["cache"], gateway.spent()) == ("revalidated", 2)  # The first has left the hour.
    assert is_hit(gateway, url)
    gateway.advance(4000)
    origin.serve("/", "v2")
    assert page(gateway.fetch(url))["content"] == "v2"


def test_a_304_that_was_not_asked_for_is_an_error(gateway, origin):
    assert gateway.fetch(origin.serve("/", "", status=304))["error"]["status"] == 304


def test_an_id_lives_from_when_it_was_last_given_out(gateway, origin):
    stored = gateway.fetch(origin.serve("/", LONG))["data"]["responseId"]
    for _ in range(3):
        gateway.advance(3000)
        gateway.fetch(origin.serve("/other", "another page"))
        gateway.admin("cache_list")  # It drops what has expired.
        assert gateway.get(stored)["data"]["responseId"] == stored
    gateway.advance(3600)
    for unknown in (stored, "0" * 24, "' OR 1=1 --"):
        error = gateway.get(unknown)["error"]
        assert error["code"] == "not_found"
        assert "again" in error["message"]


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


def test_a_hit_is_cut_where_the_first_reply_was(gateway, origin):
    url = origin.serve("/", "x" * 20_000)
    first, second = (page(gateway.fetch(url)) for _ in range(2))
    assert (second["cached"], second["nextOffset"]) == (True, first["nextOffset"])
