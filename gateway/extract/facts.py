"""What a page says about itself: its title, summary and date."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from turbohtml import Document

from gateway.extract.dom.elements import line

_DATE = re.compile(r"\s*([12]\d{3})[-/]?([01]\d)[-/]?([0-3]\d)(?![0-9]{1,5}\b)")
_PUBLISHED = (
    "meta[property='article:published_time' i], meta[name='article:published_time' i], [itemprop=datePublished], "
    "meta[name=date i], meta[name='dc.date' i], meta[name='dcterms.issued' i], meta[name=citation_publication_date i], "
    "meta[name=pubdate i]"
)
_MODIFIED = "meta[property='article:modified_time' i], [itemprop=dateModified], meta[name='dcterms.modified' i]"
_IN_JSON = {key: re.compile(rf'"{key}"\s*:\s*"([^"]{{8,40}})"') for key in ("datePublished", "dateModified")}


@dataclass(frozen=True, slots=True)
class Facts:
    title: str
    summary: str
    date: str
    has_scripts: bool


def read_facts(page: Document) -> Facts:
    title = page.select_one("title:not(svg title)")
    summary = page.select_one("meta[name=description i], meta[property='og:description']")
    data = " ".join(script.text for script in page.select("script[type='application/ld+json']"))
    published = _date(page, _PUBLISHED, data, "datePublished")
    modified = _date(page, _MODIFIED, data, "dateModified")
    if not published and len(times := page.select("article time[datetime], main time[datetime]")) in (1, 2):
        published = iso_date(times[0].attr("datetime"))  # Among many, none is the page's own.
    return Facts(
        line(title) if title else "",
        " ".join((summary.attr("content") or "").split())[:500] if summary else "",
        f"{published} (updated {modified})" if published and modified > published else published or modified,
        has_scripts=page.select_one("script") is not None,
    )


def _date(page: Document, selector: str, data: str, key: str) -> str:
    element, in_data = page.select_one(selector), _IN_JSON[key].search(data)
    stated = iso_date(element.attr("content") or element.attr("datetime")) if element else ""
    return stated or (iso_date(in_data[1]) if in_data else "")


def iso_date(text: str | None) -> str:
    if found := _DATE.match(text or ""):
        with suppress(ValueError):
            return date(*map(int, found.groups())).isoformat()
    return ""
