"""Text that is passed through as it is."""

import re

from w3lib.encoding import html_encoding, html_to_unicode

from gateway.common.text import clean
from gateway.extract.job import Job, Reading

_META_TAG = re.compile(rb"<meta", re.IGNORECASE)


def read_text(job: Job, body: bytes) -> Reading:
    return Reading(content=clean(decode_text(job, body)))


def decode_text(job: Job, body: bytes) -> str:
    # Here a <meta charset> is only quoted, so the library must not see it.
    charset = html_encoding(job.content_type, _META_TAG.sub(b"", body), url=job.url)
    return html_to_unicode(f"text/plain; charset={charset}", body, url=job.url)[1]
