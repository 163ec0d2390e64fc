"""The addresses in a sitemap or a feed."""

import io
import re
import zlib

from lxml import etree

from gateway.extract.formats import HEAD_BYTES

MAX_SITEMAP_BYTES = 50 * 2**20  # The limit of the sitemap protocol.

_XML_ROOT = re.compile(r"<(\w+:)?(urlset|sitemapindex|rss|RDF|feed)\b")


def is_html(text: str) -> bool:
    return bool(re.match(r"<(!doctype\s+html|html)", text, re.IGNORECASE))


def is_listing(text: str) -> bool:
    return text.startswith("<") and not is_html(text) and bool(_XML_ROOT.search(text[:HEAD_BYTES]))


def unzipped(body: bytes) -> tuple[bytes, str | None]:
    """The body, unpacked if it is gzip data, and what is wrong with that data."""
    if not body.startswith(b"\x1f\x8b"):
        return body, None
    stream = zlib.decompressobj(wbits=31)
    try:
        body = stream.decompress(body, MAX_SITEMAP_BYTES + 1)
    except zlib.error:
        return b"", "Its gzip data is damaged."
    if len(body) > MAX_SITEMAP_BYTES:
        return body, f"It unpacks to over {MAX_SITEMAP_BYTES // 2**20} MiB, which is more than a sitemap may hold."
    return body, None if stream.eof else "Its gzip data is cut short."


def addresses(xml: str) -> tuple[list[tuple[str, str]], bool]:
    """Each entry's address, after "pages" or "sitemaps", and whether the XML is well-formed."""
    source = io.BytesIO(re.sub(r"&(?!#?\w+;)", "&amp;", xml).encode())  # Generators often leave a query unescaped.
    tags = "{*}url", "{*}sitemap", "{*}item", "{*}entry"
    entries = etree.iterparse(source, tag=tags, encoding="utf-8", recover=True, resolve_entities=False)
    found = []
    try:
        for _, entry in entries:
            kind = "sitemaps" if entry.tag.rpartition("}")[2] == "sitemap" else "pages"
            for child in entry.iterchildren("{*}loc", "{*}link"):
                # A sitemap's own links are its page's translations, and a feed's other links are attachments.
                is_own = entry.find("{*}loc") in (None, child) and child.get("rel", "alternate") == "alternate"
                if is_own and (address := child.get("href") or child.text):
                    found.append((kind, address))
            entry.clear()
    except etree.XMLSyntaxError:
        return found, False
    return found, not any(each.level_name == "FATAL" for each in entries.error_log)
