"""The audit, and the commands that read it."""

import json
import sqlite3
import subprocess
from contextlib import closing

import pytest

from rig import providers
from rig.daemon import WEBWARD, clean_environment


def test_every_call_leaves_a_row_and_status_adds_them_up(unstarted, origin, mocks, key):
    unstarted.configure(exaApiKey=key, agents={"bot": {"domains": ["-bad.test"]}, "mute": {"tools": []}})
    gateway = unstarted.start()
    mocks.route("/exa", providers.exa())
    url = origin.serve("/", "héllo")
    gateway.fetch(url, "bad.test", agent="bot", run="r1")
    gateway.fetch(url, agent="stranger")
    gateway.fetch(url, agent="mute")
    gateway.fetch(origin.url("/404"), agent="bot")
    gateway.search("cats", agent="bot")
    gateway.search("cats", agent="stranger", domainFilter=["-bad.test"])
    gateway.call(tool="fetch_content")
    gateway.call(op="ping")

    rows = gateway.audit(100)
    assert [tuple(map(row.get, ("agent", "target", "decision", "code", "rule", "cache"))) for row in rows] == [
        ("bot", url, "allowed", None, None, "miss"),
        ("bot", "bad.test", "denied", "domain_denied", "agents.bot.domains: -bad.test", None),
        ("stranger", url, "allowed", None, None, "hit"),
        ("mute", url, "denied", "tool_denied", "agents.mute.tools", None),
        ("bot", origin.url("/404"), "failed", "http_status", None, "miss"),
        ("bot", "cats", "allowed", None, None, "miss"),
        ("stranger", "cats", "allowed", None, None, "hit"),
        ("default", None, "failed", "invalid_arguments", None, None),
    ]
    assert (rows[0]["run"], rows[0]["tool"], rows[0]["bytes"], rows[0]["ms"] > 0) == ("r1", "fetch_content", 6, True)
    assert (rows[5]["provider"], rows[5]["cost"]) == ("exa", 0.007)

    [denied] = gateway.cli("log", "--agent", "Bot", "--denied", "--json").stdout.splitlines()
    assert json.loads(denied) == rows[1]
    status = json.loads(gateway.cli("status", "--json").stdout)
    totals = {row["agent"]: (row["cost"], row["saved"], row["operationsSaved"]) for row in status["lastDay"]}
    assert (totals["bot"], totals["stranger"]) == ((0.007, 0, 0), (0, 0.007, 2))
    assert status["budget"]["perHour"] == {"limit": 1000, "used": 3, "left": 997}
    assert "997 of 1000 left" in gateway.cli("status").stdout


def test_outside_text_cannot_forge_a_row_or_drive_the_terminal(gateway):
    gateway.fetch("ftp://a\n2026-01-01 forged\x1b[2J", agent="x\x1b]0;t\x07\ny", run="r\rz")
    printed = gateway.cli("log", "-n", "1").stdout
    assert printed.endswith("\n")
    assert printed[:-1].isprintable()


def test_a_key_or_token_in_a_target_is_masked(gateway, key):
    gateway.configure(exaApiKey=key)
    gateway.fetch(f"ftp://a/?k={key}&t=sesame-seed", token="sesame-seed")
    assert gateway.audit()[0]["target"] == "ftp://a/?k=***&t=***"


def test_follow_prints_new_rows(gateway):
    gateway.fetch("ftp://before/")
    command = [WEBWARD, "log", "--follow", "-n", "1", "--profile", gateway.profile]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=clean_environment()) as follower:
        try:
            assert b"ftp://before/" in follower.stdout.readline()
            gateway.fetch("ftp://after/")
            assert b"ftp://after/" in follower.stdout.readline()
        finally:
            follower.terminate()


def test_retention_is_bounded_by_rows_and_by_age(unstarted):
    gateway = unstarted.start()
    gateway.fetch("ftp://first/")
    gateway.audit()
    with closing(sqlite3.connect(gateway.profile / "state/audit.db", isolation_level=None)) as db:
        db.execute(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100100) "
            "INSERT INTO audit (agent, tool, at, decision, bytes, ms) SELECT 'a', tool, at, '', 0, 0 FROM n, audit"
        )
        gateway.fetch("ftp://second/")
        gateway.audit()
        assert db.execute("SELECT count(*) FROM audit").fetchall() == [(100_000,)]
        db.execute("UPDATE audit SET at = at - 31 * 86400")
    gateway.fetch("ftp://third/")
    assert [row["target"] for row in gateway.audit(10)] == ["ftp://third/"]


@pytest.mark.parametrize(
    ("limit", "last"), [(2, ("allowed", None)), (1, ("denied", "budget_exhausted"))], ids=["answered", "unaffordable"]
)
def test_each_provider_that_is_asked_leaves_a_row(gateway, mocks, key, limit, last):
    gateway.configure(
        exaApiKey=key, braveApiKey=key, webSearch={"providers": ["exa", "brave"]}, budget={"perHour": limit}
    )
    mocks.route("/exa", providers.exa_error(402, "NO_MORE_CREDITS"))
    mocks.route("/brave", providers.brave())
    gateway.search("cats")
    assert [tuple(map(row.get, ("target", "provider", "cache", "decision", "code"))) for row in gateway.audit(2)] == [
        ("cats", "brave", "miss", *last),
        ("cats", "exa", "miss", "failed", "provider_limited"),
    ]


@pytest.mark.parametrize("password", ["hunter/2", "/hunter", "hun@ter/hunter", "a?b#hunter"])
def test_a_password_is_masked_whatever_it_holds(gateway, password):
    reply = gateway.fetch(f"http://me:{password}@site.test/a")
    assert "hunter" not in str(reply)
    assert gateway.audit()[0]["target"] == "http://***@site.test/a"


@pytest.mark.clock
def test_a_row_has_the_status_of_whatever_the_site_answered(gateway, origin):
    url = origin.serve("/", "a page", status=203, headers={"ETag": '"1"', "Cache-Control": "max-age=60"})
    gateway.fetch(url)
    gateway.fetch(url)
    for status in (304, 503):
        gateway.advance(61)
        gateway.fetch(origin.serve("/", "", status=status))
    gateway.fetch(origin.serve("/empty", "<p></p>", type="text/html"))
    gateway.fetch(origin.serve("/away", "", status=302, headers={"Location": "ftp://site.test/"}))
    assert [(row["code"] or row["cache"], row["status"]) for row in gateway.audit(6)] == [
        ("miss", 203),
        ("hit", None),
        ("revalidated", 304),
        ("stale", 503),
        ("no_content", 200),
        ("invalid_url", None),
    ]
