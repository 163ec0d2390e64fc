"""What a known host finds in its agent's home, on a made-up home of the person's."""

import base64
import json
import os
import shutil
import time
import tomllib
from pathlib import Path

import pytest

from gateway.clients.hosts import MCP_HOSTS
from gateway.sandbox.home import Home
from gateway.sandbox.host_files import MOST_FILES
from gateway.sandbox.host_logins import NO_REFRESH_TOKEN
from gateway.sandbox.hosts import bring_in, host_for
from rig.apps import PACKAGES

LATER = 4_000_000_000


def jwt(expiry):
    return f"e30.{base64.urlsafe_b64encode(json.dumps({'exp': expiry}).encode()).decode().rstrip('=')}.signed"


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def load(path):
    return (tomllib if path.suffix == ".toml" else json).loads(path.read_text())


class Places:
    def __init__(self, folder):
        self.outside, self.inside, self.work = folder / "person", folder / "homes/coder", folder / "work"
        self.outside.mkdir()
        self.work.mkdir()

    def bring(self, command, work=None):
        return "\n".join(bring_in(host_for(command), Home(self.inside), work or self.work))

    def everything_inside(self):
        return "\n".join(path.read_text() for path in self.inside.rglob("*") if path.is_file())


@pytest.fixture
def places(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("XDG_", "CLAUDE_", "CODEX_", "CURSOR_", "GEMINI_", "OPENCODE_", "PI_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "person"))
    return Places(tmp_path)


def test_claude_gets_its_settings_but_no_history_other_project_or_other_programs_secret(places):
    servers = {
        "webward": {"command": "/opt/webward", "args": ["mcp"]},
        "plain": {"command": "npx", "args": ["a-server"], "env": {"A": "HIDDEN"}},
        "remote": {"url": "https://a.test/mcp", "headers": {"A": "HIDDEN"}, "oauth": {"clientSecret": "HIDDEN"}},
        "database": {"command": "npx", "args": ["postgres://me:HIDDEN@a.test/"]},
        "flag": {"command": "npx", "args": ["--api-key", "HIDDEN"]},
    }
    here = {"hasTrustDialogAccepted": True, "history": ["HIDDEN"], "mcpServers": servers}
    save(places.outside / ".claude.json", {"mcpServers": servers, "projects": {str(places.work): here, "/HIDDEN": {}}})
    folder = places.outside / ".claude"
    save(folder / "settings.json", {"model": "m", "env": {"GITHUB_TOKEN": "HIDDEN", "ANTHROPIC_BASE_URL": "u"}})
    save(folder / ".credentials.json", {"mcpOAuth": {"a": {"accessToken": "HIDDEN"}}})
    for name in ("history.jsonl", "projects/a/b.jsonl", "skills/a/.env"):
        save(folder / name, "HIDDEN")
    save(folder / "skills/a/run.sh", "true").chmod(0o755)
    notes = places.bring("claude")
    assert "HIDDEN" not in places.everything_inside()
    state = load(places.inside / ".claude.json")
    assert list(state["mcpServers"]) == ["webward", "plain", "remote"]
    assert state["projects"][str(places.work)]["hasTrustDialogAccepted"]
    assert load(places.inside / ".claude/settings.json") == {"model": "m", "env": {"ANTHROPIC_BASE_URL": "u"}}
    assert os.access(places.inside / ".claude/skills/a/run.sh", os.X_OK)
    assert ("plain is copied without" in notes, "database is left out" in notes) == (True, True)
    assert places.bring("claude") == ""


@pytest.mark.parametrize(
    ("command", "variable", "outside", "inside"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", ".claude.json", ".claude.json"),
        ("codex", "CODEX_HOME", "AGENTS.md", ".codex/AGENTS.md"),
        ("cursor-agent", "XDG_CONFIG_HOME", "cursor/cli-config.json", ".cursor/cli-config.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json", ".gemini/settings.json"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/opencode.jsonc", ".config/opencode/opencode.jsonc"),
        ("pi", "PI_CODING_AGENT_DIR", "extensions/webward.ts", ".pi/agent/extensions/webward.ts"),
    ],
)
def test_moved_files_are_found_and_read_as_editors_save_them(places, monkeypatch, command, variable, outside, inside):
    monkeypatch.setenv(variable, "~/moved")
    if variable.startswith("XDG"):
        monkeypatch.setenv(variable, str(places.outside / "moved"))
    file = save(places.outside / "moved" / outside, '\ufeff{ // Mine.\r\n"theme": "a//b", /* , */\r\n}')
    assert places.bring(command) == ""
    assert '"theme": "a//b"' in (places.inside / inside).read_text()
    assert any(map(file.is_relative_to, host_for(command).sources()))


def test_each_side_keeps_its_changes_to_settings(places):
    outside, inside = (side / ".claude/settings.json" for side in (places.outside, places.inside))
    save(outside, {"model": "a", "theme": "a", "gone": 1, "dropped": 1, "permissions": {"deny": ["a"]}})
    places.bring("claude")
    saved = {"model": "own", "theme": "own", "gone": 1, "env": {}, "permissions": {"deny": ["a"], "allow": ["own"]}}
    save(inside, saved)
    places.bring("claude")
    assert load(inside) == saved
    save(outside, {"model": "a", "theme": "b", "dropped": 1, "permissions": {"deny": ["b"]}})
    places.bring("claude")
    assert load(inside) == {"model": "own", "theme": "b", "env": {}, "permissions": {"deny": ["b"], "allow": ["own"]}}


def test_a_run_in_another_project_keeps_what_was_saved_for_the_first(places):
    first, second = str(places.work), str(places.work.with_name("second"))
    save(places.outside / ".claude.json", {"projects": {name: {"allowedTools": []} for name in (first, second)}})
    places.bring("claude")
    save(places.inside / ".claude.json", {"projects": {first: {"allowedTools": ["own"]}}})
    places.bring("claude", Path(second))
    places.bring("claude")
    projects = load(places.inside / ".claude.json")["projects"]
    assert (projects[first]["allowedTools"], projects[second]["allowedTools"]) == (["own"], [])


def test_files_follow_changes_outside_and_come_back_to_a_deleted_home(places):
    outside, inside = (side / ".claude/commands" for side in (places.outside, places.inside))
    for name in ("same", "changed", "removed"):
        save(outside / name, "old")
    places.bring("claude")
    for name in ("same", "changed", "added"):
        save(inside / name, "own")
    save(outside / "changed", "newer")
    (outside / "removed").unlink()
    places.bring("claude")
    assert {each.name: each.read_text() for each in inside.iterdir()} == {
        "same": "own",
        "changed": "newer",
        "added": "own",
    }
    shutil.rmtree(places.inside)
    places.bring("claude")
    assert (inside / "same").read_text() == "old"


def test_a_skill_past_the_limit_is_named_and_the_others_are_copied(places):
    for name in ("small/a", *(f"large/{number}" for number in range(MOST_FILES + 1))):
        save(places.outside / ".claude/skills" / name, "")
    assert "skills/large was not copied" in places.bring("claude")
    assert [each.name for each in (places.inside / ".claude/skills").iterdir()] == ["small"]


def test_the_persons_links_are_followed_but_none_that_an_agent_could_have_made(places):
    secret, skills = save(places.outside / ".ssh/id", "HIDDEN"), places.outside / ".claude/skills"
    skills.mkdir(parents=True)
    (earlier := places.outside / "earlier/.git").mkdir(parents=True)
    (skills / "linked").symlink_to(save(earlier.parent / "good/SKILL.md", "a skill").parent)
    (skills / "loop").symlink_to("loop")
    for project in (places.work, earlier.parent):
        (project / "skill").symlink_to(secret.parent)
        (skills / project.name).symlink_to(project / "skill")
    notes = places.bring("claude")
    assert (places.everything_inside(), notes.count("is in a project"), "loop" in notes) == ("a skill", 2, True)


@pytest.mark.parametrize(
    "left", ["link", "folder", "pipe", "[]", "{", "[" * 100_000, '{"mcpServers": 1}'], ids=lambda text: text[:9]
)
def test_whatever_the_agent_left_in_a_files_place_it_is_mended_and_nothing_outside_changes(places, left):
    state = {"mcpServers": {"webward": {"command": "a"}}}
    outside = save(places.outside / ".claude.json", state)
    save(places.outside / ".claude/settings.json", {"sandbox": {"enabled": True}, "model": "m"})
    places.inside.mkdir(parents=True)
    (places.inside / ".claude").symlink_to(places.outside / ".claude")
    makers = {"link": lambda path: path.symlink_to(outside), "folder": Path.mkdir, "pipe": os.mkfifo}
    makers.get(left, lambda path: save(path, left))(places.inside / ".claude.json")
    assert places.bring("claude") == ""
    assert load(places.inside / ".claude.json")["mcpServers"] == state["mcpServers"]
    assert "sandbox" not in load(places.inside / ".claude/settings.json")
    assert (load(outside), "sandbox" in load(places.outside / ".claude/settings.json")) == (state, True)


def test_a_broken_file_outside_is_named_and_the_last_copy_stays(places):
    file = save(places.outside / ".codex/config.toml", 'model = "m"')
    places.bring("codex")
    save(file, "model = ")
    assert f"{file} was not copied" in places.bring("codex")
    assert load(places.inside / ".codex/config.toml")["model"] == "m"


def timed(access, refresh, expiry):
    return {"anthropic": {"type": "oauth", "access": access, "refresh": refresh, "expires": expiry * 1000}}


LOGINS = {
    "claude": (
        ".claude/.credentials.json",
        lambda access, refresh, expiry: {
            "claudeAiOauth": {"accessToken": access, "refreshToken": refresh, "expiresAt": expiry * 1000}
        },
    ),
    "codex": (
        ".codex/auth.json",
        lambda access, refresh, expiry: {
            "OPENAI_API_KEY": None,
            "tokens": {"access_token": jwt(expiry) + access, "refresh_token": refresh},
        },
    ),
    "cursor-agent": (
        ".config/cursor/auth.json",
        lambda access, refresh, expiry: {"accessToken": jwt(expiry) + access, "refreshToken": refresh},
    ),
    "opencode": (".local/share/opencode/auth.json", timed),
    "pi": (".pi/agent/auth.json", timed),
}


@pytest.mark.parametrize("command", LOGINS)
def test_a_login_is_lent_without_its_refresh_token_until_the_agent_has_its_own(places, command):
    name, login = LOGINS[command]
    outside, inside = places.outside / name, places.inside / name
    for access, expiry in (("first", int(time.time()) - 1), ("second", LATER)):
        save(outside, login(access, "HIDDEN", expiry))
        assert ("a login of its own" in places.bring(command)) == (access == "first")
        assert load(inside) == login(access, NO_REFRESH_TOKEN, expiry)
    outside.unlink()
    places.bring(command)
    assert not inside.exists()
    save(inside, own := login("own", "its own", 1))
    save(outside, login("third", "HIDDEN", 1))
    assert (places.bring(command), load(inside)) == ("", own)


def test_a_key_follows_the_persons_unless_the_agent_saved_its_own(places):
    outside, inside = (side / ".pi/agent/auth.json" for side in (places.outside, places.inside))
    save(outside, {"a": {"key": "old"}, "b": {"key": "old"}})
    places.bring("pi")
    save(inside, load(inside) | {"b": {"key": "own"}})
    save(outside, {"a": {"key": "new"}, "b": {"key": "new"}})
    places.bring("pi")
    assert load(inside) == {"a": {"key": "new"}, "b": {"key": "own"}}


def test_codexs_own_sandbox_is_off_in_the_copy_only(places):
    places.bring("codex")
    assert load(places.inside / ".codex/config.toml")["sandbox_mode"] == "danger-full-access"
    text = 'sandbox_mode = "read-only"\n[profiles.a]\nsandbox_mode = "read-only"\n[mcp_servers.b.env]\nA = "HIDDEN"\n'
    file = save(places.outside / ".codex/config.toml", text)
    places.bring("codex")
    assert ("read-only" in (copy := places.everything_inside()), "HIDDEN" in copy) == (False, False)
    assert file.read_text() == text


def test_only_cursors_agent_is_taken_for_cursor(places, monkeypatch):
    monkeypatch.setenv("PATH", str(places.work))
    save(places.work / "agent", "").chmod(0o755)
    assert host_for("agent") is None
    (places.work / "agent").rename(places.outside / "cursor-agent")
    (places.work / "agent").symlink_to(places.outside / "cursor-agent")
    assert "agentn.global.api5.cursor.sh" in host_for("agent").endpoints


def test_setup_writes_cursors_required_keys_where_its_cli_reads_them(places, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(places.outside / "moved"))
    path, content = MCP_HOSTS["cursor"](["webward"])[1].edit
    assert path == places.outside / "moved/cursor/cli-config.json"
    assert (content["version"], content["editor"], content["permissions"]["allow"]) == (1, {"vimMode": False}, [])
    save(path, {"editor": {"vimMode": True}})
    assert MCP_HOSTS["cursor"](["webward"])[1].edit.content["editor"] == {"vimMode": True}


@pytest.mark.slow
def test_a_host_saves_its_settings_in_the_agents_home_only(box):
    settings = save(box.home / "moved/settings.json", {"model": "mine"})
    script = (
        'cat ~/.claude/settings.json; echo "$ANTHROPIC_API_KEY"; echo \'{"model": "own"}\' > ~/.claude/settings.json'
    )
    (claude := save(box.work / "claude", f"#!/bin/sh\n{script}\n")).chmod(0o755)
    environment = {"CLAUDE_CONFIG_DIR": str(settings.parent), "ANTHROPIC_API_KEY": "for the model"}
    first, second = (box.run(claude, environment=environment).stdout for _ in range(2))
    assert ("mine" in first, "for the model" in first, "own" in second) == (True, True, True)
    assert load(settings) == {"model": "mine"}


@pytest.mark.slow
def test_the_real_pi_offers_our_tools_under_a_borrowed_login(box, gateway, npm, secure, ca_file):
    secure.serve("*", "{}", status=400)
    gateway.configure(agents={"coder": {"tunnels": [f"site.test:{secure.port}"]}})
    folder = box.home / "moved"
    save(folder / "auth.json", timed("sk-ant-oat-lent", "HIDDEN", LATER))
    save(folder / "models.json", {"providers": {"anthropic": {"baseUrl": secure.url("")}}})
    environment = {"PI_CODING_AGENT_DIR": str(folder), "PI_OFFLINE": "1", "NODE_EXTRA_CA_CERTS": ca_file}
    assert gateway.cli("setup", "pi", "--apply", HOME=str(box.home), **environment).returncode == 0
    done = box.run(PACKAGES / ".bin/pi", "--model", "anthropic/claude-sonnet-4-5", "-p", "go", environment=environment)
    assert secure.requests, done.stderr
    assert secure.requests[0].headers["Authorization"] == "Bearer sk-ant-oat-lent"
    assert "fetch_content" in [tool["name"] for tool in json.loads(secure.requests[0].body)["tools"]]


@pytest.mark.slow
@pytest.mark.parametrize("own", [[], [".opencode", ".opencode/agents"]])
def test_opencode_can_read_the_placeholders_and_has_nothing_to_write(box, own):
    for name in own:
        (box.work / name).mkdir()
    script = "cat opencode.json opencode.jsonc .opencode/.gitignore && ! touch opencode.json && ! touch .opencode/a"
    (opencode := save(box.home / "bin/opencode", f"#!/bin/sh\n{script}\n")).chmod(0o755)
    done = box.run(opencode)
    assert done.returncode == 0, done.stderr
    assert sorted(box.work.rglob("*")) == [box.work / name for name in own]
