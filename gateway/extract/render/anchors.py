"""Finds the offset in the Markdown of each part of the outline.

A numbered mark is put into the first text at or after each such place, and is taken out of the Markdown again.
"""

import re

from turbohtml import Element, Node, Text

from gateway.extract.dom.elements import parent
from gateway.extract.job import ENTRY_LEVEL, MAX_ANCHOR_CHARS, Heading, Reading
from gateway.extract.render.outline import Outline

_MARK = re.compile("\ufdd0([0-9]+)\ufdd1")
_SPOT = re.compile(r"[^\W\d_]|\S(?=\s*\Z)")  # After a letter, a mark changes nothing about how its line is parsed.
_WORD = re.compile(r"\w+")


class Anchors:
    def __init__(self, body: Element) -> None:
        self._outline = outline = Outline(body)
        self._spans = {start: _node_after(last) for start, last in (outline.items | outline.entries).items()}
        texts: dict[Node, Text | None] = {}
        for node in (*outline.anchors, *outline.titles, *self._spans, *self._spans.values()):
            if node is not None and node not in texts:
                _find_text(node, texts)
        beginning_at: dict[Text, list[Node]] = {}
        for node, text in texts.items():
            if text is not None:
                beginning_at.setdefault(text, []).append(node)
        self._marks = [(nodes, _put_mark(text, number)) for number, (text, nodes) in enumerate(beginning_at.items())]
        """For each mark, the nodes that begin there, and whether it stands in a block of code."""

    def locate(self, marked: str) -> Reading:
        pieces = _MARK.split(marked)
        content = "".join(pieces[::2])
        starts: dict[Node | None, int] = {}
        offset = line_start = 0
        for text, number in zip(pieces[::2], pieces[1::2], strict=False):
            if (last_break := text.rfind("\n")) >= 0:
                line_start = offset + last_break + 1
            offset += len(text)
            nodes, is_code = self._marks[int(number)]
            fence_or_line = content.rfind("\n", 0, max(line_start - 1, 0)) + 1 if is_code else line_start
            starts |= dict.fromkeys(nodes, fence_or_line)
        headings, anchors = self._headings(content, starts), self._anchors(starts)
        sections = self._sections(content, starts, anchors, headings)
        return Reading(content=content, headings=headings, anchors=anchors, sections=sections)

    def _headings(self, content: str, starts: dict[Node | None, int]) -> list[Heading]:
        headings: list[Heading] = []
        found = [(starts[each], title, each.tag) for each, title in self._outline.titles.items() if each in starts]
        for start, title, tag in sorted(found, key=lambda each: each[0]):
            heading = (start, title.level, title.text)
            may_repeat = title.level >= ENTRY_LEVEL and tag != "dt" and headings
            if not (may_repeat and _repeats(content, headings[-1], heading)):
                headings.append(heading)
        return headings

    def _anchors(self, starts: dict[Node | None, int]) -> dict[str, int]:
        anchors: dict[str, int] = {}
        for element in self._outline.anchors:
            for name in (element.attr("id"), element.attr("name") if element.tag == "a" else None):
                if name and len(name) <= MAX_ANCHOR_CHARS and element in starts:
                    anchors.setdefault(name, starts[element])
        return anchors

    def _sections(
        self, content: str, starts: dict[Node | None, int], anchors: dict[str, int], headings: list[Heading]
    ) -> list[tuple[int, int]]:
        """At most one for each start: the longest."""
        titled = {start for start, _, _ in headings}
        named = titled.union(anchors.values())
        ends: dict[int, int] = {}
        for first, after in self._spans.items():
            start, end = starts.get(first), starts.get(after, len(content))
            if start is None or start not in named:
                continue
            while end > start and content[end - 1] == "\n":
                end -= 1
            is_only_a_heading = start in titled and content.find("\n", start, end) < 0
            if end > start and (not is_only_a_heading or first in self._outline.entries):
                ends[start] = max(end, ends.get(start, 0))
        return sorted(ends.items())


def _find_text(start: Node, texts: dict[Node, Text | None]) -> None:
    """Notes the first text at or after `start`, also for the nodes on the way, so that none is visited twice."""
    passed: list[Node] = []
    node: Node | None = start
    while node is not None and node not in texts and not (type(node) is Text and node.data.strip()):
        passed.append(node)
        child = next(iter(node), None)
        node = _node_after(node) if child is None else child
    found = None if node is None else texts.get(node, node if type(node) is Text else None)
    texts.update(dict.fromkeys([start, *passed], found))


def _put_mark(text: Text, number: int) -> bool:
    """Returns whether the text is a block of code."""
    is_code = (above := parent(text)) is not None and above.tag == "pre"
    at = spot.end() if not is_code and (spot := _SPOT.search(text.data)) else 0
    text.data = f"{text.data[:at]}\ufdd0{number}\ufdd1{text.data[at:]}"
    return is_code


def _node_after(start: Node) -> Node | None:
    node: Node | None = start
    while node is not None and node.next_sibling is None:
        node = node.parent
    return None if node is None else node.next_sibling


def _repeats(content: str, heading: Heading, signature: Heading) -> bool:
    """Whether the signature stands just under a heading that names it, and so needs no line in the outline."""
    is_next = heading[1] < ENTRY_LEVEL and content.count("\n", heading[0], signature[0]) <= 2
    name = _WORD.findall(heading[2].partition("(")[0])[-1:]
    return is_next and bool(name) and name[0] in content[signature[0] : signature[0] + 1000].partition("\n")[0]
