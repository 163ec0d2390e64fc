"""fetch_content's `format`, `fresh` and `maxChars`, and the limits on a page's size."""

import json

import pytest

from rig import code, numbered, page
from rig.pages import article
from rig.web import HTML


def fetch(gateway, url, **args):
    return gateway.call(tool="fetch_content", args={"url": url, **args})


def test_each_format_is_cached_apart_and_only_markdown_asks_for_markdown(gateway, origin):
    source = article(head='<title>Pump</title><link rel="next" href="/two">')
    url = origin.serve("/", source, type=HTML)
    gateway.configure(maxInlineContentChars=30_000)
    for is_cached in (False, True):
        text, links, raw = (page(fetch(gateway, url, format=form)) for form in ("Markdown ", "links", "raw"))
        assert {text["cached"], links["cached"], raw["cached"]} == {is_cached}
        assert ("Menu entry 7" in text["content"], raw["content"]) == (False, source)
        assert f"[Menu entry 7]({origin.url('/section/7')})" in links["content"]
        assert origin.url("/two") in links["content"]
    assert page(fetch(gateway, url))["cached"]
    assert ["markdown" in request.headers["Accept"] for request in origin.requests] == [True, False, False]


def test_listed_links_are_opened_for_an_agent_held_to_seen_links(gateway, origin):
    url, menu_link = origin.serve("/", article(), type=HTML), origin.serve("/section/7", "seven")
    gateway.configure(agents={"default": {"fetchContent": {"urls": "seen", "startUrls": [url]}}})
    assert [code(fetch(gateway, each)) for each in (url, menu_link)] == ["ok", "exfiltration_blocked"]
    assert fetch(gateway, url, format="links")["ok"]
    assert fetch(gateway, menu_link)["ok"]


@pytest.mark.parametrize(("fresh", "requests"), [(True, 2), ("True", 2), (False, 1), ("false", 1), (None, 1)])
def test_fresh_asks_the_origin_again_and_pays(gateway, origin, fresh, requests):
    fetch(gateway, url := origin.serve("/", "text"))
    assert page(fetch(gateway, url, fresh=fresh))["cached"] == (requests == 1)
    assert (len(origin.requests), gateway.spent()) == (requests, requests)


@pytest.mark.parametrize(
    ("args", "most"), [({"maxChars": 512}, 512), ({"max_length": "2000"}, 2000), ({"maxChars": 10**9}, 12_000)]
)
def test_max_chars_bounds_the_reply_and_the_call_that_reads_on(gateway, origin, args, most):
    text = fetch(gateway, origin.serve("/", numbered(2000)), **args)["text"]
    reading_on = json.loads(text.partition("get_search_content(")[2].partition(")")[0])
    for reply in (text, gateway.call(tool="get_search_content", args=reading_on)["text"]):
        assert most - 150 < len(reply) <= most


@pytest.mark.parametrize("args", [{"maxChars": 100}, {"fresh": "perhaps"}, {"format": "pdf"}, {"offset": 5}])
def test_a_bad_option_comes_with_a_call_that_works(gateway, origin, args):
    error = fetch(gateway, origin.serve("/", "text"), **args)["error"]
    assert (error["code"], len(origin.requests)) == ("invalid_arguments", 0)
    assert gateway.call(tool="fetch_content", args=error["suggestion"])["ok"]


@pytest.mark.parametrize(("size", "expected"), [(5000, "ok"), (5001, "too_large")])
def test_max_bytes_is_the_operators_to_set(gateway, origin, size, expected):
    gateway.configure(fetch={"maxBytes": 5000})
    reply = fetch(gateway, origin.serve("/", "x" * size))
    assert (code(reply), "fetch.maxBytes" in str(reply)) == (expected, expected != "ok")


def test_the_three_tools_take_under_4500_characters_of_json(gateway):
    assert len(json.dumps(gateway.call(op="tools", prefix="webward_")["data"]["tools"])) < 4500
