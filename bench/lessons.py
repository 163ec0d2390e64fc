"""FairSemaphore labelled pages into what the network trains on."""

from dataclasses import dataclass
from multiprocessing import Pool

import numpy as np

from bench.corpus import Sample
from bench.labels import label, words
from gateway.extract.choose.blocks import BlockTree
from gateway.extract.choose.features import Description, describe
from gateway.extract.dom import visible_body
from gateway.extract.facts import Facts, read_facts
from gateway.extract.readers.html import decode, parse

_LEAST_FOUND = 0.4  # Where less of the content is in the markup, the labels say more about scripts than about the page.


@dataclass(frozen=True)
class Lesson:
    page: Description
    shares: np.ndarray
    counts: np.ndarray
    """The words of each block."""


@dataclass(frozen=True)
class Course:
    """One page as it is, and again with only its content, as a plain hand-written page would be."""

    site: str
    fold: int
    whole: Lesson
    bare: Lesson


def prepare_all(samples: list[Sample]) -> list[Course]:
    with Pool() as pool:
        return [course for course in pool.map(_prepare, samples, 8) if course]


def _prepare(sample: Sample) -> Course | None:
    page = parse(decode(sample.job, sample.body()))
    facts = read_facts(page)
    tree = BlockTree(visible_body(page))
    if not tree.blocks:
        return None
    whole = _lesson(tree, facts, sample.truth)
    if whole.shares @ whole.counts < _LEAST_FOUND * len(words(sample.truth)) or whole.shares.max() <= 0.5:
        return None
    tree.prune((whole.shares > 0.5).tolist())
    return Course(sample.site, sample.fold, whole, _lesson(BlockTree(tree.body), facts, sample.truth))


def _lesson(tree: BlockTree, facts: Facts, truth: str) -> Lesson:
    texts = [block.text for block in tree.blocks]
    counts = np.array([len(words(text)) for text in texts], np.float32)
    return Lesson(describe(tree, facts.title, facts.summary), label(texts, truth), counts)
