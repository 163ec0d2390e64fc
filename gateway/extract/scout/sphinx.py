"""The leads in Sphinx's two indexes: searchindex.js and objects.inv."""

import re
import zlib
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qs, quote, urlsplit

from gateway.extract.leads import Lead
from gateway.extract.scout.generators import SUFFIX_PARAMETER
from gateway.extract.scout.site import Site
from gateway.extract.scout.values import as_dict, as_list, plain

INVENTORY_START = b"# Sphinx inventory version 2"
MAX_INVENTORY_BYTES = 20 * 2**20

_LONGEST_NAME = 200
_OBJECT = re.compile(r"^(.{1,300}?) (\S{1,40}:\S{1,40}) -?\d{1,3} (\S*+) (.*)$", re.MULTILINE)


def in_search_index(index: dict[str, Any], url: str) -> Iterator[Lead]:
    site = Site(url)
    suffix = parse_qs(urlsplit(url).query, keep_blank_values=True).get(SUFFIX_PARAMETER, [".html"])[0]
    names = as_list(index.get("docnames") or index.get("filenames"))
    pages = {
        number: page
        for number, name in enumerate(names)
        if isinstance(name, str) and (page := site.page(_address(name, suffix)))
    }
    for number, name in _names(index):
        if type(number) is int and number in pages:
            yield Lead("link", pages[number], name)
    terms: dict[int, list[str]] = {number: [] for number in pages}
    for table in ("titleterms", "terms"):
        for term, numbers in as_dict(index.get(table)).items():
            if len(term) <= _LONGEST_NAME:
                for number in numbers if isinstance(numbers, list) else [numbers]:
                    if type(number) is int and number in terms:
                        terms[number].append(term)
    yield from (Lead("body", pages[number], " ".join(dict.fromkeys(each))) for number, each in terms.items() if each)


def unpack_inventory(body: bytes) -> tuple[str, bool]:
    """Its lines, and whether they are all there."""
    stream = zlib.decompressobj()
    try:
        lines = stream.decompress(body.split(b"\n", 4)[-1], MAX_INVENTORY_BYTES)
    except zlib.error:
        return "", False
    return lines.decode(errors="replace"), stream.eof


def in_inventory(lines: str, url: str) -> Iterator[Lead]:
    site = Site(url)
    for found in _OBJECT.finditer(lines):
        name, role, address, title = found.groups()
        if page := site.page(f"./{address[:-1]}{name}" if address.endswith("$") else f"./{address}"):
            # The name of a page or a label is only its author's handle for it.
            is_handle = role in ("std:doc", "std:label")
            yield Lead("link", page, name if title == "-" else title if is_handle else f"{name} {title}")


def _address(name: str, suffix: str) -> str:
    path = f"./{quote(name)}"
    return path.removesuffix("/index") + "/" if suffix == "/" else path + suffix


def _names(index: dict[str, Any]) -> Iterator[tuple[object, str]]:
    """Each title, object and index entry, after the number of its page."""
    yield from enumerate(map(plain, as_list(index.get("titles"))))
    yield from _places(index.get("alltitles"))
    for prefix, members in as_dict(index.get("objects")).items():
        # Before Sphinx 4.3 the members were keyed by name. Since then the name ends each member's list.
        named = members.items() if isinstance(members, dict) else ((None, each) for each in as_list(members))
        for key, member in named:
            if as_list(member) and isinstance(name := key or member[-1], str):
                yield member[0], f"{prefix[:_LONGEST_NAME]}.{name}" if prefix else name
    yield from _places(index.get("indexentries"))


def _places(table: object) -> Iterator[tuple[object, str]]:
    for name, places in as_dict(table).items():
        yield from ((place[0], name[:_LONGEST_NAME]) for place in as_list(places) if as_list(place))
