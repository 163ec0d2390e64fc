"""A crawl ends by itself in a link trap, and still finds the real pages."""

import calendar
import itertools
import re
from urllib.parse import parse_qsl, urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.crawl.scope import Scope, normalised
from gateway.net.urls import parse_url
from rig.sites import html, kept_text, sitemap, word
from rig.web import HTML, redirect, response

pytestmark = pytest.mark.slow

_sessions = itertools.count()


def month_page(target):
    number = int(found[1]) * 12 + int(found[2]) - 1 if (found := re.search(r"(\d+)\D+(\d+)", target)) else 2024 * 12
    months = [divmod(number + step, 12) for step in (-1, 1)]
    return f"No events in {calendar.month_name[number % 12 + 1]} {number // 12}.", months


def calendar_by_path(target):
    text, months = month_page(target)
    return html(text, *(f"/docs/trap/{year}/{month + 1:02}" for year, month in months))


def calendar_by_query(target):
    text, months = month_page(target)
    return html(text, *(f"?y={year}&m={month + 1}" for year, month in months))


def calendar_with_events(target):
    return calendar_by_path(target).replace("No events", word(target))


def growing_path(target):
    return html(f"You are at {target}.", "more/", "less/")


def permuted_query(target):
    chosen = dict(parse_qsl(target.partition("?")[2]))
    filters = itertools.product(("colour", "size", "sort", "view", "brand"), ("red", "big", "up", "down"))
    links = (f"?{urlencode({name: value} | {k: v for k, v in chosen.items() if k != name})}" for name, value in filters)
    return html(f"Showing {chosen}.", *links)


def session_ids(target):
    new = next(_sessions)
    return html(
        "Welcome.", f"?PHPSESSID={new}", f"/docs/trap/;jsessionid={new}", f"?s={new}", f"/docs/trap/{word(new)}/"
    )


def endless_pager(target):
    number = int(target.partition("=")[2] or 0)
    return html(f"Page {number} has no results.", f"?page={number + 1}")


@pytest.mark.parametrize(
    ("trap", "most_requests"),
    [
        (calendar_by_path, 60),
        (calendar_by_query, 60),
        (calendar_with_events, 220),
        (growing_path, 60),
        (permuted_query, 240),
        (session_ids, 20),
        (endless_pager, 30),
    ],
)
def test_a_trap_is_left_and_deep_pages_are_kept(gateway, origin, site, crawl, trap, most_requests):
    chain = [f"/docs/{word(number)}" for number in range(30)]
    for path, following in itertools.pairwise([*chain, "/docs/"]):
        site.page(path, following)
    origin.route(
        "*", lambda ask: response(trap(ask.target), type=HTML) if "trap" in ask.target else response(status=404)
    )
    first = crawl(site.page("/docs/", "trap/", chain[0]))
    assert first["state"] == "complete"
    assert sum("trap" in request.target for request in origin.requests) <= most_requests
    assert kept_text(gateway, origin.url(chain[-1]))
    assert crawl(first["url"], "library_update")["pages"] <= first["pages"] + 4


def test_under_a_limit_real_pages_come_before_a_trap(gateway, origin, site, crawl):
    origin.route("/docs/trap", lambda request: response(calendar_by_query(request.target), type=HTML))
    for name, following in itertools.pairwise("abcdefg"):
        site.page(f"/docs/{name}", following)
    assert crawl(site.page("/docs/", "trap?y=2024&m=1", "a"), max_pages=7)["pages"] == 7
    assert kept_text(gateway, origin.url("/docs/f"))


def test_endless_redirects_end(origin, site, crawl):
    origin.route("*", lambda ask: redirect(f"{ask.target}x") if "trap" in ask.target else response(status=404))
    assert crawl(site.page("/docs/", "trap"))["outcomes"] == {"added": 1, "moved": 6, "trap": 1}


def test_one_text_at_many_urls_is_kept_once(origin, site, crawl):
    text = 'The same words, with <a href="#more">a link to itself</a>.'
    for name in "abcdef":
        site.page(f"/docs/{name}", text=text)
    assert crawl(site.page("/docs/", *"abcdef"))["outcomes"] == {"added": 2, "duplicate": 5}


def test_real_pages_that_look_like_a_trap_are_all_kept(origin, site, crawl):
    def page(request):
        number = int(request.target.partition("=")[2])
        return response(html(f"About {word(number)}.", f"?id={min(number + 1, 60)}"), type=HTML)

    origin.route("/docs/view.php", page)
    reports = [
        site.page(f"/docs/{year}/01/", text=f"Rainfall was {year % 97} mm in {year}.") for year in range(1960, 2000)
    ]
    origin.serve("/sitemap.xml", sitemap(reports))
    steps = [site.page(f"/docs/step-{number}", text=f"Step {number}.") for number in range(300)]
    assert crawl(site.page("/docs/", "view.php?id=1", *steps))["pages"] == 1 + 60 + 40 + 300


PIECES = st.sampled_from(
    ["/", "docs", "..", "%2e", "?", "&", "=", "a", "sid", ";jsessionid=1", "#", ".html", "é", "\\"]
)


@given(st.lists(PIECES, max_size=12).map("".join))
def test_a_link_that_is_taken_lies_in_the_folder_and_has_one_spelling(rest):
    scope = Scope.of(parse_url("https://site.test/docs/"))
    if url := scope.take(f"http://site.test/docs{rest}"):
        assert re.match(r"https://site\.test/docs($|[/?])", str(parse_url(str(url))))
        assert normalised(url) == url == scope.take(str(url))
