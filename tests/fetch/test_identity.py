"""A page has one identity: a 404, its fragment and its extractor's version hold for every form of it."""

import shutil
from pathlib import Path

import pytest

from rig import apps, code, page
from rig.sites import Site, library, remove_collections
from rig.web import HTML, redirect

FORMS = ["markdown", "raw", "links"]
MANUAL = '<h1>Pump</h1><p>The brass key bleeds the radiators. <a href="/next">Next</a></p>'


def fetch_as(gateway, url, form, **fields):
    return gateway.call(tool="fetch_content", args={"url": url, "format": form}, **fields)


@pytest.mark.parametrize("asked", ["end", "start"])
@pytest.mark.parametrize("form", FORMS)
def test_a_page_that_is_gone_in_one_form_is_gone_in_all(gateway, origin, form, asked):
    urls = {"end": origin.serve("/end", MANUAL, type=HTML), "start": origin.route("/", redirect("/end", 301))}
    every_form = [(url, each) for url in urls.values() for each in FORMS]
    assert all(fetch_as(gateway, *each)["ok"] for each in every_form)
    origin.serve("/end", "", status=410)
    assert code(fetch_as(gateway, urls[asked], form, fresh=True)) == "http_status"
    origin.serve("/end", "", status=500)
    assert [fetch_as(gateway, *each)["ok"] for each in every_form] == [False] * len(every_form)
    assert gateway.kept(question="bleeding a radiator")["data"]["passages"] == []


def test_a_404_from_a_local_host_leaves_the_copies_of_other_agents(gateway, origin):
    gateway.configure(agents={"dev": {"fetchContent": {"localHosts": [f"site.test:{origin.port}"]}}})
    gateway.fetch(url := origin.serve("/", "text"))
    origin.serve("/", "", status=404)
    assert code(gateway.fetch(url, agent="dev")) == "http_status"
    assert page(gateway.fetch(url))["cached"]


def test_a_render_is_known_by_its_fragment_and_only_to_those_who_know_it(gateway, origin, chromium):
    gateway.configure(browser={"enabled": True}, library={"scope": "box"}, agents={"a": {}, "b": {}})
    url = origin.serve("/paste", apps.shell(apps.shows("'walrus ' + location.hash.slice(5)")), type=HTML)
    for key in ("first", "second"):
        assert gateway.fetch(f"{url}#key={key}", agent="a")["ok"]
    for agent in "ab":
        assert gateway.kept(agent, url=f"{url}#key=first")["data"]["content"].endswith("walrus first")
    assert code(gateway.kept("b", url=url)) == "not_found"
    assert [len(gateway.kept(agent, question="walrus")["data"]["passages"]) for agent in "ab"] == [2, 0]
    assert gateway.fetch(f"{url}#key=third", agent="unlisted")["ok"]
    assert gateway.kept("another-unlisted", question="walrus")["data"]["passages"] == []


def test_text_from_another_version_of_the_extractor_is_read_again(unstarted, origin, tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "gateway", tmp_path / "gateway")
    with (tmp_path / "gateway/extract/reading.py").open("a") as module:
        module.write("MAX_TITLE_CHARS = 3\n")
    site = Site(origin)
    url = site.page("/docs/")
    unstarted.set_clock(0)
    unstarted.start(PYTHONPATH=str(tmp_path))
    assert page(unstarted.fetch(url))["title"] != "Manual"
    library(unstarted, "add", url)
    unstarted.stop()

    unstarted.start()
    for expected in ([], ["/docs/", "/docs/"]):
        unstarted.advance(86_400)
        assert page(unstarted.fetch(url))["title"] == "Manual"
        library(unstarted, "update")
        assert site.unmodified == expected


def test_a_spent_budget_gives_the_free_call_for_a_kept_page(gateway, origin):
    url = Site(origin).page("/docs/")
    library(gateway, "add", url)
    gateway.configure(agents={"poor": {"budget": {"perHour": 0}}})
    kept, other = (gateway.fetch(each, agent="poor")["error"] for each in (url, f"{url}other"))
    is_free = gateway.kept("poor", url=url)["ok"]
    remove_collections(gateway)
    assert (kept["code"], is_free) == ("budget_exhausted", True)
    assert kept["message"].endswith(f'get_search_content({{"url":"{url}"}})')
    assert "get_search_content" not in other["message"]
