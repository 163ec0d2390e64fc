"""The units, and the daemon under a real systemd user manager."""

import errno
import os
import shlex
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import gateway as package
from gateway.browser import sandbox
from gateway.cli.installer import unit_texts
from gateway.system.paths import SYSTEM, locate
from gateway.system.units import template
from rig import apps, eventually, page
from rig.daemon import WEBWARD, run
from rig.daemon import Client as Line
from rig.manager import Manager, UnavailableError
from rig.providers import keyless
from rig.web import HTML
from webward import Client

pytestmark = pytest.mark.slow


@pytest.fixture
def manager(systemd, home):
    try:
        started = Manager(home)
    except UnavailableError:
        pytest.skip("a systemd user manager needs root, and a cgroup2 that it may divide")
    with closing(started):
        yield started


@pytest.fixture
def webward(home):
    def command(*words, status=0):
        done = run(WEBWARD, *words, env=home)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    return command


@pytest.fixture
def sockets(home):
    return Path(home["XDG_RUNTIME_DIR"], "webward")


@pytest.fixture
def package_copy(tmp_path):
    """A folder for PYTHONPATH, and a function that upgrades the package in it."""
    copy = shutil.copytree(Path(package.__file__).parent, tmp_path / "gateway")

    def upgrade():
        (copy / "new").write_text('__version__ = "99.0"\n')
        (copy / "new").replace(copy / "__init__.py")

    return str(tmp_path), upgrade


def written(paths, folder):
    for name, text in unit_texts(paths).items():
        (folder / name).write_text(text)
    return sorted(folder.glob("webward*"))


@pytest.mark.parametrize("paths", [SYSTEM, locate(), locate(Path('/a b/100%/$x"y'))], ids=["system", "user", "odd"])
def test_systemd_finds_no_fault_in_the_units(systemd, tmp_path, paths):
    scope = "--system" if paths.system else "--user"
    environment = os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)}
    done = run("systemd-analyze", scope, "verify", "--recursive-errors=no", *written(paths, tmp_path), env=environment)
    assert (done.returncode, "webward" in done.stderr) == (0, False), done.stderr


def test_the_system_unit_scores_two_or_better(systemd, tmp_path):
    written(SYSTEM, tmp_path)
    done = run("systemd-analyze", "security", "--offline=true", "--threshold=20", tmp_path / "webward.service")
    assert done.returncode == 0, done.stdout


def test_with_no_manager_nothing_is_installed(systemd, webward, home):
    assert "nothing was installed" in webward("service", "install", status=4)
    assert not Path(home["HOME"], ".config/systemd").exists()


def test_install_takes_over_activates_reloads_and_uninstalls(manager, webward, unstarted, origin, sockets):
    url = origin.serve("/", "a page")
    assert webward("fetch", url) == "a page"
    (unstarted.profile / ".config/webward/brave-api-key").write_bytes(b"\xef\xbb\xbfsome-brave-key\r\n")
    webward("service", "install")
    assert manager.show("UnitFileState") == manager.show("UnitFileState", "webward.socket") == "enabled"
    assert "the credential brave-api-key" in webward("provider", "list")
    assert "webward.socket is active" in webward("doctor", "--offline")

    assert "systemd starts it again" in webward("stop")
    eventually(lambda: manager.show("ActiveState") == "inactive")
    assert webward("fetch", url) == "a page"
    assert (manager.show("ActiveState"), origin.hits("/")) == ("active", 1)
    eventually(lambda: "1 answered" in manager.show("StatusText"))

    assert "systemctl --user stop" in webward("serve", status=4)

    pid = manager.show("MainPID")
    assert manager.ctl("reload", "webward").returncode == 0
    unstarted.configure(typo=1)
    assert manager.ctl("reload", "webward").returncode != 0
    eventually(lambda: "typo" in manager.show("StatusText"))
    assert manager.show("MainPID") == pid

    webward("service", "uninstall")
    assert [path for path in manager.units.rglob("*") if not path.is_dir()] == list(sockets.glob("*.sock")) == []


def test_the_service_renders_once_the_browser_is_on(manager, webward, origin, chromium):
    url = origin.serve("/", apps.shell(apps.shows("6 * 7")), type=HTML)
    webward("service", "install")
    assert "browser.conf" in webward("browser", "on")
    assert webward("fetch", url).strip().endswith("42")
    webward("service", "uninstall")
    assert "browser.conf" in webward("service", "install")
    assert "Removed" in webward("browser", "off")
    assert manager.show("RestrictNamespaces") == "yes"


def test_the_system_units_limits_leave_room_for_the_sandbox(manager, chromium):
    """The user manager stands in for the system's, and runs Chromium as nobody under the system unit's limits."""
    limits = unit_texts(SYSTEM)["webward.service"].partition("MemoryMax=2G")[2].partition("[Install]")[0]
    limits = limits.replace("ProtectHome=yes", "")  # A user manager cannot apply it.
    command = sandbox.command(chromium, [], has_own_sandbox=True)
    browse = shlex.join([*command[: command.index("/bin/sh")], chromium, "--headless", "--dump-dom", "about:blank"])
    unit = f"[Service]\nType=oneshot\nUser=nobody\nEnvironment=HOME=/tmp\nExecStart={browse}\n{limits}"
    manager.units.mkdir(parents=True, exist_ok=True)
    for drop_in, status in (("", 1), (template(SYSTEM, "browser.conf"), 0)):
        (manager.units / "trial.service").write_text(unit + drop_in)
        manager.ctl("daemon-reload")
        assert manager.ctl("start", "trial").returncode == status, manager.show("ExecMainStatus", "trial")


def test_restarts_in_traffic_refuse_no_connection_and_lose_no_call(manager, webward, unstarted, origin, sockets):
    unstarted.configure(agents={"boxed": {"socket": True}}, budget={"perHour": None})
    webward("service", "install")
    url, is_over = origin.serve("/", "a page"), []

    def traffic(path):
        client, calls = Client(socket=path), 0
        while not is_over and calls < 20_000:
            Line(path).close()
            assert client.fetch(url, fresh=True).data["pages"][0]["content"] == "a page"
            calls += 1
        return calls

    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(traffic, sockets / name) for name in ("gateway.sock", "agents/boxed/gateway.sock") * 2]
        try:
            pids = {manager.ctl("restart", "webward").returncode or manager.show("MainPID") for _ in range(6)}
        finally:
            is_over.append(True)
        assert all(caller.result() for caller in callers)
    assert len(pids) == 6


def test_the_watchdog_replaces_a_daemon_that_hangs(manager, webward, origin):
    (manager.units / "webward.service.d").mkdir(parents=True)
    (manager.units / "webward.service.d/quick.conf").write_text("[Service]\nWatchdogSec=3\nWatchdogSignal=KILL\n")
    webward("service", "install")
    os.kill(int(manager.show("MainPID")), signal.SIGSTOP)
    assert webward("fetch", origin.serve("/", "a page")) == "a page"
    assert manager.show("NRestarts") == "1"


def test_an_upgrade_takes_over_from_the_service(manager, webward, package_copy, sockets):
    folder, upgrade = package_copy
    manager.ctl("set-environment", f"PYTHONPATH={folder}")
    webward("service", "install")
    upgrade()
    eventually(lambda: Client(socket=sockets / "gateway.sock").ping() == "99.0", 60)


def test_an_upgrade_waits_for_calls_and_needs_no_systemd(unstarted, origin, package_copy):
    folder, upgrade = package_copy
    unstarted.start(PYTHONPATH=folder)
    client = Client(socket=unstarted.socket)
    assert client.ping() == package.__version__
    with unstarted.connect() as line:
        line.start_fetch(origin.hold("/"))
        eventually(lambda: origin.hits("/"))
        upgrade()
        eventually(lambda: "upgraded" in unstarted.log, 60)
        with unstarted.connect() as late:
            origin.gate.set()
            assert page(line.read())["content"] == "held page"
            assert late.call(op="ping")["data"]["version"] == "99.0"
    unstarted.stop()
    assert not unstarted.socket.exists()


def test_an_agents_own_socket_never_becomes_the_main_one(webward, sockets):
    for command in (["serve"], ["service", "install"]):
        assert "Leave out --socket" in webward(*command, "--socket", sockets / "agents/a/gateway.sock", status=2)


def test_a_client_follows_a_daemon_whose_sockets_move(webward, home, monkeypatch):
    monkeypatch.setattr(os, "environ", home | {"XDG_RUNTIME_DIR": home["HOME"] + "/other"})
    client = Client()
    client.ping()
    webward("stop")
    moved = webward("start").strip()
    client.ping()
    assert str(client.link.paths.socket) == moved == home["XDG_RUNTIME_DIR"] + "/webward/gateway.sock"


def test_an_agent_with_no_network_and_only_its_socket_can_search_and_fetch(gateway, origin, mocks):
    folder = gateway.profile / "agents/boxed"
    sandbox = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/run"]
    if not shutil.which("bwrap") or run(*sandbox, "true").returncode:
        pytest.skip("needs bubblewrap, and the right to make namespaces")
    gateway.configure(agents={"default": {"tools": []}, "boxed": {"socket": True}})
    eventually((folder / "gateway.sock").exists)
    mocks.route("/mcp", keyless())
    agent = f"""if True:
        import socket, webward
        client = webward.Client(socket="/run/web/gateway.sock")
        print(client.search("tides").data["searches"][0]["results"][0]["title"])
        print(client.fetch("{origin.serve("/", "a page")}").data["pages"][0]["content"])
        print(socket.socket().connect_ex(("127.0.0.1", {origin.port})) != 0)"""
    needed = (Path(__file__).parents[2], sys.prefix, sys.base_prefix)  # Any of them may be under /tmp.
    sandbox += [word for path in needed for word in ("--ro-bind", path, path)]
    done = run(*sandbox, "--ro-bind", folder, "/run/web", sys.executable, "-c", agent)
    assert done.stdout.splitlines() == ["Title 0", "a page", "True"], done.stderr


def test_a_runtime_folder_that_a_sandbox_forbids_is_no_fault(monkeypatch):
    """As under the system unit's ProtectHome."""
    stat = os.stat

    def forbidding(path, **options):
        if str(path).startswith("/run/user"):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return stat(path, **options)

    monkeypatch.delenv("XDG_RUNTIME_DIR", raising=False)
    monkeypatch.setattr(os, "stat", forbidding)
    assert locate().socket.parent == locate().state
