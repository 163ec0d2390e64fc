"""A wall clock that jumps."""

import pytest

from rig import code, eventually, numbered, page

HOUR, YEAR = 3600, 365 * 86_400


@pytest.fixture
def set_clock(unstarted):
    unstarted.set_clock(0)
    return unstarted.set_clock


def test_a_jump_moves_no_deadline_and_hides_no_change_of_settings(unstarted, set_clock, origin):
    gateway = unstarted.start()
    with gateway.connect() as client:
        client.start_fetch(origin.hold("/forward"))
        eventually(lambda: origin.hits("/forward"))
        set_clock(YEAR)
        gateway.configure(fetch={"timeout": 1})
        client.start_fetch(origin.hold("/back"))
        client.sync()
        set_clock(-YEAR)
        assert [(reply["id"], code(reply)) for reply in client.read_many(1)] == [(2, "timeout")]
        origin.gate.set()
        assert [(reply["id"], code(reply)) for reply in client.read_rest()] == [(1, "ok")]
    assert min(row["ms"] for row in gateway.audit(2)) >= 0


def test_a_jump_forward_is_time_that_has_passed(unstarted, set_clock, origin):
    unstarted.configure(budget={"perHour": 1})
    gateway = unstarted.start()
    stored = gateway.fetch(url := origin.serve("/", numbered(1000)))["data"]["responseId"]
    set_clock(HOUR)
    assert code(gateway.get(stored)) == "not_found"
    assert not page(gateway.fetch(url))["cached"]
    assert code(gateway.fetch(url, fresh=True)) == "budget_exhausted"


def test_a_jump_back_frees_no_budget_and_makes_nothing_last(unstarted, set_clock, origin):
    unstarted.configure(budget={"perHour": 2})
    gateway = unstarted.start()
    url = origin.serve("/", numbered(1000))
    for moment in (-3 * HOUR, -2 * HOUR, -HOUR // 2, 0):
        set_clock(moment)
        stored = gateway.fetch(url, fresh=True)["data"]["responseId"]
    set_clock(-YEAR)
    error = gateway.fetch(url)["error"]  # No hit, since the entry's age is unknown.
    assert (error["code"], HOUR // 4 < error["retryAfter"] <= HOUR // 2) == ("budget_exhausted", True)
    assert gateway.spent() == 2
    assert gateway.get(stored, offset=30_000)["ok"]
    gateway.admin("cache_list")  # As the next write or sweep would, this brings future stamps back to the present.
    set_clock(-YEAR + HOUR)
    assert (code(gateway.get(stored)), gateway.spent()) == ("not_found", 0)
    set_clock(0)
    assert not page(gateway.fetch(url))["cached"]


def test_what_was_spent_before_and_during_a_mistaken_jump_counts_once_it_is_undone(unstarted, set_clock, origin):
    gateway = unstarted.start()
    for moment in (0, 5 * HOUR):
        set_clock(moment)
        assert gateway.fetch(origin.serve("/", "text"), fresh=True)["ok"]
    set_clock(0)
    assert gateway.spent() == 2
    set_clock(HOUR)
    assert gateway.spent() == 0
