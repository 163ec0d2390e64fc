"""Fits pages, and the framing around them, into one reply's allowance of characters.

Page text stands between marks made from ids that its author cannot know, so it cannot pose as the framing.
"""

import hashlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from cachetools import LRUCache

from gateway.common.text import one_line
from gateway.common.wire import GatewayError, Json
from gateway.extract.job import Heading
from gateway.state.cache import ID_CHARS
from gateway.state.documents import Document
from gateway.tools.arguments import spell
from gateway.tools.outline import outline

_LONGEST_NAME = 300
_LONGEST_AGE = "8760 h"
_OUTLINE_SHARE = 0.18
_NOT_STORED = "The rest could not be stored (a disk fault). Try again later."  # Shorter than the call it replaces.


class Framing(Enum):
    OUTLINED = auto()
    FULL = auto()
    UNTITLED = auto()
    BY_INDEX = auto()


@dataclass(frozen=True, slots=True)
class Excerpt:
    index: int
    name: str
    document: Document
    details: Sequence[str] = ()
    """Lines such as the title, which are the first to go when room is short."""
    start: int = 0
    limit: int | None = None
    headings: Sequence[Heading] = ()
    """For an outline, if it is cut."""
    has_more: bool = False
    """Whether its reader needs the responseId even if it is not cut."""
    age: str | None = None
    """Of a cache hit. If it is only empty, room is kept for it, so that a later hit is cut at the same place."""

    @property
    def shape(self) -> Hashable:
        """All that decides where it is cut."""
        framing = len(self.name), *map(len, self.details), self.has_more, self.age is None, len(self.headings)
        return self.index, self.document.id, self.start, self.limit, framing

    @property
    def total(self) -> int:
        return len(self.document.content)

    @property
    def wanted(self) -> int:
        return min(self.total - self.start, self.limit or self.total)


@dataclass(frozen=True, slots=True)
class Failure:
    index: int
    name: str
    error: GatewayError

    @property
    def shape(self) -> Hashable:
        return self.index, len(self.name), self.error.code, len(self.error.message)


_Fit = tuple[Framing, dict[int, str], dict[int, int]]
"""With each excerpt's outline, and its end."""
_FITS = LRUCache[Hashable, _Fit](512)


def mark(documents: Sequence[Document]) -> str:
    return hashlib.sha256("".join(document.id for document in documents).encode()).hexdigest()[:8]


def untrusted(text: str, mark: str) -> str:
    return f"<untrusted-{mark}>\n{text}\n</untrusted-{mark}>"


def shares(wants: Sequence[int], room: int) -> list[int]:
    """Divide `room` equally, giving what one does not want to the others."""
    given = [0] * len(wants)
    for done, index in enumerate(sorted(range(len(wants)), key=wants.__getitem__)):
        given[index] = min(wants[index], room // (len(wants) - done))
        room -= given[index]
    return given


def slice_end(text: str, start: int, length: int) -> int:
    """Where a slice of at most `length` ends: after a line break, if there is one in its last fifth."""
    end = start + length
    if end >= len(text):
        return len(text)
    return text.rfind("\n", end - length // 5, end) + 1 or end


class Layout:
    def __init__(self, parts: Sequence[Excerpt | Failure], allowance: int, *, tool: str, selector: str | None):
        """`tool` reads on. `selector` is its argument that picks a part, or None if the response has only one."""
        self._parts = parts
        self._tool = tool
        self._selector = selector
        self._excerpts = [part for part in parts if isinstance(part, Excerpt)]
        self._mark = mark([excerpt.document for excerpt in self._excerpts])
        shape = (allowance, tool, selector, *(part.shape for part in parts))
        if (fit := _FITS.get(shape)) is None:
            fit = _FITS[shape] = self._fit(allowance)
        self._framing, self._outlines, self.ends = fit

    def _fit(self, allowance: int) -> _Fit:
        wants = [excerpt.wanted for excerpt in self._excerpts]
        self._outlines = {
            excerpt.index: outline(excerpt.headings, int(share * _OUTLINE_SHARE))
            for excerpt, share in zip(self._excerpts, shares(wants, allowance * 3 // 4), strict=True)
            if share < excerpt.wanted and len(excerpt.headings) > 1
        }
        for self._framing in Framing:
            whole = {excerpt.index: excerpt.start + excerpt.wanted for excerpt in self._excerpts}
            room = allowance - len(self._render("x" * ID_CHARS, whole, with_text=False))
            if room >= sum(wants):
                break
            # The framing is longest when every page is cut, at an offset with the most digits.
            longest = {excerpt.index: excerpt.total - 1 for excerpt in self._excerpts}
            room = min(room, allowance - len(self._render("x" * ID_CHARS, longest, with_text=False)))
            if room >= allowance // (2 if self._framing is Framing.OUTLINED else 4):
                break
        return (
            self._framing,
            self._outlines,
            {
                excerpt.index: slice_end(excerpt.document.content, excerpt.start, share)
                for excerpt, share in zip(self._excerpts, shares(wants, room), strict=True)
            },
        )

    @property
    def is_cut(self) -> bool:
        return any(self.ends[excerpt.index] < excerpt.total for excerpt in self._excerpts)

    @property
    def gives_id(self) -> bool:
        return self.is_cut or any(excerpt.has_more for excerpt in self._excerpts)

    def text(self, response_id: str | None) -> str:
        return self._render(response_id, self.ends, with_text=True)

    def span(self, excerpt: Excerpt) -> tuple[int, int]:
        return excerpt.start, self.ends[excerpt.index]

    def data(self, excerpt: Excerpt) -> Json:
        end = self.ends[excerpt.index]
        return {
            "content": excerpt.document.content[excerpt.start : end],
            "offset": excerpt.start,
            "nextOffset": end if end < excerpt.total else None,
            "totalChars": excerpt.total,
        }

    def _render(self, response_id: str | None, ends: dict[int, int], *, with_text: bool) -> str:
        cut = [excerpt for excerpt in self._excerpts if ends[excerpt.index] < excerpt.total]
        if not cut:
            top = [self._more(response_id, each) for each in self._excerpts if each.has_more and response_id][:1]
        elif self._framing is Framing.BY_INDEX:
            top = [f"Cut. {self._next_step(response_id, cut[0], ends[cut[0].index])}"]
        else:
            top = [self._notice(response_id, excerpt, ends[excerpt.index]) for excerpt in cut]
        if self._framing is Framing.BY_INDEX:
            top.append(f"Untrusted text follows each {self._mark} line.")
        blocks = ["\n".join(top)] if top else []
        for part in self._parts:
            if isinstance(part, Failure):
                blocks.append(self._failure(part))
            else:
                blocks.append(self._section(part, ends[part.index], with_text=with_text))
        return ("\n" if self._framing is Framing.BY_INDEX else "\n\n").join(blocks)

    def _notice(self, response_id: str | None, excerpt: Excerpt, end: int) -> str:
        return (
            f"{self._label(excerpt)}Cut: characters {excerpt.start}-{end} of {excerpt.total}. "
            f"{self._next_step(response_id, excerpt, end)}"
        )

    def _next_step(self, response_id: str | None, excerpt: Excerpt, end: int) -> str:
        if response_id is None:
            return _NOT_STORED
        return f"Next: {self._call(response_id, excerpt, offset=end)}"

    def _more(self, response_id: str, excerpt: Excerpt) -> str:
        if excerpt.start:
            return f"For the top: {self._call(response_id, excerpt, offset=0)}"
        return f"Menus and such left out; to search all: {self._call(response_id, excerpt, findText='…')}"

    def _call(self, response_id: str, excerpt: Excerpt, **arguments: object) -> str:
        selector = {self._selector: excerpt.index} if self._selector else {}
        return spell(self._tool, {"responseId": response_id, **selector, **arguments})

    def _section(self, excerpt: Excerpt, end: int, *, with_text: bool) -> str:
        text = excerpt.document.content[excerpt.start : end] if with_text else ""
        span = f"{excerpt.start}-{end} of {excerpt.total}"
        if self._framing is Framing.BY_INDEX:
            return f"{self._mark} [{excerpt.index}] {span}\n{text}"
        lines = [self._label(excerpt) + one_line(excerpt.name, _LONGEST_NAME)]
        if self._framing is not Framing.UNTITLED:
            lines += excerpt.details
            if excerpt.age or (excerpt.age is not None and not with_text):
                lines.append(f"Cached {excerpt.age if with_text else _LONGEST_AGE} ago.")
        if self._framing is Framing.OUTLINED and end < excerpt.total and (entries := self._outlines.get(excerpt.index)):
            part = " (in part)" * (entries.count("\n") + 1 < len(excerpt.headings))
            lines += [f"Outline{part}, with offsets:", untrusted(entries, self._mark)]
        if excerpt.start and end == excerpt.total:
            lines.append(f"The end: characters {span}.")
        return "\n".join([*lines, untrusted(text, self._mark)])

    def _failure(self, failure: Failure) -> str:
        if self._framing is Framing.BY_INDEX:
            return f"{self._mark} [{failure.index}] {failure.error.code}"
        message = one_line(failure.error.message, 120 if self._framing is Framing.UNTITLED else 600)
        return (
            f"{self._label(failure)}{one_line(failure.name, _LONGEST_NAME)}\nFailed ({failure.error.code}): {message}"
        )

    def _label(self, part: Excerpt | Failure) -> str:
        return f"[{part.index}] " if self._selector else ""
