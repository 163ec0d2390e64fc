"""Chooses a page's content: cuts it into blocks, scores them with a small network, and decides which stay."""

from pathlib import Path

from gateway.extract.choose.blocks import BlockTree
from gateway.extract.choose.boilerplate import Boilerplate
from gateway.extract.choose.decision import decide, is_unsure
from gateway.extract.choose.features import describe
from gateway.extract.choose.opinion import votes
from gateway.extract.choose.scorer import MODEL, Scorer
from gateway.extract.facts import Facts

MAX_OPINION_BYTES = 1_000_000

_MOST_BLOCKS = 40_000  # The network takes about 5 KB for each.
_OPINION_WEIGHT = 0.15
_PLAIN_BYTES = 16_000


class Chooser:
    def __init__(self, model: Path = MODEL) -> None:
        self._scorer = Scorer(model)
        self.opinions = 0
        """How often trafilatura has been asked."""

    def choose(self, tree: BlockTree, facts: Facts, extractor: str, page_bytes: int) -> list[bool]:
        """Whether each block stays. Some always do."""
        everything = [True] * len(tree.blocks)
        if extractor == "full" or len(tree.blocks) == 1:
            return everything
        kept: list[bool] = []
        if extractor == "trafilatura":
            kept = (votes(tree) > 0.5).tolist()
        elif len(tree.blocks) <= _MOST_BLOCKS:
            kept = self._by_score(tree, facts, page_bytes)
        if not any(kept):
            kept = (~Boilerplate(tree).likely).tolist()
        return kept if any(kept) else everything

    def _by_score(self, tree: BlockTree, facts: Facts, page_bytes: int) -> list[bool]:
        page = describe(tree, facts.title, facts.summary)
        chances = self._scorer.score(page).mean(axis=0)
        is_plain = page_bytes < _PLAIN_BYTES
        if not is_plain and page_bytes <= MAX_OPINION_BYTES and is_unsure(page, chances):
            self.opinions += 1
            chances += _OPINION_WEIGHT * (votes(tree) - chances)
        return list(decide(tree, page, chances, is_plain=is_plain).tolist())
