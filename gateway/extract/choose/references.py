"""Keeps every entry of an API reference. A signature is short and full of links, so it looks like a menu."""

from itertools import islice

import numpy as np

from gateway.extract.choose.blocks import BlockTree
from gateway.extract.choose.boilerplate import Flags
from gateway.extract.dom.entries import SIGNATURE, TERM

_WRAPPERS = 4
_NEAR = 3
_LONGEST_DESCRIPTION = 30  # In blocks.


def keep_entries(tree: BlockTree, kept: Flags, allowed: Flags) -> None:
    """Adds to `kept`: a term whose description is kept, and every signature with its description."""
    for index in reversed(_blocks_marked(tree, TERM)):
        kept[index] |= kept[index + 1 : index + 2].any()
    signatures = _blocks_marked(tree, SIGNATURE)
    if not signatures or not kept[: signatures[-1] + _NEAR].any():
        return
    is_wanted = np.zeros(len(kept), bool)
    for index, following in zip(signatures, [*signatures[1:], len(kept)], strict=True):
        box = tree.boxes[tree.blocks[index].parent]
        if box.has_tag("summary"):  # It holds only the signature, and perhaps a link to its source.
            box = tree.boxes[box.parent]
        described = tree.blocks[index + 1 : min(box.end, following, index + _LONGEST_DESCRIPTION)]
        end = next((block.start for block in described if block.rank <= 2), index + 1 + len(described))
        is_wanted[index:end] = True
        if index and tree.blocks[index - 1].is_heading:
            is_wanted[index - 1] = True
    kept |= is_wanted & allowed


def _blocks_marked(tree: BlockTree, attribute: str) -> list[int]:
    marked = tree.body.select(f"[{attribute}]")
    holders = {*marked, *(above for each in marked for above in islice(each.ancestors, _WRAPPERS))}
    return [block.start for block in tree.blocks if block.nodes[0] in holders] if marked else []
