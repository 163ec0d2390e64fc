"""Makes every block of code a `pre` that holds just the text that a reader would copy."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import islice

from turbohtml import Element, Text

from gateway.extract.dom.characters import seen
from gateway.extract.dom.elements import BLOCKS, children, holding, line, names, outermost, parent

_CODE = (
    "pre, xmp, listing, plaintext, .cm-content, .CodeMirror-code, code[class*=language-], code[style*=pre], "
    "code[class*=whitespace-pre], div[style*=monospace][style*=pre]"
)
_CODE_CELLS = "td.blob-code, td.code, td.hljs-ln-code, td.line-content, td.crayon-code, td.code-line"
_CONTROLS = "button, clipboard-copy, [role=button], [class*=copy], [class*=clipboard]"
_OUTPUT = frozenset({"b", "strong", "em", "i", "kbd", "samp", "var"})
_COPY = re.compile(r"(?:copy(?: code| to clipboard)?|copied!?|\W)*", re.IGNORECASE)
_GUTTER = re.compile(r"line-?_?n(?:o|um|br)|gutter|\b(?:ln|lnt|lnr|hljs-ln-n)\b")
_DECORATION = re.compile(r"copy|clipboard|toolbar|\b(?:code|lang|language)[-_](?:label|badge|header|title|name|lang)\b")
_LINE = re.compile(r"(?:^|[\s_-])(?:code)?line(?:\s|$)")
_NUMBERS = re.compile(r"[\d\s.:|]*")
_LANGUAGE = re.compile(
    r"(?:^|\s)(?:language-|lang-|highlight-source-|highlight-|brush:\s*|sourcecode\s+|hljs\s+(?!lang))([\w+#.-]{1,30})"
)
_NO_LANGUAGE = frozenset({"default", "none", "plain", "plaintext", "undefined", "nohighlight", "auto", "null"})


def plain_code(body: Element) -> None:
    for link in body.select("pre a.viewcode-back"):
        _drop_back_link(link)
    for table in outermost([table for table in body.select("table") if _is_numbered_code(table)]):
        _drop_numbers(table)
    for code in dict.fromkeys(filter(None, map(parent, body.select("code > br")))):
        _promote_if_alone(code)
    lengths = cache(lambda element: len(element.text))  # A long neighbour may stand beside many blocks.
    for block in outermost(body.select(_CODE)):
        if block.tag == "code" and "\n" not in block.text.strip() and block.select_one("br, div") is None:
            continue
        pieces = [_fenced(source, block) for source in _sources(block)]
        _drop_controls_around(block, (pieces[0].attr("class") or "").removeprefix("language-"), lengths)
        block.clear()
        block.tag = "div"  # It keeps its id and its class, which say what it is.
        block.extend(piece for piece in pieces if piece.text.strip())


def _drop_back_link(link: Element) -> None:
    """Sphinx puts a "[docs]" link before each definition. Since 7.2 it also adds line breaks that the source lacks."""
    before, after, block = link.previous_sibling, link.next_sibling, parent(link)
    if block and isinstance(before, Text) and before.data == "\n":
        for text in (before, after, block.next_sibling):
            if isinstance(text, Text):
                text.data = text.data.removeprefix("\n")
    if block and block.matches(".viewcode-block"):
        block.tag = "span"
    link.clear()


def _is_numbered_code(table: Element) -> bool:
    first_rows = [children(row) for row in islice(table.iter_elements("tr"), 3)]
    if first_rows and _is_title(first_rows[0]):
        del first_rows[0]
    cells = first_rows[0] if first_rows else []
    if len(cells) != 2 or cells[0].select_one("table") or not _NUMBERS.fullmatch(cells[0].text):
        return False
    if cells[1].matches(_CODE_CELLS):
        return all(row and _NUMBERS.fullmatch(row[0].text) for row in first_rows)
    named = _GUTTER.search(names(cells[0])) or cells[0].select_one("pre") or len(cells[0].text.split()) > 1
    return bool(cells[1].select_one("pre, code") if named else len(first_rows) == 1 and cells[1].select_one("pre"))


def _is_title(row: list[Element]) -> bool:
    return len(row) == 1 and row[0].tag == "th"


def _promote_if_alone(code: Element) -> None:
    """Forums write a block of code as inline code with line breaks."""
    above = parent(code)
    is_alone = above and above.tag in BLOCKS - {"td", "th"} and not code.next_sibling and not code.previous_sibling
    if is_alone and not code.matches(_CODE) and not code.closest("pre"):
        code.tag = "pre"
        for node in code.descendants:
            if type(node) is Text:
                node.data = node.data.replace("\n", "")


def _drop_numbers(table: Element) -> None:
    rows = [row for row in map(children, table.select("tr")) if row]
    title = [holding("p", line(rows.pop(0)[0]))] if _is_title(rows[0]) else []
    cells = [row[-1] for row in rows]
    if len(cells) == 1 and cells[0].select_one("pre"):
        code = list(cells[0].children)
    else:
        code = [holding("pre", "\n".join(_copied(cell).strip("\n") for cell in cells))]
    table.tag = "div"
    table.clear()
    table.extend([*title, *code])


def _drop_controls_around(block: Element, language: str, lengths: Callable[[Element], int]) -> None:
    """Copy buttons, a column of line numbers, and a label that the fence repeats, among the nearest neighbours."""
    for start in filter(None, (block, parent(block))):
        for side in (start.previous_siblings, start.next_siblings):
            for other in [each for each in islice(side, 4) if isinstance(each, Element)]:
                if _GUTTER.search(names(other)) and _NUMBERS.fullmatch(other.text):
                    other.clear()
                elif other.tag not in ("pre", "p") and lengths(other) < 200:
                    for control in [other] if other.matches(_CONTROLS) else other.select(_CONTROLS):
                        if _COPY.fullmatch(line(control)):
                            control.clear()
                    if other.tag in ("div", "span") and line(other).lower() == language != "":
                        other.clear()


def _sources(block: Element) -> list[Element]:
    """The elements whose text is the code. Beside a `code` element there are only labels and controls."""
    inside = children(block)
    if any(isinstance(child, Text) and child.data.strip() for child in block.children):
        return [block]
    codes = [child for child in inside if child.tag == "code"]
    if len(codes) > 1 and all(_LANGUAGE.search(names(code)) for code in codes) and len(set(map(names, codes))) > 1:
        return codes  # The same example in several dialects.
    if not codes and len(wrapped := block.select("code")) == 1 and len(wrapped[0].text) * 2 > len(block.text):
        codes = wrapped if any(child.tag == "div" for child in inside) else []
    has_output = any(child.tag in _OUTPUT or "output" in names(child) or _starts_a_line(child) for child in inside)
    return codes if len(codes) == 1 and not has_output else [block]


def _starts_a_line(span: Element) -> bool:
    before = span.previous_sibling
    is_text = span.tag == "span" and _kind("span", names(span), False) == "text" and bool(span.text.strip())
    return is_text and isinstance(before, Text) and before.data.endswith("\n")


def _fenced(source: Element, block: Element) -> Element:
    language = _language([source, *source.select("code")[:1], block, *islice(block.ancestors, 3)])
    text = seen(_copied(source)).strip("\n").rstrip()
    return holding("pre", text, {"class": f"language-{language}"} if language else None)


def _language(elements: list[object]) -> str:
    for element in elements:
        if isinstance(element, Element):
            found = _LANGUAGE.search((element.attr("class") or "").lower())
            name = element.attr("data-language") or element.attr("data-lang") or (found[1] if found else "")
            name = name or (element.attr("lang") if element.tag == "pre" else "") or ""
            if re.fullmatch(r"[\w+#.-]{1,30}", name):
                return "" if name.lower() in _NO_LANGUAGE else name.lower()
    return ""


def _copied(source: Element) -> str:
    pieces = [""]
    whole = source.text
    unbroken = "\n" not in whole.strip()  # Then a style sheet is what puts each line on its own.

    def end_line() -> None:
        if pieces[-1] and not pieces[-1].endswith("\n"):
            pieces.append("\n")

    def copy(element: Element) -> None:
        after_block = False
        for child in element.children:
            if isinstance(child, Text):
                if text := child.data.removeprefix("\n") if after_block else child.data:
                    pieces.append(text)
                after_block = False
            elif isinstance(child, Element):
                is_block = unbroken and "display:block" in (child.attr("style") or "").replace(" ", "")
                kind = _kind("div" if is_block else child.tag, (child.attr("class") or "")[:200], unbroken)
                after_block = kind == "line"
                if kind == "break":
                    pieces.append("\n")
                elif kind == "line":
                    end_line()
                    before = len(pieces)
                    copy(child)
                    pieces.append("\n") if len(pieces) == before and child.attr("class") else end_line()
                elif not (
                    (kind == "gutter" and _NUMBERS.fullmatch(child.text))
                    or (kind == "control" and len(child.text) < 40 and len(child.text) < len(whole))
                ):
                    copy(child)

    copy(source)
    return "".join(pieces)


@lru_cache(maxsize=1024)
def _kind(tag: str, classes: str, unbroken: bool) -> str:
    if tag == "br":
        return "break"
    if _GUTTER.search(classes.lower()) and tag != "code":
        return "gutter"
    if tag == "button" or _DECORATION.search(classes.lower()):
        return "control"
    is_named = _LINE.search(classes.lower()) if unbroken else classes.endswith("code-line")
    return "line" if is_named or (tag in BLOCKS and tag != "td") else "text"
