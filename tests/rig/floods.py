"""Replies that are costly to read."""

import gzip

from rig.web import response


def in_tiny_chunks(body, coding=None):
    head = response(headers={"Content-Length": None, "Transfer-Encoding": "chunked", "Content-Encoding": coding})
    return head + b"".join(b"1\r\n%c\r\n" % byte for byte in body) + b"0\r\n\r\n"


def bomb():
    return response(gzip.compress(b"a" * 2**26), headers={"Content-Encoding": "gzip"})
