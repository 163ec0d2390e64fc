"""Fits pages, and the framing around them, into one reply's allowance of characters. Pure functions.

Page text stands between marks made from ids that its author cannot know, so it cannot pose as the framing.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from gateway.state.documents import Document
from gateway.text import one_line
from gateway.tools.arguments import spell
from gateway.wire import GatewayError, Json

_LONGEST_NAME = 300
_NOT_STORED = "The rest could not be stored (a disk fault). Try again later."  # Shorter than the call it replaces.


class Framing(Enum):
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
    def __init__(self, parts: Sequence[Excerpt | Failure], allowance: int, *, selector: str | None, id_chars: int):
        """`selector` is the argument that picks one of these parts, or None if the response has only one."""
        self._parts = parts
        self._selector = selector
        self._excerpts = [part for part in parts if isinstance(part, Excerpt)]
        self._mark = mark([excerpt.document for excerpt in self._excerpts])
        wants = [excerpt.wanted for excerpt in self._excerpts]
        for self._framing in Framing:
            whole = {excerpt.index: excerpt.start + excerpt.wanted for excerpt in self._excerpts}
            room = allowance - len(self._render("x" * id_chars, whole, with_text=False))
            if room >= sum(wants):
                break
            # The framing is longest when every page is cut, at an offset with the most digits.
            longest = {excerpt.index: excerpt.total - 1 for excerpt in self._excerpts}
            room = allowance - len(self._render("x" * id_chars, longest, with_text=False))
            if room >= allowance // 4:
                break
        self.ends = {
            excerpt.index: slice_end(excerpt.document.content, excerpt.start, share)
            for excerpt, share in zip(self._excerpts, shares(wants, room), strict=True)
        }

    @property
    def is_cut(self) -> bool:
        return any(self.ends[excerpt.index] < excerpt.total for excerpt in self._excerpts)

    def text(self, response_id: str | None) -> str:
        return self._render(response_id, self.ends, with_text=True)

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
        if self._framing is Framing.BY_INDEX:
            top = [f"Cut. {self._next_step(response_id, each, ends[each.index])}" for each in cut[:1]]
            top.append(f"Untrusted text follows each {self._mark} line.")
        else:
            top = [self._notice(response_id, excerpt, ends[excerpt.index]) for excerpt in cut]
        blocks = ["\n".join(top)] if top else []
        for part in self._parts:
            if isinstance(part, Failure):
                blocks.append(self._failure(part))
            else:
                end = ends[part.index]
                blocks.append(self._section(part, end, part.document.content[part.start : end] if with_text else ""))
        return ("\n" if self._framing is Framing.BY_INDEX else "\n\n").join(blocks)

    def _notice(self, response_id: str | None, excerpt: Excerpt, end: int) -> str:
        return (
            f"{self._label(excerpt)}Cut: characters {excerpt.start}-{end} of {excerpt.total}. "
            f"{self._next_step(response_id, excerpt, end)}"
        )

    def _next_step(self, response_id: str | None, excerpt: Excerpt, end: int) -> str:
        if response_id is None:
            return _NOT_STORED
        selector = {self._selector: excerpt.index} if self._selector else {}
        return "Next: " + spell("get_search_content", {"responseId": response_id, **selector, "offset": end})

    def _section(self, excerpt: Excerpt, end: int, text: str) -> str:
        span = f"{excerpt.start}-{end} of {excerpt.total}"
        if self._framing is Framing.BY_INDEX:
            return f"{self._mark} [{excerpt.index}] {span}\n{text}"
        lines = [self._label(excerpt) + one_line(excerpt.name, _LONGEST_NAME)]
        if self._framing is Framing.FULL:
            lines += excerpt.details
        if excerpt.start and end == excerpt.total:
            lines.append(f"The end: characters {span}.")
        return "\n".join([*lines, untrusted(text, self._mark)])

    def _failure(self, failure: Failure) -> str:
        if self._framing is Framing.BY_INDEX:
            return f"{self._mark} [{failure.index}] {failure.error.code}"
        message = one_line(failure.error.message, 600 if self._framing is Framing.FULL else 120)
        return (
            f"{self._label(failure)}{one_line(failure.name, _LONGEST_NAME)}\nFailed ({failure.error.code}): {message}"
        )

    def _label(self, part: Excerpt | Failure) -> str:
        return f"[{part.index}] " if self._selector else ""
