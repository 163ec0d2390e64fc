"""The array types of the model's code, and ways to number and group things."""

from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Indexes = NDArray[np.intp]


def floats(values: Iterable[float]) -> Floats:
    return np.fromiter(values, np.float32)


def indexes(values: Iterable[int]) -> Indexes:
    return np.fromiter(values, np.intp)


def numbered(keys: Iterable[Hashable]) -> Indexes:
    """Equal keys get equal numbers, counted in the order of their first appearance."""
    numbers: dict[Hashable, int] = {}
    return indexes([numbers.setdefault(key, len(numbers)) for key in keys])


def group_sizes(groups: Indexes) -> Indexes:
    """For each item, how many items are in its group."""
    return np.bincount(groups)[groups]


def group_totals(groups: Indexes, values: np.ndarray) -> Doubles:
    """For each item, the sum of the values in its group."""
    return np.asarray(np.bincount(groups, values)[groups], np.float64)


def places(groups: Indexes) -> Indexes:
    """For each item, how many items of its group come before it."""
    order, counts = np.argsort(groups, kind="stable"), np.bincount(groups)
    result = np.empty_like(groups)
    result[order] = np.arange(len(groups)) - (counts.cumsum() - counts)[groups[order]]
    return result


def running_total(values: np.ndarray) -> Doubles:
    """Starts with a zero, so that the sum of `values[a:b]` is `total[b] - total[a]`."""
    total = np.zeros(len(values) + 1)
    np.cumsum(values, dtype=np.float64, out=total[1:])
    return total
