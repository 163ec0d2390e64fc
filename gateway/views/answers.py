"""The view for a question: the passages that best answer it, in the documents' own words."""

from collections.abc import Sequence
from dataclasses import replace

from gateway.common.wire import Json
from gateway.retrieval.passages import Answer, Passage, Source, write_passages
from gateway.views.frame import ANY_ID, NOT_STORED, Block, Detail, Frame, Part
from gateway.views.outline import outline_block
from gateway.views.text_search import TextSearch
from gateway.views.view import Shown, Span, ViewOptions

MAX_QUESTION_CHARS = 1000
DEFAULT_ANSWER_CHARS = 4000

_ALL_FITS = "All of the text fits, so here it is, whole."
_CONTENT_FITS = "The main content fits, so here it is. Of the rest (menus, sidebars), only passages that match follow."
_ONLY_LEFT_OUT = "The best passages are in text that was left out (menus, sidebars)."
_NONE_HERE = "No passage here is among the best."
_OUTLINE_CHARS = 2000  # For a question that nothing matches. It is a way to the next call, and should cost little.


async def answer_question(search: TextSearch, frame: Frame, options: ViewOptions) -> Shown:
    parts, allowance = frame.parts, options.allowance
    has_left_out = any(part.left_out for part in parts)
    if not has_left_out and (whole := _whole_content(frame, allowance, _ALL_FITS, Answer([], "lexical"), None)):
        return whole
    response_id = await frame.store()  # Before ranking, since embeddings are kept only for a stored document.
    longest = [_notice(frame, parts[-1], max(len(part.document.content) for part in parts), ANY_ID)]
    empty = {part.index: Block(summary="passages") for part in parts}
    detail, room = frame.fit(allowance, lambda detail: frame.measure(detail, longest, empty))
    sources = [Source(part.document.digest, **part.document.text._asdict(), left_out=part.left_out) for part in parts]
    answer = await search.ask(sources, options.question, room)
    if has_left_out and (whole := _whole_content(frame, allowance, _CONTENT_FITS, answer, response_id)):
        return whole
    if not answer.passages:
        return _shown(_outlines(frame, allowance, response_id), parts, answer, response_id)

    blocks = {}
    for number, part in enumerate(parts):
        own, left_out = _passages_of(part, number, answer)
        written = [write_passages(part.document.content, own)] if own else []
        written += _write_left_out(part, left_out)
        blocks[part.index] = Block("\n\n".join(written), "passages") if written else Block(None, "none", [_NONE_HERE])
    first = next((each for each in answer.passages if each.start < len(parts[each.source].document.content)), None)
    notice = _notice(frame, parts[first.source], first.start, response_id) if first else _ONLY_LEFT_OUT
    return _shown(frame.write(detail, [notice], blocks), parts, answer, response_id)


def _whole_content(frame: Frame, allowance: int, notice: str, answer: Answer, response_id: str | None) -> Shown | None:
    """All of each part's content, and the answer's passages of left-out text, if that fits."""
    parts = frame.parts
    if any(part.is_truncated for part in parts) or sum(len(part.document.content) for part in parts) > allowance:
        return None
    passages, blocks = [], {}
    for number, part in enumerate(parts):
        content, (_, left_out) = part.document.content, _passages_of(part, number, answer)
        passages.append(Passage(number, 0, len(content), ""))
        passages += [each for each in answer.passages if each.source == number and each.start >= len(content)]
        blocks[part.index] = Block("\n\n".join([content, *_write_left_out(part, left_out)]))
    for detail in (Detail.TITLE, Detail.NAME):
        if frame.measure(detail, [notice], blocks) <= allowance:
            return _shown(frame.write(detail, [notice], blocks), parts, replace(answer, passages=passages), response_id)
    return None


def _passages_of(part: Part, number: int, answer: Answer) -> tuple[list[Passage], list[Span]]:
    """Those in its content, and the spans of those in its left-out text."""
    own, size = [each for each in answer.passages if each.source == number], len(part.document.content)
    left_out = [(each.start - size, each.end - size) for each in own if each.start >= size]
    return [each for each in own if each.start < size], left_out


def _write_left_out(part: Part, spans: Sequence[Span]) -> list[str]:
    """The label is no longer than the one with an offset, for which the ranker kept room."""
    return [f"[left out]\n{part.left_out[start:end]}" for start, end in spans]


def _notice(frame: Frame, part: Part, offset: int, response_id: str | None) -> str:
    if response_id is None:
        return f"The best passages. {NOT_STORED}"
    return f"The best passages. To read around one: {frame.call(response_id, part, offset=offset, maxChars=4000)}"


def _outlines(frame: Frame, allowance: int, response_id: str | None) -> str:
    """Weak passages would be taken for the answer, so the reply says that there is none and shows what there is."""
    step = (
        f"Use other words, or read: {frame.call(response_id, frame.parts[0], offset=0)}" if response_id else NOT_STORED
    )
    kept = " that was kept" * any(part.is_truncated for part in frame.parts)
    notices = [f"No passage{kept} matches the question. {step}"]
    blocks = {part.index: Block("", "outline") for part in frame.parts}
    detail, room = frame.fit(allowance, lambda detail: frame.measure(detail, notices, blocks))
    share = min(room // len(blocks), _OUTLINE_CHARS)
    for part in frame.parts:
        outline = outline_block(part.document, share, (0, len(part.document.content)))
        blocks[part.index].content = outline or None
    return frame.write(detail, notices, blocks)


def _shown(text: str, parts: Sequence[Part], answer: Answer, response_id: str | None) -> Shown:
    shown = Shown(text, {}, {}, response_id)
    for number, part in enumerate(parts):
        content, (own, left_out) = part.document.content, _passages_of(part, number, answer)
        passages: list[Json] = [
            {"offset": each.start, "heading": each.heading, "content": content[each.start : each.end]} for each in own
        ]
        shown.data[part.index] = {"passages": passages, "ranking": answer.ranking, "totalChars": len(content)}
        shown.spans[part.index] = [(each.start, each.end) for each in own]
        if left_out:
            shown.data[part.index]["leftOutPassages"] = [{"content": part.left_out[a:b]} for a, b in left_out]
            shown.left_out_spans[part.index] = left_out
    return shown
