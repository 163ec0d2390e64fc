"""Many agents as one client: merged calls, the cap on each host, back-off and fairness."""

import subprocess
import sys
import time

import pytest

from rig import code, eventually, page, providers
from rig.web import redirect, response

ONE_CALL = """
import socket, sys
client = socket.socket(socket.AF_UNIX)
client.connect(sys.argv[1])
client.sendall(b'{"id":1,"tool":"fetch_content","args":{"url":"%s"}}\\n' % sys.argv[2].encode())
sys.exit(b"held page" not in client.makefile("rb").readline())
"""


@pytest.fixture
def client(gateway):
    with gateway.connect() as connected:
        yield connected


@pytest.mark.slow
def test_fifty_processes_make_one_request(gateway, origin):
    command = [sys.executable, "-S", "-c", ONE_CALL, gateway.socket, origin.hold("/")]
    callers = [subprocess.Popen(command) for _ in range(50)]
    eventually(lambda: gateway.admin("status")["callsInFlight"] == 50)
    origin.gate.set()
    assert [caller.wait(60) for caller in callers] == [0] * 50
    assert (len(origin.requests), gateway.spent()) == (1, 1)
    assert sorted(row["cache"] for row in gateway.audit(50)) == ["merged"] * 49 + ["miss"]


@pytest.mark.slow
def test_the_starters_cancellation_or_deadline_fails_nobody_else(gateway, origin, client):
    url = origin.hold("/")
    gateway.configure(fetch={"timeout": 2})
    first, second = client.start_fetch(url), client.start_fetch(url)
    client.sync()
    gateway.configure()
    client.start_fetch(url)
    eventually(lambda: origin.requests)
    client.send(op="cancel", target=first)
    assert [code(reply) for reply in client.read_many(3) if reply["id"] in (first, second)] == ["cancelled", "timeout"]
    origin.gate.set()
    assert client.read()["ok"]
    assert len(origin.requests) == 1


def test_a_starter_with_no_budget_fails_alone_and_a_joiner_needs_none(gateway, origin, client):
    gateway.configure(agents={"broke": {"budget": {"perHour": 0}}})
    line = '{"id":%d,"tool":"fetch_content","agent":"%s","args":{"url":"' + origin.hold("/") + '"}}\n'
    client.socket.sendall((line % (101, "broke") + line % (102, "rich")).encode())
    assert code(client.read()) == "budget_exhausted"
    client.socket.sendall((line % (103, "broke")).encode())
    client.sync()
    origin.gate.set()
    assert list(map(code, client.read_many(2))) == ["ok", "ok"]
    assert (len(origin.requests), gateway.spent()) == (1, 1)


@pytest.mark.parametrize("order", [("narrow", "wide"), ("wide", "narrow")])
def test_a_merged_redirect_is_judged_for_each_caller(gateway, origin, client, order):
    gateway.configure(agents={"narrow": {"domains": ["+open.test"]}})
    url = origin.hold("/", redirect(origin.serve("/secret", "secret", host="closed.test")), host="open.test")
    for name in order:
        client.start_fetch(url, agent=name, id=name)
    client.sync()
    origin.gate.set()
    narrow, wide = client.read_many(2)
    assert (code(narrow), page(wide)["content"], origin.hits("/")) == ("domain_denied", "secret", 1)


def test_a_latecomer_is_judged_on_the_hops_already_made(gateway, origin, client):
    gateway.configure(agents={"narrow": {"domains": ["+open.test"]}})
    url = origin.route("/", redirect(origin.hold("/secret", host="closed.test")), host="open.test")
    client.start_fetch(url)
    eventually(lambda: origin.hits("/secret"))
    assert code(gateway.fetch(url, agent="narrow")) == "domain_denied"
    origin.gate.set()
    assert client.read()["ok"]


def test_no_hop_is_made_for_a_caller_that_has_left(gateway, origin, client, dns):
    gateway.configure(agents={"narrow": {"domains": ["+open.test"]}})
    url = origin.hold("/", redirect(origin.url("/secret", host="closed.test")), host="open.test")
    wide = client.start_fetch(url)
    client.start_fetch(url, agent="narrow")
    client.send(op="cancel", target=wide)
    client.read_many(2)
    origin.gate.set()
    assert code(client.read()) == "domain_denied"
    assert "closed.test" not in dns.queries


def test_identical_searches_merge(gateway, mocks, key, client):
    gateway.configure(exaApiKey=key)
    mocks.hold("/exa", providers.exa())
    for name in "abc":
        client.send(tool="web_search", args={"query": "cats"}, agent=name)
    client.sync()
    mocks.gate.set()
    assert set(map(code, client.read_many(3))) == {"ok"}
    assert (len(mocks.requests), gateway.spent()) == (1, 1)
    assert sorted((row["cost"] or 0, row["saved"] or 0) for row in gateway.audit(3)) == [(0, 0.007)] * 2 + [(0.007, 0)]


def test_a_host_gets_ten_connections_and_a_flood_leaves_room_for_a_quiet_agent(gateway, origin, client):
    origin.hold("*")
    for number in range(40):
        client.start_fetch(origin.url(f"/flood/{number}"), agent="flood")
    eventually(lambda: len(origin.requests) == 8)
    assert gateway.fetch(origin.serve("/quiet", "served"), agent="quiet")["ok"]
    for number in range(40):
        client.start_fetch(origin.url(f"/second/{number}"), agent="second")
    eventually(lambda: len(origin.requests) == 11)
    assert gateway.spent() == 11  # What is queued has not paid.
    origin.gate.set()
    assert set(map(code, client.read_many(80))) == {"ok"}
    assert origin.connections == 10


@pytest.mark.parametrize(("hosts", "agents", "late_host"), [(1, 1, "host0"), (6, 1, "other"), (8, 8, "other")])
@pytest.mark.slow
def test_a_page_that_a_crowd_keeps_waiting_is_refused_unpaid_but_kept_for_a_caller_with_time(
    gateway, origin, client, hosts, agents, late_host
):
    origin.hold("*")
    for number in range(hosts * 8):
        client.start_fetch(origin.url(f"/{number}", f"host{number % hosts}.test"), agent=f"agent{number % agents}")
    eventually(lambda: len(origin.requests) == hosts * 8)
    for timeout in (2, 30):
        gateway.configure(fetch={"timeout": timeout})
        client.start_fetch(origin.url("/late", f"{late_host}.test"), agent="agent0", id=1000 + timeout)
        client.sync()
    assert [(reply["id"], code(reply)) for reply in client.read_many(1)] == [(1002, "busy")]
    assert (origin.hits("/late"), gateway.spent()) == (0, hosts * 8)
    origin.gate.set()
    assert set(map(code, client.read_many(hosts * 8 + 1))) == {"ok"}


def test_a_quiet_agent_that_joins_a_floods_queued_call_does_not_wait_behind_the_flood(gateway, origin, client):
    origin.hold("*")
    for number in range(20):
        client.start_fetch(origin.url(f"/flood/{number}"), agent="flood")
    client.start_fetch(url := origin.serve("/wanted", "served"), agent="flood")
    client.sync()
    eventually(lambda: len(origin.requests) == 8)
    assert page(gateway.fetch(url, agent="quiet"))["content"] == "served"
    assert origin.hits("/wanted") == 1


@pytest.mark.slow
def test_a_pause_is_waited_out_for_a_joiner_that_has_the_time(gateway, origin, client):
    origin.hold("*", response(status=429, headers={"Retry-After": "4"}))
    for number in range(8):
        client.start_fetch(origin.url(f"/{number}"))
    eventually(lambda: len(origin.requests) == 8)
    for timeout in (3, 30):
        gateway.configure(fetch={"timeout": timeout})
        client.start_fetch(origin.serve("/queued", "served"))
        client.sync()
    origin.gate.set()
    assert list(map(code, client.read_many(10)))[8:] == ["timeout", "ok"]


@pytest.mark.slow
def test_a_search_is_retried_for_a_joiner_that_has_the_time(gateway, mocks, key, client):
    mocks.hold("/exa", providers.exa_error(429, "", headers={"Retry-After": "4"}))
    for timeout in (3, 30):
        gateway.configure(exaApiKey=key, fetch={"timeout": timeout})
        client.send(tool="web_search", args={"query": "cats"})
        client.sync()
        eventually(lambda: mocks.requests)
    mocks.route("/exa", providers.exa())
    mocks.gate.set()
    assert list(map(code, client.read_many(2))) == ["timeout", "ok"]


def test_a_long_429_pauses_the_host_for_everyone_for_free(gateway, origin):
    assert gateway.fetch(cached := origin.serve("/cached", "text"))["ok"]
    gateway.fetch(origin.serve("/", "", status=429, headers={"Retry-After": "300"}), agent="a")
    error = gateway.fetch(origin.serve("/other", "text"), agent="b")["error"]
    assert (error["code"], error["status"]) == ("http_status", 429)
    assert 240 < error["retryAfter"] <= 300
    assert (origin.hits("/other"), gateway.spent()) == (0, 2)
    assert gateway.fetch(cached)["ok"]
    assert gateway.fetch(origin.url("/other", host="elsewhere.test"))["ok"]


@pytest.mark.slow
def test_a_short_429_is_waited_out(gateway, origin):
    refused_at = []

    def strict(request):
        if refused_at and time.monotonic() - refused_at[0] > 0.99:
            return response("text")
        refused_at.append(time.monotonic())
        return response(status=429, headers={"Retry-After": "1"})

    url = origin.route("/", strict)
    assert [code(gateway.fetch(url, agent=name)) for name in "ab"] == ["http_status", "ok"]
