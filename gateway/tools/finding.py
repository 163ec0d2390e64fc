"""findText: where a literal occurs in a document, in any letter case. Pure functions."""

from collections.abc import Iterator

from gateway.state.documents import Document
from gateway.tools.arguments import spell
from gateway.tools.layout import mark, untrusted
from gateway.wire import Json

MAX_NEEDLE_CHARS = 500

_CONTEXT_CHARS = 100
_MOST_SHOWN = 100


def find(document: Document, needle: str, allowance: int, read_on: Json) -> Json:
    """The reply to findText. `read_on` is the call that reads this document, less its offset."""
    text, folded, needle = document.content, _fold(document.content), _fold(needle)
    total = folded.count(needle)
    data: Json = {"matches": [], "totalMatches": total, "totalChars": len(text)}
    if not total:
        advice = f"No match in {len(text)} character{'s' * (len(text) != 1)}. Try a shorter or different text."
        return {"ok": True, "text": advice, "data": data}

    def render(lines: list[str], shown: int, offset: int) -> str:
        count = f"{total} match" + "es" * (total > 1) + f", cut to the first {shown}" * (shown < total)
        call = spell("get_search_content", {**read_on, "offset": offset})
        return f"{count}. To read from one: {call}\n" + untrusted("\n".join(lines), mark([document]))

    room = allowance - len(render([], total - 1, len(text)))
    lines: list[str] = []
    for offset in _offsets(folded, needle):
        label = f"[offset {offset}] "
        margin = min(_CONTEXT_CHARS, max(room - len(label) - len(needle), 0) // 2)
        context = text[max(offset - margin, 0) : offset + len(needle) + margin][: max(room - len(label), 0)]
        if len(lines) == _MOST_SHOWN or (lines and margin < _CONTEXT_CHARS):
            break
        lines.append(label + " ".join(context.split()))
        data["matches"].append({"offset": offset, "context": context})
        room -= len(lines[-1]) + 1
    data["responseId"] = read_on["responseId"]
    return {"ok": True, "text": render(lines, len(lines), data["matches"][0]["offset"]), "data": data}


def _fold(text: str) -> str:
    """Lower case that keeps every offset. A case-blind regular expression would do too, but in quadratic time."""
    return text.replace("\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}", "i").lower().replace("ς", "\u03c3")


def _offsets(text: str, needle: str) -> Iterator[int]:
    offset = text.find(needle)
    while offset >= 0:
        yield offset
        offset = text.find(needle, offset + len(needle))
