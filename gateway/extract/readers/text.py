"""Text that is passed through as it is."""

from gateway.common.text import clean
from gateway.extract.decoding import decode_text
from gateway.extract.job import Job, Reading


def read_text(job: Job, body: bytes) -> Reading:
    return Reading(content=clean(decode_text(job, body)))
