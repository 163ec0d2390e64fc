"""What the daemon remembers of sandboxes: the folders that they could write, and which agent each was for."""

import json
import os
import random
import socket
import threading
from pathlib import Path, PurePath

import pytest

from gateway.clients.reconnect import ReconnectingChannel
from gateway.policy.writable import folder_on_way
from gateway.sandbox.homes import home_for
from gateway.sandbox.relay import Relay
from gateway.state.sandboxes import MAX_FOLDERS
from gateway.system.paths import locate
from rig import code

CODER = {"coder": {}}


def announce(gateway, *folders, is_admin=True, agent="coder", **args):
    with gateway.connect(gateway.profile / "admin.sock" if is_admin else None) as client:
        return client.call(op="sandbox", agent=agent, args={"writable": list(map(str, folders)), **args})


def with_credential(gateway, file, origin="https://wiki.example", **agent):
    gateway.configure(agents={"coder": agent}, credentials=[{"origin": origin, "file": str(file), "agents": ["coder"]}])


def relay_for(gateway):
    link = ReconnectingChannel(locate(gateway.profile), admin=True)
    return Relay(link, {"agent": "coder", "token": None}, announce(gateway)["data"])


def through(serve, request):
    inside, outside = socket.socketpair()
    with inside, outside, inside.makefile("rb") as lines:
        inside.settimeout(30)
        (thread := threading.Thread(target=serve, args=(outside,))).start()
        inside.sendall(request.encode())
        line = lines.readline().decode()
        inside.shutdown(socket.SHUT_RDWR)
        thread.join()
    return line


def connect(relay, host):
    return through(relay.tunnel, f"CONNECT {host}:443 HTTP/1.1\r\n\r\n")


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project/conf").mkdir(parents=True)
    (tmp_path / "project/conf/token").write_text("Bearer the-real-token")
    (tmp_path / "private").write_text("another-secret-file")
    return tmp_path / "project"


@pytest.mark.parametrize("dry", [False, True])
@pytest.mark.parametrize("file", ["project/conf/token", "inward/token", "project/outward", "hop"])
def test_no_sandbox_starts_on_the_way_to_a_credential(gateway, project, tmp_path, file, dry):
    (tmp_path / "inward").symlink_to("project/conf")
    (project / "outward").symlink_to("../private")
    (tmp_path / "hop").symlink_to(project / "outward")
    with_credential(gateway, tmp_path / file)
    assert str(tmp_path / file) in announce(gateway, project, dry=dry)["error"]["message"]
    message = announce(gateway, project, is_admin=False, dry=dry)["error"]["message"]
    assert str(tmp_path / file) not in message
    assert "wiki.example" not in message
    assert "fault" not in gateway.admin("credential_list")["credentials"][0]


def test_a_link_planted_in_a_real_sandbox_is_not_followed(box, tmp_path):
    (tmp_path / "private").write_text("another-secret-file")
    assert box.shell(f"ln -s {tmp_path}/private token").returncode == 0
    with_credential(box.gateway, box.work / "token")
    assert "credential trust" in box.gateway.admin("credential_list")["credentials"][0]["fault"]
    assert "Work in another folder" in box.run("true").stderr


def test_no_sandbox_starts_on_the_way_to_a_key(unstarted, project):
    (project / "conf/brave-api-key").write_text("a-key-of-the-provider")
    unstarted.configure(agents=CODER, credentials=[{"origin": "https://a.example", "value": "x", "agents": ["coder"]}])
    unstarted.start(CREDENTIALS_DIRECTORY=str(project / "conf"))
    assert "the key of brave" in announce(unstarted, project)["error"]["message"]
    assert "its settings" in announce(unstarted, unstarted.profile)["error"]["message"]


def test_the_reply_names_secrets_only_to_the_operator(gateway, project, tmp_path):
    (tmp_path / "link").symlink_to("private")
    with_credential(gateway, tmp_path / "link", domains=["wiki.example", "-old.wiki.example"])
    data = announce(gateway, project, dry=True)["data"]
    assert data["secrets"] == [str(tmp_path / "private")]
    assert "Pages: public sites within wiki.example, except old.wiki.example" in data["reach"]
    assert announce(gateway, project, is_admin=False, dry=True)["data"]["secrets"] == []
    with_credential(gateway, project / "conf/token")
    assert "fault" not in gateway.admin("credential_list")["credentials"][0]


def test_a_later_credential_is_not_read_until_the_folder_is_trusted(unstarted, origin, project, tmp_path):
    unstarted.configure(agents=CODER)
    assert announce(unstarted.start(), project)["ok"]
    (token := project / "conf/token").unlink()
    token.symlink_to(tmp_path / "private")
    unstarted.kill()
    unstarted.start()
    site = (url := origin.serve("/", "A page.")).rstrip("/")
    remedy = f"webward credential trust {project}"
    assert remedy in unstarted.cli("credential", "add", site, "--agent", "coder", "--file", token).stderr
    with_credential(unstarted, token, site, fetchContent={"localHosts": [site.partition("//")[2]]})
    assert remedy in unstarted.fetch(url, agent="coder")["error"]["message"]
    assert not origin.hits("/")
    assert remedy in unstarted.cli("config", "check").stdout
    assert remedy in unstarted.cli("doctor", "--offline").stdout
    assert str(project) in unstarted.cli("credential", "trust", project).stdout
    assert unstarted.fetch(url, agent="coder")["ok"]


def test_a_damaged_record_trusts_no_folder(unstarted, project):
    (unstarted.profile / "state").mkdir()
    (unstarted.profile / "state/sandboxes.json").write_text('{"folders": ')
    with_credential(unstarted, project / "conf/token")
    assert "credential trust /" in unstarted.start().admin("credential_list")["credentials"][0]["fault"]


def test_a_caller_fills_only_its_own_share_of_the_record(unstarted, project, tmp_path):
    unstarted.configure(agents=CODER)
    assert announce(unstarted.start(), project)["ok"]
    folders = [tmp_path / str(number) for number in range(MAX_FOLDERS + 1)]
    for folder in folders:
        folder.mkdir()
    for start in range(0, MAX_FOLDERS, 250):
        assert announce(unstarted, *folders[start : start + 250], is_admin=False)["ok"]
    assert "at most 1,000" in announce(unstarted, folders[-1], is_admin=False)["error"]["message"]
    assert announce(unstarted, folders[-1])["ok"]
    folders[0].rmdir()
    assert announce(unstarted, folders[-1], is_admin=False)["ok"]
    with_credential(unstarted, project / "conf/token")
    assert "fault" in unstarted.admin("credential_list")["credentials"][0]


@pytest.mark.parametrize("folder", ["relative", "", "/a\0b", "/" + "a" * 5000])
def test_a_folder_must_be_an_absolute_path(gateway, folder):
    gateway.configure(agents=CODER)
    assert code(announce(gateway, folder)) == "invalid_arguments"


def test_the_way_to_a_file_passes_where_the_kernel_ends(tmp_path):
    chance, names = random.Random(1), ["a", "b", "x", "y", "z", "..", "."]
    for folder in ("a/a", "a/b", "b/a"):
        (tmp_path / folder).mkdir(parents=True)
    for link, target in {"x": "a/b", "a/x": tmp_path / "b", "b/y": "../x/..", "z": "z", "a/b/y": "../../b/y"}.items():
        (tmp_path / link).symlink_to(target)
    for _ in range(2000):
        file = tmp_path.joinpath(*chance.choices(names, k=chance.randint(1, 4)))
        assert folder_on_way(file, {tmp_path / "elsewhere"}) is None
        if file.exists():
            end = Path(os.path.realpath(file))
            assert all(folder_on_way(file, {each}) for each in (end, *end.parents))


@pytest.mark.parametrize("restarts", [False, True])
def test_a_run_does_not_act_as_a_later_agent_of_its_name(unstarted, restarts):
    links = []

    def tools(relay):
        return json.loads(through(lambda client: relay.calls(links.append, client), '{"id":1,"op":"tools"}\n'))

    def restart():
        if restarts:
            unstarted.kill()
            unstarted.start()

    unstarted.configure(agents=CODER)
    relay = relay_for(unstarted.start())
    restart()
    assert tools(relay)["ok"]
    unstarted.admin("agent_remove", name="coder")
    unstarted.admin("agent_add", name="coder", values={})
    later = relay_for(unstarted)
    restart()
    assert code(tools(relay)) == "unauthorized"
    assert "503" in connect(relay, "unlisted.example")
    assert tools(later)["ok"]


def test_a_home_does_not_pass_to_a_later_agent(gateway):
    def home(name):
        return home_for(paths, name, announce(gateway, agent=name)["data"]["id"])

    paths, login = locate(gateway.profile), PurePath("login")
    gateway.configure(agents=(agents := {"coder": {}, "coder.id": {}}))
    for name in agents:
        home(name).write(login, name.encode())
        (paths.homes / f"{name}.stamp").touch()
    assert home("coder").read(login) == b"coder"
    gateway.configure(agents={"coder.id": {}})
    gateway.admin("agent_list")
    gateway.configure(agents=agents)
    assert home("coder").read(login) is None
    assert [each.name for each in paths.homes.glob("*.stamp")] == ["coder.id.stamp"]
    assert home("coder.id").read(login) == b"coder.id"

    said = gateway.cli("agent", "remove", "Coder.id").stdout
    [kept] = paths.homes.glob(".removed/*/coder.id/login")
    assert str(kept.parent.parent) in said
    assert not (paths.homes / "coder.id").exists()


def test_the_summary_suggests_only_what_is_still_missing(gateway):
    gateway.configure(agents={"coder": {"downloads": False}})
    relay = relay_for(gateway)
    assert relay.summary(None) == []
    for host in ("allowed.example", "missing.example", "statsig.anthropic.com"):
        assert "403" in connect(relay, host)
    gateway.configure(agents={"coder": {"tunnels": ["allowed.example"]}})
    refused, suggested, background = relay.summary(("api.anthropic.com",))
    assert refused.endswith(": missing.example")
    assert suggested.endswith(": webward allow missing.example --agent coder --tunnel")
    assert "statsig" not in suggested
    assert "allowed.example" not in suggested
    assert background.endswith(": statsig.anthropic.com")
    assert "statsig.anthropic.com" in relay.summary(None)[1]
