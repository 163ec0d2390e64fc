"""findText: where a literal occurs in a document, in any letter case. Pure functions."""

from gateway.common.text import one_line
from gateway.common.wire import Json
from gateway.state.documents import Document, Page
from gateway.tools.arguments import spell
from gateway.tools.layout import mark, untrusted
from gateway.tools.matching import occurrences
from gateway.tools.outline import heading_at

MAX_NEEDLE_CHARS = 500

_CONTEXT_CHARS = 100
_HEADING_CHARS = 60
_MOST_SHOWN = 100

Spans = list[tuple[int, int]]


def find(document: Document, needle: str, allowance: int, tool: str, read_on: Json) -> tuple[Json, Spans]:
    """The reply to findText, and what it quotes. `tool` and `read_on` are the call that reads on, less its offset."""
    page = document if isinstance(document, Page) else None
    text = document.content
    total, offsets = occurrences(text, needle)
    left_out = not total
    if left_out and page:
        total, offsets = occurrences(page.left_out, needle)
        text = page.left_out if total else text
    data: Json = {"matches": [], "totalMatches": total, "totalChars": len(document.content)}
    if not total:
        where = f"{len(text)} character{'s' * (len(text) != 1)}"
        where += ", nor in the text that was left out of them" * bool(page and page.left_out)
        return {"ok": True, "text": f"No match in {where}. Try a shorter or different text.", "data": data}, []

    def render(lines: list[str], shown: int, offset: int | None) -> str:
        count = f"{total} match" + "es" * (total > 1) + f", cut to the first {shown}" * (shown < total)
        if left_out:
            top = f"None in the main content. In the visible text that was left out of it (menus, sidebars): {count}."
        else:
            top = f"{count}. To read from one: {spell(tool, {**read_on, 'offset': offset})}"
        return f"{top}\n" + untrusted("\n".join(lines), mark([document]))

    room = allowance - len(render([], total - 1, len(text)))
    lines: list[str] = []
    spans: Spans = []
    for offset in offsets:
        heading = heading_at(page.headings, offset) if page and not left_out else None
        under = f", under: {one_line(heading, _HEADING_CHARS)}" if heading else ""
        label = "[left out] " if left_out else f"[offset {offset}{under}] "
        margin = min(_CONTEXT_CHARS, max(room - len(label) - len(needle), 0) // 2)
        start = max(offset - margin, 0)
        context = text[start : offset + len(needle) + margin][: max(room - len(label), 0)]
        if len(lines) == _MOST_SHOWN or (lines and margin < _CONTEXT_CHARS):
            break
        spans.append((start, start + len(context)))
        lines.append(label + " ".join(context.split()))
        data["matches"].append({"offset": None if left_out else offset, "context": context, "heading": heading})
        room -= len(lines[-1]) + 1
    data |= {"leftOut": True} if left_out else {"responseId": read_on["responseId"]}
    return {"ok": True, "text": render(lines, len(lines), data["matches"][0]["offset"]), "data": data}, spans
