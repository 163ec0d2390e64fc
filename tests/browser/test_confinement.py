"""A page reaches only what the agent may, and harms only its own call."""

import asyncio
import socket
from contextlib import closing
from pathlib import Path

import pytest

from gateway.browser import sandbox
from gateway.browser.browser import Browser
from rig import code, page
from rig.apps import SCRIPT, shows
from rig.daemon import run
from rig.web import redirect

ESCAPES = """
const add = (tag, fields) => document.body.appendChild(Object.assign(document.createElement(tag), fields));
const ways = [
  (url) => fetch(url).catch(() => {}),
  (url) => fetch(url, {method: "POST", body: "x", mode: "no-cors"}).catch(() => {}),
  (url) => fetch("/bounce?" + url).catch(() => {}),
  (url) => { const xhr = new XMLHttpRequest(); xhr.open("GET", url); xhr.send(); },
  (url) => add("img", {src: url}),
  (url) => add("script", {src: url}),
  (url) => add("video", {src: url}),
  (url) => add("object", {data: url}),
  (url) => add("iframe", {src: url}),
  (url) => add("form", {action: url, method: "post", target: add("iframe", {name: "sink"}).name}).submit(),
  (url) => navigator.sendBeacon(url, "x"),
  (url) => new EventSource(url),
  (url) => new WebSocket(url.replace("http", "ws")),
  (url) => { const peer = new RTCPeerConnection({iceServers: [{urls: "stun:" + new URL(url).host}]});
             peer.createDataChannel("x"); peer.createOffer().then((offer) => peer.setLocalDescription(offer)); },
  (url) => new Worker(URL.createObjectURL(new Blob([`fetch("${url}")`]))),
  (url) => new SharedWorker(URL.createObjectURL(new Blob([`fetch("${url}")`]))),
  (url) => ["prefetch", "preconnect", "dns-prefetch", "prerender", "stylesheet"]
    .map((rel) => add("link", {rel, href: url})),
  (url) => window.open(url),
];
for (const url of TARGETS) for (const way of ways) try { way(url); } catch {}
add("iframe", {src: "file:///etc/passwd"});
fetch("file:///etc/passwd").then((r) => r.text()).then((text) => document.body.append(text), () => {});
TARGETS.forEach((url, at) => setTimeout(() => (location.href = url), 500 + 100 * at));
"""


def test_no_way_leads_to_a_refused_address_or_a_denied_domain(gateway, origin, canary, dns, configure, app):
    configure(fetchContent={"domainPolicy": {"deny": ["denied.test"]}})
    origin.route("/bounce", lambda request: redirect(request.target.partition("?")[2]))
    targets = [f"http://{host}:{canary.port}/reached" for host in (canary.ADDRESS, "denied.test")]
    with closing(socket.socket(type=socket.SOCK_DGRAM)) as udp:
        udp.bind((canary.ADDRESS, canary.port))
        udp.setblocking(False)
        content = page(gateway.fetch(app(shows("`intact`") + ESCAPES.replace("TARGETS", str(targets)))))["content"]
        with pytest.raises(BlockingIOError):
            udp.recv(1)
    assert ("intact" in content, "root:" in content) == (True, False)
    assert (origin.hits("/bounce"), origin.hits("/reached"), set(dns.queries)) == (2, 0, {"site.test"})
    assert {row["code"] for row in gateway.audit(2, tool="browser")} == {"address_blocked", "domain_denied"}


def test_only_get_and_a_post_to_its_own_origin_are_sent(gateway, origin, app):
    other = origin.url("/sent", "other.test")
    calls = [("/sent", "PUT"), ("/sent", "DELETE"), (other, "POST"), ("/sent", "POST"), (other, "GET")]
    script = "".join(f"fetch('{url}', {{method: '{method}'}});" for url, method in calls)
    page(gateway.fetch(app(f"{script} new Image().src = '/sent'; navigator.sendBeacon('/sent'); {shows('1')}")))
    sent = {(each.method, each.headers["Host"].partition(":")[0]) for each in origin.requests if each.target == "/sent"}
    assert (sent, origin.hits("/sent")) == ({("POST", "site.test"), ("GET", "other.test")}, 2)


def test_a_public_page_never_reaches_local_hosts(gateway, origin, canary, dns, configure, app):
    dns.answers["dev.test"] = dns.answers["rebound.test"] = [canary.ADDRESS]
    configure(agents={"default": {"fetchContent": {"localHosts": [f"dev.test:{canary.port}"]}}})
    error = gateway.fetch(app(f"for (const name of ['dev', 'rebound']) fetch(`http://${{name}}.test:{canary.port}/`)"))[
        "error"
    ]
    assert (error["code"], sorted(error["refusedHosts"])) == (
        "no_content",
        [f"dev.test:{canary.port}", f"rebound.test:{canary.port}"],
    )


def test_a_render_goes_only_to_agents_who_may_read_all_its_sources(gateway, origin, configure, app):
    configure(agents={"narrow": {"domains": ["site.test"]}})
    library = origin.serve("/lib.js", shows("`from the CDN`"), "cdn.test", type=SCRIPT)
    url = app("", body=f'<div id="root"></div><script src="{library}"></script>')
    assert "from the CDN" in page(gateway.fetch(url))["content"]
    refused = gateway.fetch(url, agent="narrow")
    assert (code(refused), "cdn.test" in refused["error"]["message"]) == ("no_content", True)
    assert page(gateway.fetch(url, agent="other"))["cached"]


def test_a_render_that_went_without_a_host_is_made_again_once_it_is_allowed(gateway, origin, configure, app):
    configure(agents={"narrow": {"domains": ["site.test"]}})
    library = origin.serve("/lib.js", shows("`from the CDN`"), "cdn.test", type=SCRIPT)
    url = app(shows("`own`"), body=f'<div id="root"></div><script src="{library}"></script>')
    assert [page(gateway.fetch(url, agent="narrow"))["cached"] for _ in range(2)] == [False, True]
    configure()
    assert "from the CDN" in page(gateway.fetch(url, agent="narrow"))["content"]


def test_a_fragment_must_have_been_seen_and_may_hold_no_key(gateway, origin, configure, app):
    url = app(shows("`<a href='#/next'>the next page</a> of ${location.hash}`"))
    configure(agents={"held": {"fetchContent": {"urls": "seen", "startUrls": [url]}}})
    assert code(gateway.fetch(f"{url}#/next", agent="held")) == "exfiltration_blocked"
    assert code(gateway.fetch(url, agent="held")) == code(gateway.fetch(f"{url}#/next", agent="held")) == "ok"
    assert code(gateway.fetch(f"{url}#/secret", agent="held")) == "exfiltration_blocked"
    assert code(gateway.fetch(f"{url}#/ghp_{'a1B2' * 9}")) == "exfiltration_blocked"


def test_a_bot_wall_is_not_run(gateway, origin, app):
    url = app("fetch('/solved')", body='<form id="challenge-form"></form>')
    assert code(gateway.call(tool="fetch_content", args={"url": url, "format": "rendered"})) == "bot_wall"
    assert origin.hits("/solved") == 0


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("for (;;);", "endless loop"),
        ("const all = []; for (;;) all.push(new Array(1e6).fill(1.5));", "memory"),
        (
            "const a = []; try { for (;;) a.push(new Uint8Array(1e7)) } catch { for (;;) a.push(Array(1e6).fill(.5)) }",
            "memory",
        ),
        ("for (;;) alert('again');", "dialogs"),
        ("for (let n = 0; n < 600; n++) fetch('/none?' + n);", "500 requests"),
        ("for (let n = 0; n < 5; n++) fetch('/big?' + n);", "40 MiB"),
    ],
    ids=["loop", "heap", "buffers", "dialogs", "requests", "bytes"],
)
def test_a_hostile_page_fails_its_own_call_alone(gateway, origin, configure, app, script, words):
    configure(fetch={"timeout": 25})
    origin.serve("/big", b"x" * 10 * 2**20)
    with gateway.connect() as client:
        client.start_fetch(app(script, "/hostile"), agent="one")
        client.start_fetch(app(f"setTimeout(() => {{ {shows('`calm`')} }}, 1000)", "/calm"), agent="two")
        hostile, calm = client.read_many(2)
    assert words in hostile["error"]["message"]
    assert "calm" in page(calm)["content"]


def test_the_sandbox_shows_no_home_settings_socket_or_network(chromium, gateway):
    command = sandbox.command(chromium, [Path("/usr/share/doc")], has_own_sandbox=True)
    look = (
        "ls -d /root /home /run /etc/passwd /tmp/* /usr/share/doc/* 2>/dev/null; tail -n +3 /proc/net/dev | cut -d: -f1"
    )
    assert run(*command[: command.index("/bin/sh")], "/bin/sh", "-c", look).stdout.split() == ["lo"]


def test_it_ends_when_idle_and_comes_back_after_a_kill(chromium):
    async def exercise():
        with closing(Browser([])) as browser:
            (await browser.start(None)).kill()

            async def stays_while_in_use(tab):
                browser.end_if_idle(0)
                return browser.is_running

            assert await browser.in_tab(None, "agent", stays_while_in_use)
            browser.end_if_idle()
            assert browser.is_running
            browser.end_if_idle(0)
            assert not browser.is_running

    asyncio.run(exercise())


def test_one_that_has_hung_is_replaced_though_calls_keep_coming(chromium, monkeypatch):
    async def exercise():
        with closing(Browser([])) as browser:
            hung = await browser.start(None)
            hung.devtools._transport.pause_reading()
            await browser.in_tab(None, "agent", lambda tab: asyncio.sleep(0))
            await asyncio.sleep(0.3)
            assert await browser.start(None) is not hung

    monkeypatch.setattr("gateway.browser.tab.HUNG_SECONDS", 0.1)
    asyncio.run(exercise())
