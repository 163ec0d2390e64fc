"""trafilatura's choice, as a vote on each block. Its own output is not used, so hidden text cannot return in it."""

import re
import warnings

import numpy as np

from gateway.extract.choose.blocks import BlockTree
from gateway.extract.choose.features import Floats

_WORD = re.compile(r"\w+")


def votes(tree: BlockTree) -> Floats:
    """For each block, the share of it that trafilatura keeps."""
    with warnings.catch_warnings(action="ignore"):  # urllib3 warns of SOCKS support, which is never used here.
        import trafilatura  # It doubles a worker's memory, and most pages do not need it.

    text = (trafilatura.extract(f"<html>{tree.body.html}</html>", fast=True) or "").lower()
    runs = set(_runs(_WORD.findall(text)))
    lines = {tuple(_WORD.findall(line)) for line in text.splitlines()}

    def vote(block: str) -> float:
        words = _WORD.findall(block.lower())
        if tuple(words) in lines or len(words) < 3:
            return bool(words) and tuple(words) in lines
        return sum(run in runs for run in _runs(words)) / (len(words) - 2)

    return np.array([vote(block.text) for block in tree.blocks], np.float32)


def _runs(words: list[str]) -> list[tuple[str, str, str]]:
    return list(zip(words, words[1:], words[2:], strict=False))
