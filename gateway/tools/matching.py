"""Finds a literal in Markdown, in any letter case."""

import re
from collections.abc import Iterator
from itertools import chain

from gateway.common.text import fold

_MARKUP = re.compile(r"\]\((?:[^\s()\]]|\([^\s()\]]*+\))*+\)|[*`\[\]\\]++|~~| (?<=  ) *+")


def occurrences(text: str, needle: str) -> tuple[int, Iterator[int]]:
    """How many there are, and their offsets.

    A phrase that does not stand there as typed is sought again past links, emphasis, escapes and line breaks.
    """
    text, needle = fold(text), fold(needle)
    if total := text.count(needle):
        return total, _offsets(text, needle)
    text = text.replace("\n", " ")
    plain, needle = _MARKUP.sub("", text), _MARKUP.sub("", needle.replace("\n", " "))
    if not needle.strip():
        return 0, iter(())
    return plain.count(needle), _in_original(_offsets(plain, needle), text)


def _offsets(text: str, needle: str) -> Iterator[int]:
    offset = text.find(needle)
    while offset >= 0:
        yield offset
        offset = text.find(needle, offset + len(needle))


def _in_original(offsets: Iterator[int], text: str) -> Iterator[int]:
    cuts = chain((found.span() for found in _MARKUP.finditer(text)), [(len(text), len(text))])
    removed, (start, end) = 0, next(cuts)
    for offset in offsets:
        while start <= offset + removed:
            removed += end - start
            start, end = next(cuts)
        yield offset + removed
