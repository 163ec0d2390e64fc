"""A question to the library tells an agent nothing about pages that it may not read."""

import pytest

from rig import page
from rig.library import KETTLE, PUMP, ask, keep, manual, urls
from rig.web import redirect

QUESTION = "When is the impeller greased?"


def finders(gateway, *agents):
    return [agent for agent in agents if urls(ask(gateway, QUESTION, agent))]


@pytest.mark.parametrize(("scope", "expected"), [("own", ["a"]), ("box", ["a", "b", "unlisted"])])
def test_the_scope_says_who_finds_a_page(gateway, origin, scope, expected):
    gateway.configure(library={"scope": scope}, agents={"a": {}, "b": {}})
    keep(gateway, origin, "/pump", manual("Pumps", PUMP), agent="a")
    assert finders(gateway, "a", "b", "unlisted") == expected


@pytest.mark.parametrize("why", ["sensitive", "local", "private"])
def test_some_pages_are_found_by_no_other_agent_in_any_scope(gateway, origin, why):
    local = {"fetchContent": {"localHosts": [f"dev.test:{origin.port}"]}}
    gateway.configure(library={"scope": "box"}, agents={"a": local | {"sensitiveData": why == "sensitive"}, "b": local})
    host, headers = (
        "dev.test" if why == "local" else "site.test",
        {"Cache-Control": "private"} if why == "private" else {},
    )
    page(gateway.fetch(origin.serve("/pump", manual("Pumps", PUMP), host, headers=headers), agent="a"))
    assert finders(gateway, "a", "b") == ["a"]


def test_a_rule_holds_from_the_next_question_and_for_every_hop(gateway, origin):
    end = origin.serve("/pump", manual("Pumps", PUMP), "other.test")
    page(gateway.fetch(origin.route("/", redirect(end, 301))))
    agents = {"free": {}, "first": {"domains": ["-site.test"]}, "last": {"domains": ["-other.test"]}}
    gateway.configure(library={"scope": "box"}, agents=agents)
    assert finders(gateway, *agents) == ["free"]


@pytest.mark.slow
def test_the_reply_is_the_same_whatever_others_have_read(gateway, origin):
    gateway.configure(agents={"a": {}, "b": {}})
    keep(gateway, origin, "/pump", manual("Pumps", PUMP), agent="a")
    keep(gateway, origin, "/kettle", manual("Kettles", f"{KETTLE} Grease its hinge."), agent="a")
    questions = (QUESTION, "grease", "spring vinegar", "the merger with Initech")

    def replies():
        return [(reply["text"], reply["data"]) for reply in (ask(gateway, each, "a") for each in questions)]

    before = replies()
    for number in range(30):
        secret = f"The merger with Initech, part {number}. " + "Grease the impeller every spring. " * number
        keep(gateway, origin, f"/secret{number}", manual("Plans", secret), agent="b")
    assert urls(ask(gateway, questions[-1], "b"))
    assert replies() == before


def test_an_agent_held_to_seen_links_finds_only_what_its_run_may_fetch(gateway, origin):
    pump = keep(gateway, origin, "/pump", manual("Pumps", f"{PUMP} [Parts]({origin.url('/parts')})"))
    start = origin.serve("/", f"See [pumps]({pump}).", type="text/markdown")
    held = {"fetchContent": {"urls": "seen", "startUrls": [start]}}
    gateway.configure(library={"scope": "box"}, agents={"held": held})
    parts = origin.serve("/parts", "parts")
    assert urls(ask(gateway, QUESTION, "held", run="1")) == []

    page(gateway.fetch(start, agent="held", run="1"))
    assert not gateway.fetch(parts, agent="held", run="1")["ok"]
    assert [urls(ask(gateway, QUESTION, "held", run=run)) for run in "12"] == [[pump], []]
    assert gateway.fetch(parts, agent="held", run="1")["ok"]


def test_each_question_sees_the_library_as_it_then_is(unstarted, origin):
    unstarted.configure(agents={"a": {}, "b": {}}, cache={"keep": 0})
    unstarted.set_clock(0)
    gateway = unstarted.start()
    assert finders(gateway, "a", "b") == []
    url = keep(gateway, origin, "/pump", manual("Pumps", PUMP), agent="a")
    assert finders(gateway, "a", "b") == ["a"]
    page(gateway.fetch(url, agent="b"))
    assert finders(gateway, "a", "b") == ["a", "b"]
    keep(gateway, origin, "/pump", manual("Kettles", KETTLE), agent="b", fresh=True)
    assert finders(gateway, "a", "b") == []
    keep(gateway, origin, "/other", manual("Pumps", PUMP), agent="b")
    assert finders(gateway, "a", "b") == ["b"]
    gateway.advance(3601)
    assert finders(gateway, "a", "b") == []
    keep(gateway, origin, "/third", manual("Pumps", PUMP), agent="a")
    assert finders(gateway, "a", "b") == ["a"]
    gateway.admin("cache_clear")
    assert finders(gateway, "a", "b") == []
