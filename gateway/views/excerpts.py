"""Quotes the places where a literal occurs. Matches whose contexts touch share one excerpt, which keeps its lines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gateway.common.text import one_line
from gateway.common.wire import Json
from gateway.extract.job import Heading
from gateway.views.outline import heading_at
from gateway.views.view import Span

_CONTEXT_CHARS = 100
_HEADING_CHARS = 60


@dataclass(frozen=True)
class Excerpt:
    text: str
    """All of the text that it is from."""
    span: Span
    matches: list[Json]

    @property
    def label(self) -> str:
        offset, heading, count = self.matches[0]["offset"], self.matches[0]["heading"], len(self.matches)
        facts = ["left out" if offset is None else f"offset {offset}"] + [f"{count} matches"] * (count > 1)
        return f"[{', '.join(facts)}{f', under: {one_line(heading, _HEADING_CHARS)}' if heading else ''}]"

    @property
    def content(self) -> str:
        return self.text[slice(*self.span)]

    @property
    def size(self) -> int:
        """With the line breaks after its label and after itself."""
        return len(self.label) + self.span[1] - self.span[0] + 2

    def to_json(self) -> Json:
        first = self.matches[0]
        return {"offset": first["offset"], "heading": first["heading"], "content": self.content}


def excerpts(text: str, headings: Sequence[Heading] | None, spans: Sequence[Span], room: int) -> list[Excerpt]:
    """As many matches as fit with their whole context. The first is shortened if it has to be.

    `headings` is None for text that was left out of a page's content, in which a match has no offset.
    """

    def around(offset: int, start: int, stop: int) -> Excerpt:
        heading = heading_at(headings, offset) if headings else None
        match = {"offset": None if headings is None else offset, "context": text[start:stop], "heading": heading}
        return Excerpt(text, (start, stop), [match])

    done: list[Excerpt] = []
    for offset, end in spans:
        start, stop = max(offset - _CONTEXT_CHARS, 0), min(end + _CONTEXT_CHARS, len(text))
        new, before = around(offset, start, stop), done
        if done and start <= (last := done[-1]).span[1] + len(new.label):
            new, before = replace(last, span=(last.span[0], stop), matches=last.matches + new.matches), done[:-1]
            room += last.size
        if new.size > room:
            if done or (left := room - len(new.label) - 2) <= 0:
                break
            start = max(offset - max(left - (end - offset), 0) // 2, start)
            return [around(offset, start, min(start + left, stop))]
        done, room = [*before, new], room - new.size
    return done


def write_excerpts(found: Sequence[Excerpt]) -> str:
    return "\n".join(f"{each.label}\n{each.content}" for each in found)


def matches_in(found: Sequence[Excerpt]) -> list[Json]:
    return [match for each in found for match in each.matches]
