"""How a reply says that its passages probably do not answer, for pages and for the library alike."""

from gateway.common.text import one_line
from gateway.common.wire import Json
from gateway.retrieval.query import Query, Verdict

EXPECT_HINT = "<words the answer likely uses>"

_WORDS_CHARS = 80
_QUESTION_CHARS = 120


def verdict_fields(verdict: Verdict) -> Json:
    """What stands beside `passages`."""
    weak = {"weak": True} if verdict.is_weak else {}
    return weak | ({"notFound": list(verdict.not_found)} if verdict.not_found else {})


def weak_notice(lead: str, verdict: Verdict, step: str, allowance: int) -> str:
    words = one_line(", ".join(verdict.not_found), min(_WORDS_CHARS, allowance // 16))
    return f"{lead} Not found: {words}. {step}" if words else f"{lead} {step}"


def with_expect(query: Query, allowance: int) -> Json:
    """The arguments that ask again with a guess. A long question is not repeated, since passages need the room."""
    is_short = len(ascii(query.question)) <= min(_QUESTION_CHARS, allowance // 16)
    return {"question": query.question if is_short else "<the same>", "expect": EXPECT_HINT}
