"""Recovers the article of a page that carries it only as data: in JSON-LD, or in the state that a framework sends.

Whatever the framework, the article is the most prose that stands under one key with a name such as `body`.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from turbohtml import Document

from gateway.extract.stubs.rich_text import as_html

_LEAST_CHARS = 120
_DEEPEST = 40
_MOST_VALUES = 200_000

_TEXT_KEY = re.compile(
    r"(?:article|post|page|main|story|review|rendered|raw|rich)?_?"
    r"(?:body|content|html|text|markdown|mdx?|cooked|rendered|blocks|paragraphs|sections|instructions)"
    r"_?(?:html|text|markdown|raw)?|mainEntity|recipeInstructions|step|description",
    re.IGNORECASE,
)
_INTERFACE_KEY = re.compile(
    r"i18n|intl|translations?|locales?|messages|strings|dictionary|cookie|consent|footer|newsletter|modal|banner"
    r"|related|recommend|settings|config|seo|meta$",
    re.IGNORECASE,
)
_DESCRIBED = frozenset({"Product", "JobPosting", "Event", "Recipe", "Course", "SoftwareApplication", "VideoObject"})
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_ASSIGNMENT = re.compile(rf"(?:=|\.push\()\s*(?=[{{\[][\s\d\"{{])|JSON\.parse\(\s*({_STRING}|'(?:[^'\\\n]|\\.)*+')")
_PROPERTY = re.compile(rf"(?:\b(\w{{1,40}})[\"']?\s*[:=]\s*)?({_STRING})")
_FLIGHT_ROW = re.compile(rb"[0-9a-f]+:(?:T([0-9a-f]+),)?")
_TAG = re.compile(r"<[^<>]*>")
_SENTENCE_END = re.compile(r"[^\W\d][.!?](?:\s|$)|[。\uff01\uff1f।]")

Path = tuple[str, ...]


def embedded_article(page: Document, shown: list[str]) -> str:
    """The article as HTML, or nothing. `shown` is the page's visible content, which the data must be about."""
    texts: dict[Path, dict[str, None]] = defaultdict(dict)
    strings: set[str] = set()
    for data in _data(page):
        for path, value in _texts(data, strings):
            if html := as_html(value):
                texts[path][html] = None
    html = max(("".join(parts) for parts in texts.values()), key=_prose_chars, default="")
    if _prose_chars(html) < max(_LEAST_CHARS, 1.5 * sum(map(len, shown))):
        return ""
    plain = " ".join(_TAG.sub(" ", html).split())
    if shown and not any(text in strings or (len(text) > 30 and text[:30] in plain) for text in shown):
        return ""
    return html


def _prose_chars(html: str) -> int:
    text = _TAG.sub(" ", html)
    is_prose = _SENTENCE_END.search(text) and text.count(";") + text.count("{") < len(text) / 20
    return len("".join(text.split())) if is_prose else 0


def _data(page: Document) -> Iterator[Any]:
    """Every piece of data in the page's scripts, and in the attributes that frameworks keep theirs in."""
    flight = []
    for script in page.select("script:not([src])"):
        text = script.text
        if "json" in (script.attr("type") or "").lower():
            yield _resolved(_json(text)) if script.matches("#__NUXT_DATA__, [data-nuxt-data]") else _json(text)
        elif "__next_f" in text[:100]:
            flight += [string for _, quoted in _PROPERTY.findall(text) if isinstance(string := _json(quoted), str)]
        else:
            yield from _assigned(text)
    yield from _flight_rows("".join(flight).encode(errors="replace"))
    for name in ("data-page", "data-preloaded", "data-props", "data-react-props"):
        yield from (_json(element.attr(name) or "") for element in page.select(f"[{name}^='{{']"))


def _json(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text, strict=False)  # Sites leave raw line breaks in their strings.
    return None


def _assigned(script: str) -> Iterator[Any]:
    """The data that a script sets up: whole, if it is JSON, and else each string with the name of its property."""
    if found := _ASSIGNMENT.search(script):
        with suppress(ValueError, RecursionError):
            if found[1]:
                yield json.loads(
                    _json(found[1]) if found[1][0] == '"' else found[1][1:-1].replace("\\'", "'").replace("\\\\", "\\")
                )
            else:
                yield json.JSONDecoder(strict=False).raw_decode(script, found.end())[0]
            return
    for key, quoted in _PROPERTY.findall(script):
        if key:
            yield {key: _json(quoted)}


def _resolved(table: Any) -> Any:
    """Nuxt sends a flat list in which containers hold the indexes of their members."""
    seen: set[int] = set()

    def value(index: Any, depth: int) -> Any:
        if type(index) is not int or not 0 <= index < len(table) or depth > _DEEPEST:
            return None
        item = table[index]
        if not isinstance(item, dict | list):
            return item
        if index in seen:
            return None
        seen.add(index)
        if isinstance(item, dict):
            return {key: value(each, depth + 1) for key, each in item.items()}
        return [each if isinstance(each, str) else value(each, depth + 1) for each in item]

    return value(0, 0) if isinstance(table, list) else None


def _flight_rows(stream: bytes) -> Iterator[Any]:
    """React's server components come as rows of JSON, and each long text as a row of its own with its length."""
    at = 0
    while row := _FLIGHT_ROW.search(stream, at):
        if row[1]:
            at = row.end() + int(row[1][:8], 16)
            yield {"body": stream[row.end() : at].decode(errors="replace")}
        else:
            at = stream.find(b"\n", row.end()) % (len(stream) + 1)
            yield _json(stream[row.end() : at].decode(errors="replace"))


def _texts(data: Any, strings: set[str]) -> Iterator[tuple[Path, Any]]:
    """Each value that may be text, with the keys that lead to it. Notes every string on the way in `strings`."""
    stack: list[tuple[Path, Any, bool]] = [((), data, False)]
    for _ in range(_MOST_VALUES):
        if not stack:
            return
        path, value, is_text = stack.pop()
        if isinstance(value, str) and value.startswith(('{"', '[{"')):
            value = _json(value)
        if is_text:
            yield path, value
        if isinstance(value, str):
            strings.add(value.strip())
        elif isinstance(value, list) and len(path) < _DEEPEST:
            stack += [(path, each, False) for each in reversed(value)]
        elif isinstance(value, dict) and len(path) < _DEEPEST:
            is_described = str(value.get("@type")) in _DESCRIBED
            for key, each in reversed(value.items()):
                if not _INTERFACE_KEY.search(key):
                    names_text = _TEXT_KEY.fullmatch(key) is not None and (key != "description" or is_described)
                    stack.append(((*path, key), each, names_text))
