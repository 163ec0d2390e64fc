"""Drops the second copy of a text. Pages have one for another screen size, a carousel's loop or a pop-up."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from gateway.extract.choose.arrays import running_total
from gateway.extract.choose.blocks import Block, BlockTree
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

    So does one in the same markup, which is a field that two records share, unless its whole box repeats.
    """
    candidates = kept.copy()
    for start, end in chain.from_iterable(tree.panels.values()):  # Each tab must be whole when it is read alone.
        candidates[start:end] = False
    copies = list(_copies(tree, candidates))
    if not copies:
        return
    is_new = kept.copy()
    is_new[[copy.block.start for copy in copies if copy.has_same_headings]] = False
    new, sizes = running_total(is_new), running_total(page.sizes * kept)
    for block, original, is_next, has_same_headings in copies:
        box, size = tree.boxes[block.parent], page.sizes[block.start]
        is_restyled = _markup(block) != _markup(original) or page.kin[block.start] != page.kin[original.start]
        is_sizeable = sizes[box.end] - sizes[box.start] > max(_PASSAGE_CHARS, size + 1)
        in_copied_box = is_sizeable and new[box.start] == new[box.end]
        is_echo = size >= _ECHO_CHARS if is_next else has_same_headings and size >= _PASSAGE_CHARS
        if in_copied_box or (is_restyled and is_echo):
            kept[block.start] = False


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
