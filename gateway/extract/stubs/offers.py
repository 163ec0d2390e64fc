"""What a page with no text offers in its place: a Markdown copy, a feed, or the API description that it shows."""

import re
from collections.abc import Iterator

from turbohtml import Document

from gateway.common.wire import Json
from gateway.extract.writing import absolute

_MOST_OFFERS = 4
_LONGEST_URL = 200
_IN_MARKUP = (
    ("Markdown", "link[rel~=alternate i][type*=markdown i]", "href"),
    ("OpenAPI", "link[rel~=service-desc i], link[rel~=alternate i][type*=openapi i]", "href"),
    ("OpenAPI", "[spec-url]", "spec-url"),
    ("OpenAPI", "[apidescriptionurl]", "apidescriptionurl"),
    ("OpenAPI", "#api-reference[data-url]", "data-url"),
    ("feed", "link[rel~=alternate i]:is([type*=rss i], [type*=atom i], [type*='feed+json' i])", "href"),
)
_OPENAPI_IN_SCRIPT = re.compile(
    r"""(?:SwaggerUI\w*\s*\(\s*\{.{0,500}?\burl["']?\s*:|Redoc\.init\s*\()\s*["'`]([^"'`\s]{1,200})""", re.DOTALL
)


def find_offers(page: Document, url: str) -> list[Json]:
    base = page.base_url(url)
    kinds = {target: kind for kind, href in _named(page) if (target := absolute(href, base))}
    usable = [
        (target, kind) for target, kind in kinds.items() if target.startswith("http") and len(target) <= _LONGEST_URL
    ]
    return [{"kind": kind, "url": target} for target, kind in usable[:_MOST_OFFERS]]


def _named(page: Document) -> Iterator[tuple[str, str]]:
    for kind, selector, attribute in _IN_MARKUP:
        yield from ((kind, href) for each in page.select(selector) if (href := each.attr(attribute)))
    for script in page.select("script:not([src])"):
        if found := _OPENAPI_IN_SCRIPT.search(script.text):
            yield "OpenAPI", found[1]
        elif "$docsify" in script.text and "basePath" not in script.text and "homepage" not in script.text:
            yield "Markdown", "README.md"
