"""Makes every table a rectangle of one-line cells, which is all that Markdown can hold."""

from turbohtml import Element, Text

from gateway.extract.dom.elements import BLOCKS, children, is_filled, outermost, parent
from gateway.extract.dom.tables import rows

_MOST_BLANKS = 8
"""For each real cell. Past this, spans are ignored, and then the table is written as lines."""


def plain_tables(body: Element) -> None:
    for table in outermost(body.select("table")):
        cells = [row for row in rows(table) if row]
        for row in cells:
            for cell in row:
                _flatten(cell)
            if (line := parent(row[0])) and (name := line.attr("id")):
                # The rows are made anew, without their empty cells, so the row's anchor moves into a filled one.
                next(filter(is_filled, row), row[0]).insert(0, Element("span", {"id": name}))
        room = (_MOST_BLANKS + 1) * sum(map(len, cells))
        grid = _grid(cells, room) or [dict(enumerate(row)) for row in cells]
        grid = [{column: cell for column, cell in row.items() if is_filled(cell)} for row in grid]
        grid = [row for number, row in enumerate(grid) if row or (number == 0 and cells[0][0].tag == "th")]
        columns = sorted({column for row in grid for column in row})
        if len(columns) * len(grid) <= room:
            lines = [Element("tr", None, [_cell("td", row.get(column)) for column in columns]) for row in grid]
            written = Element("table", None, lines)
        else:
            lines = [Element("p", None, [_cell("span", cell) for cell in row.values()]) for row in grid]
            written = Element("div", None, lines)
        captions = [_cell("p", child) for child in children(table) if child.tag in ("caption", "div")]
        for caption in captions:
            if caption.select_one("table"):
                _flatten(caption)
        table.clear()
        table.tag = "div"
        table.extend([*captions, written] if columns else captions)


def _grid(cells: list[list[Element]], room: int) -> list[dict[int, Element]] | None:
    """Each cell by its column, or None if the spans would take more than `room` places."""
    widest = max(map(len, cells), default=0)
    covered_until: dict[int, int] = {}
    grid = []
    for number, row in enumerate(cells):
        placed, column = {}, 0
        for cell in row:
            while covered_until.get(column, 0) > number:
                column += 1
            placed[column] = cell
            height = _span(cell, "rowspan", len(cells))
            for _ in range(_span(cell, "colspan", 2 * widest)):
                covered_until[column] = number + height
                column += 1
        if (room := room - column) < 0:
            return None
        grid.append(placed)
    return grid


def _span(cell: Element, name: str, most: int) -> int:
    value = (cell.attr(name) or "").strip()[:9]
    return min(max(int(value), 1), most) if value.isdecimal() else 1


def _flatten(cell: Element) -> None:
    for element in list(cell.iter_elements(BLOCKS | {"br", "tbody", "thead", "tfoot"})):
        if element.tag == "li" and element.text.strip():
            element.insert(0, Text("• "))
        element.insert_before(Text(" "))
        element.insert_after(Text(" "))
        element.tag = "code" if element.tag == "pre" else "span"


def _cell(tag: str, cell: Element | None) -> Element:
    if cell is None:
        return Element(tag)
    cell.tag = tag
    cell.attrs.pop("colspan", None)
    cell.attrs.pop("rowspan", None)
    cell.append(Text(" "))
    return cell
