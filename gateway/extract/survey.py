"""What a crawl needs from a body, in a worker: a page's text and links together, or the URLs that a sitemap lists."""

import hashlib
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from lxml import etree

from gateway.common.wire import Code, GatewayError, Json
from gateway.extract import links
from gateway.extract.decoding import decode_text
from gateway.extract.formats import HEAD_BYTES, HTML, identify
from gateway.extract.job import Job, Reading
from gateway.extract.readers import html
from gateway.extract.reading import read
from gateway.extract.writing import absolute

MAX_LINKS = 50_000
MAX_SITEMAP_BYTES = 50 * 2**20  # Both are the limits of the sitemap protocol.

_LINKING = (
    "a[href]:not([rel~=nofollow i]), area[href], frame[src], iframe[src], "
    "link[href][rel~=next i], link[href][rel~=prev i]"
)
_NOINDEX = "meta[name=robots i][content*=noindex i]"
_ADDRESS = re.compile(r"https?://[^\s)>]++")
_WORD = re.compile(r"[^\W\d_]++")
_TOKEN = re.compile(r"\b(?=[a-z]*+\d)[a-z\d]{16,}+")  # A session's or a request's id.


def page(job: Job, body: bytes, prefix: str) -> Json:
    """The page's reading, and its links that start with `prefix` after their scheme.

    A page with no text, such as a frameset, still has links, so that error is returned and not raised.
    """
    reading, error = Reading(), None
    try:
        reading = read(job, body)
    except GatewayError as fault:
        if fault.code is not Code.NO_CONTENT:
            raise
        error = fault.to_json()
    kind, is_unlisted = identify(job, body[:HEAD_BYTES]), False
    found: Iterable[str] = ()
    if kind is HTML:
        document = html.parse(html.decode(job, body))
        base, is_unlisted = document.base_url(job.url), document.select_one(_NOINDEX) is not None
        written = (each.attr("href") or each.attr("src") or "" for each in document.select(_LINKING))
        found = (absolute(href, base) or "" for href in dict.fromkeys(each.partition("#")[0] for each in written))
    elif "md" in kind.suffixes.split():
        found = (link.url for link in links.in_markdown(reading.content, job.url))
    # A page's text holds its own address, in links to its sections, so the same page differs from URL to URL.
    text = _ADDRESS.sub("", f"{reading.title}\n{reading.content}")
    return {
        "reading": reading,
        "error": error,
        "noindex": is_unlisted,
        "links": _distinct(found, prefix),
        "text": _digest(text),
        "words": _digest(" ".join(sorted(set(_WORD.findall(_TOKEN.sub("", text.lower())))))),
    }


def listing(job: Job, body: bytes, prefix: str) -> Json:
    """The pages under `prefix`, and the further sitemaps, in a sitemap or an llms.txt. A cut file gives its start."""
    if body.startswith(b"\x1f\x8b"):
        try:
            body = zlib.decompressobj(wbits=31).decompress(body, MAX_SITEMAP_BYTES)
        except zlib.error:
            body = b""
    text = decode_text(job, body).lstrip("\ufeff \t\r\n")
    found: dict[str, list[str]] = {"url": [], "sitemap": []}
    if re.search(r"<(\w+:)?(urlset|sitemapindex)\b", text[:HEAD_BYTES]):
        for parent, location in _locations(text):
            found[parent].append(absolute(location, job.url) or "")
    elif not re.match(r"<(!doctype|html)", text, re.IGNORECASE):  # Some sites answer any path with their home page.
        found["url"] = [link.url for link in links.in_markdown(text, job.url)]
    return {"pages": _distinct(found["url"], prefix), "sitemaps": _distinct(found["sitemap"], "")}


def _locations(xml: str) -> Iterator[tuple[str, str]]:
    """Each <loc> of a <url> or a <sitemap>, with that parent's name."""
    source = io.BytesIO(re.sub(r"&(?!#?\w+;)", "&amp;", xml).encode())  # Generators often leave a query unescaped.
    entries = etree.iterparse(
        source, tag=("{*}url", "{*}sitemap"), encoding="utf-8", recover=True, resolve_entities=False
    )
    with suppress(etree.XMLSyntaxError):
        for _, entry in entries:
            if location := entry.findtext("{*}loc"):
                yield entry.tag.rpartition("}")[2], location
            entry.clear()


def _distinct(urls: Iterable[str], prefix: str) -> list[str]:
    starts = f"http://{prefix}", f"https://{prefix}"
    return list(islice(dict.fromkeys(url.partition("#")[0] for url in urls if url.startswith(starts)), MAX_LINKS))


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=12).hexdigest()
