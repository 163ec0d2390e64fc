"""Drops the second copy of a text. Pages have one for another screen size, a carousel's loop or a pop-up."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from gateway.extract.choose.arrays import running_total
from gateway.extract.choose.blocks import Block, BlockTree, Box
from gateway.extract.choose.boilerplate import Flags
from gateway.extract.choose.features import Description

_PASSAGE_CHARS = 50
_ECHO_CHARS = 10


class _Copy(NamedTuple):
    block: Block
    original: Block
    """The last block before it with the same text."""
    is_next: bool
    """Whether nothing is kept between the two."""
    has_same_headings: bool


def drop_copies(tree: BlockTree, page: Description, kept: Flags) -> None:
    """A repeat in another section stays, since that may be read alone.

    A repeat in the same markup is taken for a field that two records share, and goes only if its whole box is a copy.
    """
    candidates = kept.copy()
    for start, end in chain.from_iterable(tree.panels.values()):  # Each tab must be whole when it is read alone.
        candidates[start:end] = False
    copies = list(_copies(tree, candidates))
    if not copies:
        return
    copied_boxes, sizes = _copied_boxes(tree, page, kept, copies), running_total(page.sizes * kept)
    for block, original, is_next, has_same_headings in copies:
        box, size = tree.boxes[block.parent], page.sizes[block.start]
        is_restyled = _markup(block) != _markup(original) or page.kin[block.start] != page.kin[original.start]
        is_sizeable = sizes[box.end] - sizes[box.start] > max(_PASSAGE_CHARS, size + 1)
        in_copied_box = is_sizeable and box in copied_boxes
        is_echo = size >= _ECHO_CHARS if is_next else has_same_headings and size >= _PASSAGE_CHARS
        opens_section = block.rank < original.rank  # A heading may repeat the breadcrumb or label above it.
        if in_copied_box or (is_restyled and is_echo and not opens_section):
            kept[block.start] = False


def _copied_boxes(tree: BlockTree, page: Description, kept: Flags, copies: list[_Copy]) -> set[Box]:
    """The boxes that have the same texts as an earlier one, in the same order and under the same headings."""
    repeats = {copy.block.start for copy in copies if copy.has_same_headings}
    order: list[int] = np.flatnonzero(kept).tolist()
    texts = [tree.blocks[index].text for index in order]
    parents = {block.parent for copy in copies for block in (copy.block, copy.original)}
    firsts: dict[tuple[str, ...], int] = {}
    copied = set()
    for box in (tree.boxes[index] for index in sorted(parents)):
        start, end = bisect_left(order, box.start), bisect_left(order, box.end)
        first = firsts.setdefault(tuple(texts[start:end]), start)
        if first < start and repeats.issuperset(order[start:end]):
            # Two questions may have one answer. Then each box follows a label of its own, in the same markup.
            label, first_label = order[start - 1], order[first - 1]
            if not first or label in repeats or page.kin[label] != page.kin[first_label]:
                copied.add(box)
    return copied


def _markup(block: Block) -> list[tuple[str, str | None]]:
    return [name[:2] for name in block.names]


def _copies(tree: BlockTree, kept: Flags) -> Iterator[_Copy]:
    latest: dict[str, Block] = {}
    places: set[tuple[str, tuple[tuple[int, str], ...]]] = set()
    headings: tuple[tuple[int, str], ...] = ()
    previous = None
    for index in np.flatnonzero(kept).tolist():
        block = tree.blocks[index]
        if block.is_heading:
            rank = block.rank
            headings = (*(each for each in headings if each[0] < rank), (rank, block.text))
        place = block.text, headings
        if (original := latest.get(block.text)) and block.tag != "pre":
            yield _Copy(block, original, original is previous, place in places)
        places.add(place)
        latest[block.text] = previous = block
