"""The leads of a page: its frames, its generator's search index, and its links."""

from collections.abc import Iterator

import pyromark
from turbohtml import Document, Element

from gateway.extract.leads import Lead
from gateway.extract.links import SYNTAX, in_text
from gateway.extract.readers.html import parse
from gateway.extract.scout.context import MAX_WORDS_CHARS, described
from gateway.extract.scout.generators import indexes
from gateway.extract.scout.site import Site

_LONGEST_LINE = 2000


def in_html(page: Document, url: str) -> Iterator[Lead]:
    site = Site(url, page.base_url(url) if page.select_one("base") else url)
    own = site.page(url)

    def target(element: Element) -> str | None:
        href = element.attr("src" if element.tag.endswith("frame") else "href")
        if not href or "nofollow" in (element.attr("rel") or "").lower().split():
            return None
        found = site.page(href)
        return None if found == own else found

    yield from (Lead("index", found) for found in map(site.page, indexes(page)) if found)
    page.remove("script, style, template, noframes")
    yield from (Lead("frame", found) for found in map(target, page.select("frame, iframe")) if found)
    if body := page.select_one("body"):
        yield from (Lead("link", found, words) for found, words in described(body, target))
    for link in page.select("link[rel~=next i], link[rel~=prev i]"):
        if found := target(link):
            yield Lead("link", found, link.attr("title") or "")


def in_markdown(markdown: str, url: str) -> Iterator[Lead]:
    yield from in_html(parse(pyromark.html(markdown, options=SYNTAX)), url)
    site = Site(url)
    for line in markdown.splitlines():
        # Markdown makes no link of a bare address, which is all that a sitemap in plain text has.
        if "://" in line and len(line) <= _LONGEST_LINE and not any(mark in line for mark in "[<"):
            words = " ".join(word for word in line.split() if "://" not in word).lstrip("-* ")
            found = (site.page(link.url) for link in in_text(line, url))
            yield from (
                Lead("link", each, words[:MAX_WORDS_CHARS]) for each in found if each and each != site.page(url)
            )
