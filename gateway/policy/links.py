"""The URLs that a piece of text offers its reader, for an agent that may fetch only what it has seen."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import unquote

from gateway.common.wire import GatewayError
from gateway.net.urls import MAX_URL_CHARS, Url, parse_url

_LINK = re.compile(
    r"""
      \]\( <? (?!\[) (?P<target> (?: [^\s()<>] | \( (?: [^\s()] | \([^\s()]*+\) )*+ \) )++ )
    | https?:// (?: [^\s()\[\]<>"`|] | \( [^\s()]*+ \) | \[ [^\s\[\]]*+ \] (?!\() )++
    """,
    re.VERBOSE | re.IGNORECASE,
)
_ESCAPE = re.compile(r"\\(?=[!-/:-@\[-`{-~])")
_HOST = re.compile(r"(?:www\.)?([^\W_][\w.-]*|\[[0-9a-f:]+\])")
_URL_END = re.compile(r"""/?(?:\W*(?:\s|\Z)|[#"'`<>()\]|,;]|[^\x00-\x7f\w])""")
_TYPESET_STOP = re.compile("[\u2013\u2014\u2018-\u201d\u2026\u3001-\u3011\uff01-\uff0c\uff1a-\uff1f]")
_AROUND_A_WORD = "\"'`<>(),;"
_SENTENCE_END = ".,;:!?'*_~\\"


def links(text: str, start: int, end: int, base: Url | None) -> Iterator[Url]:
    """Those whose last character lies between `start` and `end`.

    They are read from the whole text. Read from the slice, a URL could be cut wherever its reader chose.
    """
    near = max(start - MAX_URL_CHARS, 0)
    word = max(text.rfind(" ", near, start), text.rfind("\n", near, start), near - 1) + 1
    for found in _LINK.finditer(text, word, end + MAX_URL_CHARS):
        if found.end() > end:
            return
        if found.end() > start:
            for spelling in _spellings(found["target"] or found[0], is_bare=not found["target"]):
                with suppress(GatewayError):
                    yield base.join(spelling) if base else parse_url(spelling)


def without_echoes(urls: Iterable[Url], arguments: Iterable[str]) -> list[Url]:
    """A provider may hand back a URL that was put in the query, tidied up. The agent made that one, not the web."""
    typed = "\n".join(arguments)
    hosts = {host.start(1) for host in _HOST.finditer(typed)}

    def is_echo(url: Url) -> bool:
        loose, at = _loosely(url), -1
        while (at := typed.find(loose, at + 1)) >= 0:
            if at in hosts and _URL_END.match(typed, at + len(loose)):
                return True
        return False

    return [url for url in urls if not is_echo(url)]


def as_typed(argument: str) -> str:
    """An argument as `without_echoes` wants it, if it could hold a URL: as it stands, and as each part of it parses."""
    urls = list(links(argument, 0, len(argument), None))
    for word in argument.split():
        with suppress(GatewayError):
            urls.append(parse_url(word.strip(_AROUND_A_WORD)))
    spellings = dict.fromkeys([unquote(argument).casefold(), *map(_loosely, urls)])
    return " ".join(each for each in spellings if "." in each or "[" in each)


def _spellings(text: str, *, is_bare: bool) -> set[str]:
    """As it stands, and as it is meant: a model may copy either."""
    unescaped = _ESCAPE.sub("", text)
    meant = unescaped.replace("&amp;", "&")
    return {text, unescaped, meant, _TYPESET_STOP.split(meant, 1)[0].rstrip(_SENTENCE_END) if is_bare else meant}


def _loosely(url: Url) -> str:
    return unquote(url.authority.removeprefix("www.") + url.target).casefold().rstrip("/")
