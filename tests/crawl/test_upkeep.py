"""Updating, resuming and removing a collection, and what faults leave of it."""

import json
import os
import pty
import resource
import signal
import subprocess
from contextlib import suppress

import pytest

from rig import eventually
from rig.daemon import WEBWARD, clean_environment
from rig.sites import collection, kept_text, library, word
from rig.web import redirect, response


@pytest.mark.slow
def test_update_revalidates_finds_new_pages_and_drops_those_that_are_gone(gateway, origin, site, crawl):
    names = ["same", "edited", "missing", "gone", "moved", "broken", "secret", "late", "dated"]
    start = site.page("/docs/", *names)
    urls = {name: site.page(f"/docs/{name}") for name in names if name != "late"}
    stamp = "Mon, 01 Jan 2024 00:00:00 GMT"
    dated = response("No ETag here.", headers={"Last-Modified": stamp})
    origin.route(
        "/docs/dated", lambda ask: response(status=304) if ask.headers["If-Modified-Since"] == stamp else dated
    )
    crawl(start)
    site.page("/docs/edited", "new", text="Rewritten.")
    site.page("/docs/secret", text="Not to be kept.", **{"Cache-Control": "no-store"})
    site.page("/docs/home", text=f"This page is about {word('/docs/moved')}.")
    new = [site.page("/docs/new"), site.page("/docs/late"), origin.url("/docs/home")]
    origin.route("/docs/moved", redirect("home", 301))
    for name, status in {"missing": 404, "gone": 410, "broken": 500}.items():
        origin.serve(f"/docs/{name}", "", status=status)
    [found] = library(gateway, "update")["collections"]
    assert found["outcomes"] == {"added": 3, "changed": 1, "unchanged": 3, "removed": 4, "failed": 1}
    assert (found["state"], found["pages"], sorted(site.unmodified)) == ("complete", 8, ["/docs/", "/docs/same"])
    assert kept_text(gateway, urls["edited"]).endswith("Rewritten.")
    assert [name for name, url in urls.items() if kept_text(gateway, url)] == ["same", "edited", "broken", "dated"]
    assert all(kept_text(gateway, url) for url in new)


@pytest.mark.parametrize(
    "reply",
    [None, response(status=503), response(status=404), redirect("https://parked.test/", 301)],
    ids=["offline", "503", "404", "parked"],
)
@pytest.mark.slow
def test_a_site_that_is_down_loses_nothing(gateway, origin, site, dns, crawl, reply):
    paths = site.manual(12)
    crawl(origin.url("/docs/"))
    routes, origin.routes = origin.routes, {"/robots.txt": response(status=404), "*": reply}
    if reply is None:
        origin.routes = {"*": lambda _: iter(())}
    done = gateway.cli("library", "update")
    assert (done.returncode, "keeps its 13 pages" in done.stderr) == (1, True), done.stderr
    assert all(kept_text(gateway, origin.url(path)) for path in paths)
    origin.routes = routes
    assert library(gateway, "update")["collections"][0]["outcomes"] == {"unchanged": 13}


def test_remove_leaves_no_text_or_url_on_the_disk(unstarted, origin, site):
    gateway = unstarted.start()
    site.page("/docs/zanzibar", text="The quokka sleeps.")
    library(gateway, "add", site.page("/docs/", "zanzibar"))
    library(gateway, "add", other := site.page("/other/"))

    def traces():
        files = [path for path in gateway.profile.rglob("*.db*") if "audit" not in path.name]
        return [path.name for path in files if any(text in path.read_bytes() for text in (b"quokka", b"zanzibar"))]

    assert traces()
    assert library(gateway, "remove", f"site.test:{origin.port}/docs")["pages"] == 2
    assert (traces(), collection(gateway)["url"]) == ([], other)
    assert "sleeps" not in json.dumps(gateway.call(tool="get_search_content", args={"question": "quokka"}))


@pytest.fixture
def halfway(unstarted, origin, site):
    """A running `library add` that has 11 pages of 21, and waits for the rest."""
    gateway, paths = unstarted.start(), site.manual(20)
    for path in paths[11:]:
        origin.hold(path, response(word(path)))
    command = [WEBWARD, "library", "add", origin.url("/docs/"), "--profile", gateway.profile]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, text=True, env=clean_environment()) as adding:
        try:
            eventually(lambda: sum(map(origin.hits, paths)) == 15)
            yield gateway, adding, paths
        finally:
            adding.kill()


@pytest.mark.parametrize("how", ["ctrl-c", "kill the command", "kill the daemon", "stop"])
def test_an_interrupted_crawl_goes_on_where_it_was(halfway, origin, how):
    gateway, adding, paths = halfway
    if how == "ctrl-c":
        adding.send_signal(signal.SIGINT)
        assert (adding.wait(20), collection(gateway)["state"]) == (130, "paused")
    elif how == "kill the command":
        adding.kill()
    else:
        gateway.kill() if how == "kill the daemon" else gateway.stop()
        assert (adding.wait(20), "webward library update" in adding.stderr.read()) == (4, True)
        assert collection(gateway.start())["state"] == "interrupted"
        assert "did not finish" in gateway.cli("status").stdout
    origin.gate.set()
    if how == "kill the command":
        eventually(lambda: collection(gateway)["state"] == "complete")
    else:
        assert library(gateway, "add", origin.url("/docs/"))["state"] == "complete"
    assert (collection(gateway)["pages"], [origin.hits(path) for path in paths[:11]]) == (21, [1] * 11)


def test_the_command_carries_on_with_a_daemon_that_takes_over(halfway, origin):
    gateway, adding, _ = halfway
    adding.send_signal(signal.SIGSTOP)  # So that the test does not depend on how fast a daemon starts.
    assert gateway.stop() == 0
    gateway.start()
    origin.gate.set()
    adding.send_signal(signal.SIGCONT)
    assert (adding.wait(60), collection(gateway)["pages"]) == (0, 21)


def test_a_crawl_can_be_removed_while_it_runs(halfway, origin):
    gateway, adding, _ = halfway
    assert library(gateway, "remove", origin.url("/docs/"))["pages"] == 11
    origin.gate.set()
    assert (adding.wait(20), library(gateway, "list")) == (1, {"collections": []})


def test_a_first_page_that_hangs_does_not_hold_up_a_stop(unstarted, origin):
    unstarted.configure(fetch={"timeout": 120})
    gateway = unstarted.start()
    with gateway.connect(gateway.profile / "admin.sock") as admin:
        admin.send(op="library_add", args={"url": origin.hold("/docs/")})
        eventually(lambda: origin.hits("/docs/"))
        gateway.process.terminate()
        assert (gateway.process.wait(30), admin.read()["error"]["code"]) == (0, "cancelled")
    assert gateway.start().admin("library_list") == {"collections": []}


def test_a_full_disk_is_named_and_leaves_the_pages_intact(halfway, origin):
    gateway, adding, paths = halfway
    eventually(lambda: collection(gateway)["outcomes"] == {"added": 11})
    before = resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    origin.gate.set()
    assert (adding.wait(60), "free space" in adding.stderr.read()) == (1, True)
    assert "free space" in gateway.cli("library", "add", origin.serve("/other/", "more")).stderr
    assert all(kept_text(gateway, origin.url(path)) for path in paths[:11])
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, before)
    assert [each["pages"] for each in library(gateway, "update")["collections"]] == [21]


@pytest.mark.parametrize("lost", ["state/pages.db", "state/collections.db"])
def test_a_deleted_store_is_noticed_and_update_mends_it(unstarted, origin, site, lost):
    gateway, paths = unstarted.start(), site.manual(3)
    library(gateway, "add", origin.url("/docs/"))
    assert "ok    collections  The library has 1 collection, 4 pages." in gateway.cli("doctor", "--offline").stdout
    gateway.stop()
    (gateway.profile / lost).unlink()
    said = "has lost 4 pages" if "pages" in lost else "did not finish"
    for words in (("library", "list"), ("doctor", "--offline"), ("status",)):
        assert said in (gateway if gateway.process.poll() is None else gateway.start()).cli(*words).stdout
    [found] = library(gateway, "update")["collections"]
    assert (found["state"], found["pages"], found["lost"]) == ("complete", 4, 0)
    assert all(kept_text(gateway, origin.url(path)) for path in paths)


def test_a_terminal_gets_a_progress_bar(gateway, origin, site):
    origin.hold(site.manual(3)[-1])
    screen, terminal = pty.openpty()
    command, shown = [WEBWARD, "library", "add", origin.url("/docs/"), "--profile", gateway.profile], b""
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=clean_environment(TERM="xterm")) as adding:
        os.close(terminal)
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while chunk := os.read(screen, 4096):
                if b"3/4" in (shown := shown + chunk):
                    origin.gate.set()
    os.close(screen)
    assert (adding.returncode, b"3/4" in shown, b"has 4 pages" in shown) == (0, True, True)
