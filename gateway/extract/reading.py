"""Extraction's one entry point: bytes in, text out."""

from w3lib.encoding import html_to_unicode

from gateway.extract.html import read_html
from gateway.extract.job import MAX_TEXT_CHARS, Job, Reading
from gateway.extract.markdown import read_markdown
from gateway.text import clean, one_line
from gateway.wire import Code, GatewayError

MAX_TITLE_CHARS = 200

_READERS = {"html": read_html, "markdown": read_markdown}


def read(job: Job, body: bytes) -> Reading:
    _, text = html_to_unicode(job.content_type, body, url=job.url)
    reader = _READERS.get(job.format)
    reading = reader(clean(text), job.url) if reader else Reading(content=text)
    if reading.refresh:
        return reading
    content = clean(reading.content)  # Again, since character references can spell what was just removed.
    if not content.strip():
        raise GatewayError(
            Code.NO_CONTENT,
            "The page has no readable text. It may be built by JavaScript, which webward does not run. "
            "Use another source.",
        )
    if len(content) > MAX_TEXT_CHARS:
        raise GatewayError(
            Code.TOO_LARGE,
            f"The page's text is {len(content):,} characters, over the limit of {MAX_TEXT_CHARS:,}. "
            "Look for a smaller page or a single section.",
        )
    return Reading(one_line(reading.title, MAX_TITLE_CHARS), content)
