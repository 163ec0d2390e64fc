"""Runs the trained networks with NumPy. The model file holds plain arrays: a vocabulary and weights."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gateway.extract.choose.arrays import Floats
from gateway.extract.choose.features import Description
from gateway.extract.choose.network import Array, forward, graph_of
from gateway.extract.choose.tokens import Bags

MODEL = Path(__file__).with_name("model.npz")
_TEMPERATURE = 1.3  # On sites that they have not seen, the networks are too sure of themselves.


class Scorer:
    def __init__(self, path: Path = MODEL) -> None:
        with np.load(path, allow_pickle=False) as model:
            self._vocabulary = model["vocabulary"]
            self._weights = {name: model[name].astype(np.float32) for name in model.files if name != "vocabulary"}
        self._networks = len(self._weights["score"])
        self._embeddings = np.concatenate(self._weights.pop("tokens"), axis=1)

    def score(self, page: Description) -> Floats:
        """Each block's chance of being content: the mean of what the networks say."""
        lib, bags = _NumPy(), self._embed(page.bags)
        blocks = self._for_each_network(page.block_numbers), lib.take(bags, page.bags.of_blocks)
        boxes = self._for_each_network(page.box_numbers), lib.take(bags, page.bags.of_boxes)
        odds, _ = forward(lib, self._weights, graph_of(page), blocks, boxes)
        return np.asarray(0.5 + 0.5 * np.tanh(odds / (2 * _TEMPERATURE)).mean(axis=0))

    def _for_each_network(self, numbers: Floats) -> Array:
        return np.broadcast_to(numbers, (self._networks, *numbers.shape))

    def _embed(self, bags: Bags) -> Array:
        """Adds the first token of every bag, then the second, and so on, which is faster than `np.add.reduceat`."""
        owners, rows = bags.known(self._vocabulary)
        lengths = np.bincount(owners, minlength=bags.count)
        longest_first = np.argsort(-lengths)
        starts = (lengths.cumsum() - lengths)[longest_first]
        still_going = bags.count - np.bincount(lengths).cumsum()[:-1]
        sums = np.zeros((bags.count, self._embeddings.shape[1]), np.float32)
        for place, count in enumerate(still_going.tolist()):
            sums[:count] += self._embeddings.take(rows[starts[:count] + place], axis=0)
        result = np.empty_like(sums)
        result[longest_first] = sums
        result /= np.sqrt(np.maximum(lengths, 1), dtype=np.float32)[:, None]
        return np.ascontiguousarray(result.reshape(bags.count, self._networks, -1).transpose(1, 0, 2))


class _NumPy:
    def take(self, rows: Array, indexes: Array) -> Array:
        return rows.take(indexes, axis=1).reshape(len(rows), len(indexes), -1)

    def join(self, parts: Sequence[Array]) -> Array:
        return np.concatenate(parts, axis=2) if len(parts) > 1 else parts[0]

    def running_total(self, rows: Array) -> Array:
        totals = np.zeros((rows.shape[0], rows.shape[1] + 1, rows.shape[2]), np.float32)
        # NumPy adds one number at a time here. Two channels, viewed as a complex number, take no longer than one.
        np.add.accumulate(rows.view(np.complex64), axis=1, out=totals.view(np.complex64)[:, 1:])
        return totals

    def layer(self, rows: Array, weights: Array, bias: Array) -> Array:
        result = rows @ weights
        result += bias
        return np.maximum(result, 0, out=result)
