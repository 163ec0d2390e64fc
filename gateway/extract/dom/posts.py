"""Marks the tables that older forums lay their posts out in, which have the shape of tables of data."""

import re

from turbohtml import Element

from gateway.extract.dom.elements import names, outermost

_CANDIDATES = (
    "td :is([class*=post i], [id*=post i], [class*=comm i], [class*=msg i]), td:is([class*=post i], [id*=post i])"
)
_TEXT_OF_A_POST = re.compile(r"(?:post|comm(?:ent)?|msg)[-_]?(?:body|text|content|message|color)")


def mark_post_tables(body: Element) -> None:
    for outer in outermost(list(body.iter_elements("table"))):
        for element in outer.select(_CANDIDATES):
            if _TEXT_OF_A_POST.search(names(element)) and (table := element.closest("table")):
                table.attrs["role"] = "presentation"
