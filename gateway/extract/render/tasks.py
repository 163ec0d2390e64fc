"""Writes `[x]` or `[ ]` before each item of a task list."""

import re
from itertools import islice

from turbohtml import Element, Text

from gateway.extract.dom.elements import first_text, names, parent

_BOXES = (
    "input[type=checkbox]:not([name], [value]), [role=checkbox], li[data-checked], li[data-list$=checked], "
    ".checkbox-on, .checkbox-off, i[class*=-square], .inline-task-list > li"
)
_TICKED = (
    "[checked], [aria-checked=true], [data-checked=true], [data-list=checked], .checkbox-on, li.checked, "
    "i[class*=check-square]"
)
_OPENS_A_MENU = re.compile(r"toggle|nav|menu")


def mark_tasks(body: Element) -> None:
    done = set()
    for box in body.select(_BOXES):
        item = box.closest("li")
        if item is None or item in done or _OPENS_A_MENU.search(names(box)):
            continue
        if box.tag == "i" and not item.closest(".checklist"):
            continue
        text = first_text(item)
        if text and _comes_first(box, item, text) and (above := parent(text)):
            done.add(item)
            start = text if above.tag in ("li", "p", "div", "span", "label", "pre") else above
            start.insert_before(Text("[x] " if box.matches(_TICKED) else "[ ] "))
            if box.tag == "input":
                box.decompose()  # The library would write a second mark for it.


def _comes_first(box: Element, item: Element, text: Text) -> bool:
    return box == item or next((each for each in islice(item.descendants, 30) if each in (box, text)), None) == box
