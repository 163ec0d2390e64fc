"""The class names that a page uses, which spare a search the selectors that cannot match.

A selector that tests a class reads every class on the page, and most pages have none of those that are looked for.
"""

import re
from functools import cache
from typing import NamedTuple, cast

from turbohtml import Document, Element

_COMMA = re.compile(r", (?![^(]*\))")
_ARGUMENTS = re.compile(r"\(.*?\)")
_TEST = re.compile(r"\.([\w-]+)|\[(?:class\*=([\w-]+))?.*?\]")


class _Selector(NamedTuple):
    text: str
    classes: frozenset[str]
    """Those that it needs, as in `.name`."""
    word: str
    """What it needs within a class, as in `[class*=word]`, if anything."""


class Classes:
    def __init__(self, page: Document) -> None:
        """It stays true while elements are moved or removed, but knows no class that is added later."""
        self.names = attribute_words(page, "class")
        self._text = " ".join(self.names).lower()  # In quirks mode, case does not count.
        self._lowered = set(self._text.split())

    def select(self, root: Element, selectors: str) -> list[Element]:
        """As `root.select`. `selectors` must be a constant, joined by ", ", with no nested parentheses."""
        possible = [
            text for text, classes, word in _parsed(selectors) if classes <= self._lowered and word in self._text
        ]
        return root.select(", ".join(possible)) if possible else []


def attribute_words(page: Document, name: str) -> set[str]:
    """The words in that attribute of all the page's elements."""
    values = cast(list[str], page.xpath(f"//@{name}"))
    return set(" ".join(set(values)).split())


@cache
def _parsed(selectors: str) -> list[_Selector]:
    parsed = []
    for text in _COMMA.split(selectors):
        tests = _TEST.findall(_ARGUMENTS.sub("", text).lower())
        classes = frozenset(name for name, _ in tests if name)
        parsed.append(_Selector(text, classes, next((word for _, word in tests if word), "")))
    return parsed
