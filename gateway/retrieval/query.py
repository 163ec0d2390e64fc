"""What is asked, and how sure the answer is. The daemon imports this, so it stays light."""

from dataclasses import dataclass

MAX_QUESTION_CHARS = 1000
MAX_EXPECT_CHARS = 500


@dataclass(frozen=True)
class Query:
    question: str
    expect: str = ""
    """Words that the answer probably uses. They are a second query, so that a wrong guess costs little."""


@dataclass(frozen=True)
class Verdict:
    is_weak: bool = False
    """Whether the passages probably do not answer the question."""
    not_found: tuple[str, ...] = ()
    """The question's telling words, as they were typed, that stand nowhere in what was searched."""
    doubt: float = 1
    """The probability that what was searched holds no answer."""
