"""Real servers on loopback, and a real daemon, for the tests to start."""

import time


def eventually(probe, seconds=20):
    """Wait until `probe` returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return found


def code(reply):
    """The error code of a reply or of one of its items, or "ok"."""
    return "ok" if reply["ok"] else reply["error"]["code"]


def page(reply):
    assert reply["ok"], reply
    [only] = reply["data"]["pages"]
    return only


def numbered(lines, word="line"):
    return "".join(f"{word} {number:05} of a long plain page\n" for number in range(lines))
