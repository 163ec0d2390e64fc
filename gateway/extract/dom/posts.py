"""Marks what would be lost of a thread: the icon of its accepted answer, and that a table only lays out its posts."""

import re

from turbohtml import Element

from gateway.extract.dom.elements import names, outermost

ACCEPTED = "data-webward-accepted"
SAYS_ACCEPTED = re.compile(
    r"\W*(?:(?:accepted|best|chosen|selected|correct) (?:answer|solution|reply)|accepted|solution"
    r"|marked as (?:the )?(?:answer|solution))\W*|answer selected by .*",
    re.IGNORECASE,
)

_LABEL_CHARS = 80
_ICONS = ("svg", "img", "i")
_CANDIDATES = (
    "td :is([class*=post i], [id*=post i], [class*=comm i], [class*=msg i]), td:is([class*=post i], [id*=post i])"
)
_TEXT_OF_A_POST = re.compile(r"(?:post|comm(?:ent)?|msg)[-_]?(?:body|text|content|message|color)")


def mark_accepted_icons(body: Element) -> None:
    for icon in list(body.iter_elements(_ICONS)):
        label = icon.attr("aria-label") or icon.attr("title") or icon.attr("alt") or (icon.tag == "svg" and icon.text)
        if label and SAYS_ACCEPTED.fullmatch(label[:_LABEL_CHARS]) and not icon.closest("button, a"):
            icon.wrap(Element("span", {ACCEPTED: "", "class": icon.attr("class") or ""}))


def mark_post_tables(body: Element) -> None:
    for outer in outermost(list(body.iter_elements("table"))):
        for element in outer.select(_CANDIDATES):
            table = element.closest("table") if _TEXT_OF_A_POST.search(names(element)) else None
            if table and table.attr("role") != "presentation":
                table.attrs["role"] = "presentation"
                if (head := table.select_one("tr")) and not head.select_one("td, a"):
                    head.decompose()  # It only names the columns "Author" and "Message".
