"""The text of a PDF, with a mark before each page. Its bookmarks are its headings."""

import re
from contextlib import closing
from itertools import islice

import pypdfium2

from gateway.common.text import one_line
from gateway.common.wire import Code, GatewayError
from gateway.extract.dom.characters import seen
from gateway.extract.facts import iso_date
from gateway.extract.job import MAX_ANCHORS, MAX_HEADING_CHARS, MAX_TEXT_CHARS, Heading, Job, Reading

_BROKEN_WORD = re.compile("[\x02\ufffe](?:\r\n)?")  # How PDFium gives a hyphen at the end of a line.
_LIKE_A_MARK = re.compile(r"^[^\S\n]*+(?=\[Page \d+ of \d+)", re.MULTILINE)
_LOCKED = (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)


def read_pdf(job: Job, body: bytes) -> Reading:
    try:
        with closing(pypdfium2.PdfDocument(body)) as document:
            return _read(document)
    except pypdfium2.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise GatewayError(
                Code.UNSUPPORTED_TYPE, "The PDF is encrypted and needs a password. Look for an open copy."
            ) from None
        raise GatewayError(Code.BAD_RESPONSE, "The PDF is damaged, so it cannot be read. Use another source.") from None


def _read(document: pypdfium2.PdfDocument) -> Reading:
    count, length, has_text = len(document), 0, False
    pages: list[str] = []
    starts: list[int] = []
    for index in range(count):
        with closing(document[index]) as page, closing(page.get_textpage()) as layer:
            text = seen(_BROKEN_WORD.sub("", layer.get_text_range()).replace("\r\n", "\n")).strip()
        has_text = has_text or bool(text)
        text = _LIKE_A_MARK.sub(r"\\", text)
        pages.append(f"[Page {index + 1} of {count}{'' if text else ': no text'}]\n\n{text}".rstrip())
        starts.append(length)
        if (length := length + len(pages[-1]) + 2) > MAX_TEXT_CHARS + 2:
            break
    if not has_text:
        raise GatewayError(
            Code.NO_CONTENT,
            "The PDF has no text layer, so it is probably a scan, and webward does no OCR. Look for a text version.",
        )
    return Reading(
        title=document.get_metadata_value("Title"),
        content="\n\n".join(pages),
        date=iso_date(document.get_metadata_value("CreationDate").removeprefix("D:")[:8]),
        headings=_bookmarks(document, starts),
        anchors={f"page={number}": start for number, start in enumerate(starts[:MAX_ANCHORS], 1)},
    )


def _bookmarks(document: pypdfium2.PdfDocument, starts: list[int]) -> list[Heading]:
    headings = []
    for bookmark in islice(document.get_toc(), MAX_ANCHORS):
        index = destination.get_index() if (destination := bookmark.get_dest()) else None
        if index is not None and index < len(starts):
            title = one_line(seen(bookmark.get_title()), MAX_HEADING_CHARS)
            headings.append((starts[index], min(bookmark.level + 1, 6), title))
    pages = [(start, 1, f"Page {number}") for number, start in enumerate(starts[:MAX_ANCHORS], 1)]
    return sorted(headings, key=lambda heading: heading[0]) or pages
