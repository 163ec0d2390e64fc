"""A call that reads several pages, and its progress, in every client."""

import asyncio
import http.client
import io
import json
import os
import pty
import random
import shlex
import shutil
import socket
import subprocess
from contextlib import closing, suppress

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

import webward
from gateway.cli.pages_read import progress_line
from gateway.common import mcp
from gateway.common.buffers import Buffers
from gateway.daemon.connection import Connection, ConnectionGroup
from gateway.policy.agents import token_hash
from rig import eventually, programs
from rig.daemon import WEBWARD, clean_environment, run
from rig.providers import keyless
from rig.web import HTML, response

QUESTION = "How do I bleed a radiator?"
ANSWER = "Bleed the radiator with the brass key until water comes out."
TOKEN = "a-token-for-docs"
PI = """
const [file, name, args] = process.argv.slice(1);
const tools = {}, handlers = {};
const { default: extend } = await import(file);
extend({ registerTool: (tool) => (tools[tool.name] = tool), on: (event, handler) => (handlers[event] = handler) });
await handlers.session_start({}, {});
const show = ({ content }) => console.log(JSON.stringify(content[0].text));
show(await tools[name].execute("1", JSON.parse(args), undefined, show));
"""


def html(body):
    return f"<!doctype html><title>Heating</title><main>{body}</main>"


@pytest.fixture
def manual(origin, mocks):
    """The URLs of a front page and of the page that answers. They are also what any search finds."""
    front = html('<p>The manual of the heating. See <a href="radiators.html">radiators</a>.</p>')
    urls = [
        origin.serve("/docs/", front, type=HTML),
        origin.serve("/docs/radiators.html", html(f"<h1>Radiators</h1><p>{ANSWER}</p>"), type=HTML),
    ]
    mocks.route("/mcp", keyless(urls))
    return urls


@pytest.fixture(params=["site", "search"])
def asked(request, manual):
    """A tool and its arguments."""
    if request.param == "site":
        return "fetch_content", {"url": manual[0], "scope": "site", "question": QUESTION, "expect": "brass key"}
    return "web_search", {"query": "heating", "read": 2, "question": QUESTION, "expect": "brass key"}


@pytest.fixture
def port(gateway):
    port = programs.free_port()
    gateway.configure(mcp={"listen": f"127.0.0.1:{port}"}, agents={"docs": {"tokenSha256": token_hash(TOKEN)}})
    eventually(lambda: programs.is_listening(port))
    return port


def tool_call(asked, number=1, **meta):
    parameters = {"name": asked[0], "arguments": asked[1], "_meta": meta}
    return {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": parameters}


def post(port, message, accept):
    """The reply's media type, and its messages."""
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST", "/mcp", json.dumps(message), {"Authorization": f"Bearer {TOKEN}", "Accept": accept})
        reply = connection.getresponse()
        kind, body = reply.headers["Content-Type"], reply.read().decode()
    texts = [line[6:] for line in body.splitlines() if line.startswith("data: ")] or [body]
    return kind, list(map(json.loads, texts))


async def call_with_progress(server, asked, mode):
    values = []

    async def take(progress, total, message):
        values.append((progress, total, message))

    async with Client(server, mode=mode) as client:
        result = await client.call_tool(*asked, progress_callback=take)
    assert ANSWER in result.content[0].text
    assert values
    assert all(progress <= total and message for progress, total, message in values)
    assert [each[0] for each in values] == sorted({each[0] for each in values})


def test_notifications_increase_and_keep_within_the_total_whatever_is_reported():
    chance = random.Random(0)
    for _ in range(200):
        progress = mcp.Progress("t")
        counts = [max(0, min(8, step // 3 + chance.randint(-2, 1))) for step in range(30)]
        sent = [progress.notification({"done": done, "most": 8, "message": "m"}) for done in counts]
        values = [each["params"]["progress"] for each in sent if each]
        assert (values, int(values[-1])) == (sorted(set(values)), max(counts))
        assert values[-1] <= 8


def test_only_a_string_or_an_integer_is_a_token():
    tokens = [0, "", "t", None, True, 1.5, [], {}]
    found = [bool(mcp.Progress.asked_by({"params": {"_meta": {"progressToken": each}}})) for each in tokens]
    assert found == [True] * 3 + [False] * 5


def test_the_socket_reports_only_to_a_request_that_asks(gateway, asked):
    def lines(**request):
        with gateway.connect() as client:
            client.send(**request)
            return client.read_rest()

    *reports, reply = lines(tool=asked[0], args=asked[1], progress=True)
    assert {(*each, *each["progress"]) for each in reports} == {("id", "progress", "done", "most", "message")}
    assert ANSWER in reply["text"]
    assert len(lines(tool=asked[0], args=asked[1], fresh=True)) == 1
    assert len(lines(op="mcp", args={"message": tool_call(asked, progressToken=1)}, fresh=True)) == 1
    assert "progress must be true or false" in gateway.call(op="ping", progress="yes")["error"]["message"]


def test_reports_are_dropped_while_unread_and_after_the_reply():
    async def talk():
        loop, (ours, theirs), held = asyncio.get_running_loop(), socket.socketpair(), []

        async def handler(request):
            for done in range(20_000):
                request.on_progress({"done": done, "most": 20_000, "message": "x" * 200})
            held.append((connection.held_bytes, request.on_progress))
            return {"ok": True}

        connection = Connection(handler, set(), Buffers(), ConnectionGroup(1, allows_other_users=True))
        await loop.connect_accepted_socket(lambda: connection, theirs)
        reader, writer = await asyncio.open_unix_connection(sock=ours)
        with closing(writer), closing(connection):
            writer.write(b'{"id":1,"op":"any","progress":true}\n')
            while "ok" not in json.loads(await reader.readline()):
                pass
            [(size, late)] = held
            late({"done": 0, "most": 1, "message": "late"})
            writer.write_eof()
            assert (size < 1000, await reader.read()) == (True, b"")

    asyncio.run(talk())


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_official_client_hears_progress_on_stdio(gateway, asked, mode):
    server = StdioServerParameters(command=WEBWARD, args=["mcp", "--profile", str(gateway.profile)])
    asyncio.run(call_with_progress(server, asked, mode))


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_official_client_hears_progress_over_http(port, asked, mode):
    async def talk():
        async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False) as http:
            transport = streamable_http_client(f"http://127.0.0.1:{port}/mcp", http_client=http)
            await call_with_progress(transport, asked, mode)

    asyncio.run(talk())


def test_http_streams_only_with_a_token_and_to_a_client_that_accepts_it(port, manual):
    search = "web_search", {"query": "heating", "read": 2}
    both, with_token = "application/json, text/event-stream", tool_call(search, progressToken="t")
    kind, (*notifications, answer) = post(port, with_token, both)
    assert (kind, answer["id"]) == ("text/event-stream", 1)
    assert {each["params"]["progressToken"] for each in notifications} == {"t"}
    assert post(port, tool_call(search), both)[0] == "application/json"
    for accept in ("application/json", "*/*", "application/json, text/event-stream; q=0"):
        assert post(port, with_token, accept)[0] == "application/json"


def test_no_progress_follows_its_answer_in_a_batch(port, manual):
    search = "web_search", {"query": "heating", "read": 2}
    batch = [{"id": 0, "method": "ping"}, *(tool_call(search, number, progressToken=number) for number in range(1, 9))]
    answered, heard = set(), set()
    for message in post(port, batch, "text/event-stream")[1]:
        if "id" in message:
            answered.add(message["id"])
        else:
            heard.add(token := message["params"]["progressToken"])
            assert token not in answered
    assert (answered, heard) == (set(range(9)), set(range(1, 9)))


@pytest.mark.parametrize("kind", [webward.Client, webward.AsyncClient])
def test_the_python_client_asks_and_follows(gateway, manual, asked, kind):
    def ask(on_progress):
        client, args = kind(socket=gateway.socket), dict(asked[1], on_progress=on_progress, fresh=True)
        reply = client.fetch(args.pop("url"), **args) if "url" in args else client.search(args.pop("query"), **args)
        return asyncio.run(reply) if kind is webward.AsyncClient else reply

    def refuse(report):
        raise BrokenPipeError

    reports = []
    data = ask(reports.append).data
    assert {frozenset(each) for each in reports} == {webward.Progress.__required_keys__}
    declared = webward.SitePassages if "site" in data else webward.SearchPassages
    assert declared.__required_keys__ <= data.keys() <= declared.__annotations__.keys()
    assert [each["url"] for each in data["passages"] if ANSWER in each["content"]] == manual[1:]
    with pytest.raises(BrokenPipeError):
        ask(refuse)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_pi_gets_updates_and_then_the_answer(gateway, asked, tmp_path):
    (file := tmp_path / "webward.mjs").write_text(gateway.cli("setup", "pi", "--extension").stdout)
    done = run("node", "--input-type=module", "-e", PI, file, asked[0], json.dumps(asked[1]), env=clean_environment())
    first, *_, last = map(json.loads, done.stdout.splitlines())
    assert (first.startswith(("0/2 ", "0/8 ")), ANSWER in last) == (True, True)


def command_for(asked):
    args = asked[1]
    words = ["fetch", args["url"], "--site"] if "url" in args else ["search", args["query"], "--read", "2"]
    return [*words, "--ask", QUESTION, "--expect", args["expect"]]


def test_the_command_prints_passages_under_their_urls_and_the_pages_read(gateway, manual, asked):
    done = gateway.cli(*command_for(asked))
    assert ANSWER in done.stdout.partition(f"==> {manual[1]} <==")[2].partition("==>")[0]
    assert f"\n  {manual[1]}\n" in done.stderr
    around = done.stderr.partition("To read around one: webward")[2].splitlines()[0]
    assert ANSWER in run(WEBWARD, *shlex.split(around), env=clean_environment()).stdout


def test_the_command_says_what_stopped_it(gateway, asked):
    gateway.configure(budget={"perRun": 1})
    done = gateway.cli(*command_for(asked), "--run", "one")
    assert (done.returncode, "budget" in done.stderr.splitlines()[-1], ANSWER in done.stdout) == (0, True, False)


def test_a_terminal_shows_progress_while_a_page_is_awaited(gateway, origin, asked):
    origin.hold("/docs/radiators.html", response(html(f"<p>{ANSWER}</p>"), type=HTML))
    ours, theirs = pty.openpty()
    command, seen = [WEBWARD, *command_for(asked), "--profile", gateway.profile], b""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=clean_environment(TERM="xterm")) as cli:
        os.close(theirs)
        while not (b"1/2 " in seen or b"1/8 " in seen):
            seen += os.read(ours, 1000)
        origin.gate.set()
        with suppress(OSError):
            while os.read(ours, 1000):
                pass
        assert ANSWER.encode() in cli.stdout.read()
    os.close(ours)


def test_a_report_is_not_read_as_markup(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    with progress_line("Asking") as show_step:
        show_step({"done": 1, "most": 8, "message": "http://site.test/[red]a[/b]"})
        eventually(lambda: "1/8 http://site.test/[red]a[/b]" in terminal.getvalue())


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("fetch site.test --site", "--site --ask"),
        ("fetch site.test --site --ask ' '", "--site --ask"),
        ("fetch site.test --site --ask how so", "one URL"),
        ("fetch site.test --site --ask how --find x --all", "--find or --all"),
        (f"fetch site.test --site --ask {'x' * 1001}", "--ask takes at most"),
        ("search heating --ask how", "--read 3"),
        ("search heating --read 6", "--read"),
        (f"search heating --read 1 --expect {'x' * 501}", "--expect takes at most"),
    ],
)
def test_errors_name_the_commands_own_options(gateway, words, named):
    done = gateway.cli(*shlex.split(words))
    assert (done.returncode, named in done.stderr, '({"' in done.stderr) == (2, True, False)


def test_read_without_permission_to_fetch_names_the_option(gateway):
    gateway.configure(agents={"seeker": {"tools": ["web_search"]}})
    done = gateway.cli("search", "heating", "--read", 2, "--agent", "seeker")
    assert (done.returncode, "--read" in done.stderr, '({"' in done.stderr) == (3, True, False)
