"""What a page tells search engines about itself. The model uses it to tell an article from a shop or a thread."""

import re
from dataclasses import dataclass

from turbohtml import Document

_MOST_JSON_CHARS = 50_000
_MOST_CHARS = 3000
_TYPE = re.compile(r'"@type"\s*:\s*\[?\s*"(\w{1,40})"')
_TEXT = re.compile(r'"(?:description|articleBody|text)"\s*:\s*"([^"]{1,1500})')
_PATH = re.compile(r"(?:[a-z]*:?//[^/?#]*)?([^?#]*)")


@dataclass(frozen=True, slots=True)
class Claims:
    types: str
    """Its OpenGraph type and JSON-LD types."""
    path: str
    """The path of its canonical URL."""
    text: str
    """The descriptions in its JSON-LD."""


def read_claims(page: Document, json_ld: str) -> Claims:
    head = page.select_one("head") or page

    def stated(selector: str) -> str:
        element = head.select_one(selector)
        return (element.attr("content") or element.attr("href") or "")[:_MOST_CHARS] if element else ""

    types = dict.fromkeys(_TYPE.findall(json_ld, 0, _MOST_JSON_CHARS))
    address = _PATH.match(stated("link[rel=canonical], meta[property='og:url']"))
    return Claims(
        " ".join((stated("meta[property='og:type']"), *types))[:_MOST_CHARS],
        address[1] if address else "",
        " ".join(dict.fromkeys(_TEXT.findall(json_ld, 0, _MOST_JSON_CHARS)))[:_MOST_CHARS],
    )
