"""Each provider's wording of a request and reading of a reply, as pure calls."""

import json
from urllib.parse import parse_qs

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.net.urls import parse_url
from gateway.policy.domains import Domains
from gateway.search.client import Reply
from gateway.search.errors import ProviderError
from gateway.search.providers.brave import Brave
from gateway.search.providers.exa import Exa, ExaKeyless
from gateway.search.query import Query

ENDPOINT = parse_url("https://provider.test/")
BRAVE, EXA, KEYLESS = Brave(ENDPOINT, "key"), Exa(ENDPOINT, "key"), ExaKeyless(ENDPOINT)


def brave_parameters(query):
    return {name: value for name, [value] in parse_qs(BRAVE.request(query).url.target[2:]).items()}


def tool_result(text, **more):
    return {"result": {"content": [{"type": "text", "text": text}], **more}}


def read(provider, document, status=200):
    try:
        return provider.read(Reply(status, {}, json.dumps(document).encode())).hits
    except ProviderError as error:
        return error.reason


@pytest.mark.parametrize(
    ("language", "region", "expected"),
    [
        ("de", "CH", ("de", "CH")),
        ("zh", None, ("zh-hans", None)),
        ("zh", "TW", ("zh-hant", "TW")),
        ("pt", "PT", ("pt-pt", "PT")),
        ("pt", "AO", ("pt-br", "ALL")),
        ("no", "NO", ("nb", "NO")),
        ("fa", "GR", (None, "ALL")),
    ],
)
def test_braves_closed_lists(language, region, expected):
    sent = brave_parameters(Query("q", language=language, region=region))
    assert (sent.get("search_lang"), sent.get("country")) == expected


@given(st.integers(1, 50), st.integers(0, 40), st.integers(0, 40))
def test_operators_never_push_a_query_past_braves_limits(words, included, excluded):
    text = " ".join(["word"] * words)
    domains = Domains(*(frozenset(f"{n}.s{count}.example" for n in range(count)) for count in (included, excluded)))
    sent = brave_parameters(Query(text, domains=domains))["q"]
    assert sent.startswith(text)
    assert len(sent) <= 400
    assert len(sent.split()) <= 50


def test_a_query_too_long_for_brave_is_not_sent():
    with pytest.raises(ProviderError):
        BRAVE.request(Query("word " * 51))


def test_braves_markup_is_stripped_before_it_is_unescaped():
    result = {"url": "https://a.example/", "title": "Today&#x27;s <strong>tide</strong> &lt;b&gt; &#xd83d;"}
    [hit] = read(BRAVE, {"web": {"results": [result]}})
    assert hit.title == "Today's tide <b> \ufffd"


def test_odd_results_are_mended_or_dropped():
    results = [
        {"url": "javascript:alert(1)"},
        {"title": "no url"},
        None,
        {"url": "https://a.example/a b", "title": None},
    ]
    results.append({"url": "https://b.example", "title": "two\nlines\x1b[0m", "highlights": ["half \ud83d"]})
    first, second = read(EXA, {"results": results})
    assert (first.url, first.title, first.published) == ("https://a.example/a%20b", "", None)
    assert (second.title, second.snippet) == ("two lines", "half \ufffd")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_event_stream_is_split_only_at_real_line_ends(newline):
    result = {"url": "https://a.example/", "title": "a\u2028b\x85c", "highlights": ["free MCP rate limit"]}
    data = json.dumps(tool_result(json.dumps({"results": [result]}, ensure_ascii=False)), ensure_ascii=False)
    stream = f': ping\n\ndata: {{"method":"note"}}\n\nevent: message\ndata: {data}\n\n'.replace("\n", newline)
    [hit] = KEYLESS.read(Reply(200, {"Content-Type": "text/event-stream"}, stream.encode())).hits
    assert hit.url == "https://a.example/"


@pytest.mark.parametrize(
    ("document", "status", "expected"),
    [
        (tool_result('{"requestId": "r"}'), 200, []),
        (tool_result("No search results found. Try again."), 200, []),
        (tool_result("web_search_advanced_exa error (503): overloaded", isError=True), 200, "outage"),
        (tool_result("web_search_advanced_exa error: timed out", isError=True), 200, "outage"),
        (tool_result("MCP error -32602: no such tool", isError=True), 200, "rejected"),
        (tool_result("Title: not the JSON that was asked for"), 200, "rejected"),
        ({"error": {"code": -32603, "message": "crash"}}, 500, "outage"),
        ({"error": {"code": -32000, "message": "free MCP rate limit"}}, 429, "rate"),
        ("<html>Blocked</html>", 403, "rejected"),
    ],
)
def test_keyless_replies(document, status, expected):
    assert read(KEYLESS, document, status) == expected


FIELDS = "results web url title description highlights error tag code meta errors loc result content text costDollars"
names = st.sampled_from(FIELDS.split())
values = (
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["https://a.example/", "\ud800<", ""])
)
documents = st.recursive(values, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(names, inner, max_size=5))


@given(st.sampled_from([BRAVE, EXA, KEYLESS]), documents, st.sampled_from([200, 200, 402, 422]))
def test_any_reply_is_read_or_refused(provider, inner, status):
    for document in (inner, {"results": [inner], "web": {"results": [inner]}, **tool_result(json.dumps(inner))}):
        found = read(provider, document, status)
        assert orjson.loads(orjson.dumps(found)) is not None
        assert status == 200 or isinstance(found, str)


def test_an_event_stream_may_start_with_a_byte_order_mark():
    data = json.dumps(tool_result('{"results": [{"url": "https://a.example/"}]}'))
    [hit] = KEYLESS.read(Reply(200, {"Content-Type": "text/event-stream"}, f"\ufeffdata: {data}\n\n".encode())).hits
    assert hit.url == "https://a.example/"


@pytest.mark.parametrize(("given", "day"), [("2024-02-29T10:00:00Z", "2024-02-29"), ("2024-02-30", None), (5, None)])
def test_a_date_is_a_real_day_or_absent(given, day):
    [hit] = read(EXA, {"results": [{"url": "https://a.example/", "publishedDate": given}]})
    assert hit.published == day
