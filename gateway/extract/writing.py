"""Pieces of Markdown, for the readers that write it themselves."""

import re

import ada_url

_LONGEST_URL = 2000
_SCHEMES = ("http:", "https:", "mailto:", "ftp:")
_ENDS_A_URL = str.maketrans({character: f"%{ord(character):02X}" for character in " \\|`<>"})
_PARENTHESES = str.maketrans({"(": "%28", ")": "%29"})
_BALANCED = re.compile(r"(?:[^()]|\([^()]*+\))*+")
_ENDS_A_LABEL = re.compile(r"[\\\[\]`<]")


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
    label = _ENDS_A_LABEL.sub(r"\\\g<0>", text)
    return f"[{label}]({url})" if label else f"<{url}>"
