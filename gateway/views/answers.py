"""The view for a question: the passages that best answer it, in the documents' own words."""

from collections.abc import Sequence

from gateway.common.wire import Json
from gateway.rank.passages import Answer, Passage, Source, write_passages
from gateway.state.documents import Document
from gateway.views.frame import ANY_ID, NOT_STORED, Block, Detail, Frame, Part
from gateway.views.outline import outline_block
from gateway.views.text_search import TextSearch
from gateway.views.view import Shown, ViewOptions

MAX_QUESTION_CHARS = 1000
DEFAULT_ANSWER_CHARS = 4000

_OUTLINE_CHARS = 2000  # For a question that nothing matches. It is a way to the next call, and should cost little.


async def answer_question(search: TextSearch, frame: Frame, options: ViewOptions) -> Shown:
    parts, allowance = frame.parts, options.allowance
    if whole := _whole(frame, allowance):
        return whole
    response_id = await frame.store()  # Before ranking, since embeddings are kept only for a stored document.
    longest = [_notice(frame, parts[-1], max(len(part.document.content) for part in parts), ANY_ID)]
    empty = {part.index: Block(summary="passages") for part in parts}
    detail, room = frame.fit(allowance, lambda detail: frame.measure(detail, longest, empty))
    sources = [_source(part.document) for part in parts]
    answer = await search.ask(sources, options.question, room)
    if not answer.passages:
        return _shown(_outlines(frame, allowance, response_id), parts, answer, response_id)

    blocks = {}
    for number, part in enumerate(parts):
        own = [passage for passage in answer.passages if passage.source == number]
        blocks[part.index] = (
            Block(write_passages(part.document.content, own), "passages")
            if own
            else Block(None, "none", ["No passage here is among the best."])
        )
    first = answer.passages[0]
    notice = _notice(frame, parts[first.source], first.start, response_id)
    return _shown(frame.write(detail, [notice], blocks), parts, answer, response_id)


def _whole(frame: Frame, allowance: int) -> Shown | None:
    """Documents that fit need no ranking."""
    parts = frame.parts
    size = sum(len(part.document.content) for part in parts)
    notices = ["All of the text fits, so here it is, whole."]
    for detail in (Detail.TITLE, Detail.NAME):
        if size + frame.measure(detail, notices, {part.index: Block() for part in parts}) <= allowance:
            text = frame.write(detail, notices, {part.index: Block(part.document.content) for part in parts})
            passages = [Passage(number, 0, len(part.document.content), "") for number, part in enumerate(parts)]
            return _shown(text, parts, Answer(passages, "lexical"), None)
    return None


def _notice(frame: Frame, part: Part, offset: int, response_id: str | None) -> str:
    if response_id is None:
        return f"The best passages. {NOT_STORED}"
    return f"The best passages. To read around one: {frame.call(response_id, part, offset=offset, maxChars=4000)}"


def _outlines(frame: Frame, allowance: int, response_id: str | None) -> str:
    """Weak passages would be taken for the answer, so the reply says that there is none and shows what there is."""
    step = (
        f"Use other words, or read: {frame.call(response_id, frame.parts[0], offset=0)}" if response_id else NOT_STORED
    )
    notices = [f"No passage matches the question. {step}"]
    blocks = {part.index: Block("", "outline") for part in frame.parts}
    detail, room = frame.fit(allowance, lambda detail: frame.measure(detail, notices, blocks))
    share = min(room // len(blocks), _OUTLINE_CHARS)
    for part in frame.parts:
        outline = outline_block(part.document, share, (0, len(part.document.content)))
        blocks[part.index].content = outline or None
    return frame.write(detail, notices, blocks)


def _source(document: Document) -> Source:
    return Source(document.digest, **document.text._asdict())


def _shown(text: str, parts: Sequence[Part], answer: Answer, response_id: str | None) -> Shown:
    shown = Shown(text, {}, {}, response_id)
    for number, part in enumerate(parts):
        content, own = part.document.content, [passage for passage in answer.passages if passage.source == number]
        passages: list[Json] = [
            {"offset": each.start, "heading": each.heading, "content": content[each.start : each.end]} for each in own
        ]
        shown.data[part.index] = {"passages": passages, "ranking": answer.ranking, "totalChars": len(content)}
        shown.spans[part.index] = [(each.start, each.end) for each in own]
    return shown
