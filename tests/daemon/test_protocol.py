"""The line protocol: framing, concurrency, cancellation and bounds."""

import json
import os
import resource
import socket
import threading
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway import __version__
from gateway.daemon import framing
from rig import code, eventually, page

PING = b'{"id":1,"op":"ping"}'


@pytest.mark.parametrize(
    ("line", "call_id"),
    [
        *[(line, None) for line in (b"nonsense", b"[1]", b"\xff\xfe", b'{"op":"ping"}', b"[" * 5000, b'{"id":1,')],
        *[(b'{"id":%s,"op":"ping"}' % bad, None) for bad in (b"true", b"1.5", b"[1]", b"null", b"1" + b"0" * 30)],
        (b'{"id":7}', 7),
        (b'{"id":"a","op":"reboot"}', "a"),
        (b'{"id":7,"op":"stop"}', 7),
        (b'{"id":7,"op":"budget_reset"}', 7),
        (b'{"id":7,"tool":"rm"}', 7),
        (b'{"id":7,"tool":["fetch_content"]}', 7),
        (b'{"id":7,"tool":"fetch_content","op":"ping"}', 7),
        (b'{"id":7,"op":"tools","agnet":"x"}', 7),
        (b'{"id":7,"op":"tools","":0,"agnet":"x"}', 7),
        (b'{"id":7,"op":"tools","agent":5}', 7),
        (b'{"id":7,"op":"tools","fresh":"yes"}', 7),
        (b'{"id":7,"op":"cancel"}', 7),
    ],
)
def test_a_malformed_line_is_answered_and_the_connection_lives(gateway, line, call_id):
    with gateway.connect() as client:
        client.socket.sendall(line + b"\n")
        reply = client.read()
        assert (reply["id"], code(reply)) == (call_id, "invalid_request")
        client.sync()


@pytest.mark.parametrize("sent", [b"\xef\xbb\xbf" + PING + b"\r\n", b"\n \r\n" + PING + b"\n\n", PING])
def test_lines_as_editors_and_shells_write_them(gateway, sent):
    with gateway.connect() as client:
        client.socket.sendall(sent)
        client.socket.shutdown(socket.SHUT_WR)
        assert [client.read(), client.read()] == [{"id": 1, "ok": True, "data": {"version": __version__}}, None]


def test_the_line_limit_is_exact_and_earlier_calls_are_still_answered(gateway, origin):
    with gateway.connect() as client:
        client.socket.sendall(PING.ljust(2**20) + b"\n")
        assert client.read()["ok"]
        client.start_fetch(origin.hold("/"), id="earlier")
        client.socket.sendall(PING.ljust(2**20 + 1) + b"\n" + PING + b"\n")
        assert code(client.read()) == "invalid_request"
        origin.gate.set()
        assert client.read()["id"] == "earlier"
        assert client.read() is None


def test_calls_are_answered_as_they_finish_even_after_a_half_close(gateway, origin):
    with gateway.connect() as client:
        client.start_fetch(origin.hold("/slow"), id="slow")
        client.start_fetch(origin.serve("/quick", "quick"), id=2**63 - 1)
        client.socket.shutdown(socket.SHUT_WR)
        assert client.read()["id"] == 2**63 - 1
        threading.Timer(0.5, origin.gate.set).start()  # Long enough for several looks for a hang-up.
        assert page(client.read())["content"] == "held page"
        assert client.read() is None


@pytest.mark.parametrize("half_close_first", [False, True])
def test_a_hang_up_cancels_the_calls(gateway, origin, half_close_first):
    with gateway.connect() as client:
        client.start_fetch(origin.hold("/"))
        if half_close_first:
            client.socket.shutdown(socket.SHUT_WR)
        eventually(lambda: origin.requests)
    eventually(lambda: not gateway.admin("status")["callsInFlight"])
    assert gateway.audit()[0]["code"] == "cancelled"


def test_cancel_works_only_on_its_own_connection_and_ids_are_not_reused(gateway, origin):
    with gateway.connect() as client:
        client.start_fetch(origin.hold("/"), id=100)
        assert code(client.call(op="ping", id=100)) == "invalid_request"
        assert gateway.call(op="cancel", target=100)["data"] == {"cancelled": False}
        client.send(op="cancel", target=100, id=101)
        cancelled, confirmed = client.read_many(2)
    assert (code(cancelled), confirmed["data"]) == ("cancelled", {"cancelled": True})


def test_past_the_bound_calls_are_busy_but_others_are_served(gateway, origin):
    url = origin.hold("/")
    with gateway.connect() as client:
        for _ in range(257):
            last = client.start_fetch(url, agent="flood")
        refused = client.read()
        assert (refused["id"], code(refused)) == (last, "busy")
        assert gateway.fetch(origin.serve("/quiet", "served"), agent="quiet")["ok"]
        for _ in range(256):
            client.start_fetch(url, agent="second")
        client.sync()
        for _ in range(17):
            last = client.start_fetch(url, agent="third")
        refused = client.read()
        assert (refused["id"], code(refused)) == (last, "busy")
        origin.gate.set()
        assert set(map(code, client.read_many(528))) == {"ok"}


@pytest.mark.parametrize(
    ("name", "most"), [("agents/boxed/gateway.sock", 256), ("admin.sock", 256), ("gateway.sock", 2048)]
)
def test_a_crowd_on_one_socket_locks_nobody_out_of_another(unstarted, name, most):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))
    unstarted.configure(agents={"boxed": {"socket": True}})
    gateway = unstarted.start()
    with ExitStack() as stack:

        def join(socket_name):
            return stack.enter_context(gateway.connect(gateway.profile / socket_name))

        crowd = [join(name) for _ in range(most)]
        crowd[-1].sync()
        assert code(join(name).read()) == "busy"
        for other in {"agents/boxed/gateway.sock", "admin.sock", "gateway.sock"} - {name}:
            join(other).sync()
        crowd[0].socket.shutdown(socket.SHUT_WR)
        assert crowd[0].read() is None
        join(name).sync()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can pose as another user")
@pytest.mark.parametrize("name", ["gateway.sock", "admin.sock"])
def test_another_user_is_refused_even_if_the_modes_let_it_in(unstarted, name):
    gateway = unstarted.start()
    gateway.profile.chmod(0o755)
    (gateway.profile / name).chmod(0o666)
    os.seteuid(65534)
    try:
        client = gateway.connect(gateway.profile / name)
    finally:
        os.seteuid(0)
    with client:
        assert [code(client.read()), client.read()] == ["unauthorized", None]


@given(st.lists(st.binary().map(lambda line: line.replace(b"\n", b""))), st.integers(1, 20))
def test_lines_come_out_whole_however_they_are_split(sent, step):
    stream, lines, received = b"".join(line + b"\n" for line in sent), framing.Lines(), []
    for start in range(0, len(stream), step):
        lines.feed(stream[start : start + step])
        received += iter(lines.next, None)
    assert received == sent


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text("a \\u\ud83d\ude00😀\x1b", max_size=5)
fields = st.sampled_from(["id", "tool", "op", "args", "agent", "token", "run", "fresh", "target"])


@given(st.dictionaries(fields, scalars | st.lists(scalars, max_size=2), max_size=2), scalars)
def test_any_object_parses_or_is_refused_and_its_id_can_be_echoed(message, call_id):
    try:
        reply = {"id": framing.parse(json.dumps({"id": call_id, "op": "ping", **message}).encode()).id}
    except framing.BadRequestError as error:
        reply = {"id": error.call_id, **error.as_reply()}
    assert json.loads(framing.encode(reply)) == reply
