"""Arguments as models write them."""

import json

import jsonschema
import pytest

from rig import code, numbered, page, providers

TEXT = numbered(2000)


@pytest.fixture
def url(origin):
    return origin.serve("/", TEXT)


@pytest.fixture
def stored(gateway, url):
    return gateway.fetch(url)["data"]["responseId"]


def assert_suggestion_works(gateway, tool, args):
    error = gateway.call(tool=tool, args=args)["error"]
    assert error["code"] == "invalid_arguments"
    suggested = json.loads(error["message"].partition(f"This would work: {tool}(")[2][:-1])
    assert suggested == error["suggestion"]
    assert gateway.call(tool=tool, args=suggested)["ok"]


def test_every_way_to_write_one_url(gateway, url):
    for args in (
        {"urls": url},
        {"urls": json.dumps([url])},
        {"url": [url]},
        {"url": url, "urls": None},
        {"url": url, "urls": []},
        {"url": url, "urls": "[]"},
        {"url": "", "urls": [url]},
        {"url": url, "urls": [url]},
        {"URL": url, "unheard_of": None},
        json.dumps({"url": url}),
    ):
        assert page(gateway.call(tool="fetch_content", args=args))["url"] == url


@pytest.mark.parametrize(("offset", "limit"), [("32", "64"), (32.0, 64.0), (" 32 ", "64.0")])
def test_numbers_as_strings(gateway, stored, offset, limit):
    assert gateway.get(stored, urlIndex="0", offset=offset, limit=limit)["data"]["content"] == TEXT[32:96]


@pytest.mark.parametrize("blank", [None, "", []])
def test_blank_optional_fields_are_absent(gateway, stored, blank):
    blanks = dict.fromkeys(("query", "queryIndex", "url", "urlIndex", "offset", "limit", "findText"), blank)
    assert gateway.get(stored, **blanks)["data"] == gateway.get(stored)["data"]


def test_zeros_beside_find_text_are_absent(gateway, stored):
    [match] = gateway.get(stored, offset=0, limit=0, queryIndex=0, findText="LINE 00042")["data"]["matches"]
    assert match["offset"] == TEXT.index("line 00042")


def test_a_bad_fetch_comes_with_a_call_that_works(gateway, url):
    for args in (
        {"url": url, "urls": [url + "?other"]},
        {"urls": [f"{url}?{number}" for number in range(7)]},
        {"urls": [url, 5]},
        {"url": url, "style": "summarise"},
    ):
        assert_suggestion_works(gateway, "fetch_content", args)


@pytest.mark.parametrize(
    "args",
    [
        *({"offset": -1}, {"offset": len(TEXT) + 1}, {"offset": "ten"}, {"offset": True}, {"offset": 1.5}),
        *({"limit": 0}, {"limit": -5}, {"limit": 10, "findText": "line"}, {"findText": "x" * 501}, {"findText": {}}),
        *({"urlIndex": 1}, {"queryIndex": 1}, {"query": "cats"}, {"url": "https://elsewhere.test/"}),
    ],
)
def test_a_bad_retrieval_comes_with_a_call_that_works(gateway, stored, args):
    assert_suggestion_works(gateway, "get_search_content", {"responseId": stored, **args})


@pytest.mark.parametrize(
    "args",
    [
        *({"numResults": 0}, {"numResults": 11}, {"recencyFilter": "decade"}, {"queries": list("abcde")}),
        *({"domainFilter": ["https://a.example/x"]}, {"domainFilter": "*.a.example"}, {"queries": ["dogs"]}),
        {"domainFilter": ["a.example", "-a.example"]},
    ],
)
def test_a_bad_search_comes_with_a_call_that_works(gateway, mocks, key, args):
    gateway.configure(exaApiKey=key)
    mocks.route("/exa", providers.exa())
    assert_suggestion_works(gateway, "web_search", {"query": "cats", **args})


def test_search_arguments_are_converted(gateway, mocks, key):
    gateway.configure(exaApiKey=key)
    mocks.route("/exa", providers.exa())
    reply = gateway.search(
        queries='["cats"]', num_results="3", recencyFilter="Week", domainFilter="A.example, b.example"
    )
    assert reply["ok"]
    sent = json.loads(mocks.requests[0].body)
    assert (sent["query"], sent["numResults"], sent["includeDomains"]) == ("cats", 3, ["a.example", "b.example"])


@pytest.mark.parametrize("tool", ["web_search", "fetch_content", "get_search_content"])
@pytest.mark.parametrize("args", [None, {}, [1], 7, "words", {"url": {"a": 1}}, {"urls": [""]}])
def test_missing_or_shapeless_arguments(gateway, tool, args):
    assert code(gateway.call(tool=tool, args=args)) == "invalid_arguments"


def test_schemas_are_valid_and_flat(gateway):
    tools = gateway.call(op="tools")["data"]["tools"]
    assert [tool["name"] for tool in tools] == ["web_search", "fetch_content", "get_search_content"]
    for tool in tools:
        jsonschema.Draft202012Validator.check_schema(tool["inputSchema"])
        for field in tool["inputSchema"]["properties"].values():
            assert isinstance(field["type"], str)
            assert field.keys() <= {"type", "description", "items", "maxItems", "minimum", "maximum", "enum"}


@pytest.mark.parametrize("name", ["link", "links"])
def test_a_url_under_a_wrong_name_is_moved_to_the_right_one(gateway, url, name):
    args = {"style": "summarise", name: [url] if name == "links" else url}
    assert gateway.call(tool="fetch_content", args=args)["error"]["suggestion"] == {"url": url}


def test_the_longest_lists_are_answered(gateway):
    """Comparing each item with each would take minutes."""
    args = {"url": ["a"] * 100_000, "urls": ["b"] * 100_000}
    assert code(gateway.call(tool="fetch_content", args=args)) == "invalid_arguments"
    reply = gateway.call(tool="fetch_content", args=dict.fromkeys(map(str, range(50_000))))
    assert "more than 64 fields" in reply["error"]["message"]


def test_the_schema_does_not_offer_a_limit_that_is_refused(gateway, stored):
    least = gateway.call(op="tools")["data"]["tools"][2]["inputSchema"]["properties"]["limit"]["minimum"]
    assert [code(gateway.get(stored, limit=limit)) for limit in (least - 1, least)] == ["invalid_arguments", "ok"]


@pytest.mark.parametrize(
    ("args", "meant"),
    [
        *[({"query": text}, {"query": text}) for text in ("a   b", "a\xa0b\u2028", "a\x9b", "a\x7f\U000e0041")],
        ({"query": ["[]"]}, {"queries": ["[]"]}),
        ({"queries": ["", "", "", "", "cats"]}, {"query": "cats"}),
        ({"query": "cats", "domainFilter": "%2d, a.example"}, {"query": "cats", "domainFilter": ["a.example"]}),
    ],
)
def test_the_call_in_a_message_is_exactly_what_was_meant(gateway, args, meant):
    error = gateway.call(tool="web_search", args={**args, "stray": 1})["error"]
    assert json.loads(error["message"].partition("web_search(")[2].removesuffix(")")) == error["suggestion"] == meant
