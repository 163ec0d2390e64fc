"""RSS and Atom. The feed passes through, and its conversion has a heading for each entry."""

import io
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from html import escape

import feedparser

from gateway.extract.dom.characters import seen
from gateway.extract.job import Job, Reading
from gateway.extract.readers.fragments import html_to_markdown
from gateway.extract.readers.html import parse
from gateway.extract.readers.markdown import find_headings
from gateway.extract.readers.text import read_text
from gateway.extract.writing import absolute, escaped, link


def read_feed(job: Job, body: bytes) -> Reading:
    reading = read_text(job, body)
    with suppress(ValueError, LookupError, OverflowError, AssertionError):  # How feedparser fails on bad markup.
        parsed = feedparser.parse(
            io.BytesIO(reading.content.encode()),  # Given a string or bytes, it would try them as a URL or file name.
            response_headers={"content-type": "application/xml; charset=utf-8", "content-location": job.url},
            sanitize_html=False,
            resolve_relative_uris=False,
        )
        if parsed.entries or (parsed.get("version") and not parsed.bozo):
            return replace(reading, markdown=_convert(parsed, job.url))
    return reading


def _convert(parsed: feedparser.FeedParserDict, url: str) -> Reading:
    parts = [*_section(parsed.feed, "#", url)]
    for entry in parsed.entries:
        parts += _section(entry, "##", url)
    content = "\n\n".join(filter(None, parts))
    return Reading(_title(parsed.feed), content, _date(parsed.feed), find_headings(content))


def _section(item: feedparser.FeedParserDict, hashes: str, url: str) -> Iterator[str]:
    """The feed itself, or one of its entries."""
    page = absolute(item["link"], url) if item.get("link") else None
    yield f"{hashes} {escaped(_title(item)) or 'Untitled'}"
    facts = [_date(item), escaped(_line(item.get("author", ""))), link("", page) if page else ""]
    for other in item.get("links", []):
        if other.get("rel") in ("enclosure", "next") and (target := absolute(other.get("href", ""), url)):
            facts.append(link(other["rel"], target))
    yield " · ".join(filter(None, facts))
    texts = [*item.get("content", []), item.get("summary_detail"), item.get("subtitle_detail")]
    if text := next((each for each in texts if each and each["value"]), None):
        base = text["base"] if text["base"] not in ("", url) else page or url
        yield html_to_markdown(_as_html(text), url, base)


def _as_html(text: feedparser.FeedParserDict) -> str:
    value = str(text["value"])
    return value if "html" in text["type"] else escape(value).replace("\n\n", "<p>")


def _title(item: feedparser.FeedParserDict) -> str:
    return _line(parse(_as_html(item["title_detail"])).text) if "title_detail" in item else ""


def _line(text: str) -> str:
    return " ".join(seen(text).split())


def _date(item: feedparser.FeedParserDict) -> str:
    moment = next((item[key] for key in ("published_parsed", "updated_parsed") if item.get(key)), None)
    return time.strftime("%Y-%m-%d", moment) if moment else ""
