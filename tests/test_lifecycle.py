"""Starting, stopping and being killed."""

import os
import shutil
import signal
import sqlite3
import stat
from contextlib import closing

import pytest

from rig import code, eventually, numbered, page
from rig.web import HTML

STORES = ["cache/cache.db", "state/ledger.db", "state/audit.db"]


def test_one_daemon_a_profile(unstarted):
    gateway = unstarted.start()
    second = gateway.cli("serve")
    assert second.returncode == 4
    assert f"already running for this profile (process {gateway.process.pid})" in second.stderr
    assert gateway.call(op="ping")["ok"]


def test_a_live_socket_or_another_file_is_never_replaced(gateway, unstarted):
    assert "another program is listening" in unstarted.cli("serve", "--socket", gateway.socket).stderr
    assert gateway.call(op="ping")["ok"]
    unstarted.socket.write_text("precious")
    assert "not a socket" in unstarted.cli("serve").stderr
    assert unstarted.socket.read_text() == "precious"


def test_sigterm_lets_calls_finish(unstarted, origin):
    gateway = unstarted.start()
    with gateway.connect() as client, gateway.connect() as idle:
        assert gateway.fetch(origin.serve("/warm", "up"))["ok"]
        client.start_fetch(origin.hold("/"))
        eventually(lambda: origin.hits("/"))
        for pid in (gateway.process.pid, *gateway.workers()):  # As a service manager does.
            os.kill(pid, signal.SIGTERM)
        eventually(lambda: not gateway.socket.exists())
        assert code(client.call(tool="fetch_content", args={"url": origin.url()})) == "busy"
        origin.gate.set()
        assert page(client.read())["content"] == "held page"
        assert gateway.process.wait(30) == 0
        assert idle.read() is None
    assert [row["decision"] for row in gateway.start().audit(2)] == ["failed", "allowed"]


def test_a_second_signal_cancels_them(unstarted, origin):
    gateway = unstarted.start()
    with gateway.connect() as client:
        client.start_fetch(origin.hold("/"))
        eventually(lambda: origin.requests)
        gateway.process.terminate()
        eventually(lambda: not gateway.socket.exists())
        assert gateway.stop() == 0
        assert code(client.read()) == "cancelled"


def test_after_a_kill_the_socket_is_recovered_and_nothing_stored_is_lost(unstarted, origin):
    unstarted.configure(budget={"perHour": 3, "perRun": 1})
    gateway = unstarted.start()
    stored = gateway.fetch(url := origin.serve("/", text := numbered(1000)), run="r")["data"]["responseId"]
    with gateway.connect() as client:
        client.start_fetch(origin.hold("/held"))
        eventually(lambda: origin.hits("/held"))
        gateway.kill()
    assert gateway.socket.exists()
    gateway.start()
    assert gateway.get(stored, offset=30_000)["data"]["content"] == text[30_000:]
    assert page(gateway.fetch(url))["cached"]
    assert gateway.fetch(url, fresh=True, run="r")["error"]["rule"] == "budget.perRun"
    assert [code(gateway.fetch(url, fresh=True)) for _ in range(2)] == ["ok", "budget_exhausted"]


def test_everything_it_makes_is_private(unstarted, origin):
    unstarted.configure(agents={"boxed": {"socket": True}})
    assert unstarted.start().fetch(origin.serve("/", numbered(1000)))["ok"]
    made = [path for path in unstarted.profile.rglob("*") if path.name not in ("settings.json", "stderr.log")]
    assert len(made) > 10
    assert {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in made} == {(True, 0o700), (False, 0o600)}


def test_a_deleted_socket_comes_back_and_a_deleted_profile_ends_the_daemon(unstarted):
    gateway = unstarted.start()
    gateway.socket.unlink()
    eventually(gateway.socket.exists)
    assert gateway.call(op="ping")["ok"]
    shutil.rmtree(gateway.profile / "state")
    assert gateway.process.wait(30) == 0


def test_an_agents_socket_says_that_the_settings_were_invalid_at_start(unstarted):
    kept, stale = (unstarted.profile / f"agents/{name}/gateway.sock" for name in ("kept", "stale"))
    for path in (kept, stale):
        path.parent.mkdir(parents=True)
    unstarted.configure(agents={"kept": {"socket": "yes"}})
    gateway = unstarted.start()
    with gateway.connect(kept) as client, gateway.connect(stale) as stranger:
        assert code(client.call(op="tools")) == code(stranger.call(op="tools")) == "invalid_settings"
        gateway.configure(agents={"kept": {"socket": True}})
        assert [code(each.call(op="tools")) for each in (client, stranger)] == ["ok", "unauthorized"]
    assert (kept.exists(), stale.exists()) == (True, False)


@pytest.mark.parametrize("store", STORES)
def test_a_store_from_a_newer_version_is_refused_untouched(unstarted, store):
    (path := unstarted.profile / store).parent.mkdir()
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    assert "newer webward" in unstarted.cli("serve").stderr
    assert path.read_bytes() == before


def test_a_damaged_cache_is_set_aside_but_a_damaged_ledger_fails_closed(unstarted, origin):
    for store in STORES:
        (unstarted.profile / store).parent.mkdir(exist_ok=True)
        (unstarted.profile / store).write_bytes(b"garbage " * 1000)
    assert "ledger.db cannot be used" in unstarted.cli("serve").stderr
    (unstarted.profile / "state/ledger.db").unlink()
    assert unstarted.start().fetch(origin.serve("/", "fine"))["ok"]
    assert (unstarted.profile / "cache/cache.db.damaged").read_bytes().startswith(b"garbage")


def test_a_stuck_ledger_stops_requests_but_not_the_daemon(unstarted, origin):
    gateway = unstarted.start()
    assert gateway.fetch(cached := origin.serve("/cached", "fine"))["ok"]
    with closing(sqlite3.connect(gateway.profile / "state/ledger.db")) as db, gateway.connect() as client:
        db.execute("BEGIN IMMEDIATE")
        client.start_fetch(origin.serve("/unpaid", "never"))
        assert page(client.call(tool="fetch_content", args={"url": cached}))["cached"]
        assert code(client.read()) == "internal"
    assert origin.hits("/unpaid") == 0


class TestWorkers:
    def test_a_frozen_worker_delays_no_other_page_and_is_killed_at_the_deadline(self, unstarted, origin):
        gateway = unstarted.start()
        assert gateway.fetch(origin.serve("/warm", "up"))["ok"]
        [worker] = gateway.workers()
        os.kill(worker, signal.SIGSTOP)  # As far as the daemon can tell, its next page takes for ever.
        gateway.configure(fetch={"timeout": 2})
        assert "extracting" in gateway.fetch(origin.serve("/stuck", "<p>x</p>", type=HTML))["error"]["message"]
        eventually(lambda: worker not in gateway.workers())
        gateway.configure()
        assert gateway.fetch(origin.url("/stuck"))["ok"]

    def test_pages_that_take_minutes_time_out_while_others_are_read(self, unstarted, origin):
        gateway = unstarted.start()
        origin.serve("*", "<body>" + '<div><p><a href="/a">link</a> t</p></div>' * 120_000, type=HTML)
        with gateway.connect() as client:
            client.send(tool="fetch_content", args={"urls": [origin.url(f"/{n}") for n in range(3)]}, id="slow")
            eventually(lambda: len(gateway.workers()) == 3)
            client.start_fetch(origin.serve("/quick", "<p>Quick</p>", type=HTML), id="quick")
            assert page(client.read())["content"] == "Quick"
        eventually(lambda: len(gateway.workers()) == 1)  # Hanging up has killed the three.
        gateway.configure(fetch={"timeout": 1})
        assert code(gateway.fetch(origin.url("/again"))) == "timeout"
        eventually(lambda: not gateway.workers())

    def test_a_worker_that_died_is_replaced_and_is_capped_and_sees_no_key(self, unstarted, origin, key):
        gateway = unstarted.start(EXA_API_KEY=key)
        os.kill(*gateway.workers(), signal.SIGKILL)
        eventually(lambda: not gateway.workers())
        assert gateway.fetch(origin.serve("/", "fine"))["ok"]
        [worker] = gateway.workers()
        with open(f"/proc/{worker}/environ") as environ, open(f"/proc/{worker}/limits") as limits:  # noqa: PTH123
            assert key not in environ.read()
            assert str(2**30) in next(line for line in limits if "address space" in line)

    def test_workers_are_recycled(self, unstarted, origin):
        gateway = unstarted.start()
        [first] = gateway.workers()
        url = origin.serve("/", "fine")
        assert {code(gateway.fetch(url, fresh=True)) for _ in range(501)} == {"ok"}
        eventually(lambda: first not in gateway.workers())
