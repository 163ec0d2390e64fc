"""Bytes to text, for every format but HTML."""

import re

from frostwork.encoding import autodetect_encoding, declared_encoding
from w3lib.encoding import html_to_unicode, http_content_type_encoding

from gateway.extract.job import Job

_XML_DECLARATION = re.compile(rb"<\?xml[^>]{0,200}>")


def decode_text(job: Job, body: bytes) -> str:
    # w3lib obeys a <meta charset> unless it is given a charset, and outside HTML such a tag is only quoted.
    declaration = _XML_DECLARATION.match(body)
    charset = (
        http_content_type_encoding(job.content_type)
        or (declaration and declared_encoding(declaration[0]))
        or autodetect_encoding(body, url=job.url)
    )
    return html_to_unicode(f"charset={charset}", body)[1]
