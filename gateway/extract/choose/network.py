"""The network, written once for both NumPy, which runs it, and PyTorch, which trains it.

Each block starts from its own description. Then, in a few rounds, it hears from its neighbours, its heading, the
blocks with the same markup, and every box that it is in. Sums over ranges of blocks come from running totals, so the
cost is linear in the page. Several small networks run side by side, along the first axis of every array.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from gateway.extract.choose.features import Description

Array = Any
"""An array of either library."""

ROUNDS = 3
_WINDOW = 8


class Library(Protocol):
    def take(self, rows: Array, indexes: Array) -> Array: ...
    def join(self, parts: Sequence[Array]) -> Array: ...
    def running_total(self, rows: Array) -> Array:
        """With a row of zeros first."""

    def layer(self, rows: Array, weights: Array, bias: Array) -> Array:
        """Linear, then rectified."""


@dataclass(frozen=True, slots=True)
class Ranges:
    starts: Array
    ends: Array
    scale: Array


@dataclass(frozen=True, slots=True)
class Wiring:
    """Who hears from whom on one page."""

    weight: Array
    boxes: Ranges
    sides: Ranges
    """For each block the window before it, and then for each the window after it."""
    kin_order: Array
    kin_ranges: Ranges
    kin: Array
    parents: Array
    grandparents: Array
    box_parents: Array
    previous: Array
    following: Array
    headings: Array
    by_start: Array
    around: Ranges
    """For each block, how many boxes have ended, and how many have started."""


def wire(page: Description) -> Wiring:
    count = len(page.sizes)
    position, weight = np.arange(count), np.sqrt(page.sizes)
    kin_order, kin_ends = np.argsort(page.kin, kind="stable"), np.bincount(page.kin).cumsum()

    def means(starts: Array, ends: Array, weights: Array = weight) -> Ranges:
        running = np.concatenate(([0], weights.cumsum(dtype=np.float64)))
        return Ranges(starts, ends, (1 / np.maximum(running[ends] - running[starts], 1)).astype(np.float32)[:, None])

    by_start = np.argsort(page.starts, kind="stable")
    return Wiring(
        weight[:, None],
        means(page.starts, page.ends),
        means(
            np.concatenate((np.maximum(position - _WINDOW, 0), position + 1)),
            np.concatenate((position, np.minimum(position + 1 + _WINDOW, count))),
        ),
        kin_order,
        means(np.concatenate(([0], kin_ends[:-1])), kin_ends, weight[kin_order]),
        page.kin,
        page.parents,
        page.box_parents[page.parents],
        page.box_parents,
        np.maximum(position - 1, 0),
        np.minimum(position + 1, count - 1),
        page.headings,
        by_start,
        Ranges(
            np.searchsorted(page.ends, position, "right"),
            np.searchsorted(page.starts[by_start], position, "right"),
            (1 / np.sqrt(page.depths))[:, None] / 2,
        ),
    )


def forward(lib: Library, weights: Mapping[str, Array], wiring: Wiring, blocks: Array, boxes: Array) -> Array:
    """Each network's log odds for each block, from the numbers and embedded tokens of the blocks and the boxes."""

    def layer(name: str, *parts: Array) -> Array:
        return lib.layer(lib.join(parts), weights[name], weights[f"{name}.bias"])

    def over(totals: Array, ranges: Ranges) -> Array:
        return (lib.take(totals, ranges.ends) - lib.take(totals, ranges.starts)) * ranges.scale

    def from_above(rows: Array) -> list[Array]:
        started = lib.take(lib.running_total(lib.take(rows, wiring.by_start)), wiring.around.ends)
        ended = lib.take(lib.running_total(rows), wiring.around.starts)
        return [
            lib.take(rows, wiring.parents),
            lib.take(rows, wiring.grandparents),
            (started - ended) * wiring.around.scale,
        ]

    count = blocks.shape[1]
    boxes = layer("boxes", boxes)
    state = layer("blocks", blocks, *from_above(boxes))
    for n in range(ROUNDS):
        message = layer(f"say{n}", state)
        weighted = message * wiring.weight
        totals = lib.running_total(weighted)
        inside, sides = over(totals, wiring.boxes), over(totals, wiring.sides)
        kin = over(lib.running_total(lib.take(weighted, wiring.kin_order)), wiring.kin_ranges)
        verdicts = layer(f"box{n}", boxes, inside, lib.take(inside, wiring.box_parents), inside - inside[:, -1:])
        state = state + layer(
            f"hear{n}",
            state,
            *from_above(verdicts),
            lib.take(message, wiring.previous),
            lib.take(message, wiring.following),
            lib.take(message, wiring.headings),
            lib.take(kin, wiring.kin),
            sides[:, :count],
            sides[:, count:],
        )
    return (state @ weights["score"] + weights["score.bias"])[:, :, 0]
