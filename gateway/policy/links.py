"""The URLs that a piece of text offers its reader, for an agent that may fetch only what it has seen."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import unquote

from gateway.net.urls import Url, parse_url
from gateway.wire import GatewayError

_LINK = re.compile(
    r"""
      \]\( <? (?!\[) (?P<target> (?: [^\s()<>] | \( (?: [^\s()] | \([^\s()]*+\) )*+ \) )++ )
    | https?:// (?: [^\s()\[\]<>"`|] | \( [^\s()]*+ \) | \[ [^\s\[\]]*+ \] (?!\() )++
    """,
    re.VERBOSE | re.IGNORECASE,
)
_ESCAPE = re.compile(r"\\(?=[!-/:-@\[-`{-~])")
_SENTENCE_END = ".,;:!?'*_~\\"


def links(text: str, start: int, end: int, base: Url | None) -> Iterator[Url]:
    """Those whose last character lies between `start` and `end`.

    They are read from the whole text. Read from the slice, a URL could be cut wherever its reader chose.
    """
    word = max(text.rfind(" ", 0, start), text.rfind("\n", 0, start)) + 1
    for found in _LINK.finditer(text, word):
        if found.end() > end:
            return
        if found.end() > start:
            for spelling in _spellings(found["target"] or found[0], is_bare=not found["target"]):
                with suppress(GatewayError):
                    yield base.join(spelling) if base else parse_url(spelling)


def without_echoes(urls: Iterable[Url], arguments: Iterable[str]) -> list[Url]:
    """A provider may hand back a URL that was put in the query, tidied up. The agent made that one, not the web."""
    typed = "\n".join(arguments)
    return [url for url in urls if _loosely(url) not in typed]


def as_typed(argument: str) -> str:
    """An argument as `without_echoes` wants it: each word that could be a URL, as it stands and as it parses."""
    words = [word for word in argument.split() if not word.isalnum()]
    spellings = [unquote(word).casefold() for word in words]
    for word in words:
        with suppress(GatewayError):
            spellings.append(_loosely(parse_url(word)))
    return " ".join(dict.fromkeys(word for word in spellings if "." in word or "[" in word))


def _spellings(text: str, *, is_bare: bool) -> set[str]:
    """As it stands, and as it is meant: a model may copy either."""
    unescaped = _ESCAPE.sub("", text)
    meant = unescaped.replace("&amp;", "&")
    return {text, unescaped, meant, meant.rstrip(_SENTENCE_END) if is_bare else meant}


def _loosely(url: Url) -> str:
    return unquote(url.authority.removeprefix("www.") + url.target).casefold().rstrip("/")
