"""A search that skips selectors finds all that the full search would."""

import pytest

from gateway.extract.dom.classes import Classes
from gateway.extract.readers.html import parse

SELECTORS = [
    ".hidden, .absent",
    ".absent",
    "p.hidden.wide",
    "[class*=IDD i], [class*=absent]",
    "p:not(.absent, [class*=absent])",
    "p:is(.absent, .wide), a",
    "a[href*='.pdf'], .absent a",
    ".wide > a",
]


@pytest.mark.parametrize("doctype", ["", "<!doctype html>"])
@pytest.mark.parametrize("classes", ["hidden wide", "HIDDEN Wide", "&#104;idden\n\twide", "unhidden", ""])
def test_it_finds_what_a_plain_search_finds(doctype, classes):
    page = parse(f"{doctype}<p class='{classes}'><a href=a.pdf>One</a></p><p class>Two</p>")
    body = page.select_one("body")
    assert [Classes(page).select(body, each) for each in SELECTORS] == [body.select(each) for each in SELECTORS]
