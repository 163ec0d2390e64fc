"""Extraction's one entry point: bytes in, text out."""

from dataclasses import replace

from gateway.common.text import one_line
from gateway.common.wire import Code, GatewayError
from gateway.extract.dom.characters import seen
from gateway.extract.formats import HEAD_BYTES, Reader, identify
from gateway.extract.job import MAX_TEXT_CHARS, Job, Reading

MAX_TITLE_CHARS = 200


def read(job: Job, body: bytes, reader: Reader | None = None) -> Reading:
    """`reader` replaces the one in the table of formats."""
    if not body.strip():
        raise GatewayError(Code.NO_CONTENT, "The server sent an empty page. Check the URL, or use another source.")
    reading = (reader or identify(job, body[:HEAD_BYTES]).load_reader())(job, body)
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
