"""The data in an index file. It is the site's, so any value may have any type."""

import html
import re
from typing import Any

import orjson

_TAG = re.compile(r"</?[a-zA-Z][^<>]*+>")
_CALL = re.compile(r"""[\w\s.=(,]{0,200}?(?:(?P<quoted>JSON\.parse\(')|(?=[{\[]))""")
_STRING_OR_KEY = re.compile(r'"(?:[^"\\]++|\\.)*+"?|(?<=[{,])\s*+(\w++)(?=:)')
_ESCAPE = re.compile(r"\\([\\'])")


def data_in(text: str) -> object:
    """The value of a JSON file, or of a script that only assigns one or passes it to a function. Otherwise None."""
    call = _CALL.match(text)
    if not call:
        return None
    source = text[call.end() : max(text.rfind("}"), text.rfind("]")) + 1]
    if call["quoted"]:
        source = _ESCAPE.sub(r"\1", source)
    try:
        return orjson.loads(source)
    except orjson.JSONDecodeError:
        source = _STRING_OR_KEY.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], source)
    try:
        return orjson.loads(source)
    except orjson.JSONDecodeError:
        return None


def as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def plain(value: object) -> str:
    """The text of a string that may hold HTML."""
    return html.unescape(_TAG.sub(" ", value)) if isinstance(value, str) else ""
