"""Finds which blocks of a page make up its main content, given that content as plain text."""

import re
from collections import defaultdict
from itertools import accumulate, pairwise

import numpy as np

_WORD = re.compile(r"\w+")
_SEED_WORDS = 3
_MOST_PLACES = 20


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def label(texts: list[str], truth: str) -> np.ndarray:
    """For each block, the share of its words that are in `truth`.

    Runs of words that both have are matched longest first, and each word of `truth` only once, so that a second copy
    of a paragraph, or a menu entry that repeats a heading, does not count.
    """
    blocks = [words(text) for text in texts]
    page, wanted = [word for block in blocks for word in block], words(truth)
    edges = [0, *accumulate(map(len, blocks))]
    found, used = np.zeros(len(page), bool), np.zeros(len(wanted), bool)
    for length, here, there in sorted(_runs(page, wanted), key=lambda run: (-run[0], run[1])):
        free = ~used[there : there + length] & ~found[here : here + length]
        if free.sum() >= _SEED_WORDS:
            found[here : here + length] |= free
            used[there : there + length] |= free
    shares = np.array([found[a:b].mean() if b > a else 0 for a, b in pairwise(edges)], np.float32)

    # A block too short to seed a run counts if its words are still missing and content stands near it.
    missing = " " + " ".join("|" if taken else word for word, taken in zip(wanted, used, strict=True)) + " "
    for index, block in enumerate(blocks):
        phrase = f" {' '.join(block)} "
        near = shares[max(index - 3, 0) : index + 4].max() > 0.5
        if 0 < len(block) < _SEED_WORDS and shares[index] < 1 and near and phrase in missing:
            missing = missing.replace(phrase, " | ", 1)
            shares[index] = 1
    return shares


def _runs(page: list[str], wanted: list[str]) -> list[tuple[int, int, int]]:
    """Each longest stretch that the two have in common: its length, and where it starts in either."""
    places = defaultdict(list)
    for there in range(len(wanted) - _SEED_WORDS + 1):
        places[tuple(wanted[there : there + _SEED_WORDS])].append(there)
    runs = []
    for here in range(len(page)):
        for there in places.get(tuple(page[here : here + _SEED_WORDS]), ())[:_MOST_PLACES]:
            if not (here and there and page[here - 1] == wanted[there - 1]):
                length, most = _SEED_WORDS, min(len(page) - here, len(wanted) - there)
                while length < most and page[here + length] == wanted[there + length]:
                    length += 1
                runs.append((length, here, there))
    return runs
