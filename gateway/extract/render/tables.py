"""Makes every table a rectangle of one-line cells, which is all that Markdown can hold."""

from turbohtml import Element, Text

from gateway.extract.dom.elements import BLOCKS, children, is_filled, line, outermost, parent
from gateway.extract.dom.tables import rows

_LONGEST_HEADER = 40
_MOST_BLANKS = 8
"""For each real cell. Past this, spans are ignored, and then the table is written as lines."""


def plain_tables(body: Element) -> None:
    for table in outermost(body.select("table")):
        cells = [row for row in rows(table) if row]
        for row in cells:
            for cell in row:
                _flatten(cell)
            if (tr := parent(row[0])) and (name := tr.attr("id")):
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
    for inner in reversed(list(cell.iter_elements("table"))):
        _punctuate(inner)
    for element in list(cell.iter_elements(BLOCKS | {"br", "tbody", "thead", "tfoot"})):
        if element.tag == "li" and element.text.strip():
            element.insert(0, Text("• "))
        element.insert_before(Text(" "))
        element.insert_after(Text(" "))
        element.tag = "code" if element.tag == "pre" else "span"


def _punctuate(table: Element) -> None:
    """A table inside a cell becomes one line, as in "Stay: Night, Fee: 18; Stay: Week, Fee: 95"."""
    grid = [row for row in rows(table) if any(map(is_filled, row))]
    headers = [""] * max(map(len, grid), default=0)
    is_headed = len(grid) > 1 and all(cell.tag == "th" and len(cell.text) <= _LONGEST_HEADER for cell in grid[0])
    if is_headed and all(len(row) == len(headers) for row in grid):
        headers = [line(cell) for cell in grid[0]]
        for cell in grid.pop(0):
            cell.clear()
    for row in grid:
        filled = [(header, cell) for header, cell in zip(headers, row, strict=False) if is_filled(cell)]
        for header, cell in filled:
            if header:
                cell.insert(0, Text(f"{header}: "))
            if cell is not filled[-1][1]:
                is_label = not header and len(filled) == 2
                cell.append(Text("" if cell.text.rstrip().endswith(":") else ":" if is_label else ","))
            elif row is not grid[-1]:
                cell.append(Text(";"))


def _cell(tag: str, cell: Element | None) -> Element:
    if cell is None:
        return Element(tag)
    cell.tag = tag
    cell.attrs.pop("colspan", None)
    cell.attrs.pop("rowspan", None)
    cell.append(Text(" "))
    return cell
