"""Ways into a long page: its outline, and the place that a URL's fragment names. Pure functions."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from urllib.parse import unquote

from gateway.common.text import one_line
from gateway.extract.job import Heading
from gateway.state.documents import Page
from gateway.tools.matching import occurrences

_WORD = re.compile(r"[^\W_]+")
_OUTLINE_CHARS = 60
_TEXT_FRAGMENT = re.compile(r":~:text=(?:[^,&]*-,)?([^,&]+)")


def outline(headings: Sequence[Heading], room: int) -> str:
    """As many levels as fit in `room`, and an even sample of the next."""
    chosen: list[tuple[int, str]] = []
    for level in range(1, 7):
        found = [heading for heading in headings if heading[1] == level]
        thinned = found[:: len(found) // max(room // 8, 1) + 1]  # No line is shorter, so the rest cannot fit.
        lines = [(at, f"{at} {'#' * level} {one_line(text, _OUTLINE_CHARS)}") for at, _, text in thinned]
        needed = sum(len(line) + 1 for _, line in lines)
        for entry in lines[:: needed // (room + 1) + 1]:
            if len(entry[1]) < room:
                chosen.append(entry)
                room -= len(entry[1]) + 1
        if len(thinned) < len(found) or (lines and chosen[-len(lines) :] != lines):
            break
    return "\n".join(line for _, line in sorted(chosen, key=lambda entry: entry[0]))


def heading_at(headings: Sequence[Heading], offset: int) -> str | None:
    index = bisect_right(headings, offset, key=lambda heading: heading[0])
    return headings[index - 1][2] if index else None


def locate(page: Page, fragment: str) -> int | None:
    name, _, _ = unquote(fragment).partition(":~:")
    # Sanitisers add a prefix to ids, and a PDF's page may come with a zoom.
    for spelling in (fragment, name, f"user-content-{name}", name.lower(), name.partition("&")[0]):
        if spelling in page.anchors:
            return page.anchors[spelling]
    if quoted := _TEXT_FRAGMENT.search(fragment):
        at = next(occurrences(page.content, unquote(quoted[1]))[1], -1)
        return max(page.content.rfind("\n", 0, at) + 1, at - 200) if at >= 0 else None
    slug = _slug(name)
    return next((at for at, _, text in page.headings if slug and _slug(text) == slug), 0 if name == "top" else None)


def _slug(text: str) -> str:
    """Sites make a heading's anchor from its words, each with its own punctuation."""
    return "".join(_WORD.findall(text.lower()))
