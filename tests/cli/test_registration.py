"""`webward setup` creates the host's agent and token, and breaks no host that works already."""

import json
import os
import re
import shlex
import shutil
import subprocess

import pytest

from gateway.cli import registration
from gateway.clients.tokens import token_file
from gateway.system.paths import locate
from rig import code
from rig.daemon import clean_environment, run

pytestmark = pytest.mark.slow

LOCKED = {"default": {"tools": []}}
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


@pytest.fixture(autouse=True)
def no_saved_tokens(gateway):
    shutil.rmtree(gateway.profile / "state/tokens", ignore_errors=True)


def agents(gateway):
    return json.loads(gateway.settings.read_text()).get("agents", {})


def saved(gateway, name="codex"):
    return (gateway.profile / f"state/tokens/{name}.token").read_text().strip()


def verdict(gateway, token, name="codex"):
    return code(gateway.call(op="tools", agent=name, token=token))


def tools_listed_by(command):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=clean_environment()) as bridge:
        for message in (
            {"id": 1, "method": "initialize", "params": HELLO},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/list"},
        ):
            bridge.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            bridge.stdin.flush()
            reply = "id" in message and json.loads(bridge.stdout.readline())
    return len(reply["result"]["tools"])


def test_a_host_works_as_printed_when_default_is_locked(gateway):
    gateway.configure(agents=LOCKED)
    refusal = gateway.fetch("http://site.test/", agent="codex")["error"]["message"]
    assert ("webward agent add codex --token" in refusal, "agents.default" in refusal) == (True, False)
    before = gateway.cli("setup", "codex", "--print-only").stdout
    assert agents(gateway) == LOCKED

    done = gateway.cli("setup", "codex")
    [command] = re.findall(r" -- (.*)", done.stdout)
    assert command in before, "an entry that was added without a token must find the token too"
    assert tools_listed_by(shlex.split(command)) == 3
    assert (verdict(gateway, None), done.stderr) == ("unauthorized", "")
    assert saved(gateway) not in done.stdout + gateway.settings.read_text()
    [file] = (gateway.profile / "state/tokens").iterdir()
    assert file.stat().st_mode & 0o777 == 0o600


def test_only_new_token_replaces_a_token(gateway):
    gateway.cli("setup", "codex")
    first, settings = saved(gateway), gateway.settings.read_bytes()
    assert "set up already" in gateway.cli("setup", "codex").stdout
    assert (saved(gateway), gateway.settings.read_bytes()) == (first, settings)
    gateway.cli("setup", "codex", "--new-token")
    assert [verdict(gateway, first), verdict(gateway, saved(gateway))] == ["unauthorized", "ok"]


@pytest.mark.parametrize("tools", [[], ["fetch_content"]])
def test_the_new_agent_keeps_the_limits_of_default(gateway, tools):
    limits = {"domains": ["+a.test"], "fetchContent": {"urls": "seen"}, "budget": {"perHour": 5, "perRun": None}}
    gateway.configure(agents={"default": {**limits, "tools": tools, "socket": True, "tokenSha256": "ab" * 32}})
    assert "a copy of default's" in gateway.cli("setup", "codex").stdout
    created = agents(gateway)["codex"]
    assert created.pop("tokenSha256") != "ab" * 32
    assert created == limits | ({"tools": tools} if tools else {})


def test_an_agent_that_exists_keeps_its_rules_and_its_other_callers(gateway):
    rules = {"domains": ["+a.test"]}
    others = {"shared": rules, "cursor": {"tokenSha256": "ab" * 32}}
    gateway.configure(agents={"codex": rules, **others})
    gateway.cli("setup", "codex")
    assert "--new-token" in gateway.cli("setup", "codex", "--agent", "shared").stdout
    assert "--new-token" in gateway.cli("setup", "cursor").stdout
    gateway.cli("setup", "codex", "--agent", "default")
    after = agents(gateway)
    assert (after.pop("codex")["domains"], after) == (rules["domains"], others)
    assert [verdict(gateway, None), verdict(gateway, saved(gateway))] == ["unauthorized", "ok"]
    assert [file.name for file in (gateway.profile / "state/tokens").iterdir()] == ["codex.token"]


def test_agent_commands_after_setup_keep_the_host_working(gateway):
    gateway.cli("setup", "codex")
    assert gateway.cli("agent", "add", "codex", "--domains", "+a.test", "--token").returncode == 0
    assert (agents(gateway)["codex"]["domains"], verdict(gateway, saved(gateway))) == (["+a.test"], "ok")
    assert gateway.cli("agent", "add", "codex", "--domains", "none").returncode == 2
    gateway.cli("agent", "remove", "codex")
    assert list((gateway.profile / "state/tokens").iterdir()) == []


def test_setup_leaves_no_daemon_behind_and_prints_even_if_it_can_create_nothing(unstarted):
    assert "Created the agent codex" in unstarted.cli("setup", "codex").stdout
    assert not unstarted.socket.exists()
    done = unstarted.cli("setup", "gemini", "--socket", unstarted.socket)
    assert (done.returncode, "mcpServers" in done.stdout, "was not set up" in done.stderr) == (0, True, True)
    assert [file.name for file in (unstarted.profile / "state/tokens").iterdir()] == ["codex.token"]


def test_an_installed_pi_extension_works_until_it_is_replaced(gateway, tmp_path):
    (extension := tmp_path / "extensions/webward.ts").parent.mkdir()
    extension.write_text("// An extension that sends no saved token.")
    printed = gateway.cli("setup", "pi", PI_CODING_AGENT_DIR=str(tmp_path)).stdout
    assert verdict(gateway, None, "pi") == "ok"
    assert run("sh", "-c", printed.split("\n\n")[1], env=clean_environment()).returncode == 0
    setup = json.loads(re.search(r"^const SETUP.* = (.*);$", extension.read_text(), re.MULTILINE)[1])
    assert setup["tokenFile"] == str(gateway.profile / "state/tokens/pi.token")
    assert [verdict(gateway, None, "pi"), verdict(gateway, saved(gateway, "pi"), "pi")] == ["unauthorized", "ok"]


def test_under_the_system_service_root_registers_a_token_that_the_user_keeps(gateway, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    paths = locate(gateway.profile)._replace(system=True)
    file = token_file(paths, "codex")
    command = registration.register(paths, "codex", "codex", replace_token=False)[-1].replace("sudo ", "")
    assert (file.is_relative_to(tmp_path), file.exists(), agents(gateway)) == (True, False, {})

    environment = clean_environment(WEBWARD_PROFILE=str(gateway.profile))
    gateway.configure(agents={"codex": {"tokenSha256": "ab" * 32}})
    assert (run("sh", "-c", command, env=environment).returncode, file.exists()) == (2, False)
    gateway.configure()
    assert run("sh", "-c", command, env=environment).returncode == 0
    token = file.read_text().strip()
    assert (verdict(gateway, token), verdict(gateway, None), token in command) == ("ok", "unauthorized", False)
