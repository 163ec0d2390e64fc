"""What a reader needs beyond the most words right: whole lists, every post with its author, headings, code, tables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from gateway.extract.choose.blocks import Block, BlockTree, Box, Part
from gateway.extract.choose.boilerplate import Flags
from gateway.extract.choose.bylines import looks_like_author
from gateway.extract.choose.features import Description

_WHOLES = ("ul", "ol", "dl", "blockquote", "figure", "details")
_MOSTLY = 2 / 3
_NEAR = 2
_GAP_BLOCKS = 4
_AUTHOR_CHARS = 80
_AUTHOR_WITHIN = 5  # Blocks from either end of a post.


def complete(tree: BlockTree, page: Description, kept: Flags, allowed: Flags) -> None:
    """Adds to `kept`, but only blocks that are `allowed`."""
    if not kept.any():
        return
    kept_before = np.concatenate(([0], np.cumsum(page.sizes * kept, dtype=float)))
    all_before = np.concatenate(([0], np.cumsum(page.sizes * (allowed | kept), dtype=float)))
    has, could = (each[page.ends] - each[page.starts] for each in (kept_before, all_before))
    for index in np.flatnonzero((has >= _MOSTLY * could) & (has < could)):
        if (box := tree.boxes[index]).has_tag(*_WHOLES):
            kept[box.start : box.end] |= allowed[box.start : box.end]
    for run in _runs(tree):
        if 2 * (kept_before[run[-1].end] - kept_before[run[0].start]) > kept_before[-1]:
            _complete_thread(tree, page, run, kept, allowed)
    _close_gaps(tree, kept, allowed)
    _add_companions(tree, kept, allowed)
    _complete_tabs(tree, kept, allowed)


def _runs(tree: BlockTree) -> Iterator[list[Box]]:
    """Boxes of one kind, side by side."""
    runs = defaultdict(list)
    for box in tree.boxes[:-1]:
        tag, classes, _, _ = box.names[-1]
        runs[box.parent, tag, (classes or "").strip().partition(" ")[0]].append(box)
    return (run for run in runs.values() if len(run) > 1)


def _complete_thread(tree: BlockTree, page: Description, posts: list[Box], kept: Flags, allowed: Flags) -> None:
    """If these are posts, keep of each its author and its body, or else the kinds of block kept of the others."""
    spans = [slice(post.start, post.end) for post in posts]
    heads = (tree.blocks[span][:_AUTHOR_WITHIN] + tree.blocks[span][-_AUTHOR_WITHIN:] for span in spans)
    named = (
        [each for each in head if len(each.text) <= _AUTHOR_CHARS and looks_like_author(tree, each)] for head in heads
    )
    authors = [min(found, key=lambda each: not each.links).start if found else None for found in named]
    if authors.count(None) > (1 - _MOSTLY) * len(posts):
        return
    thread = slice(posts[0].start, posts[-1].end)
    bodies = _bodies(page, posts, kept)
    if not bodies and 2 * sum(bool(kept[span].any()) for span in spans) < len(posts):
        return
    own = allowed.copy()
    for part in (*tree.blocks[thread], *tree.boxes) if bodies else ():
        if part.has_tag("blockquote"):
            own[part.start : part.end] = False  # It repeats another post.
    for span in (slice(body.start, body.end) for body in bodies):
        if not (kept[span] & own[span]).any():
            kept[span] |= own[span]
    is_wanted = np.zeros(len(kept), bool)
    is_wanted[page.kin[thread][kept[thread]]] = True
    for span, author in zip(spans, authors, strict=True):
        if not kept[span].any():
            kept[span] = is_wanted[page.kin[span]] & allowed[span]
        if author is not None and kept[span].any():
            kept[author] = True


def _bodies(page: Description, posts: list[Box], kept: Flags) -> list[Part]:
    """The smallest parts of one class that most posts have, and that hold most of what is kept of them."""
    by_class: dict[tuple[str, str], list[Part]] = defaultdict(list)
    parts = [part for post in posts for part in post.parts]
    for part in parts:
        parts += part.parts if isinstance(part, Box) else ()
        for tag, classes, _, _ in part.names:
            if classes:
                by_class[tag, classes].append(part)
    all_before, kept_before = ([0, *each.cumsum().tolist()] for each in (page.sizes, page.sizes * kept))

    def total(before: list[float], group: Sequence[Part]) -> float:
        return sum(before[part.end] - before[part.start] for part in group)

    enough = _MOSTLY * total(kept_before, posts)
    groups = [group for group in by_class.values() if _MOSTLY * len(posts) <= len(group) <= len(posts)]
    groups = [group for group in groups if total(kept_before, group) >= enough]
    return min(groups, key=lambda group: total(all_before, group), default=[])


def _close_gaps(tree: BlockTree, kept: Flags, allowed: Flags) -> None:
    """A few blocks amid the content are the author's own if they have no class or link, as widgets do."""
    indexes = np.flatnonzero(kept)
    steps = np.diff(indexes)
    for before, after in (
        (indexes[n], indexes[n + 1]) for n in np.flatnonzero((steps > 1) & (steps <= _GAP_BLOCKS + 1))
    ):
        gap = tree.blocks[before + 1 : after]
        if all(allowed[each.start] and not each.link_chars and _is_bare(tree, each, before, after) for each in gap):
            kept[before:after] = True


def _is_bare(tree: BlockTree, block: Block, before: int, after: int) -> bool:
    """Whether it stands beside those two blocks, in nothing but a fold or elements with no class."""
    part: Part = block
    is_bare = not any(classes for _, classes, _, _ in block.inline)
    while part.start > before or part.end <= after:
        if part.start <= before or part.end > after:
            return False
        is_bare = part.has_tag("details") or (is_bare and not any(name[1] for name in part.names))
        part = tree.boxes[part.parent]
    return is_bare


def _add_companions(tree: BlockTree, kept: Flags, allowed: Flags) -> None:
    """Code and tables in or beside the content, footnotes after it, and the headings over it."""
    first, last = np.flatnonzero(kept)[[0, -1]]
    for start, end in tree.notes:
        kept[start:end] |= start > first
    for index in np.flatnonzero(allowed & ~kept)[::-1].tolist():
        block = tree.blocks[index]
        if block.tag in ("pre", "table"):
            is_beside = first - _NEAR <= index <= last + _NEAR and 2 * block.link_chars < len(block.text)
            kept[index] = first < index < last or is_beside
        elif block.is_heading:
            for below in tree.blocks[index + 1 : index + 1 + _NEAR]:
                kept[index] = kept[below.start] and below.rank > block.rank
                if kept[index] or below.is_heading:
                    break


def _complete_tabs(tree: BlockTree, kept: Flags, allowed: Flags) -> None:
    """Where one panel of a set is content, all are, with their labels."""
    for panels in tree.panels.values():
        if any(kept[start:end].any() for start, end in panels):
            for start, end in panels:
                kept[start:end] |= allowed[start:end]
