"""What the ranker takes and gives, and how passages are written out. The daemon imports this, so it stays light."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from gateway.extract.job import Heading

PATH_SEPARATOR = " > "
_LABEL_PATH_CHARS = 72
_LABEL_POINTER_CHARS = 300


@dataclass(frozen=True)
class Source:
    id: str
    """Names the content, which never changes: indexes and embeddings are kept under it."""
    content: str
    headings: Sequence[Heading]
    title: str = ""
    is_json: bool = False


@dataclass(frozen=True)
class Passage:
    source: int
    """The source's position in the call."""
    start: int
    end: int
    heading: str
    """The path of headings above it, as "A > B > C", or a JSON Pointer."""


@dataclass(frozen=True)
class Answer:
    passages: list[Passage]
    """By source, then in page order. Empty if nothing matches."""
    ranking: Literal["lexical", "semantic"]


def write_passages(content: str, passages: Sequence[Passage]) -> str:
    """One source's passages, each under a label. A label leaves out a heading that the one before it gave."""
    written, previous = [], ""
    for passage in passages:
        heading = f" {_shorten(passage.heading)}" if passage.heading not in ("", previous) else ""
        written.append(f"[offset {passage.start}]{heading}\n{content[passage.start : passage.end]}")
        previous = passage.heading
    return "\n\n".join(written)


def _shorten(heading: str) -> str:
    """The innermost headings that fit in a label."""
    limit = _LABEL_POINTER_CHARS if heading.startswith("/") else _LABEL_PATH_CHARS
    while len(heading) > limit and PATH_SEPARATOR in heading:
        heading = heading.partition(PATH_SEPARATOR)[2]
    return heading if len(heading) <= limit else f"{heading[: limit - 1]}…"
