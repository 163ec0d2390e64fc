"""The array types of the model's code, and ways to number and group things."""

from collections.abc import Hashable, Iterable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Indexes = NDArray[np.intp]
Key = TypeVar("Key", bound=Hashable)


def floats(values: Iterable[float]) -> Floats:
    return np.fromiter(values, np.float32)


def indexes(values: Iterable[int]) -> Indexes:
    return np.fromiter(values, np.intp)


def numbered(keys: Iterable[Hashable]) -> Indexes:
    """Equal keys get equal numbers, counted in the order of their first appearance."""
    return distinct(keys)[1]


def distinct(keys: Iterable[Key]) -> tuple[list[Key], Indexes]:
    """The distinct keys, and the place among them of each one given."""
    numbers: dict[Key, int] = {}
    found = indexes([numbers.setdefault(key, len(numbers)) for key in keys])
    return list(numbers), found


def ranks(values: np.ndarray) -> Indexes:
    """For each value, how many distinct ones are smaller."""
    order = values.argsort()
    rising, result = values[order], np.zeros(len(values), np.intp)
    result[order[1:]] = (rising[1:] != rising[:-1]).cumsum()
    return result


def group_sizes(groups: Indexes) -> Indexes:
    """For each item, how many items are in its group."""
    return np.bincount(groups)[groups]


def group_totals(groups: Indexes, values: np.ndarray) -> Doubles:
    """For each item, the sum of the values in its group."""
    return np.asarray(np.bincount(groups, values)[groups], np.float64)


def places(groups: Indexes) -> Indexes:
    """For each item, how many items of its group come before it."""
    order, counts = groups.argsort(kind="stable"), np.bincount(groups)
    result = np.empty_like(groups)
    result[order] = np.arange(len(groups)) - (counts.cumsum() - counts)[groups[order]]
    return result


def running_total(values: np.ndarray) -> Doubles:
    """Starts with a zero, so that the sum of `values[a:b]` is `total[b] - total[a]`."""
    total = np.zeros(len(values) + 1)
    np.add.accumulate(values, dtype=np.float64, out=total[1:])
    return total
