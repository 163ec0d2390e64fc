"""Who the console admits, and what its routes answer."""

import json
import os
import pty
import socket
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from rig import mcp_http, processes, providers
from rig.console import Console
from rig.daemon import WEBWARD, clean_environment

pytestmark = pytest.mark.slow


def test_a_link_works_once_and_nothing_works_without_it(console):
    for bearer in (None, "Bearer wrong", f"Bearer {console.token}", "Bearer \xff"):
        assert console.request("GET", "/api/status", Authorization=bearer).status == 401
    assert console.sign_in().request("GET", "/api/status").status == 200
    for bearer in (console.token, console.secret):
        assert console.request("POST", "/api/session", Authorization=f"Bearer {bearer}").status == 401


def test_other_hosts_and_origins_are_refused(console, gateway):
    console.sign_in()
    before, body = gateway.settings.read_text(), {"name": "x", "values": {}}
    for host in ("evil.example", f"evil.example:{console.port}", "127.0.0.1.evil.example", "localhost:1@evil.example"):
        assert console.request("GET", "/", Host=host, Origin=None).status == 421
        assert console.request("POST", "/api/agents", body, Host=host, Origin=f"http://{host}").status == 421
    for origin in (None, "null", "http://evil.example", "http://127.0.0.1:1", console.origin + ".evil.example"):
        assert console.request("POST", "/api/agents", body, Origin=origin).status == 403
    assert gateway.settings.read_text() == before
    tunnel = {"Host": "localhost:8000", "Origin": "http://localhost:8000"}
    assert console.request("POST", "/api/agents", body, **tunnel).status == 200


def test_every_reply_has_the_policy_and_only_the_page_is_served(console):
    for path, status in {"/": 200, "/main.js": 200, "/../server.py": 404, "/api/status": 401, "/api/stop": 404}.items():
        reply = console.request("GET", path)
        policy = reply.headers["Content-Security-Policy"]
        assert (reply.status, policy.startswith("default-src 'none'"), "unsafe" in policy) == (status, True, False)


def test_only_the_console_listens_on_tcp_and_only_on_loopback(console, gateway):
    def listening(pid):
        held = processes.open_files(pid)
        rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()[1:]]
        return [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in held]

    assert listening(console.process.pid) == [f"0100007F:{console.port:04X}"]
    assert listening(gateway.process.pid) == []


def test_a_second_connection_gets_409_and_no_key_comes_back(console, mocks, gateway, key):
    mocks.routes["/brave"] = providers.brave()
    console.sign_in()
    replies = [console.request("POST", "/api/connections", {"name": "brave", "key": key + n}) for n in "12"]
    assert [reply.status for reply in replies] == [200, 409]
    assert json.loads(gateway.settings.read_text())["braveApiKey"] == key + "1"
    replies += [
        console.request("GET", f"/api/{name}") for name in ("connections", "status", "agents", "box", "activity")
    ]
    assert not [reply for reply in replies if key in reply.text]

    gateway.configure(braveApiKey=key + "3")
    stale = {"revision": replies[0].json["revisions"]["brave"]}
    assert console.request("DELETE", "/api/connections/brave", stale).status == 409


@pytest.mark.parametrize(
    ("path", "mine", "theirs"),
    [
        ("/api/agents/docs", {"domains": ["+a.example"]}, {"agents": {"docs": {"tools": []}}}),
        ("/api/box", {"budget.perHour": 5}, {"budget": {"perRun": 1}}),
    ],
)
def test_a_stale_edit_is_refused_but_an_unrelated_one_is_no_obstacle(console, gateway, path, mine, theirs):
    def revision():
        return console.request("PATCH", path, {"values": {}, "dry_run": True}).json

    gateway.configure(agents={"docs": {}})
    console.sign_in()
    seen = (saved := revision()).get("agent", saved)["revision"]
    gateway.configure(**{"agents": {"docs": {}}} | theirs)
    by_hand = gateway.settings.read_text()
    assert console.request("PATCH", path, {"values": mine, "revision": seen}).status == 409
    assert gateway.settings.read_text() == by_hand
    gateway.configure(agents={"docs": {}, "other": {}}, cache={"ttl": 9})
    assert console.request("PATCH", path, {"values": mine, "revision": seen}).status == 200
    assert json.loads(gateway.settings.read_text())["cache"] == {"ttl": 9}


def test_bad_requests_are_named(console):
    console.sign_in()
    for body in ("{", "[1]", b"\xff", '{"values": {"network.allowRanges": []}}', '{"values": {"budget.perRun": -1}}'):
        reply = console.request("PATCH", "/api/box", body)
        assert (reply.status, bool(reply.json["error"]["message"])) == (400, True)


def test_the_console_does_not_revive_a_stopped_daemon(unstarted):
    with closing(Console(unstarted.start())) as console:
        unstarted.stop()
        reply = console.sign_in().request("GET", "/api/status")
        assert (reply.status, "webward start" in reply.text, unstarted.socket.exists()) == (503, True, False)
        unstarted.kill()
        unstarted.start()
        assert console.request("GET", "/api/status").status == 200


def test_a_port_in_use_is_named(gateway):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = gateway.cli("console", "--port", taken.getsockname()[1])
    assert (done.returncode, "--port" in done.stderr) == (1, True)


def test_enter_prints_another_link_and_ctrl_c_ends_it(gateway):
    ours, theirs = pty.openpty()
    command = ["setsid", "--ctty", WEBWARD, "console", "--profile", gateway.profile]
    with subprocess.Popen(command, stdin=theirs, stdout=subprocess.PIPE, env=clean_environment()) as process:
        try:
            first = process.stdout.readline()
            os.write(ours, b"\n")
            assert first != process.stdout.readline() != b""
            os.write(ours, b"\x03")
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def test_a_bad_compressed_body_is_a_bad_request(console):
    assert console.sign_in().request("POST", "/api/agents", b"not gzip", **{"Content-Encoding": "gzip"}).status == 400


@pytest.mark.parametrize(("count", "headers"), [(100, 125), (300, 0)], ids=["bytes", "connections"])
def test_strangers_half_requests_are_bounded(console, count, headers):
    half = b"GET / HTTP/1.1\r\n" + (b"X-Padding: " + b"x" * 8000 + b"\r\n") * headers
    with ExitStack() as held:
        first, *_ = [held.enter_context(mcp_http.sent(console.port, half)) for _ in range(count)]
        first.settimeout(10)
        assert b" 503 " in first.recv(99)
        assert console.request("GET", "/").status == 200
