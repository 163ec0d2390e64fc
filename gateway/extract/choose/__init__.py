"""Chooses a page's content: cuts it into blocks, scores them with a small network, and decides which stay."""

from pathlib import Path

from gateway.extract.choose.blocks import BlockTree
from gateway.extract.choose.boilerplate import Boilerplate
from gateway.extract.choose.decision import decide, is_plain, is_unsure
from gateway.extract.choose.features import describe
from gateway.extract.choose.opinion import votes
from gateway.extract.choose.scorer import MODEL, Scorer
from gateway.extract.facts import Facts

_MOST_BLOCKS = 40_000  # The network takes about 5 KB for each.
_OPINION_WEIGHT = 0.15
_MOST_OPINION_ELEMENTS = 10_000  # trafilatura's time grows faster than the page.


class Chooser:
    def __init__(self, model: Path = MODEL) -> None:
        self._scorer = Scorer(model)
        self.opinions = 0
        """How often trafilatura has been asked."""

    def choose(self, tree: BlockTree, facts: Facts, extractor: str) -> list[bool]:
        """Whether each block stays. Some always do."""
        everything = [True] * len(tree.blocks)
        if extractor == "full" or len(tree.blocks) == 1:
            return everything
        kept: list[bool] = []
        if extractor == "trafilatura":
            kept = (votes(tree) > 0.5).tolist()
        elif len(tree.blocks) <= _MOST_BLOCKS:
            kept = self._by_score(tree, facts)
        if not any(kept):
            kept = (~Boilerplate(tree).likely).tolist()
        return kept if any(kept) else everything

    def _by_score(self, tree: BlockTree, facts: Facts) -> list[bool]:
        page = describe(tree, facts.title, facts.summary)
        chances = self._scorer.score(page).mean(axis=0)
        if (
            not is_plain(tree, page)
            and is_unsure(page, chances)
            and len(tree.body.select("*")) <= _MOST_OPINION_ELEMENTS
        ):
            self.opinions += 1
            chances += _OPINION_WEIGHT * (votes(tree) - chances)
        return list(decide(tree, facts, page, chances).tolist())
