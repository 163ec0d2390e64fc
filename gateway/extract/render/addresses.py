"""Leaves out the link addresses that tell a reader nothing new. The links' words always stay.

Addresses would otherwise be a fifth of a manual's text.
"""

import re
from urllib.parse import unquote

from turbohtml import Element, Text

from gateway.extract.dom.elements import HEADINGS, line, names, parent
from gateway.extract.job import is_route

_NEAR_CHARS = 300
_FIRST_GAP_CHARS = 3000
_LONGEST_GAP_CHARS = 10_000
_NOT_A_LETTER = re.compile(r"[\W_]+")


def drop_known_fragments(body: Element) -> None:
    """A link within the page keeps its `#fragment` once, and only if its words do not already name the place."""
    links = [each for each in body.select("a[href^='#']") if not is_route((each.attr("href") or "")[1:])]
    places = {each.attr("id") or each.attr("name"): each for each in body.select("[id], a[name]")} if links else {}
    for link in links:
        name = (link.attr("href") or "")[1:]
        place = places.pop(name, None) or places.pop(unquote(name), None)
        if place is None or _words_name_it(link, unquote(name), place):
            del link.attrs["href"]
            _bracket_note_number(link)


def drop_repeated_addresses(body: Element) -> None:
    """An address is given again only at a distance, so that a reader of one slice or passage still gets it.

    The distance doubles each time: a manual links to its basic types in every other paragraph.
    """
    links = {link: link.attr("href") or "" for link in body.select("a[href]")}
    if len(set(links.values())) == len(links):
        return
    last_given: dict[str, int] = {}
    known_until: dict[tuple[str, str], tuple[int, int]] = {}
    offset = 0
    for node in body.descendants:
        if type(node) is Text:
            offset += len(node.data)
        elif type(node) is Element and (target := links.get(node)):
            key = target, _letters(node.text)  # Under other words, a reader cannot tell that it is the same link.
            until, gap = known_until.get(key, (-1, _FIRST_GAP_CHARS))
            if offset <= until or (offset - last_given.get(target, -_NEAR_CHARS) < _NEAR_CHARS and not _is_title(node)):
                del node.attrs["href"]
            else:
                known_until[key] = offset + gap, min(2 * gap, _LONGEST_GAP_CHARS)
                last_given[target] = offset
                offset += len(target)


def _words_name_it(link: Element, fragment: str, place: Element) -> bool:
    """Whether the link's words would lead to the place without its fragment. A footnote's number is such a word."""
    words = _letters(link.text)
    if not words or words.isdecimal() or words in _letters(fragment):
        return True
    heading = place if place.tag in HEADINGS else next(place.iter_elements(HEADINGS), None) or parent(place)
    return heading is not None and heading.tag in HEADINGS and _letters(line(heading)) == words


def _bracket_note_number(link: Element) -> None:
    """Without its address or brackets, a footnote's number would read as part of the sentence."""
    above = parent(link)
    raised = above if above and above.tag == "sup" else next(link.iter_elements("sup"), None)
    if (raised or "note" in names(link)) and (number := link.text.strip()).isalnum() and len(number) <= 3:
        if raised and raised == above:
            if above.text.lstrip().startswith(("[", "(")):
                return
            above.tag = "span"
        link.text = f"[{number}]"


def _is_title(link: Element) -> bool:
    return link.closest("h1, h2, h3, h4, h5, h6") is not None


def _letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", text[:300]).lower()
