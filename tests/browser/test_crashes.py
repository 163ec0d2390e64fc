"""Renders that are under way when Chromium's main process dies."""

import os
import signal

import pytest

from rig import code, eventually, page, processes
from rig.apps import shows

WAITS = f"fetch('/data').then((r) => r.text()).then((text) => {{ {shows('text')} }})"


def main_processes(gateway):
    """The main process of each of the daemon's browsers. It is the only child of its sandbox's init."""
    sandboxes = processes.children(gateway.process.pid, "bwrap")
    inits = [init for sandbox in sandboxes for init in processes.children(sandbox)]
    return [main for init in inits for main in processes.children(init, "--remote-debugging-pipe")]


def lose_the_browser(gateway, client, origin, app, how):
    """Returns once both renders are waiting for their data a second time."""
    origin.hold("/data")
    for agent in ("one", "two"):
        client.start_fetch(app(WAITS, f"/{agent}"), agent=agent)
    eventually(lambda: origin.hits("/data") == 2)
    [shared] = main_processes(gateway)
    os.kill(shared, how)
    eventually(lambda: origin.hits("/data") == 4)
    eventually(lambda: shared not in main_processes(gateway))


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "told to end"])
def test_bystanders_are_rendered_again_at_no_cost(gateway, origin, app, how):
    with gateway.connect() as client:
        lose_the_browser(gateway, client, origin, app, how)
        origin.gate.set()
        assert ["held page" in page(reply)["content"] for reply in client.read_many(2)] == [True, True]
    assert (gateway.spent(), origin.hits("/one")) == (2, 1)
    eventually(lambda: not main_processes(gateway))


def test_a_page_that_ends_its_second_browser_too_fails_alone(gateway, origin, app):
    with gateway.connect() as client:
        lose_the_browser(gateway, client, origin, app, signal.SIGKILL)
        os.kill(main_processes(gateway)[0], signal.SIGKILL)
        assert code(client.read()) == "bad_response"
        origin.gate.set()
        assert "held page" in page(client.read())["content"]
    assert origin.hits("/data") == 4
    assert "held page" in page(gateway.fetch(app(WAITS)))["content"]
