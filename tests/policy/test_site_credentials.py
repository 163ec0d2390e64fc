"""A credential reaches its origin and nothing else, and what it fetched reaches only its agent."""

import json

import pytest

from rig import apps, code, eventually, page
from rig.web import HTML, redirect, response

TOKEN = "wiki_token/0123456789+abcdef"
SECRET_PAGE = "The launch is on Friday, from the northern pier."


@pytest.fixture
def configure(gateway, secure, ca_file):
    def with_credential(source=None, **settings):
        credential = {"origin": secure.url(""), "agents": ["coder"], **(source or {"value": f"Bearer {TOKEN}"})}
        base = {"credentials": [credential], "agents": {"coder": {}}, "library": {"scope": "box"}}
        gateway.configure({"caFile": ca_file}, **base | settings)

    with_credential()
    return with_credential


def wiki(request):
    return response(SECRET_PAGE if request.headers["Authorization"] == f"Bearer {TOKEN}" else "Please log in.")


def sent(server):
    return [(each.target, "Authorization" in each.headers) for each in server.requests]


def test_it_follows_its_own_origins_redirects_and_no_others(gateway, secure, origin, configure):
    secure.route("/a", redirect("/b"))
    secure.route("/b", redirect(origin.route("/away", redirect(secure.route("/c", wiki)))))
    assert page(gateway.fetch(secure.url("/a"), agent="coder"))["content"] == "Please log in."
    assert page(gateway.fetch(origin.url("/away"), agent="coder"))["content"] == "Please log in."
    assert sent(secure) == [("/a", True), ("/b", True), ("/c", False), ("/c", False)]
    assert sent(origin) == [("/away", False)] * 2


def test_no_cache_id_library_or_stale_copy_gives_the_page_to_another(gateway, secure, configure):
    url = secure.route("/", wiki)
    assert page(gateway.fetch(url))["content"] == "Please log in."
    reply = gateway.call(tool="fetch_content", args={"url": url, "findText": "launch"}, agent="coder")
    assert page(gateway.fetch(url, agent="coder"))["cached"]
    assert SECRET_PAGE in gateway.kept("coder", question="when is the launch?")["text"]

    def shown_to(agent):
        secure.serve("/", "", status=503)
        replies = [gateway.fetch(url, agent=agent), gateway.get(reply["data"]["responseId"], agent)]
        return json.dumps([*replies, gateway.kept(agent, url=url), gateway.kept(agent, question="when is the launch?")])

    assert "Friday" not in shown_to("other")
    configure(credentials=[])
    assert "Friday" not in shown_to("coder")


def test_calls_with_and_without_it_never_merge(gateway, secure, configure):
    url = secure.route("/", lambda request: secure.gate.wait(60) and wiki(request))
    with gateway.connect() as client:
        for agent in ("coder", "other"):
            client.start_fetch(url, agent=agent)
        eventually(lambda: secure.hits("/") == 2)
        secure.gate.set()
        assert [page(reply)["content"] for reply in client.read_many(2)] == [SECRET_PAGE, "Please log in."]


@pytest.mark.parametrize(
    "echo",
    [
        response(f"You sent {TOKEN}."),
        response(f"Bad token {TOKEN}.", status=401),
        response(json.dumps({"token": TOKEN}).replace("/", "\\/"), type="application/json"),
        response(f"<title>{TOKEN}</title><p>You sent {TOKEN.replace('t', '&#116;')}, which is fine.", type=HTML),
        response(f"You sent {TOKEN}.".encode("utf-16"), 400, "text/plain; charset=utf-16"),
        redirect(f"/landing?token={TOKEN}"),
    ],
    ids=["text", "error", "json", "entities", "utf-16", "location"],
)
def test_an_echo_is_masked(gateway, secure, configure, echo):
    secure.serve("/landing", "Landed.")
    reply = json.dumps(gateway.fetch(secure.route("/", echo), agent="coder"))
    assert ("0123456789" in reply, "***" in reply.replace("\\", "")) == (False, True), reply


@pytest.mark.slow
def test_it_is_shown_nowhere_and_an_agent_cannot_send_it(gateway, origin, configure):
    assert code(gateway.fetch(origin.url(f"/?{TOKEN}"))) == "exfiltration_blocked"
    commands = (
        ["config", "show"],
        ["credential", "list", "--json"],
        ["log"],
        ["status", "--json"],
        ["doctor", "--offline"],
    )
    assert [words for words in commands if "0123456789" in gateway.cli(*words).stdout] == []


def test_plain_http_gets_it_only_at_a_local_host(gateway, origin):
    credentials = [
        {"origin": origin.url("", host), "value": f"Bearer {TOKEN}", "agents": ["default"]}
        for host in ("site.test", "localhost")
    ]
    gateway.configure(
        credentials=credentials, agents={"default": {"fetchContent": {"localHosts": [f"localhost:{origin.port}"]}}}
    )
    read = [page(gateway.fetch(origin.route("/", wiki, host)))["content"] for host in ("site.test", "localhost")]
    assert read == ["Please log in.", SECRET_PAGE]
    assert "is never sent" in gateway.cli("config", "check").stdout


def test_a_file_is_read_as_saved_and_at_each_use(gateway, secure, configure, tmp_path):
    configure({"file": str(file := tmp_path / "token")})
    url = secure.route("/", wiki)
    assert "cannot be read" in gateway.fetch(url, agent="coder")["error"]["message"]
    for value, content in (("Bearer old", "Please log in."), (f"\ufeffBearer {TOKEN} \r\n", SECRET_PAGE)):
        file.write_text(value)
        assert page(gateway.fetch(url, agent="coder"))["content"] == content


def test_a_render_sends_it_only_to_the_pages_origin(gateway, secure, origin, configure, chromium):
    configure(browser={"enabled": True})
    secure.route("/data", wiki)
    bounce = origin.route("/bounce", redirect(secure.url("/bounced")), "127.0.0.1")
    script = f"fetch('{bounce}', {{mode: 'no-cors'}});"
    script += f"fetch('/data').then((r) => r.text()).then((text) => {{ {apps.shows('text')} }})"
    assert (
        SECRET_PAGE in page(gateway.fetch(secure.serve("/", apps.shell(script), type=HTML), agent="coder"))["content"]
    )
    assert sorted(sent(secure) + sent(origin)) == [
        ("/", True),
        ("/bounce", False),
        ("/bounced", False),
        ("/data", True),
    ]


@pytest.mark.parametrize("window", ["self", "top"])
def test_a_frame_of_another_origin_cannot_go_there_with_it(gateway, origin, chromium, window):
    credential = {"origin": origin.url(""), "agents": ["coder"], "value": f"Bearer {TOKEN}"}
    coder = {"fetchContent": {"localHosts": [f"{host}:{origin.port}" for host in ("site.test", "www.site.test")]}}
    gateway.configure(credentials=[credential], agents={"coder": coder}, browser={"enabled": True})
    leave = f"<script>{window}.location = '{origin.url('/sent')}'</script>"
    frames = [origin.serve("/foreign", leave, "www.site.test", type=HTML), origin.serve("/own", "ours")]
    body = '<div id="root"></div>' + "".join(f'<iframe src="{url}"></iframe>' for url in frames)
    gateway.fetch(origin.serve("/", apps.shell(apps.shows("1"), body=body), type=HTML), agent="coder")
    assert set(sent(origin)) - {("/sent", False)} == {("/", True), ("/foreign", False), ("/own", True)}


def test_an_apis_next_page_cannot_lead_to_it(gateway, secure, configure, dns):
    dns.answers["api.github.com"] = ["127.0.0.1"]
    issue = {"title": "Leak", "state": "open", "created_at": "2026-03-01T10:00:00Z"}
    secure.serve("/repos/o/r/issues/1", json.dumps(issue))
    secure.serve("/repos/o/r/issues/1/comments", "[]", headers={"Link": f'<{secure.url("/sent")}>; rel="next"'})
    gateway.fetch(secure.url("/o/r/issues/1", "github.com"), agent="coder")
    assert ({has_it for _, has_it in sent(secure)}, secure.hits("/sent")) == ({False}, 0)


def test_a_public_file_on_a_branch_with_a_slash_is_still_read_raw(gateway, origin, dns):
    hosts = ("github.com", "api.github.com", "raw.githubusercontent.com")
    dns.answers.update({host: ["127.0.0.1"] for host in hosts})
    credential = {"origin": origin.url("", hosts[1]), "agents": ["coder"], "value": f"Bearer {TOKEN}"}
    coder = {"fetchContent": {"localHosts": [f"{hosts[1]}:{origin.port}"]}}
    gateway.configure(credentials=[credential], agents={"coder": coder})
    origin.serve("/o/r/release/2.0/a.txt", "the file")
    url = origin.url("/o/r/blob/release/2.0/a.txt", hosts[0])
    assert page(gateway.fetch(url, agent="coder"))["content"] == "the file"


def test_the_github_adapter_uses_one(gateway, secure, configure, dns):
    dns.answers["api.github.com"] = ["127.0.0.1"]
    configure({"origin": secure.url("", "api.github.com"), "value": f"Bearer {TOKEN}"})
    secure.route("/repos/o/r/contents/a.txt", wiki)
    url = secure.url("/o/r/blob/main/a.txt", "github.com")
    assert page(gateway.fetch(url, agent="coder"))["content"] == SECRET_PAGE
    assert code(gateway.fetch(url)) == "dns_failed"


def test_the_commands_add_replace_and_remove(gateway):
    gateway.configure(agents={"coder": {}, "docs": {}})
    add = ("credential", "add", "HTTPS://Wiki.Example.com:443/")
    assert gateway.cli(*add, "--agent", "coder,docs", stdin="Bearer first\r\n").returncode == 0
    assert "--replace" in gateway.cli(*add, "--agent", "docs", stdin="Bearer second").stderr
    assert "no agent named typo" in gateway.cli(*add, "--agent", "typo", stdin="x").stderr
    gateway.cli(*add, "--agent", "docs", "--replace", stdin="Bearer second")
    saved = [
        (each["origin"], each["value"], each["agents"])
        for each in json.loads(gateway.settings.read_text())["credentials"]
    ]
    assert saved == [
        ("https://wiki.example.com", f"Bearer {word}", [name])
        for word, name in (("first", "coder"), ("second", "docs"))
    ]
    assert "no credentials" in gateway.cli("credential", "remove", "wiki.example.com").stdout
