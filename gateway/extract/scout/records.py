"""The leads in a search index that is a list of records, each with an address, a title and a text."""

from collections.abc import Iterator
from typing import Any

from gateway.extract.leads import Lead
from gateway.extract.scout.site import Site
from gateway.extract.scout.values import as_dict, as_list, plain

_ADDRESSES = ("location", "url", "permalink", "relpermalink", "uri", "href", "link")
_TITLES = ("title", "name")
_TEXTS = ("text", "content", "contents", "body", "summary", "description", "excerpt")


def in_records(data: object, url: str) -> Iterator[Lead]:
    # MkDocs keeps its index in a folder of its own, and gives addresses from the root above that.
    is_mkdocs = url.partition("?")[0].endswith("/search/search_index.json")
    site = Site(url, url.partition("?")[0].removesuffix("search/search_index.json") if is_mkdocs else "")
    texts: dict[str, list[str]] = {}
    for record in map(as_dict, _records(data)):
        address, title, text = (_field(record, names) for names in (_ADDRESSES, _TITLES, _TEXTS))
        if address is not None and (page := site.page(address.partition("#")[0] or "./")):
            if title:
                yield Lead("link", page, plain(title))
            if text:
                texts.setdefault(page, []).append(plain(text))
    yield from (Lead("body", page, " ".join(each)) for page, each in texts.items())


def _records(data: object) -> list[Any]:
    if not isinstance(data, dict):
        return as_list(data)
    if addresses := as_list(data.get("doc_urls")):  # mdBook keeps these apart from its records.
        stored = as_dict(as_dict(as_dict(data.get("index")).get("documentStore")).get("docs"))
        return [as_dict(stored.get(str(number))) | {"url": each} for number, each in enumerate(addresses)]
    return max(map(as_list, data.values()), key=len, default=[]) or list(data.values())


def _field(record: dict[str, Any], names: tuple[str, ...]) -> str | None:
    return next((record[name] for name in names if isinstance(record.get(name), str)), None)
