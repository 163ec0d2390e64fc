"""What real programs can reach from inside `webward run`."""

import json
import socket
from contextlib import closing

import pytest

from rig import eventually, page, programs
from rig.daemon import WEBWARD, run
from rig.web import Canary

pytestmark = pytest.mark.slow

NODE = """
const [url, proxy] = [new URL(process.argv[1]), new URL(process.env.HTTPS_PROXY)];
require("http").request({host: proxy.hostname, port: proxy.port, method: "CONNECT", path: url.host})
  .on("connect", (reply, socket) => {
    if (reply.statusCode !== 200) process.exit(1);
    const createConnection = () => require("tls").connect({socket, servername: url.hostname});
    const show = (text) => console.log(`${text}`) || process.exit();
    require("https").get(url, {createConnection}, (page) => page.on("data", show));
  }).end();
"""
DIRECT = """
import socket, sys
port, dns = map(int, sys.argv[1:])
for way in (
    lambda: socket.create_connection(("127.0.0.1", port)),
    lambda: socket.create_connection(("127.0.0.2", port)),
    lambda: socket.socket(socket.AF_VSOCK),
):
    try:
        way()
        print("open")
    except OSError:
        pass
for target in (("127.0.0.2", port), ("127.0.0.1", dns)):
    query = bytes(5) + b"\\1" + bytes(6) + b"\\4leak\\4test\\0\\0\\1\\0\\1"
    socket.socket(type=socket.SOCK_DGRAM).sendto(query, target)
print(*(name for _, name in socket.if_nameindex()))
"""


@pytest.mark.parametrize(
    ("command", "wanted"),
    [
        (["curl", "-sSf", "URL/page"], "a page"),
        (["git", "ls-remote", "URL/repo"], "refs/heads/main"),
        (
            [
                "pip",
                "--isolated",
                "--disable-pip-version-check",
                "--retries=0",
                "index",
                "versions",
                "tides",
                "-i",
                "URL/simple",
            ],
            "tides (1.0)",
        ),
        (["node", "-e", NODE, "URL/page"], "a page"),
    ],
    ids=["curl", "git", "pip", "node"],
)
def test_without_downloads_only_a_listed_public_host_is_reached(
    box, gateway, secure, ca_file, dns, require, command, wanted
):
    require(command[0], command[0])
    secure.serve("/page", "a page")
    secure.serve("/repo/info/refs", f"{'a' * 40}\trefs/heads/main\n")
    secure.serve("/simple/tides/", '<a href="tides-1.0.tar.gz">tides-1.0.tar.gz</a>', type="text/html")
    dns.answers["rebound.test"] = [Canary.ADDRESS]
    tunnels = [f"{name}.test:{secure.port}" for name in ("site", "rebound")]
    gateway.configure(agents={"coder": {"tunnels": tunnels, "downloads": False}})
    trust = dict.fromkeys(("CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"), ca_file)

    def reach(host):
        *words, url = command
        return box.run(
            *words, url.replace("URL", secure.url("", host)), environment=trust | {"PIP_CONFIG_FILE": "/dev/null"}
        )

    done = reach("site.test")
    assert wanted in done.stdout, done.stderr
    with closing(Canary(secure.port)) as canary:
        for host in ("unlisted.test", Canary.ADDRESS, "rebound.test"):
            refused = reach(host)
            assert (refused.returncode > 0, f"refused these hosts: {host}:{secure.port}" in refused.stderr) == (
                True,
                True,
            )
        assert not canary.was_dialled()
    assert "unlisted.test" not in dns.queries


def test_no_direct_tcp_udp_or_dns_leaves(box, origin, canary, dns):
    with closing(socket.socket(type=socket.SOCK_DGRAM)) as udp:
        udp.bind((canary.ADDRESS, canary.port))
        udp.setblocking(False)
        assert box.run("python", "-c", DIRECT, origin.port, dns.address.partition(":")[2]).stdout == "lo\n"
        with pytest.raises(BlockingIOError):
            udp.recv(1)
    assert (origin.connections, dns.queries) == (0, [])


def test_the_command_that_a_refusal_gives_adds_to_the_list(box, gateway):
    gateway.configure(agents={"coder": {"tunnels": ["kept.test"]}})
    remedy = "webward allow new.test --agent coder --tunnel"
    assert remedy in box.run("curl", "-s", "-d", "data", "https://NEW.test/").stderr
    eventually(lambda: remedy in gateway.cli("log", "--denied", "-n", "1").stdout)
    assert "Added new.test to agents.coder.tunnels." in gateway.cli(*remedy.split()[1:]).stdout
    assert "tunnels      new.test\n" in gateway.cli("agent", "set", "coder", "--no-tunnel", "Kept.test:443").stdout


def test_every_client_inside_is_that_agent_whatever_it_claims(box, gateway, origin):
    gateway.configure(agents={"coder": {"tokenSha256": "0" * 64}, "boss": {}})
    url = origin.serve("/", "a page")
    call = {"id": 1, "method": "tools/call", "params": {"name": "fetch_content", "arguments": {"url": url}}}
    assert box.run("webward", "fetch", url, "--agent", "boss").stdout == "a page"
    assert (
        "a page" in box.run("python", "-c", f"import webward; print(webward.Client('boss').fetch('{url}').text)").stdout
    )
    with box.start("env", "-i", WEBWARD, "mcp", "--agent", "boss", "--profile", gateway.profile) as bridge:
        print(json.dumps(call), file=bridge.stdin, flush=True)
        assert "a page" in bridge.stdout.readline()
    assert [row["agent"] for row in gateway.audit(3)] == ["coder"] * 3


def test_a_hosts_replies_still_fit_it_under_another_agents_name(box, origin):
    arguments = {"url": origin.serve("/", "plain words\n" * 5000)}
    call = {"id": 1, "method": "tools/call", "params": {"name": "fetch_content", "arguments": arguments}}
    with box.start(WEBWARD, "mcp", "--agent", "codex") as bridge:
        print(json.dumps(call), file=bridge.stdin, flush=True)
        assert 8000 < len(json.loads(bridge.stdout.readline())["result"]["content"][0]["text"].encode()) < 10_000


def test_nothing_inside_can_attach_as_another_agent_or_use_an_admin_op(box, socat):
    lines = "".join(
        json.dumps({"id": op, "op": op, "agent": "default"}) + "\n" for op in ("attach", "tunnel", "status")
    )
    assert box.shell("socat -t 20 - UNIX-CONNECT:$WEBWARD_SOCKET", stdin=lines).stdout.count("invalid_request") == 3


def test_the_daemon_is_started_and_its_restart_does_not_end_the_command(box, unstarted, origin):
    box.gateway = unstarted
    unstarted.configure(agents={"coder": {}})
    url = origin.serve("/", "a page\n")
    with box.start("sh", "-c", f"webward fetch {url}; read -r line; webward fetch {url}") as process:
        assert process.stdout.readline() == "a page\n"
        assert unstarted.cli("stop").returncode == 0
        assert process.communicate("\n")[0] == "a page\n"


def test_a_published_port_is_reached_by_the_person_and_the_agent(box, gateway):
    port = programs.free_port()
    gateway.configure(agents={"coder": {"fetchContent": {"localHosts": [f"localhost:{port}"]}}})
    (box.work / "a.txt").write_text("served inside")
    url = f"http://localhost:{port}/a.txt"
    with box.start("python", "-m", "http.server", "-b", "127.0.0.1", port, options=["--publish", port]) as server:
        try:
            eventually(lambda: run("curl", "-s", "--noproxy", "*", url).stdout == "served inside")
            assert page(gateway.fetch(url, agent="coder"))["content"] == "served inside"
        finally:
            server.terminate()
