"""Whatever a crawl leaves unread, it names, with the way to get it."""

import gzip

import pytest

from rig.sites import html, kept_text, sitemap
from rig.web import HTML, redirect, response

FEEDS = {
    "rss": "<rss><channel><link>/</link><item><title>A</title><link>{}</link></item></channel></rss>",
    "atom": '<feed xmlns="http://www.w3.org/2005/Atom">'
    '<entry><link rel="edit" href="/docs/x"/><link href="{}"/></entry></feed>',
}


def gaps(found):
    return {gap["kind"]: gap["count"] for gap in found["gaps"]}


def name_sitemap(origin, reply):
    origin.serve("/robots.txt", f"Sitemap: {origin.route('/map', reply)}")


@pytest.mark.parametrize("kind", FEEDS)
def test_a_feed_is_read_as_a_sitemap(origin, site, crawl, kind):
    feed = '<?xml version="1.0"?>' + FEEDS[kind].format(site.page("/docs/hidden"))
    name_sitemap(origin, response(feed, type="application/xml"))
    found = crawl(site.page("/docs/"))
    assert (found["state"], found["outcomes"]) == ("complete", {"added": 2})


def test_a_sitemap_may_be_larger_than_a_page_unless_the_limit_was_lowered(gateway, origin, site, crawl):
    others = [f"https://other.test/{number}/{'x' * 1000}" for number in range(24_000)]
    origin.serve("/sitemap.xml", sitemap([*others, site.page("/docs/hidden")]), type="application/xml")
    start = site.page("/docs/")
    assert crawl(start)["pages"] == 2
    gateway.configure(fetch={"maxBytes": 2**20})
    done = gateway.cli("library", "update", start)
    assert f"{origin.url('/sitemap.xml')}: It is too large. Raise fetch.maxBytes" in done.stdout


def test_an_index_is_read_as_far_as_the_limit_allows(gateway, origin, site, crawl):
    files = [origin.serve(f"/maps/{number}.xml", sitemap([])) for number in range(110)]
    files.append(origin.serve("/maps/last.xml", sitemap([site.page("/docs/hidden")])))
    origin.serve("/sitemap.xml", sitemap(files, "sitemap"))
    found = crawl(start := site.page("/docs/"), max_pages=10)
    assert (found["state"], list(gaps(found))) == ("partial", ["too_many_listings"])
    assert "--max-pages 20" in gateway.cli("library", "list").stdout
    found = crawl(start, "library_update", max_pages=2000)
    assert (found["state"], found["pages"], found["gaps"]) == ("complete", 2, [])


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (response(status=404), "HTTP 404"),
        (response(status=500), "HTTP 500"),
        (response(html("Sign in."), type=HTML), "web page"),
        (response(sitemap(["/a", "/b"])[:-20]), "XML is broken"),
        (response(gzip.compress(sitemap(["/a"]).encode())[:-20]), "gzip data is cut"),
    ],
    ids=["404", "500", "html", "xml", "gzip"],
)
def test_a_named_sitemap_that_cannot_be_read_is_reported(origin, site, crawl, reply, cause):
    name_sitemap(origin, reply)
    found = crawl(site.page("/docs/"))
    assert (found["state"], gaps(found)) == ("partial", {"unread_listing": 1})
    assert cause in found["gaps"][0]["examples"][0]["cause"]


def test_a_long_robots_txt_is_reported_and_its_sitemap_is_read(origin, site, crawl):
    listing = origin.serve("/map", sitemap([site.page("/docs/hidden")]))
    origin.serve("/robots.txt", f"# {'x' * 99}\n" * 6000 + f"Sitemap: {listing}\r\n")
    found = crawl(site.page("/docs/"))
    assert (found["pages"], gaps(found)) == (2, {"cut_robots": 1})


def test_links_behind_copies_and_redirects_out_are_reported(gateway, origin, site, crawl):
    for name, following in ("ab", "bc", "cd"):
        site.page(f"/docs/{name}", following, text="One text.")
    hidden = site.page("/docs/d")
    origin.route("/docs/out", redirect("/blog/"))
    found = crawl(site.page("/docs/", "a", "out"))
    assert (gaps(found), kept_text(gateway, hidden)) == ({"leads_out": 1, "trap": 1}, None)
    assert found["gaps"][1]["examples"][0]["url"] == hidden


@pytest.mark.slow
def test_links_beyond_a_files_limit_and_the_queues_are_reported(origin, site, crawl):
    origin.serve("/docs/sitemap.xml", sitemap(origin.url(f"/docs/{number}") for number in range(50_001)))
    site.page("/docs/0", "new")
    found = crawl(site.page("/docs/"), max_pages=2)
    assert {"too_many_links", "full_queue", "limit"} == set(gaps(found))
