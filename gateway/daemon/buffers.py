"""Bounds the memory that all connections hold together, in half lines and in replies that are not being read."""

from collections.abc import Iterator
from typing import Generic, Protocol, TypeVar

MAX_BYTES = 48 * 2**20

_FEW_BYTES = 2**13  # Such as one request that waits for its turn.
_COUNT_AFTER_BYTES = 8 * 2**20


class Holder(Protocol):
    progressed_at: float

    @property
    def held_bytes(self) -> int: ...

    def evict(self) -> None: ...


H = TypeVar("H", bound=Holder)


class OpenConnections(Generic[H]):
    def __init__(self) -> None:
        self.members: set[H] = set()
        self._passed = 0

    def __iter__(self) -> Iterator[H]:
        return iter(self.members)

    def __len__(self) -> int:
        return len(self.members)

    def note(self, size: int) -> None:
        """That many bytes have entered a buffer. Now and then all are counted, and the longest stalled are closed."""
        self._passed += size
        if self._passed > _COUNT_AFTER_BYTES:
            self._passed = 0
            held = {each: size for each in self.members if (size := each.held_bytes) > _FEW_BYTES}
            total = sum(held.values())
            for stalled in sorted(held, key=lambda each: each.progressed_at):
                if total <= MAX_BYTES:
                    break
                total -= held[stalled]
                stalled.evict()
