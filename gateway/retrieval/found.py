"""What a question to the library gives. The daemon imports this, so it stays light."""

from dataclasses import dataclass
from typing import Literal

from gateway.retrieval.passages import Passage

TITLE_CHARS = 60
"""How much of a page's title is counted against a reply's room."""


@dataclass(frozen=True)
class Candidates:
    question: str
    by_id: dict[int, object]
    """For each text, what the reader must be told again to pick its passages."""
    unsearched: int
    """How many of the caller's texts were not indexed yet."""


@dataclass(frozen=True)
class FoundText:
    id: int
    title: str
    passages: list[tuple[Passage, str]]
    """In page order, each with its content."""


@dataclass(frozen=True)
class Found:
    texts: list[FoundText]
    """Best first. Empty if nothing matches."""
    ranking: Literal["lexical", "semantic"] = "lexical"
