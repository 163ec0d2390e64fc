"""Describes a page to the network: numbers and words for each block and box, and how they relate.

No number depends on a language. Words do, so training often hides them, and the network learns to do without.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from gateway.extract.choose.blocks import BlockTree, Name

Floats = NDArray[np.float32]
Indexes = NDArray[np.intp]
K = TypeVar("K", bound=Hashable)

_NAME_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")
_LONGEST_NAME = 160
_MOST_WRAPPERS = 8
_FIRST_WORDS = 6
_ENDS = ".!?。\uff01\uff1f।"
_KINDS = ("0123456789", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", " ", ".!?", ",;", ":", "$%", "|/()[]{}=_-")
_KIND_OF_BYTE = np.array([next((n for n, kind in enumerate(_KINDS, 1) if chr(b) in kind), 0) for b in range(256)])


@dataclass(frozen=True, slots=True)
class Bags:
    """A bag of tokens for each of many things. Equal bags are listed once."""

    tokens: list[str]
    lengths: Indexes
    which: Indexes


@dataclass(frozen=True, slots=True)
class Description:
    block_numbers: Floats
    box_numbers: Floats
    names: Bags
    """For the blocks, then for the boxes."""
    inline: Bags
    words: Bags
    sizes: Floats
    parents: Indexes
    """The box around each block."""
    box_parents: Indexes
    starts: Indexes
    ends: Indexes
    depths: Floats
    kin: Indexes
    """Blocks with the same number have the same kind of markup, in the same kind of box."""
    headings: Indexes
    """The last heading at or before each block."""
    title: int
    """The block that looks most like the page's headline."""


def describe(tree: BlockTree, title: str, summary: str) -> Description:
    """`title` and `summary` are what the page's head says of it. The tree must have a block."""
    blocks, boxes = tree.blocks, tree.boxes
    count, texts = len(blocks), [block.text for block in blocks]
    encoded = [text.encode() for text in texts]
    chars, lengths = _floats(map(len, texts)), _floats(map(len, encoded))
    sizes = chars + (lengths - chars) * np.float32(0.6)  # A character of Chinese says more than a letter.
    linked = _floats([block.link_chars for block in blocks]) / chars
    links = _floats([block.links for block in blocks])
    prose = sizes * (1 - linked) * (sizes > 60)
    parents = _indexes([block.parent for block in blocks])
    box_parents = _indexes([*(box.parent for box in boxes[:-1]), len(boxes) - 1])
    starts, ends = _indexes([box.start for box in boxes]), _indexes([box.end for box in boxes])
    depths = (np.bincount(starts, minlength=count + 1) - np.bincount(ends, minlength=count + 1)).cumsum()[:-1]

    box_kinds = _numbered([(box.names[0][:2], box.names[-1][:2]) for box in boxes])
    kin = _numbered(zip([block.names[0][:2] for block in blocks], box_kinds[parents].tolist(), strict=True))
    copies = _numbered(texts)
    is_heading = np.array([block.is_heading for block in blocks])
    first_words = [text[:80].lower().split() for text in texts]
    title_words = set(title.lower().split())
    in_title = _floats([len(title_words.intersection(words)) for words in first_words])
    like_title = 2 * in_title / (_floats(map(len, first_words)) + len(title_words))
    is_h1 = np.array([block.tag == "h1" or block.names[-1][0] == "h1" for block in blocks])
    headline = int(np.argmax(like_title + is_h1 * 0.7 + is_heading * 0.2 - linked * 0.3))
    from_headline = np.arange(count) - headline
    opening = summary[:40] if len(summary) > 30 else "\0"
    in_summary = np.array([opening in text or (len(text) > 30 and text[:40] in summary) for text in texts])

    kinds = _character_kinds(encoded, lengths)
    blanks = np.bincount(tree.blank_positions, minlength=count + 1)
    total_prose = prose.sum() + 1
    block_numbers = [
        np.log1p(sizes) / 3 - 1,
        np.minimum(sizes, 400) / 200,
        linked,
        np.log1p(links),
        np.log1p(sizes / (links + 1)) / 3 - 1,
        *(np.sqrt(kinds / lengths[:, None]).T * 2),
        np.log1p(kinds[:, 3]) / 2,
        [text[-1] in _ENDS for text in texts],
        [text[-1] == ":" for text in texts],
        [text.endswith(("…", "...", "…]")) for text in texts],
        np.log(np.bincount(copies)[copies]) / 2,
        copies <= np.maximum.accumulate(np.concatenate(([-1], copies[:-1]))),  # It has been said before.
        np.log(np.bincount(kin)[kin]) / 3,
        np.sqrt(np.bincount(kin, sizes)[kin] / sizes.sum()),
        np.sqrt(np.bincount(kin, prose)[kin] / total_prose),
        like_title,
        in_summary,
        np.maximum.accumulate(in_summary),
        is_heading,
        from_headline == 0,
        np.sign(from_headline),
        np.log1p(np.abs(from_headline)) / 4,
        np.arange(count) / count,
        sizes.cumsum() / sizes.sum(),
        prose.cumsum() / total_prose,
        np.log(depths) / 2,
        np.log1p(blanks[:-1]),
        np.full(count, np.log(count) / 3 - 1.5),
        np.full(count, np.log(total_prose) / 4 - 2),
    ]

    def total(values: NDArray[np.generic]) -> NDArray[np.float64]:
        running = np.concatenate(([0], np.cumsum(values, dtype=np.float64)))
        return np.asarray(running[ends] - running[starts])

    box_sizes, box_prose = total(sizes), total(prose)
    siblings = _numbered(zip(box_kinds.tolist(), box_parents.tolist(), strict=True))
    box_numbers = [
        np.log1p(box_sizes) / 4 - 1.5,
        np.sqrt(box_sizes / sizes.sum()),
        box_prose / total_prose,
        box_prose / box_sizes,
        box_sizes / box_sizes[box_parents],
        total(sizes * linked) / box_sizes,
        total(np.bincount(copies)[copies] > 1) / (ends - starts),
        total(is_heading) / (ends - starts),
        total(in_summary) > 0,
        np.log(ends - starts) / 3,
        np.log1p(box_sizes / (total(links) + 1)) / 3 - 1,
        np.log([len(box.parts) for box in boxes]) / 2,
        np.log(np.bincount(siblings)[siblings]) / 2,
        np.log(np.bincount(box_kinds)[box_kinds]) / 2,
        (starts <= headline) & (headline < ends),
        starts > headline,
        starts / count,
        ends / count,
    ]
    return Description(
        np.array(block_numbers, np.float32).T,
        np.array(box_numbers, np.float32).T,
        _bags([tuple(part.names[:_MOST_WRAPPERS]) for part in (*blocks, *boxes)], _name_tokens),
        _bags([block.inline for block in blocks], _name_tokens),
        _bags([tuple(words[:_FIRST_WORDS]) for words in first_words], _word_tokens),
        sizes,
        parents,
        box_parents,
        starts,
        ends,
        depths.astype(np.float32),
        kin,
        np.maximum.accumulate(np.arange(count) * is_heading),
        headline,
    )


def _floats(values: Iterable[float]) -> Floats:
    return np.fromiter(values, np.float32)


def _indexes(values: Iterable[int]) -> Indexes:
    return np.fromiter(values, np.intp)


def _numbered(keys: Iterable[Hashable]) -> Indexes:
    """Equal keys get equal numbers, counted in the order of their first appearance."""
    numbers: dict[Hashable, int] = {}
    return _indexes([numbers.setdefault(key, len(numbers)) for key in keys])


def _character_kinds(texts: list[bytes], lengths: Floats) -> NDArray[np.intp]:
    width = len(_KINDS) + 1
    owners = np.repeat(np.arange(len(texts)) * width, lengths.astype(np.intp))
    cells = owners + _KIND_OF_BYTE[np.frombuffer(b"".join(texts), np.uint8)]
    return np.bincount(cells, minlength=len(texts) * width).reshape(-1, width)[:, 1:]


def _bags(keys: Sequence[K], tokenise: Callable[[K], list[str]]) -> Bags:
    bags = [tokenise(key) for key in dict.fromkeys(keys)]
    return Bags(list(chain.from_iterable(bags)), _indexes(map(len, bags)), _numbered(keys))


def _name_tokens(names: tuple[Name, ...]) -> list[str]:
    tokens = ["<>"]  # So that no bag is empty.
    for tag, classes, identifier, role in names:
        tokens.append("<" + tag)
        if classes:
            tokens += name_words(classes)
        if identifier:
            tokens += name_words(identifier)
        if role:
            tokens.append("@" + role.lower())
    return list(dict.fromkeys(tokens))


@lru_cache(maxsize=4096)
def name_words(name: str) -> list[str]:
    """The words of a class or an id, each after a dot."""
    return ["." + word.lower() for word in _NAME_WORD.findall(name, 0, _LONGEST_NAME)]


def _word_tokens(words: tuple[str, ...]) -> list[str]:
    return ["<>", *["0" if word[0].isdigit() else "'" + word.strip('.,:;!?()"') for word in words]]
