"""What a removed agent held is kept from later callers of its name."""

import json

import pytest

from rig import code, eventually, numbered, page
from rig.web import response

PRIVATE = {"Cache-Control": "private, max-age=600"}


def replace_by_hand(gateway, **agents):
    gateway.configure()
    gateway.admin("agent_list")
    gateway.configure(agents=agents)


@pytest.mark.parametrize("kind", ["markdown", "raw"])
@pytest.mark.parametrize("is_added_again", [False, True])
def test_its_private_pages_and_responses_go(gateway, origin, is_added_again, kind):
    gateway.configure(agents={"coder": {}})
    url = origin.serve("/", "The launch is on Friday.\n" + numbered(3000), headers=PRIVATE)
    fetch = {"tool": "fetch_content", "args": {"url": url, "format": kind}, "agent": "coder"}
    response_id = gateway.call(**fetch)["data"]["responseId"]
    assert page(gateway.call(**fetch))["cached"]
    replace_by_hand(gateway, **{"coder": {}} if is_added_again else {})
    origin.serve("/", "", status=503)
    replies = [gateway.get(response_id, "coder"), gateway.kept("coder", url=url), gateway.call(**fetch)]
    assert "Friday" not in json.dumps(replies)


def test_shared_pages_stay_for_the_others(gateway, origin):
    gateway.configure(agents={"coder": {}, "docs": {}})
    url = origin.serve("/", "The launch is on Friday.")
    gateway.fetch(url, agent="coder")
    replace_by_hand(gateway, coder={}, docs={})
    assert not gateway.kept("coder", url=url)["ok"]
    assert page(gateway.fetch(url, agent="docs"))["cached"]


def test_what_it_held_goes_if_it_was_removed_while_no_daemon_ran(unstarted, origin):
    link = origin.serve("/next", "The next page.")
    url = origin.serve("/", f"The launch is on Friday. See {link}", headers=PRIVATE)
    held = {"fetchContent": {"urls": "seen", "startUrls": [url]}}
    unstarted.configure(agents={"coder": held})
    unstarted.start().fetch(url, agent="coder")
    assert unstarted.fetch(link, agent="coder")["ok"]
    unstarted.stop()
    unstarted.configure()
    unstarted.start().configure(agents={"coder": held})
    assert code(unstarted.fetch(link, agent="coder")) == "exfiltration_blocked"
    assert not page(unstarted.fetch(url, agent="coder"))["cached"]


def test_its_connection_and_folder_do_not_serve_a_new_agent(gateway, origin):
    gateway.configure(agents={"boxed": {"socket": True}})
    path, fetch = gateway.admin("agent_list")["agents"][-1]["socket"], {"url": origin.serve("/", "A page.")}
    with gateway.connect(path) as old:
        assert old.call(tool="fetch_content", args=fetch)["ok"]
        gateway.admin("agent_remove", name="boxed")
        assert not (gateway.profile / "agents/boxed").exists()
        gateway.admin("agent_add", name="boxed", values={"socket": True})
        assert code(old.call(tool="fetch_content", args=fetch)) == "unauthorized"
    with gateway.connect(path) as new:
        assert new.call(tool="fetch_content", args=fetch)["ok"]


def test_its_calls_under_way_end(gateway, origin):
    gateway.configure(agents={"coder": {}})
    with gateway.connect() as client:
        client.start_fetch(origin.hold("/", response("Late.", headers=PRIVATE)), agent="coder")
        eventually(lambda: origin.hits("/"))
        gateway.admin("agent_remove", name="coder")
        origin.gate.set()
        assert code(client.read()) == "cancelled"
