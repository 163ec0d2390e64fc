"""Clients that never read, flood or drip, while another is served."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from rig import code, numbered, page


def fetches(url, count):
    return b"".join(b'{"id":%d,"tool":"fetch_content","args":{"url":"%s"}}\n' % (n, url.encode()) for n in range(count))


def test_a_client_that_never_reads_is_not_read_from_and_cannot_hold_up_a_stop(unstarted, origin):
    gateway = unstarted.start()
    gateway.fetch(url := origin.serve("/", numbered(300)))
    with gateway.connect() as client:
        client.socket.settimeout(2)
        with pytest.raises(TimeoutError):
            client.socket.sendall(fetches(url, 50_000))
        assert gateway.fetch(url, agent="other", fresh=True)["ok"]
        assert sum(row["calls"] for row in gateway.admin("status")["lastDay"]) < 500
        client.socket.settimeout(60)
        assert len({client.read()["id"] for _ in range(1000)}) == 1000  # Reading lets it go on.
        assert gateway.stop() == 0


def test_each_line_of_a_flood_is_answered_once_and_others_are_served_meanwhile(gateway, origin):
    gateway.fetch(url := origin.serve("/", "text"))
    count = 5000
    with gateway.connect() as flooder, ThreadPoolExecutor(1) as thread:

        def flood():
            flooder.socket.sendall(fetches(url, count).replace(b"\n", b"\nnonsense\n"))
            flooder.socket.shutdown(socket.SHUT_WR)

        sending, replies = thread.submit(flood), []
        for reply in iter(flooder.read, None):
            replies.append(reply)
            if len(replies) % 1000 == 1:
                assert page(gateway.fetch(url, agent="other", fresh=True))["content"] == "text"
        sending.result()
    assert sorted(reply["id"] for reply in replies if reply["ok"]) == list(range(count))
    assert [(reply["id"], code(reply)) for reply in replies if not reply["ok"]] == [(None, "invalid_request")] * count


def test_half_lines_hold_up_nobody_and_are_answered_only_when_whole(gateway, origin):
    line = fetches(url := origin.serve("/", "text"), 1)
    with ExitStack() as stack:
        finisher, quitter, *idle = (stack.enter_context(gateway.connect()) for _ in range(20))
        for place in range(len(line) - 2):
            for client in (finisher, quitter, *idle):
                client.socket.sendall(line[place : place + 1])
            assert gateway.fetch(url, agent="other")["ok"]
        finisher.socket.sendall(line[-2:])
        assert [(reply["id"], code(reply)) for reply in finisher.read_rest()] == [(0, "ok")]
        assert [(reply["id"], code(reply)) for reply in quitter.read_rest()] == [(None, "invalid_request")]
    assert gateway.admin("status")["callsInFlight"] == 0
