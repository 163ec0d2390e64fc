"""get_search_content with `url` alone, and so whose library holds which page."""

import pytest

from rig import code, numbered, page
from rig.web import HTML, redirect
from webward import Client

LONG = numbered(1000)

pytestmark = pytest.mark.clock


def readers(gateway, url, *agents):
    return [agent for agent in agents if gateway.kept(agent, url=url)["ok"]]


def test_a_kept_page_is_sliced_searched_and_asked_for_free_after_its_id_has_expired(gateway, origin):
    gateway.fetch(url := origin.serve("/", LONG + "\nThe brass key bleeds the radiators.\n"))
    gateway.advance(2 * 86_400)
    first = gateway.kept(url=url, offset=32, limit=32)
    assert (first["data"]["content"], first["data"]["url"]) == (LONG[32:64], url)
    assert "Cached 48 h ago" in first["text"]
    assert gateway.get(first["data"]["responseId"], offset=64, limit=32)["data"]["content"] == LONG[64:96]
    assert "line 00777" in gateway.kept(url=url, findText="00777")["text"]
    assert "brass key" in gateway.kept(url=url, question="bleeding a radiator")["text"]
    assert (len(origin.requests), gateway.spent(), gateway.audit()[0]["target"]) == (1, 0, url)


def test_a_page_is_named_by_either_end_of_its_redirect_and_takes_a_fragment(gateway, origin):
    end = origin.serve("/end", '<h1>Pump</h1><h2 id="a">A</h2><p>First.</p><h2 id="b">B</h2><p>Second.</p>', type=HTML)
    gateway.fetch(start := origin.route("/", redirect(end)))
    assert [gateway.kept(url=f" {url}#b")["data"]["content"].split() for url in (start, end)] == [
        ["##", "B", "Second."]
    ] * 2


def test_a_missing_page_and_anothers_page_get_the_same_error(gateway, origin):
    gateway.configure(agents={"other": {}})
    missing = gateway.kept(url=(url := origin.serve("/", "text")))
    gateway.fetch(url, agent="other")
    assert gateway.kept(url=url) == missing
    assert (code(missing), "fetch_content(" in missing["error"]["message"]) == ("not_found", True)


def test_with_scope_own_an_agent_finds_what_it_was_given(gateway, origin):
    gateway.configure(agents={"a": {}, "b": {}, "c": {}})
    gateway.fetch(url := origin.serve("/", "text"), agent="a")
    assert readers(gateway, url, "a", "b", "c", "unlisted") == ["a"]
    assert page(gateway.fetch(url, agent="b"))["cached"]
    gateway.fetch(url, agent="another-unlisted", fresh=True)
    assert readers(gateway, url, "a", "b", "c", "unlisted") == ["a", "b", "unlisted"]


def test_with_scope_box_an_agent_finds_all_that_is_no_secret(gateway, origin):
    local = {"fetchContent": {"localHosts": [f"dev.test:{origin.port}"]}}
    agents = {"a": local, "b": local, "secret": {"sensitiveData": True}}
    gateway.configure(library={"scope": "box"}, agents=agents)
    origin.serve("*", "text")
    origin.serve("/private", "text", headers={"Cache-Control": "private"})
    origin.serve("/no-store", "text", headers={"Cache-Control": "no-store"})
    for url, agent, expected in (
        (origin.url("/open"), "a", ["a", "b", "secret"]),
        (origin.url("/private"), "a", ["a"]),
        (origin.url("/local", "dev.test"), "a", ["a"]),
        (origin.url("/no-store"), "a", []),
        (origin.url("/secret"), "secret", ["secret"]),
    ):
        assert gateway.fetch(url, agent=agent)["ok"]
        assert readers(gateway, url, *agents) == expected, url
    gateway.configure(library={"scope": "box"}, agents={"a": {"sensitiveData": True}, "b": {}, "secret": {}})
    assert readers(gateway, origin.url("/open"), "b") == readers(gateway, origin.url("/secret"), "b") == []


def test_the_rules_as_they_stand_apply(gateway, origin):
    gateway.fetch(url := origin.route("/", redirect(origin.serve("/end", "text", host="other.test"), 301)))
    agents = {
        "free": {},
        "first": {"domains": ["-site.test"]},
        "last": {"domains": ["-other.test"]},
        "held": {"fetchContent": {"urls": "seen"}},
        "started": {"fetchContent": {"urls": "seen", "startUrls": [url]}},
    }
    gateway.configure(library={"scope": "box"}, agents=agents)
    assert readers(gateway, url, *agents) == ["free", "started"]


def test_the_command_and_the_client_read_a_kept_page_and_say_when_it_is_stale(gateway, origin):
    gateway.fetch(url := origin.serve("/", LONG))
    gateway.advance(86_400)
    origin.serve("/", "", status=500)
    assert gateway.cli("get", url, "--all").stdout == LONG
    assert "Fetch it first" in gateway.cli("get", f"{url}other").stderr
    assert "old copy" in gateway.cli("fetch", url).stderr
    assert Client(profile=gateway.profile).read(None, 32, 32, url=url).data["content"] == LONG[32:64]
