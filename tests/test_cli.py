"""The command line, and starting the daemon on demand."""

import json
import os
import pty
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from rig import numbered, providers
from rig.daemon import WEBWARD, clean_environment

LONG = numbered(1000, "línea")


def run(*words, **environment):
    return subprocess.run(
        [WEBWARD, *map(str, words)], capture_output=True, text=True, env=clean_environment(**environment), timeout=90
    )


def test_a_cut_page_comes_with_the_command_that_reads_on(gateway, origin):
    done = gateway.cli("fetch", origin.serve("/", LONG), LC_ALL="C")
    text = done.stdout
    while done.stderr:
        done = run(*shlex.split(done.stderr.partition("read on: webward")[2]))
        text += done.stdout
    assert text == LONG


def test_all_json_fresh_and_find(gateway, origin):
    url = origin.serve("/", LONG)
    assert gateway.cli("fetch", "--all", url).stdout == LONG
    reply = json.loads(gateway.cli("fetch", "--all", "--json", "--fresh", url).stdout)
    assert (reply["data"]["pages"][0]["content"], len(origin.requests)) == (LONG, 2)
    stored = reply["data"]["responseId"]
    assert gateway.cli("get", stored, "--all", "--offset", 33).stdout == LONG[33:]
    assert gateway.cli("get", stored, "--find", "LÍNEA 00007").stdout.startswith(f"{LONG.index('línea 00007')}: ")


def test_any_number_of_urls_and_one_failure_spoils_no_other(gateway, origin):
    done = gateway.cli("fetch", origin.url("/404"), *(origin.serve(f"/{n}", f"page {n}.") for n in range(7)))
    assert (done.returncode, "404" in done.stderr) == (1, True)
    assert all(f"==> {origin.url(f'/{n}')} <==\npage {n}." in done.stdout for n in range(7))


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_exit_codes(gateway, origin, flags):
    def status(*words):
        return gateway.cli(*words, *flags).returncode

    assert [status("fetch", url) for url in (origin.url("/404"), "ftp://x/", "localhost:1")] == [1, 2, 3]
    assert status("get", "nothing") == 1
    gateway.configure(budget={"perHour": 0})
    assert status("fetch", origin.url()) == status("search", "cats") == 6
    gateway.settings.write_text("{")
    assert status("fetch", origin.url()) == status("status") == 5


def test_search(gateway, mocks, key):
    gateway.configure(exaApiKey=key)
    mocks.route("/exa", providers.exa())
    done = gateway.cli("search", "tide", "tables", "-n", 3, "--domain", "-b.example")
    assert done.stdout == "1. Title 0 (2026-01-05)\n   https://a.example/one\n"
    assert "1 result from exa, 1 withheld" in done.stderr
    assert json.loads(mocks.requests[0].body)["query"] == "tide tables"
    assert "Passage 0." in run(*shlex.split(done.stderr.partition("Snippets: webward")[2])).stdout


def test_a_terminal_gets_a_spinner(gateway, origin):
    ours, theirs = pty.openpty()
    command = [WEBWARD, "fetch", origin.hold("/"), "--profile", gateway.profile]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=clean_environment(TERM="xterm")) as cli:
        os.close(theirs)
        seen = b""
        while b"Fetching" not in seen:
            seen += os.read(ours, 1000)
        origin.gate.set()
        with suppress(OSError):
            while os.read(ours, 1000):
                pass
        assert cli.stdout.read() == b"held page"
    os.close(ours)


def test_client_commands_import_nothing_heavy(gateway, origin):
    done = gateway.cli("fetch", origin.serve("/", "text"), PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.stdout, "click" in imported) == ("text", True)
    assert not imported & {"aiohttp", "aiodns", "uvloop", "trafilatura", "pydantic", "asyncio", "sqlite3", "rich"}


def test_ten_racing_commands_start_one_daemon_and_stop_ends_it(unstarted, origin):
    url = origin.serve("/", "text")
    with ThreadPoolExecutor(10) as pool:
        assert [done.stdout for done in pool.map(lambda _: unstarted.cli("fetch", url), range(10))] == ["text"] * 10
    assert (unstarted.log, len(origin.requests)) == ("", 1)
    assert os.getsid(unstarted.admin("ping")["pid"]) != os.getsid(0)
    assert [unstarted.cli("stop").stdout for _ in range(2)] == ["Stopped.\n", "No daemon is running.\n"]
    assert not unstarted.socket.exists()


def test_a_daemon_that_cannot_start_says_why(unstarted):
    unstarted.socket.write_text("in the way")
    done = unstarted.cli("fetch", "site.test")
    assert (done.returncode, "not a socket" in done.stderr) == (4, True)


def test_none_is_started_for_a_named_socket(unstarted):
    assert unstarted.cli("fetch", "site.test", "--socket", unstarted.socket).returncode == 4
    assert unstarted.cli("fetch", "site.test", WEBWARD_SOCKET=str(unstarted.socket)).returncode == 4
    assert not (unstarted.profile / "state").exists()


@pytest.fixture
def home(unstarted):
    """An environment whose default places are all inside the test's folder."""
    root = unstarted.profile / "home"
    (root / "config/webward").mkdir(parents=True)
    (root / "config/webward/settings.json").write_bytes(unstarted.settings.read_bytes())
    places = {f"XDG_{kind}_HOME": str(root / kind.lower()) for kind in ("CONFIG", "CACHE", "STATE", "DATA")}
    environment = places | {"HOME": str(root), "XDG_RUNTIME_DIR": str(root / "run")}
    yield root, environment
    run("stop", **environment)


def test_the_default_places_are_xdg(home, origin):
    root, environment = home
    assert run("fetch", origin.serve("/", "text"), **environment).stdout == "text"
    for name in (
        "run/webward/gateway.sock",
        "run/webward/admin.sock",
        "cache/webward/cache.db",
        "state/webward/ledger.db",
    ):
        assert (root / name).exists()


def test_none_is_started_where_a_unit_is_installed_but_a_profile_is_sealed(home, unstarted, origin):
    root, environment = home
    (root / "config/systemd/user").mkdir(parents=True)
    (root / "config/systemd/user/webward.socket").touch()
    before = set(root.rglob("*"))
    done = run("fetch", url := origin.serve("/", "text"), **environment)
    assert (done.returncode, "systemctl --user start webward.socket" in done.stderr) == (4, True)
    assert unstarted.cli("fetch", url, **environment).stdout == "text"
    assert set(root.rglob("*")) == before


def test_bad_places_are_explained(gateway, tmp_path):
    assert "absolute" in run("fetch", "site.test", "--profile", "relative").stderr
    assert "too long" in run("fetch", "site.test", "--profile", tmp_path / ("x" * 120)).stderr
    assert gateway.cli("fetch", "site.test", "--settings", tmp_path / "none.json").returncode == 2
    (other := tmp_path / "other.json").write_text("{}")
    assert "is running reads" in gateway.cli("fetch", "site.test", "--settings", other).stderr
