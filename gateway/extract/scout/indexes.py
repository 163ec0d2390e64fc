"""The `leads` output: recognises an index file by its content, and reads it."""

import re
from collections.abc import Iterable
from dataclasses import replace

from gateway.common.wire import Code, GatewayError
from gateway.extract import sitemaps
from gateway.extract.decoding import decode_text
from gateway.extract.job import Job, Reading
from gateway.extract.leads import Lead
from gateway.extract.scout import pages, records, sphinx
from gateway.extract.scout.bounds import within_bounds
from gateway.extract.scout.site import Site
from gateway.extract.scout.values import data_in

# An llms.txt may open with a comment or a note to a model. An error page may open with a line of warning.
_NOT_MARKDOWN = re.compile(
    r"\{|(?:<!--.*?-->\s*)*+<(?!SYSTEM>)|.{0,1000}?^<(?:!doctype|html|body)\b",
    re.IGNORECASE | re.DOTALL | re.MULTILINE,
)


def read_index(job: Job, body: bytes) -> Reading:
    body, fault = sitemaps.unzipped(body)
    name, found, is_whole = _recognise(job, body)
    leads, is_cut = within_bounds(found)
    if not leads:
        raise GatewayError(Code.NO_CONTENT, "The URL holds no index of this site's pages. Use the site's own links.")
    count = leads.count("\n")
    is_truncated = is_cut or bool(fault) or not is_whole
    return Reading(content=f"{name}, with {count:,} lead{'s' * (count > 1)}.", leads=leads, is_truncated=is_truncated)


def _recognise(job: Job, body: bytes) -> tuple[str, Iterable[Lead], bool]:
    """What the file is, its leads, and whether all of it could be read."""
    if body.startswith(sphinx.INVENTORY_START):
        lines, is_whole = sphinx.unpack_inventory(body)
        return "A Sphinx inventory", sphinx.in_inventory(lines, job.url), is_whole
    # Servers label scripts and text files with a default charset, but generators write them in UTF-8.
    text = decode_text(replace(job, content_type="text/plain; charset=utf-8"), body).lstrip("\ufeff \t\r\n")
    if sitemaps.is_listing(text):
        site = Site(job.url)
        entries, is_whole = sitemaps.addresses(decode_text(job, body).lstrip("\ufeff \t\r\n"))
        found = ((kind, site.page(address)) for kind, address in entries)
        leads = (Lead("link" if kind == "pages" else "sitemap", url) for kind, url in found if url)
        return "A sitemap or feed", leads, is_whole
    data = data_in(text)
    if isinstance(data, dict) and "terms" in data and "titles" in data:
        return "A Sphinx search index", sphinx.in_search_index(data, job.url), True
    if data is not None:
        return "A search index", records.in_records(data, job.url), True
    if _NOT_MARKDOWN.match(text):
        return "", (), True
    return "A list of pages", (lead for lead in pages.in_markdown(text, job.url) if lead.kind == "link"), True
