"""robots.txt, Crawl-delay, Retry-After, and the room that a crawl leaves to agents."""

import itertools
import time

import pytest

from rig import eventually, page
from rig.sites import collection, kept_text, library
from rig.web import redirect, response

pytestmark = pytest.mark.slow

RULES = (
    "User-agent: *\nDisallow: /\n\nUser-agent: WebWard\nDisallow: /docs/private\nAllow: /docs/private/open\n"
    "Disallow: /*.php$\n"
)


@pytest.mark.parametrize(
    "saved", [RULES.encode(), RULES.replace("\n", " \r\n").encode("utf-8-sig"), RULES.encode("utf-16")]
)
def test_the_rules_for_webward_are_obeyed_by_longest_match_and_after_redirects(origin, site, crawl, saved):
    origin.route("/robots.txt", redirect("/rules.txt"))
    origin.serve("/rules.txt", saved, type="application/octet-stream")
    start = site.page("/docs/", "private/a", "private/open", "run.php", "sly")
    site.page("/docs/private/open")
    origin.route("/docs/sly", redirect("private/b"))
    assert crawl(start)["outcomes"] == {"added": 2, "forbidden": 3, "moved": 1}
    assert [origin.hits(f"/docs/{path}") for path in ("private/a", "private/b", "run.php")] == [0, 0, 0]
    assert origin.hits("/rules.txt") == 1


@pytest.mark.parametrize(
    ("robots", "status"),
    [
        (response("\ufeffUser-agent: *\nDisallow: /docs"), 3),
        (response("User-agent: *\nCrawl-delay: 86400"), 3),
        (response(status=500), 1),
    ],
)
def test_a_robots_txt_that_forbids_or_fails_stops_add_and_update(gateway, origin, site, crawl, robots, status):
    before = crawl(url := site.page("/docs/a/"))
    origin.route("/robots.txt", robots)
    origin.requests.clear()
    for words in (("add", site.page("/docs/b/")), ("update",)):
        done = gateway.cli("library", *words)
        assert (done.returncode, "robots.txt" in done.stderr) == (status, True), done.stderr
    assert [request.target for request in origin.requests if request.target.startswith("/docs")] == []
    assert (collection(gateway)["pages"], bool(kept_text(gateway, url))) == (before["pages"], True)


def test_the_site_that_a_start_redirects_to_has_its_own_robots_txt(gateway, origin, site):
    forbidding = response("User-agent: *\nDisallow: /")
    origin.route(
        "/robots.txt", lambda request: forbidding if "new" in request.headers["Host"] else response(status=403)
    )
    site.page("/docs/")
    done = gateway.cli("library", "add", origin.route("/old/", redirect(origin.url("/docs/", "new.test"))))
    assert (done.returncode, origin.hits("/old/"), origin.hits("/docs/")) == (3, 1, 0)


def timed(origin):
    """The times at which the requests from now on arrive."""
    times, routes = [], dict(origin.routes)

    def answer(request):
        times.append(time.monotonic())
        reply = routes.get(request.target, response(status=404))
        return reply(request) if callable(reply) else reply

    origin.routes = {"*": answer}
    return times


def test_crawl_delay_spaces_the_requests(origin, site, crawl):
    site.manual(4)
    origin.serve("/robots.txt", "User-agent: *\nCrawl-delay: 0.2")
    times = timed(origin)
    assert crawl(origin.url("/docs/"))["pages"] == 5
    assert all(at - times[0] >= 0.2 * number - 0.1 for number, at in enumerate(times))


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_waited_out_even_past_the_fetch_timeout(gateway, origin, site, crawl, status):
    gateway.configure(fetch={"timeout": 2})
    start, times = site.page("/docs/", "a"), []
    replies = [response(status=status, headers={"Retry-After": 3}), response("at last")]
    origin.route("/docs/a", lambda _: times.append(time.monotonic()) or replies.pop(0))
    assert crawl(start)["pages"] == 2
    assert times[1] - times[0] >= 3


def test_a_long_retry_after_ends_the_crawl_with_what_it_has(gateway, origin, site):
    start = site.page("/docs/", "a")
    origin.serve("/docs/a", "", status=429, headers={"Retry-After": 3600})
    found = library(gateway, "add", start, status=1)
    assert (found["state"], found["pages"], found["queued"], origin.hits("/docs/a")) == ("failed", 1, 1, 1)
    assert found["error"]["retryAfter"] > 120


def test_a_passing_fault_is_tried_again_and_a_lasting_one_is_reported(gateway, origin, site):
    start = site.page("/docs/", "flaky", *(f"broken-{letter}" for letter in "abcdefghij"))
    replies = itertools.chain([response(status=502)], itertools.repeat(response("fine now")))
    origin.route("/docs/flaky", lambda _: next(replies))
    origin.route("*", lambda request: response(status=500 if "broken" in request.target else 404))
    done = gateway.cli("library", "add", start)
    assert (done.returncode, collection(gateway)["pages"], origin.hits("/docs/broken-a")) == (0, 2, 3)
    assert "10 pages could not be read" in done.stdout
    assert f"{start}broken-a: site.test:{origin.port} answered HTTP 500" in done.stdout


def test_crawls_of_one_site_make_four_requests_at_once_and_agents_go_ahead(gateway, origin, site):
    held = []
    for folder in ("/a/", "/b/"):
        paths = site.manual(12, folder)[1:]
        held += paths
        for path in paths:
            origin.hold(path, response(path))
    gateway.admin("library_add", url=origin.url("/a/"))
    eventually(lambda: sum(map(origin.hits, held)) == 4)
    with gateway.connect(gateway.profile / "admin.sock") as admin:
        admin.send(op="library_add", args={"url": origin.url("/b/")})
        assert page(gateway.fetch(origin.serve("/news", "for an agent")))["content"] == "for an agent"
        assert sum(map(origin.hits, held)) == 4
        origin.gate.set()
        assert admin.read()["ok"]
    eventually(lambda: [each["pages"] for each in gateway.admin("library_list")["collections"]] == [13, 13])
