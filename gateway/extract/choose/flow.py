"""Keeps what an author put in the flow of the text, though it looks like a site's own furniture to the scores.

That is a side note, a fold, a section named like a menu, a passage that is mostly links, or a byline in a footer.
"""

import re
from itertools import compress

import numpy as np

from gateway.extract.choose.blocks import Block, BlockTree, Box, Part
from gateway.extract.choose.boilerplate import Boilerplate, Flags
from gateway.extract.choose.bylines import BYLINE_CHARS, DATE, Authors
from gateway.extract.choose.features import Description

_MOSTLY = 0.6
_INDEX_PROSE = 200
_INDEX_LINKS = 5
_NEAR = 3
_TEXT_TAGS = frozenset({"p", "ul", "ol", "dl", "dt", "dd", "li", "pre", "table", "blockquote"})
_TEASER = re.compile(
    r"\W*(?:read (?:more|next|also)|also read|related|more from|recommended|you (?:may|might)|tags)", re.IGNORECASE
)
_FOOTER = re.compile(r"footer", re.IGNORECASE)
_BY = re.compile(r"\W*(?:(?:posted|written|published|filed|reviewed)\b.{0,40}?)?\b(?:by|von|par|por) \w", re.IGNORECASE)


def keep_flow(tree: BlockTree, page: Description, boilerplate: Boilerplate, kept: Flags) -> None:
    allowed = ~boilerplate.likely
    chosen = np.concatenate(([0], np.cumsum(page.sizes * kept, dtype=float)))
    sizes = np.concatenate(([0], np.cumsum(page.sizes * allowed, dtype=float)))
    has, could = (each[page.ends] - each[page.starts] for each in (chosen, sizes))
    for index in np.flatnonzero((has > 0) & (has < could)).tolist():
        box = tree.boxes[index]
        is_text = has[index] >= _MOSTLY * could[index] or has[index] == chosen[-1]
        shown = [n for n, part in enumerate(box.parts) if chosen[part.end] > chosen[part.start]] if is_text else []
        if len(shown) < 2:
            continue
        for n, part in enumerate(box.parts[shown[0] :], shown[0]):
            span = slice(part.start, part.end)
            if kept[span].all() or not allowed[span].all():
                continue
            is_amid = n < shown[-1]
            if part in boilerplate.notes and (is_amid or n == shown[-1] + 1 or n == shown[-1]):
                kept[span] = True
            if part.has_tag("details") and boilerplate.is_prose(part):
                kept[span] = True
            if (is_amid or n - shown[-1] <= 2) and _is_linked_text(tree, box, n, is_amid=is_amid):
                kept[span] = True


def _is_linked_text(tree: BlockTree, box: Box, index: int, *, is_amid: bool) -> bool:
    """Whether a part is paragraphs or lists of links in the author's own markup, and no teaser for other pages."""
    part, before = box.parts[index], box.parts[index - 1]
    blocks = tree.blocks[part.start : part.end]
    if any(_TEASER.match(each.text) for each in (blocks[0], tree.blocks[before.end - 1])):
        return False
    if not all(each.tag in _TEXT_TAGS or each.is_heading for each in blocks) or not any(
        each.links > 1 for each in blocks
    ):
        return False
    is_bare = not any(each.names[0][1] for each in blocks)
    is_introduced = isinstance(before, Block) and (before.is_heading or before.text.endswith(":"))
    is_introduced = is_introduced or blocks[0].is_heading
    return is_bare and (is_amid or (is_introduced and not any(name[1] for name in part.names)))


def keep_index(tree: BlockTree, page: Description, boilerplate: Boilerplate, kept: Flags) -> None:
    """On a page with a title and next to no prose, the links after the title are the content."""
    blocks = tree.blocks[page.title :]
    prose = sum(len(each.text) - each.link_chars for each in compress(tree.blocks, ~boilerplate.likely))
    if not blocks[0].is_heading or prose > _INDEX_PROSE:
        return
    wanted = ~boilerplate.likely[page.title :]
    if sum(each.links for each in blocks if wanted[each.start - page.title]) < _INDEX_LINKS:
        # The list itself may be marked as navigation.
        box = tree.boxes[blocks[0].parent]
        lists: list[Part] = [
            part for part in box.parts if part.start > page.title and not part.has_tag("footer", "aside")
        ]
        for part in lists[:2] if box.tag != "header" else ():
            if sum(each.links for each in tree.blocks[part.start : part.end]) >= _INDEX_LINKS:
                kept[[page.title, *range(part.start, part.end)]] = True
    else:
        kept[page.title :] |= wanted


def keep_byline(tree: BlockTree, authors: Authors, kept: Flags) -> None:
    """An article's own footer may be all that says who wrote it, and when."""
    if not kept.any():
        return
    first, last = np.flatnonzero(kept)[[0, -1]]
    for block in tree.blocks[first : last + 1 + _NEAR]:
        if kept[block.start] or len(block.text) > BYLINE_CHARS:
            continue
        if block.start in authors or block.tag == "address" or _BY.match(block.text):
            box = tree.boxes[block.parent]
            footer = next((each for each in (block, box) if each.has_tag("footer") or each.is_named(_FOOTER)), None)
            if (
                footer
                and (outer := tree.boxes[footer.parent]) is not tree.boxes[-1]
                and outer.start <= last
                and "©" not in block.text
            ):
                near = tree.blocks[max(footer.start, block.start - 1) : min(footer.end, block.start + 2)]
                kept[
                    [
                        each.start
                        for each in near
                        if each is block or (len(each.text) < BYLINE_CHARS and DATE.search(each.text))
                    ]
                ] = True
