"""Extraction's one entry point: bytes in, text out."""

import re
from dataclasses import replace

from w3lib.encoding import html_encoding, html_to_unicode

from gateway.extract.choose import Chooser
from gateway.extract.dom.characters import seen
from gateway.extract.html import read_html
from gateway.extract.job import MAX_TEXT_CHARS, Job, Reading
from gateway.extract.markdown import read_markdown, read_markdown_file
from gateway.text import clean, one_line
from gateway.wire import Code, GatewayError

MAX_TITLE_CHARS = 200

_META_TAG = re.compile(rb"<meta", re.IGNORECASE)


def read(job: Job, body: bytes, chooser: Chooser) -> Reading:
    if not body.strip():
        raise GatewayError(Code.NO_CONTENT, "The server sent an empty page. Check the URL, or use another source.")
    reading = _by_format(job, body, chooser)
    if reading.refresh:
        return reading
    if not reading.content.strip():
        raise GatewayError(
            Code.NO_CONTENT,
            "The page has no readable text. It may be built by JavaScript, which webward does not run. "
            "Use another source.",
        )
    if len(reading.content) > MAX_TEXT_CHARS:
        raise GatewayError(
            Code.TOO_LARGE,
            f"The page's text is {len(reading.content):,} characters, over the limit of {MAX_TEXT_CHARS:,}. "
            "Look for a smaller page or a single section.",
        )
    return replace(reading, title=one_line(seen(reading.title), MAX_TITLE_CHARS))


def decode(job: Job, body: bytes) -> str:
    label = job.content_type
    if job.format != "html":  # Here a <meta charset> is only quoted, so the library must not see it.
        label = f"text/plain; charset={html_encoding(label, _META_TAG.sub(b'', body), url=job.url)}"
    return html_to_unicode(label, body, url=job.url)[1]


def _by_format(job: Job, body: bytes, chooser: Chooser) -> Reading:
    match job.format:
        case "html":
            return read_html(decode(job, body), job, chooser, len(body))
        case "pdf":
            from gateway.extract.pdf import read_pdf  # Most workers never need PDFium's memory.

            return read_pdf(body)
        case "markdown":
            return read_markdown(seen(decode(job, body)), job.url)
        case "markdown_file":
            return read_markdown_file(clean(decode(job, body)))
    return Reading(content=clean(decode(job, body)))
