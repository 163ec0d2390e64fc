"""The index in memory, which holds texts until the file has them."""

from types import SimpleNamespace

import pytest

from gateway.retrieval.recent import Recent
from gateway.state.texts import Text


@pytest.mark.parametrize(("count", "has_bloated"), [(1, False), (5, True)])
def test_its_worker_is_replaced_only_after_it_held_much_and_holds_nothing(count, has_bloated):
    kept = SimpleNamespace(read=lambda number: (f"digest{number}", Text("The pump runs at night.\n\n" * 20_000)))
    recent, wanted = Recent(), [(number, f"digest{number}") for number in range(count)]
    while recent.take_in(wanted, kept).has_more:
        pass
    assert (len(recent.indexed), recent.has_bloated) == (count, False)
    recent.release({digest for _, digest in wanted})
    assert (len(recent.indexed), recent.has_bloated) == (0, has_bloated)
