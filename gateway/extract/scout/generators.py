"""Where the program that generated a page publishes its search index, as the page's markup shows."""

import re
from collections.abc import Iterator
from urllib.parse import urlencode

from turbohtml import Document

SUFFIX_PARAMETER = "suffix"
"""A Sphinx index does not say how its pages' addresses end. Unless that is .html, this parameter of its URL does."""

_SPHINX_SCRIPT = re.compile(r"(.*/|)_static/(?:documentation_options|doctools)\.js")
_SPHINX_SEARCH = re.compile(r"(.*/|)(?:search|genindex)(\.\w+|/|)")
_MKDOCS_SCRIPT = re.compile(r"(.*/|)search/(?:main|search|require)\.js")
_MATERIAL_SCRIPT = re.compile(r"(.*/|)assets/javascripts/(?:bundle|application)[.\w]*\.js")
_JUST_THE_DOCS_SCRIPT = re.compile(r"(.*/|)just-the-docs\.js")
_MDBOOK_SCRIPT = re.compile(r"(.*/|)searcher(?:-\w+)?\.js")
_MDBOOK_INDEX = re.compile(r'path_to_searchindex_js\s*=\s*"([^"]{1,500})"')
_DOCUMENTER_SCRIPT = re.compile(r"(.*/|)assets/documenter\.js")


def indexes(page: Document) -> Iterator[str]:
    """Their addresses, relative to the page, and the best first."""
    scripts = [_path(each.attr("src")) for each in page.select("script[src]")]
    scripts += [_path(each.attr("data-main")) for each in page.select("script[data-main]")]
    yield from _sphinx(page, scripts)
    if page.select_one("[data-md-component=search]") and (found := _first(_MATERIAL_SCRIPT, scripts)):
        yield f"{found[1]}search/search_index.json"
    if (found := _first(_MKDOCS_SCRIPT, scripts)) and "base_url" in _inline_scripts(page):
        yield f"{found[1]}search/search_index.json"
    if (found := _first(_MDBOOK_SCRIPT, scripts)) and any("elasticlunr" in each for each in scripts):
        named = _MDBOOK_INDEX.search(_inline_scripts(page))
        yield named[1] if named else f"{found[1]}searchindex.js"
    if found := _first(_JUST_THE_DOCS_SCRIPT, scripts):
        yield f"{found[1]}search-data.json"
    if found := _first(_DOCUMENTER_SCRIPT, scripts):
        yield f"{found[1]}search_index.js"


def _sphinx(page: Document, scripts: list[str]) -> Iterator[str]:
    script = _first(_SPHINX_SCRIPT, scripts)
    stated = page.select_one("html[data-content_root], script[data-url_root]")
    if not script and not stated:
        return
    own_pages = page.select("link[rel=search], link[rel=index], form[action]")
    search = _first(_SPHINX_SEARCH, [_path(each.attr("href") or each.attr("action")) for each in own_pages])
    # Scripts may come from another host, so the root that the page states comes first.
    roots = (
        stated and (stated.attr("data-content_root") or stated.attr("data-url_root")),
        search and (search[1] or "./"),
        script and script[1],
    )
    root = next((each for each in roots if each and each.endswith("/")), "")
    suffix = search[2] if search else ".html"
    query = "" if suffix == ".html" else f"?{urlencode({SUFFIX_PARAMETER: suffix})}"
    yield f"{root}searchindex.js{query}"
    yield f"{root}objects.inv"


def _inline_scripts(page: Document) -> str:
    return " ".join(each.text for each in page.select("script:not([src])"))


def _path(href: str | None) -> str:
    return (href or "").partition("#")[0].partition("?")[0].strip()


def _first(pattern: re.Pattern[str], paths: list[str]) -> re.Match[str] | None:
    return next(filter(None, map(pattern.fullmatch, paths)), None)
