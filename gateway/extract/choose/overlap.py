"""Measures which words each block shares with the page's title, its summary and its other blocks.

The measures hold in any language, since they compare a page only with itself.
"""

from collections.abc import Sequence

import numpy as np

from gateway.extract.choose.arrays import Doubles, Indexes, ranks
from gateway.extract.choose.words import Words, split
from gateway.extract.facts import Facts

_READ_CHARS = 300
_LONG_CODE = 1 << 32  # A word of five bytes or more, which is seldom a word such as "the".


class Overlap:
    """The starts of the blocks, followed by four texts from the page's head. Each of those has an index here."""

    def __init__(self, texts: Sequence[str], facts: Facts) -> None:
        count = len(texts)
        self.title, self.summary, self.path, self.json_ld = range(count, count + 4)
        starts = [text[:_READ_CHARS] for text in (*texts, facts.title)]
        words = split([text.lower() for text in (*starts, facts.summary, facts.claims.path, facts.claims.text)])
        self.words = Terms(words, count)
        self.pairs = Terms(words.pairs(), count)


class Terms:
    """Words, or pairs of words. The first `blocks` texts are the blocks, and each measure has a number for each."""

    def __init__(self, terms: Words, blocks: int) -> None:
        self._all, self._blocks = terms, blocks
        self.of_blocks = terms.before(blocks)
        self.counts: Indexes = np.bincount(self.of_blocks.owners, minlength=blocks)
        self._divisors = np.maximum(self.counts, 1)
        self._all_numbers = ranks(terms.codes)
        self._uses = np.bincount(self._all_numbers)
        self._numbers = self._all_numbers[: len(self.of_blocks.codes)]

    def share_in(self, text: int) -> Doubles:
        """The share of a block's terms that are also in the given text."""
        is_there = np.zeros(len(self._uses), bool)
        is_there[self._terms_of(text)] = True
        return self._mean(is_there[self._numbers])

    def likeness(self, text: int) -> Doubles:
        """The F1 of a block's terms against those of the given text."""
        f1 = 2 * self.share_in(text) * self.counts / (self.counts + len(self._terms_of(text)) + 1)
        return np.asarray(np.minimum(f1, 1))

    def share_unique(self) -> Doubles:
        return self._mean(self._uses[self._numbers] == 1)

    def share_in_earlier_blocks(self) -> Doubles:
        owners = self.of_blocks.owners
        first_owner = np.full(len(self._uses), self._blocks)
        np.minimum.at(first_owner, self._numbers, owners)
        return self._mean(first_owner[self._numbers] < owners)

    def use_in(self, chosen: np.ndarray) -> tuple[Doubles, Doubles]:
        """How often the chosen blocks use a block's terms, and how often they use its long ones."""
        is_chosen = chosen[self.of_blocks.owners]
        uses = np.log1p(np.bincount(self._numbers, is_chosen)[self._numbers] - is_chosen)
        return self._mean(uses), self._mean(uses * (self.of_blocks.codes >= _LONG_CODE))

    def _terms_of(self, text: int) -> Indexes:
        start, end = self._all.owners.searchsorted((text, text + 1))
        return self._all_numbers[start:end]

    def _mean(self, values: np.ndarray) -> Doubles:
        return np.asarray(np.bincount(self.of_blocks.owners, values, self._blocks) / self._divisors)
