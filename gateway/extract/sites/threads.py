"""Writes a thread from an API's data, with each post under a heading that credits its author."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from gateway.common.text import clean, one_line
from gateway.extract.dom.characters import seen
from gateway.extract.job import Reading
from gateway.extract.readers.markdown import find_headings, tidy
from gateway.extract.sites.gaps import Gap
from gateway.extract.writing import escaped

_FENCE = re.compile(r"^ {0,3}(`{3,}|~{3,})(.*)", re.MULTILINE)


class Post(NamedTuple):
    byline: Iterable[object]
    """The author first, and then facts such as the date. Those that are empty are left out."""
    text: str
    """In Markdown, with no heading above the third level."""
    anchors: Iterable[str] = ()
    """The fragments by which the site links to it."""


def write_thread(title: str, date: str, facts: Iterable[object], posts: Iterable[Post], gaps: Iterable[Gap]) -> Reading:
    """The notes on `gaps` come first, since a reader may take only the start of a long thread."""
    parts = [f"# {_line([title])}", _line(facts), *(f"[{gap.note}]" for gap in gaps)]
    anchors: dict[str, int] = {}
    offset = sum(len(part) + 2 for part in parts if part)
    for post in posts:
        anchors |= dict.fromkeys(post.anchors, offset)
        parts.append(f"## {_line(post.byline)}\n\n{clean(post.text).strip()}".rstrip())
        offset += len(parts[-1]) + 2
    content = "\n\n".join(filter(None, parts))
    return Reading(title, content, date, find_headings(content), anchors)


def own_markdown(markdown: str | None, base: str) -> str:
    """What an author wrote, changed so that it can neither pose as another's post nor swallow the next."""
    reading = tidy(clean((markdown or "").replace("\r\n", "\n")), base)
    text, pieces, done = reading.content, [], 0
    for offset, level, words in reading.headings:
        end = text.find("\n", offset) % (len(text) + 1)
        if atx := re.match(r"([^#\w]*)#{1,6}(?=\s|$)", text[offset:end]):
            pieces += [text[done:offset], atx[1], "#" * min(level + 2, 6)]
            done = offset + atx.end()
        elif underline := re.compile(r"\n[ >]*(?:=+|-+)[ \t]*$", re.MULTILINE).search(text, offset):
            pieces += [
                text[done:offset],
                "#" * (level + 2),
                " ",
                " ".join(text[offset : underline.start()].split()) or words,
            ]
            done = underline.end()
    text = "".join([*pieces, text[done:]])
    return f"{text}\n{fence}" if (fence := _open_fence(text)) else text


def _open_fence(text: str) -> str:
    opened = ""
    for fence, rest in _FENCE.findall(text):
        if not opened and "`" not in rest:
            opened = fence
        elif opened and fence.startswith(opened) and not rest.strip():
            opened = ""
    return opened


def _line(facts: Iterable[object]) -> str:
    return " · ".join(escaped(one_line(seen(str(fact)), 300)) for fact in facts if fact)
