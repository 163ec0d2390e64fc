"""The tokens that the network reads: tags, the words of class names, the words of the text, and the page's claims.

Tokens come in bags, such as all the class names of one block. The network reads a bag as the sum of its embeddings.
"""

from dataclasses import dataclass
from enum import IntEnum
from itertools import accumulate

import numpy as np
from turbohtml import Element, Node

from gateway.extract.choose.arrays import Indexes, distinct, indexes, places
from gateway.extract.choose.blocks import BlockTree, Name
from gateway.extract.choose.words import CODE_BYTES, Codes, Words, split
from gateway.extract.facts import Facts

_KIND_SHIFT = 8 * CODE_BYTES
_NAME_CHARS, _LABEL_CHARS, _TITLE_CHARS = 160, 60, 200
_MOST_WRAPPERS = _MOST_ATTRIBUTES = 8
_FIRST_WORDS, _MOST_WORDS = 3, 20
# Where a site's class names are generated, these attributes often still say what a part is.
_LABELS = frozenset(
    {"data-testid", "data-test", "data-component", "data-widget_type", "aria-label", "itemtype", "style"}
)


class Kind(IntEnum):
    """It stands in a token's top byte, so the tag `header` and the word "header" are different tokens."""

    TAG = 0
    NAME = 1
    WORD = 2
    CLAIM = 3


@dataclass(frozen=True, slots=True)
class Bags:
    tokens: Codes
    owners: Indexes
    """The bag that each token is in."""
    count: int
    of_blocks: Indexes
    """A row of bags for each block: its tags, names and labels, the tags and names inside it, and its words twice."""
    of_boxes: Indexes
    """A row of bags for each box: its tags, names and labels, and the page's types, path and title."""

    def known(self, vocabulary: Codes) -> tuple[Indexes, Indexes]:
        """The bag and the row in the sorted `vocabulary` of each known token, once a bag and in order of bags."""
        order = self.tokens.argsort()  # A search for sorted keys is several times as fast.
        tokens = self.tokens[order]
        rows = vocabulary[:-1].searchsorted(tokens)
        pairs = (self.owners[order] << 32 | rows)[vocabulary[rows] == tokens]
        pairs.sort()
        pairs = np.concatenate((pairs[:1], pairs[1:][pairs[1:] != pairs[:-1]]))
        return pairs >> 32, pairs & 0xFFFFFFFF


def kinds_of(tokens: Codes) -> Indexes:
    return tokens >> _KIND_SHIFT


def bags_of(tree: BlockTree, facts: Facts, words: Words) -> Bags:
    """`words` are those of the blocks. Parts with the same markup share their bags."""
    count, parts = len(tree.blocks), (*tree.blocks, *tree.boxes)
    markups, which_markup = distinct(
        [tuple(part.names[:_MOST_WRAPPERS]) for part in parts] + [block.inline for block in tree.blocks]
    )
    labels, which_label = distinct([_labels(part.nodes[0]) for part in parts])
    sections = [
        (Kind.TAG, [_tags(names) for names in markups]),
        (Kind.NAME, [_classes(names) for names in markups]),
        (Kind.NAME, labels),
        (Kind.CLAIM, [facts.claims.types, facts.claims.path]),
        (Kind.WORD, [facts.title[:_TITLE_CHARS].lower()]),
    ]
    named = split([text for _, texts in sections for text in texts])
    lengths = [len(texts) for _, texts in sections]
    kinds = indexes(kind for kind, _ in sections).repeat(lengths)
    names_at, labels_at, page_at, _, words_at = accumulate(lengths)

    place, word_tokens = places(words.owners), words.codes | Kind.WORD << _KIND_SHIFT
    first, most = place < _FIRST_WORDS, place < _MOST_WORDS
    own, inner = which_markup[: len(parts)], which_markup[len(parts) :]
    of_parts = np.array((own, own + names_at, which_label + labels_at))
    of_page = np.arange(page_at, words_at)[:, None].repeat(len(tree.boxes), axis=1)
    first_words = np.arange(count) + words_at
    return Bags(
        np.concatenate((named.codes | kinds[named.owners] << _KIND_SHIFT, word_tokens[first], word_tokens[most])),
        np.concatenate((named.owners, words.owners[first] + words_at, words.owners[most] + words_at + count)),
        words_at + 2 * count,
        np.array((*of_parts[:, :count], inner, inner + names_at, first_words, first_words + count)).T,
        np.concatenate((of_parts[:, count:], of_page)).T,
    )


def _tags(names: tuple[Name, ...]) -> str:
    return " ".join([f"{name[0]} {name[3]}" if name[3] else name[0] for name in names])


def _classes(names: tuple[Name, ...]) -> str:
    return " ".join([text[:_NAME_CHARS] for name in names for text in name[1:3] if text])


def _labels(node: Node) -> str:
    """The names of its attributes, and the values of a few."""
    if type(node) is not Element:
        return ""
    names = list(node.attrs)[:_MOST_ATTRIBUTES]
    if "class" in names:
        names.remove("class")
    if not _LABELS.isdisjoint(names):
        names += [(node.attr(name) or "")[:_LABEL_CHARS] for name in names if name in _LABELS]
    return " ".join(names)[: 2 * _NAME_CHARS]
