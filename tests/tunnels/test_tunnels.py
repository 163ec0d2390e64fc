"""The daemon's CONNECT proxy, spoken to as `webward run` does."""

import os
import ssl
from contextlib import ExitStack, contextmanager, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.tunnels.hello import HelloReader
from gateway.tunnels.table import AGENT_TUNNELS
from rig import code, eventually, programs


def hello_for(name):
    outgoing = ssl.MemoryBIO()
    with suppress(ssl.SSLWantReadError):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(ssl.MemoryBIO(), outgoing, server_hostname=name).do_handshake()
    return outgoing.read()


@pytest.fixture
def connect(gateway, origin):
    gateway.configure(agents={"coder": {"tunnels": [f"Site.test:{origin.port}"]}})

    @contextmanager
    def connected(request=f"CONNECT site.test:{origin.port}"):
        with gateway.connect() as client:
            assert client.call(op="tunnel", agent="coder")["ok"]
            client.socket.sendall(f"{request} HTTP/1.1\r\n\r\n".encode())
            yield client.socket, client.socket.recv(9999).decode()

    return connected


def last_row(gateway, **filters):
    return eventually(lambda: [row for row in gateway.audit(**filters) if row["tool"] == "tunnel"])[0]


def test_bytes_pass_whole_and_are_counted_each_way_for_free(gateway, origin, connect):
    origin.serve("/", body := os.urandom(3 * 2**20))
    after = gateway.fetch("ftp://mark/") and gateway.audit()[0]["seq"]
    with connect() as (sock, answer):
        sock.sendall(request := b"GET / HTTP/1.1\r\n\r\n")
        sock.shutdown(1)
        received = b"".join(iter(lambda: sock.recv(2**16), b""))
    assert (answer.split()[1], received.endswith(body)) == ("200", True)
    row = last_row(gateway, after=after)
    assert (row["decision"], row["sent"], row["bytes"], gateway.spent()) == ("allowed", len(request), len(received), 0)


@pytest.mark.parametrize(
    ("request_line", "status"),
    [
        *(("CONNECT site.test:1", 403), ("CONNECT a.site.test:PORT", 403), ("CONNECT 127.0.0.1:PORT", 403)),
        *(("CONNECT site.test", 400), ("CONNECT a@site.test:PORT", 400)),
    ],
)
def test_nothing_but_the_exact_host_and_port_is_opened(origin, dns, connect, request_line, status):
    with connect(request_line.replace("PORT", str(origin.port))) as (_, answer):
        assert answer.startswith(f"HTTP/1.1 {status}")
    assert (origin.connections, dns.queries) == (0, [])


@pytest.mark.parametrize(
    "hello",
    [hello_for("other.test"), b"\x15\x03\x01\x00\x02\x01\x5a" + hello_for("other.test"), b"\x16" * 9999],
    ids=["other", "after an alert", "garbled"],
)
def test_a_hello_for_another_host_ends_the_tunnel_unsent(gateway, connect, hello):
    with connect() as (sock, _), suppress(ConnectionError):
        sock.sendall(hello)
        assert sock.recv(99) == b""
    assert eventually(lambda: [row["sent"] for row in gateway.audit() if "TLS hello" in (row["rule"] or "")]) == [0]


@given(st.integers(5, 300), st.integers(1, 600))
def test_the_name_is_found_however_the_hello_is_split(record_size, read_size):
    message = hello_for("Site.Test")[5:]
    pieces = [message[at : at + record_size] for at in range(0, len(message), record_size)]
    stream, reader = b"".join(b"\x16\x03\x01" + len(piece).to_bytes(2) + piece for piece in pieces), HelloReader()
    for at in range(0, len(stream), read_size):
        assert not reader.is_done
        reader.feed(stream[at : at + read_size])
    assert (reader.is_done, reader.is_valid, reader.name) == (True, True, "site.test")


def test_removing_the_host_closes_its_tunnels(gateway, connect):
    with connect() as (sock, _):
        gateway.configure(agents={"coder": {}})
        assert sock.recv(1) == b""


def test_tunnels_are_bounded_and_need_the_agents_token(gateway, connect):
    with ExitStack() as held:
        for _ in range(AGENT_TUNNELS):
            held.enter_context(connect())
        assert code(gateway.call(op="tunnel", agent="coder")) == "busy"
    gateway.configure(agents={"coder": {"tokenSha256": "0" * 64}})
    assert {code(gateway.call(op=op, agent="coder")) for op in ("tunnel", "attach", "link", "sandbox")} == {
        "unauthorized"
    }


@pytest.mark.slow
def test_a_tunnel_goes_through_the_operators_proxy(gateway, origin, connect, require):
    require("/usr/sbin/squid", "squid")
    origin.serve("/", "a page")
    with programs.squid() as (port, asked):
        proxy = {"url": f"http://{programs.LOGIN}@127.0.0.1:{port}"}
        gateway.configure({"proxy": proxy}, agents={"coder": {"tunnels": [f"site.test:{origin.port}"]}})
        with connect() as (sock, _):
            sock.sendall(b"GET / HTTP/1.1\r\n\r\n")
            assert sock.recv(999).endswith(b"a page")
        assert eventually(asked) == [f"CONNECT 127.0.0.1:{origin.port}"]


def test_tunnels_that_are_asked_for_at_once_keep_to_the_bound(gateway, connect):
    with ExitStack() as held:
        for _ in range(AGENT_TUNNELS - 1):
            held.enter_context(connect())
        clients = [held.enter_context(gateway.connect()) for _ in range(20)]
        for client in clients:
            client.sync()
        with gateway.frozen():
            for client in clients:
                client.send(op="tunnel", agent="coder")
        assert sorted(code(client.read()) for client in clients) == ["busy"] * 19 + ["ok"]
