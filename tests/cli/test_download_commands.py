"""What the operator's commands say of downloads."""

import http.client
import json
from contextlib import closing

import pytest

from rig import eventually


def download(gateway, agent, url, method="GET"):
    with gateway.connect() as client:
        assert client.call(op="tunnel", agent=agent)["ok"]
        client.socket.sendall(f"{method} {url} HTTP/1.1\r\nHost: {url.split('/')[2]}\r\n\r\n".encode())
        with closing(http.client.HTTPResponse(client.socket)) as reply:
            reply.begin()
            reply.read()
            return reply.status


def test_a_download_is_refused_allowed_counted_and_limited(gateway, origin):
    gateway.configure(downloads={"perHour": 1}, agents={"builder": {"domains": ["+kept.test"]}})
    url = origin.serve("/file", "x" * 2048)
    assert (download(gateway, "builder", url), download(gateway, "builder", url, "POST")) == (403, 403)
    eventually(lambda: len(gateway.audit(5, agent="builder")) == 2)
    lines = gateway.cli("log", "--tool", "Download", "--agent", "builder").stdout.splitlines()
    commands = [line.partition("To allow it: webward ")[2] for line in lines]
    assert commands == ["allow site.test --agent builder", f"allow site.test:{origin.port} --agent builder --tunnel"]
    gateway.cli(*commands[0].split())
    assert download(gateway, "builder", url) == 200
    assert "1 of 1    2.0 KiB of 10.0 GiB" in gateway.cli("status").stdout
    assert "builder has reached downloads.perHour" in gateway.cli("doctor", "--offline").stdout
    assert download(gateway, "builder", url) != 200
    assert "No list of hosts can: downloads.perHour" in gateway.cli("allow", "--agent", "builder").stdout


def test_explain_and_the_review_follow_the_agents_switch(gateway):
    gateway.configure(agents={"mail": {"sensitiveData": True}})
    explain = ("explain", "https://site.test/a.tgz", "--agent", "mail")
    assert "may download it too." in gateway.cli(*explain).stdout
    assert "a download's URL" in gateway.cli("config", "check").stdout
    assert "downloads    off" in gateway.cli("agent", "set", "mail", "--no-downloads", "--yes").stdout
    assert json.loads(gateway.settings.read_text())["agents"]["mail"]["downloads"] is False
    assert "may not download it (agents.mail.downloads)." in gateway.cli(*explain).stdout
    assert "a download's URL" not in gateway.cli("config", "check").stdout


@pytest.mark.parametrize("is_sent", [True, False])
def test_explain_says_whether_a_download_has_the_credential(gateway, is_sent):
    credential = {"origin": "site.test", "value": "Bearer abc123", "agents": ["coder"], "downloads": is_sent}
    gateway.configure(agents={"coder": {}}, credentials=[credential])
    assert gateway.admin("explain", url="https://site.test/", agent="coder")["downloadHasCredential"] is is_sent
