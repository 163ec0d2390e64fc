"""Runs the trained networks with NumPy. The model file holds plain arrays: a vocabulary and weights."""

from collections.abc import Sequence
from itertools import repeat
from pathlib import Path

import numpy as np

from gateway.extract.choose.features import Bags, Description, Floats
from gateway.extract.choose.network import Array, forward, wire

MODEL = Path(__file__).with_name("model.npz")


class Scorer:
    def __init__(self, path: Path = MODEL) -> None:
        with np.load(path, allow_pickle=False) as model:
            self._weights = {name: model[name].astype(np.float32) for name in model.files if name != "vocabulary"}
            tokens = model["vocabulary"].tobytes().decode().split("\n")
        self._rows = {token: row for row, token in enumerate(tokens)}
        self._networks = len(self._weights["score"])

    def score(self, page: Description) -> Floats:
        """For each network and block, the chance that the block is content."""
        count, names = len(page.sizes), self._embed(page.names)
        blocks = [self._each(page.block_numbers), names[:, :count], self._embed(page.inline), self._embed(page.words)]
        boxes = [self._each(page.box_numbers), names[:, count:]]
        odds = forward(self, self._weights, wire(page), self.join(blocks), self.join(boxes))
        return np.asarray(0.5 + 0.5 * np.tanh(odds / 2))

    def take(self, rows: Array, indexes: Array) -> Array:
        return rows.take(indexes, axis=1)

    def join(self, parts: Sequence[Array]) -> Array:
        return np.concatenate(parts, axis=2) if len(parts) > 1 else parts[0]

    def running_total(self, rows: Array) -> Array:
        totals = np.zeros((rows.shape[0], rows.shape[1] + 1, rows.shape[2]), np.float32)
        np.cumsum(rows, axis=1, out=totals[:, 1:])
        return totals

    def layer(self, rows: Array, weights: Array, bias: Array) -> Array:
        result = rows @ weights
        result += bias
        return np.maximum(result, 0, out=result)

    def _each(self, numbers: Floats) -> Array:
        return np.broadcast_to(numbers, (self._networks, *numbers.shape))

    def _embed(self, bags: Bags) -> Array:
        rows = np.fromiter(map(self._rows.get, bags.tokens, repeat(0)), np.intp)  # Row 0, for the unknown, is zeros.
        starts = bags.lengths.cumsum() - bags.lengths
        known = np.add.reduceat(rows > 0, starts, dtype=np.intp)
        sums = np.add.reduceat(self._weights["tokens"][rows[rows > 0]], known.cumsum() - known)
        sums /= np.sqrt(known, dtype=np.float32)[:, None]
        return sums.reshape(len(sums), self._networks, -1).transpose(1, 0, 2).take(bags.which, axis=1)
