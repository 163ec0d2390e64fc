"""The table of formats, and which of them a body is.

A body is judged by its first bytes as well as by its Content-Type, which is often wrong or missing. The daemon asks as
soon as those bytes have come, so that it does not download what no reader can read.
"""

import codecs
import re
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Protocol, cast

import filetype

from gateway.common.text import one_line
from gateway.common.wire import Code, GatewayError
from gateway.extract.job import Job, Reading

HEAD_BYTES = 4096

_MARKDOWN_FILES = (".md", ".markdown", ".mdx")
_CONTROL = re.compile(rb"[\x00-\x06\x0e-\x1a\x1c-\x1f]")
_HTML_START = re.compile(
    rb"(?:\xef\xbb\xbf|\s)*+(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*)*+"
    rb"<(?:!doctype\s+html|html|head|body|title|meta|link|script|style|div|p|h[1-6]|a|b|br|table|article|main)[\s>/]",
    re.IGNORECASE | re.DOTALL,
)
_PDF_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*%PDF-\d")
_UTF_32 = (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)
_UNMARKED_UTF_16 = re.compile(rb"\0?(?:[\t\n\r -~]\0){8}")
_NO_LABEL = ("", "application/octet-stream", "application/unknown", "unknown/unknown", "*/*")
_MEDIA = ("image/", "audio/", "video/", "font/")
_TEXT_WITH_MEDIA_LABEL = ("image/svg+xml", "video/mp2t")  # Servers take TypeScript's .ts for video.


class Reader(Protocol):
    def __call__(self, job: Job, body: bytes, /) -> Reading:
        """Runs in a worker. Raises GatewayError for a body that is damaged or encrypted."""


@dataclass(frozen=True, slots=True)
class Format:
    reader: str
    """As "module:function" in `readers/`. It is named and not imported, so that the daemon loads no parser."""

    def load_reader(self) -> Reader:
        return cast(Reader, resolve_name(f"gateway.extract.readers.{self.reader}"))


HTML = Format("html:read_html")
MARKDOWN = Format("markdown:read_markdown")
MARKDOWN_FILE = Format("markdown:read_markdown_file")
PDF = Format("pdf:read_pdf")
TEXT = Format("text:read_text")


def identify(job: Job, head: bytes) -> Format:
    """Raises unsupported_type for what cannot be read."""
    content_type = job.content_type
    label = one_line(content_type.partition(";")[0].partition(",")[0].lower(), 80)
    if _PDF_START.match(head) or (label == "application/pdf" and b"%PDF-" in head[:1024]):
        return PDF
    is_labelled_wide = "utf-16" in content_type.lower() and not filetype.guess_mime(head)
    if head.startswith(_UTF_32) or (_UNMARKED_UTF_16.match(head) and not is_labelled_wide):
        form = "UTF-32" if head.startswith(_UTF_32) else "UTF-16 with no byte order mark or charset"
        raise GatewayError(
            Code.UNSUPPORTED_TYPE,
            f"The URL holds text in {form}, which webward does not decode. Look for a version in UTF-8.",
        )
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or is_labelled_wide:
        head = head.replace(b"\0", b"").lstrip(b"\xff\xfe")  # Enough to recognise markup.
    elif binary := _binary_type(label, head):
        raise GatewayError(
            Code.UNSUPPORTED_TYPE,
            f"The URL holds {binary}, and webward reads only HTML, text and PDF. Look for another version.",
        )
    if label in ("text/html", "application/xhtml+xml") or (
        label in (*_NO_LABEL, "application/pdf") and _HTML_START.match(head)
    ):
        return HTML
    if job.url.partition("?")[0].lower().endswith(_MARKDOWN_FILES) and not job.is_negotiated:
        return MARKDOWN_FILE
    return MARKDOWN if label in ("text/markdown", "text/x-markdown") else TEXT


def _binary_type(label: str, head: bytes) -> str | None:
    signature: str | None = filetype.guess_mime(head)
    controls = len(_CONTROL.findall(head))
    # Signatures can be as short as "BM", so one counts only if something else agrees with it.
    if signature and (signature == label or controls or not _is_utf8(head)):
        return signature
    if label.startswith(_MEDIA) and label not in _TEXT_WITH_MEDIA_LABEL:
        return label
    if controls > 2 + len(head) // 32:
        return f"binary data labelled {label}" if label else "binary data"
    return None


def _is_utf8(head: bytes) -> bool:
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return False
    return True
