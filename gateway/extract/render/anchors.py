"""Finds where each heading and anchor ends up in the Markdown, by sending a numbered mark along with its text."""

import re

from turbohtml import Element, Text

from gateway.common.text import one_line
from gateway.extract.dom.elements import HEADINGS, line, parent
from gateway.extract.job import MAX_ANCHOR_CHARS, MAX_ANCHORS, MAX_HEADING_CHARS, Reading

_MARK = re.compile("\ufdd0([0-9]+)\ufdd1")
_SPOT = re.compile(r"[^\W\d_]|\S(?=\s*\Z)")  # After a letter, a mark changes nothing about how its line is read.


class Anchors:
    def __init__(self, body: Element) -> None:
        self._marks: list[tuple[list[Element], bool]] = []
        self._titles: dict[Element, str] = {}
        targets = {*body.select("h1, h2, h3, h4, h5, h6")[:MAX_ANCHORS], *body.select("[id], a[name]")[:MAX_ANCHORS]}
        waiting: list[Element] = []
        for node in body.descendants:
            if type(node) is Element:
                if node in targets:
                    waiting.append(node)
                    if node.tag in HEADINGS:
                        self._titles[node] = one_line(line(node), MAX_HEADING_CHARS)
            elif waiting and type(node) is Text and (spot := _SPOT.search(text := node.data)):
                is_code = (above := parent(node)) is not None and above.tag == "pre"
                at = 0 if is_code else spot.end()
                node.data = f"{text[:at]}\ufdd0{len(self._marks)}\ufdd1{text[at:]}"
                self._marks.append((waiting, is_code))
                waiting = []

    def locate(self, marked: str) -> Reading:
        pieces = _MARK.split(marked)
        reading = Reading(content="".join(pieces[::2]))
        offset = line_start = 0
        for text, number in zip(pieces[::2], pieces[1::2], strict=False):
            if (last_break := text.rfind("\n")) >= 0:
                line_start = offset + last_break + 1
            offset += len(text)
            elements, is_code = self._marks[int(number)]
            start = reading.content.rfind("\n", 0, max(line_start - 1, 0)) + 1 if is_code else line_start
            for element in elements:
                if element in self._titles:
                    reading.headings.append((start, int(element.tag[1]), self._titles[element]))
                for name in (element.attr("id"), element.attr("name") if element.tag == "a" else None):
                    if name and len(name) <= MAX_ANCHOR_CHARS:
                        reading.anchors.setdefault(name, start)
        return reading
