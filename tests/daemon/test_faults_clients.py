"""Clients that never read, flood or drip, while another is served."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial

import pytest

from gateway.daemon.scheduler import CONNECTIONS_PER_ITERATION, InputScheduler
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


@pytest.mark.slow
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


def test_a_crowd_is_let_in_by_order_of_arrival_and_other_work_goes_on_between():
    async def scenario():
        scheduler, served, counts = InputScheduler(), [], []
        callbacks = [partial(served.append, number) for number in range(10 * CONNECTIONS_PER_ITERATION)]
        for callback in [*callbacks, callbacks[-1]]:
            scheduler.run_or_queue(callback)
        for _ in range(12):
            counts.append(len(served))
            await asyncio.sleep(0)
        return served, counts

    served, counts = asyncio.run(scenario())
    assert served == list(range(10 * CONNECTIONS_PER_ITERATION))
    assert counts == [min(turn, 10) * CONNECTIONS_PER_ITERATION for turn in range(1, 13)]


@contextmanager
def crowd(gateway, count):
    with ExitStack() as stack:
        clients = [stack.enter_context(gateway.connect()) for _ in range(count)]
        for client in clients:
            client.sync()
        yield clients


def test_clients_that_all_speak_and_half_close_at_one_instant_are_each_answered_once(unstarted):
    gateway = unstarted.start()
    with crowd(gateway, 60) as clients:
        with gateway.frozen():
            for number, client in enumerate(clients):
                client.socket.sendall(b"\n".join(b'{"id":%d,"op":"ping"}' % n for n in range(number % 7 + 1)))
                client.socket.shutdown(socket.SHUT_WR)
        for number, client in enumerate(clients):
            assert [reply["id"] for reply in client.read_rest()] == list(range(number % 7 + 1))


def test_a_stop_answers_the_requests_that_are_waiting_to_be_let_in(unstarted, origin):
    gateway = unstarted.start()
    gateway.fetch(url := origin.serve("/", "text"))
    with crowd(gateway, 200) as clients:
        with gateway.frozen():
            for client in clients:
                client.socket.sendall(fetches(url, 1))
            gateway.process.terminate()
        assert {code(client.read()) for client in clients} <= {"ok", "busy"}
