"""Pieces of Markdown, for the readers that write it themselves."""

import re

import ada_url

_LONGEST_URL = 2000
_SCHEMES = ("http:", "https:", "mailto:", "ftp:")
_ENDS_A_URL = str.maketrans({character: f"%{ord(character):02X}" for character in " \\|`<>"})
_PARENTHESES = str.maketrans({"(": "%28", ")": "%29"})
_BALANCED = re.compile(r"(?:[^()]|\([^()]*+\))*+")
_MARKUP = re.compile(r"[\\\[\]`<]")


def absolute(href: str, base: str) -> str | None:
    """The address as it can stand in a Markdown link, or None if it leads to no page."""
    try:
        url = ada_url.join_url(base, href.strip()).translate(_ENDS_A_URL)
    except ValueError:
        return None
    if len(url) > _LONGEST_URL or not url.startswith(_SCHEMES):
        return None
    return url if _BALANCED.fullmatch(url) else url.translate(_PARENTHESES)


def link(text: str, url: str) -> str:
    """`url` comes from `absolute`."""
    return f"[{escaped(text)}]({url})" if text else f"<{url}>"


def escaped(text: str) -> str:
    """`text` with nothing left in it that could open a link, a tag or code."""
    return _MARKUP.sub(r"\\\g<0>", text)


def fence(code: str, language: str = "") -> str:
    ticks = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`{3,}", code))])
    lines = code.strip("\n").rstrip()
    return f"{ticks}{language}\n{lines}\n{ticks}"
