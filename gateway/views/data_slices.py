"""The view for a program that wants a long text in few calls: a slice in `data` alone, which no model reads."""

from gateway.views.frame import Frame
from gateway.views.text_search import TextSearch
from gateway.views.view import Shown, ViewOptions


async def read_data_slice(search: TextSearch, frame: Frame, options: ViewOptions) -> Shown:
    [part] = frame.parts
    start, total = options.offset, len(part.document.content)
    end = min(start + min(options.limit or total, options.data_chars), total)
    data = {
        "content": part.document.content[start:end],
        "offset": start,
        "nextOffset": end if end < total else None,
        "totalChars": total,
    }
    text = f"Characters {start}-{end} of {total} are in data.content. To read them here, leave out dataOnly."
    response_id = await frame.store() if end < total else None
    return Shown(text, {part.index: data}, {part.index: [(start, end)]}, response_id)
