"""What costs an operation, and who pays."""

import sqlite3
from collections import Counter
from contextlib import ExitStack, closing

import pytest

from rig import code, numbered, providers


@pytest.fixture
def spend(gateway, origin):
    url = origin.serve("/", "text")
    return lambda count=1, **who: [code(gateway.fetch(url, fresh=True, **who)) for _ in range(count)]


def age(gateway, seconds):
    with closing(sqlite3.connect(gateway.profile / "state/ledger.db")) as db, db:
        for table in ("operations", "runs"):
            db.execute(f"UPDATE {table} SET at = at - ?", (seconds,))


def test_a_run_has_six_operations_until_agent_start(gateway, spend):
    assert spend(7, run="r1") == ["ok"] * 6 + ["budget_exhausted"]
    assert spend(run="r2") + spend(run="r1", agent="other") + spend(7) == ["ok"] * 9
    gateway.call(op="agent_start", agent="other", run="r1")
    assert spend(run="r1") == ["budget_exhausted"]
    gateway.call(op="agent_start", run="r1")
    assert spend(run="r1") == ["ok"]


def test_an_agent_inherits_per_run_from_the_top_and_idle_runs_expire(gateway, spend):
    agents = {"default": {"budget": {"perRun": 2}}, "heir": {}, "free": {"budget": {"perRun": None}}}
    gateway.configure(budget={"perRun": 1}, agents=agents)
    assert [spend(3, agent=name, run="r").count("ok") for name in agents] == [2, 1, 3]
    age(gateway, 86_400)
    assert spend(agent="heir", run="r") == ["ok"]


def test_forty_racing_calls_against_a_budget_of_ten_make_exactly_ten(gateway, origin):
    gateway.configure(budget={"perHour": 10})
    origin.serve("*", "text")
    with ExitStack() as stack:
        clients = [stack.enter_context(gateway.connect()) for _ in range(40)]
        for number, client in enumerate(clients):
            client.start_fetch(origin.url(f"/{number}", host=f"h{number}.test"), agent=f"a{number}")
        assert Counter(code(client.read()) for client in clients) == {"ok": 10, "budget_exhausted": 30}
    assert len(origin.requests) == 10


def test_a_refusal_says_which_limit_and_when_and_the_window_rolls(gateway, origin, spend, dns):
    gateway.configure(budget={"perHour": 2})
    spend()
    age(gateway, 3000)
    spend()
    error = gateway.fetch(origin.url(host="new.test"))["error"]
    assert (error["code"], error["rule"]) == ("budget_exhausted", "budget.perHour")
    assert 540 < error["retryAfter"] <= 600
    assert "min" in error["message"]
    assert "new.test" not in dns.queries
    age(gateway, 600)
    assert spend(2) == ["ok", "budget_exhausted"]


def test_both_the_agents_and_the_boxs_limits_bind_and_strangers_share_defaults(gateway, origin, spend):
    gateway.configure(budget={"perHour": 3}, agents={"default": {"budget": {"perHour": 1}}, "other": {}})
    assert spend(agent="stranger") == ["ok"]
    assert gateway.fetch(origin.url("/x"), agent="another")["error"]["rule"] == "agents.default.budget.perHour"
    assert spend(3, agent="other") == ["ok", "ok", "budget_exhausted"]
    assert gateway.cli("budget", "reset", "--agent", "default").returncode == 0
    assert gateway.spent() == 2


def test_hits_refusals_and_reading_on_are_free_but_failures_are_not(gateway, origin):
    gateway.configure(budget={"perHour": 2}, fetchContent={"domainPolicy": {"deny": ["bad.test"]}})
    stored = gateway.fetch(url := origin.serve("/", numbered(1000)))["data"]["responseId"]
    reply = gateway.fetch("ftp://x/", "bad.test", "localhost", origin.url("/404"), origin.url("/late"), url)
    expected = ["invalid_url", "domain_denied", "address_blocked", "http_status", "budget_exhausted", "ok"]
    assert list(map(code, reply["data"]["pages"])) == expected
    assert gateway.get(stored)["ok"]


def test_searches_have_a_daily_limit_that_fetches_do_not_touch(gateway, mocks, key, spend):
    gateway.configure(exaApiKey=key, budget={"searchesPerDay": 1})
    mocks.route("/exa", providers.exa())
    spend()
    assert list(map(code, gateway.search(queries=["a", "b"])["data"]["searches"])) == ["ok", "budget_exhausted"]
    age(gateway, 7200)
    assert gateway.search("c")["error"]["rule"] == "budget.searchesPerDay"
    assert [code(gateway.search("a")), *spend()] == ["ok", "ok"]


def test_a_limit_of_zero_never_frees_up(gateway, origin):
    gateway.configure(budget={"perHour": 0})
    error = gateway.fetch(origin.url())["error"]
    assert (error["code"], "retryAfter" in error) == ("budget_exhausted", False)


def test_while_the_ledger_is_stuck_hits_are_served_and_nothing_leaves(unstarted, origin):
    gateway = unstarted.start()
    assert gateway.fetch(cached := origin.serve("/cached", "fine"))["ok"]
    with closing(sqlite3.connect(gateway.profile / "state/ledger.db")) as db, gateway.connect() as client:
        db.execute("BEGIN IMMEDIATE")
        client.start_fetch(origin.serve("/unpaid", "never"))
        for _ in range(20):  # Each takes a turn of the daemon's loop, and the fetch needs few to reach the ledger.
            client.sync()
        assert client.call(tool="fetch_content", args={"url": cached})["ok"]
        assert code(client.read()) == "internal"
    assert origin.hits("/unpaid") == 0


def test_a_bad_ca_file_costs_nothing(gateway, origin, key):
    gateway.configure(exaApiKey=key, network={"caFile": "/nonexistent/ca.pem"})
    assert [code(gateway.fetch(origin.url())), code(gateway.search("cats"))] == ["invalid_settings"] * 2
    assert gateway.spent() == 0


def test_a_budget_of_one_is_in_the_singular(gateway, origin, spend):
    for budget, words in (({"perRun": 1}, "1 web operation is"), ({"perHour": 1}, "1 web operation an hour")):
        gateway.configure(budget=budget)
        spend(run="r")
        assert words in gateway.fetch(origin.url("/more"), run="r")["error"]["message"]
