"""An update takes no page away until it knows that the site is healthy."""

import itertools
import sqlite3
import uuid
from contextlib import closing

import pytest

from rig import eventually
from rig.sites import collection, html, kept_text, library, word
from rig.web import HTML, redirect, response

NO_STORE = {"Cache-Control": "no-store"}
NOINDEX = '<meta name="robots" content="noindex">'


def notice(text, *links, head="", headers=None):
    return response(html(text, *links, head=head), type=HTML, headers=headers)


def login_wall(status):
    return lambda ask: notice("Please sign in.") if "login" in ask.target else redirect("/docs/login", status)


TROUBLES = {
    "same notice": lambda _: notice("Back soon."),
    "no-store": lambda _: notice("Back soon.", headers=NO_STORE),
    "echo": lambda ask: notice(f"Sorry, {ask.target} is down for maintenance."),
    "request id": lambda _: notice(f"Down for maintenance. Request {uuid.uuid4()}."),
    "parked": lambda _: notice(f"Buy this domain. Related: {word(uuid.uuid4())}."),
    "noindex": lambda _: notice("Back soon.", head=NOINDEX),
    "404": lambda _: response(status=404),
    "login by 301": login_wall(301),
    "login by 302": login_wall(302),
}


def texts(gateway, origin, paths):
    return [kept_text(gateway, origin.url(path)) for path in paths]


def trouble_during(origin, trouble, numbers):
    """The requests for pages that have these numbers, counted from now, meet the trouble."""
    routes, counter = origin.routes, itertools.count()

    def answer(ask):
        if not ask.target.endswith((".txt", ".xml")) and next(counter) in numbers:
            return trouble(ask)
        reply = routes.get(ask.target, response(status=404))
        return reply(ask) if callable(reply) else reply

    origin.routes = {"*": answer}
    return routes


@pytest.mark.parametrize(("pages", "start"), [(8, 0), (0, 0), (8, 4), (8, 8)], ids=["all", "one page", "half", "last"])
@pytest.mark.parametrize("trouble", TROUBLES)
def test_a_site_in_trouble_fails_the_update_and_changes_nothing(gateway, origin, site, crawl, trouble, pages, start):
    paths = site.manual(pages)
    name = crawl(origin.url("/docs/"))["url"]
    before = texts(gateway, origin, paths)
    routes = trouble_during(origin, TROUBLES[trouble], range(start, 1000))
    found = crawl(name, "library_update")
    assert (found["state"], found["pages"], found["outcomes"]) == ("failed", len(paths), {})
    assert "nothing was changed" in found["error"]["message"]
    assert texts(gateway, origin, paths) == before
    origin.routes = routes
    assert crawl(name, "library_update")["outcomes"] == {"unchanged": len(paths)}


@pytest.mark.parametrize("trouble", ["echo", "no-store", "404"])
def test_an_outage_that_ends_during_the_pass_costs_nothing(origin, site, crawl, trouble):
    site.manual(8)
    name = crawl(origin.url("/docs/"))["url"]
    trouble_during(origin, TROUBLES[trouble], range(6))
    assert crawl(name, "library_update")["outcomes"] == {"unchanged": 9}


@pytest.mark.parametrize(("trouble", "broken", "fallback"), [("no-store", 2, False), ("echo", 1, True)])
def test_notices_in_a_healthy_site_replace_nothing(gateway, origin, site, crawl, trouble, broken, fallback):
    paths = site.manual(8)
    name = crawl(origin.url("/docs/"))["url"]
    before = texts(gateway, origin, paths)
    for path in paths[-broken:] + ["*"] * fallback:
        origin.route(path, TROUBLES[trouble])
    found = crawl(name, "library_update")
    assert found["outcomes"] == {"unchanged": 9 - broken, "failed": broken}
    assert "--accept-changes" in found["failures"][0]["message"]
    assert texts(gateway, origin, paths) == before


def test_a_redesign_and_a_move_need_no_confirming(gateway, origin, site, crawl):
    paths = site.manual(8)
    name = crawl(origin.url("/docs/"))["url"]
    for path in paths:
        site.page(path, text=f"New look! This page is about {word(path)}. Was it helpful?")
    assert crawl(name, "library_update")["outcomes"] == {"changed": 9}
    for path in paths[1:]:
        site.page(f"{path}/", text=f"New look! This page is about {word(path)}. Was it helpful?")
        origin.route(path, redirect(f"{path}/", 301))
    assert crawl(name, "library_update")["outcomes"] == {"unchanged": 1, "added": 8, "removed": 8}
    assert "New look" in kept_text(gateway, origin.url(f"{paths[1]}/"))


@pytest.mark.parametrize(
    ("how", "outcomes"),
    [("rewritten", {"changed": 9}), ("dropped", {"unchanged": 1, "removed": 8}), ("noindex", {"unchanged": 9})],
)
def test_a_sweeping_change_is_applied_by_the_command_that_the_failure_names(
    gateway, origin, site, crawl, how, outcomes
):
    paths = site.manual(8)
    name = crawl(origin.url("/docs/"))["url"]
    for path in paths:
        if how == "rewritten":
            site.page(path, text=f"All new: {word((path, 2))}.")
        elif how == "noindex":
            site.page(path, head=NOINDEX)
        elif path != "/docs/":
            del origin.routes[path]
    done = gateway.cli("library", "update")
    assert (done.returncode, f"webward library update {name} --accept-changes" in done.stderr) == (1, True)
    assert library(gateway, "update", name, "--accept-changes")["collections"][0]["outcomes"] == outcomes


def test_accepting_changes_needs_a_collection(gateway):
    done = gateway.cli("library", "update", "--accept-changes")
    assert (done.returncode, "name the collections" in done.stderr) == (2, True)


@pytest.mark.parametrize("is_damaged", [False, True])
def test_staged_changes_are_unseen_and_outlast_a_kill(unstarted, origin, site, is_damaged):
    gateway, paths = unstarted.start(), site.manual(4)
    library(gateway, "add", name := origin.url("/docs/"))
    before = texts(gateway, origin, paths)
    edited = site.page(paths[1], text=f"This page is about {word(paths[1])}. Edited.")
    origin.hold(paths[-1], notice(f"This page is about {word(paths[-1])}."))
    gateway.admin("library_update", url=name)
    eventually(lambda: collection(gateway)["queued"] == 1)
    assert texts(gateway, origin, paths) == before
    gateway.kill()
    if is_damaged:
        with closing(sqlite3.connect(gateway.profile / "state/collections.db")) as db, db:
            db.execute("UPDATE changes SET page = substr(page, 1, 40)")
    found = collection(gateway.start())
    assert (found["pending"], found["outcomes"]) == (1, {"unchanged": 3})
    origin.gate.set()
    [found] = library(gateway, "update")["collections"]
    assert found["outcomes"] == {"unchanged": 4, "failed" if is_damaged else "changed": 1}
    assert kept_text(gateway, edited).endswith("Edited.") != is_damaged


def test_pages_are_guarded_after_collections_db_is_damaged(unstarted, origin, site):
    gateway, paths = unstarted.start(), site.manual(3)
    library(gateway, "add", origin.url("/docs/"))
    before = texts(gateway, origin, paths)
    gateway.stop()
    (gateway.profile / "state/collections.db").write_bytes(b"garbage" * 1000)
    routes = trouble_during(origin, TROUBLES["echo"], range(1000))
    library(gateway.start(), "update", status=1)
    assert texts(gateway, origin, paths) == before
    origin.routes = routes
    site.page("/docs/", *paths[:-1])
    [found] = library(gateway, "update")["collections"]
    assert (found["pages"], found["outcomes"]) == (4, {"unchanged": 3})
    assert [(gap["kind"], gap["count"]) for gap in found["gaps"]] == [("unvisited", 1)]
