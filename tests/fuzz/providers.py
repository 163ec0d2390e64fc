"""A provider's reply: one of the right shape, with any part replaced."""

import json
from datetime import date

import orjson

from fuzz.draw import Draw, assert_safe
from gateway.net.urls import parse_url
from gateway.search.client import Reply
from gateway.search.errors import ProviderError
from gateway.search.parsing import MAX_HITS, MAX_SNIPPET_CHARS
from gateway.search.providers.brave import Brave
from gateway.search.providers.exa import Exa, ExaKeyless

ENDPOINT = parse_url("https://provider.test/")
WORDS = ["word", "https://", "a.example", "2024-02-", "30", "01", "<b>", "&#", "&#x", "1b;", "e0041;", "d83d;", "&amp"]
WORDS += [*"/\\@:#?<>&;", "9" * 20, "9" * 5000, "\ud83d", "error (503)", "MCP error", "{}", "free MCP rate limit"]
WAITS = ["1", "3600", "", "Wed, 21 Oct 2015 07:28:00 GMT", "1 Jan 99999 0:0", "Jan ", "1 ", "0:0 ", "+9999 ", ",", "-"]


def check(data):
    draw = Draw(data)
    status = draw.pick([200] * 8 + [204, 401, 402, 422, 429, 503])
    provider, document = draw.pick([_exa, _brave, _keyless])(draw)
    body = draw.damaged(json.dumps(document, ensure_ascii=draw.rarely(2)).encode(errors="surrogatepass"))
    headers = {"Retry-After": draw.text(WAITS)}
    answer = _read(provider, Reply(status, headers, body))
    if isinstance(provider, ExaKeyless) and body.startswith(b'{"') and len(body.splitlines()) == 1:
        stream = draw.pick([b"", b"\xef\xbb\xbf", b": ping\n\n", b"event: message\n"]) + b"data: %s\n\n" % body
        stream = stream.replace(b"\n", draw.pick([b"\n", b"\r\n", b"\r"]))
        assert _read(provider, Reply(status, headers | {"Content-Type": "text/event-stream"}, stream)) == answer
    if isinstance(answer, str):
        return
    assert status == 200
    assert len(answer.hits) <= MAX_HITS
    assert answer.cost is None or answer.cost >= 0
    orjson.dumps(answer)
    for hit in answer.hits:
        assert parse_url(hit.url).host == hit.host  # The rules judge the host, and the model fetches the URL.
        assert_safe(hit.url, hit.title, hit.snippet)
        assert len(f"{hit.url} {hit.title} {hit.snippet}".splitlines()) == 1
        assert len(hit.snippet) <= MAX_SNIPPET_CHARS
        assert hit.published is None or date.fromisoformat(hit.published)


def _read(provider, reply):
    try:
        return provider.read(reply)
    except ProviderError as error:
        return error.reason


def _object(draw, **fields):
    return {
        name: draw.json(WORDS) if draw.rarely(16) else value for name, value in fields.items() if not draw.rarely(16)
    }


def _results(draw, *, text, snippets, day):
    def result():
        fields = {"title": draw.text(WORDS), text: draw.text(WORDS), day: "2024-02-" + draw.text(WORDS, 2)}
        fields[snippets] = draw.several(lambda: draw.text(WORDS), 2)
        return _object(draw, url=draw.pick(["https://a.example", "https://", ""]) + draw.text(WORDS, 4), **fields)

    return draw.several(result, 3)


def _exa(draw):
    results = _results(draw, text="text", snippets="highlights", day="publishedDate")
    cost, tag = _object(draw, total=0.005), draw.pick(["", "INVALID_API_KEY"])
    return Exa(ENDPOINT, "key"), _object(draw, results=results, costDollars=cost, tag=tag, error="")


def _brave(draw):
    web = _object(draw, results=_results(draw, text="description", snippets="extra_snippets", day="page_age"))
    meta = _object(draw, errors=[_object(draw, loc=["header", draw.pick(["q", "x-subscription-token"])])])
    error = _object(draw, code=draw.pick(["", "QUOTA_LIMITED"]), detail="", meta=meta)
    return Brave(ENDPOINT, "key"), _object(draw, type="search", web=web, error=error)


def _keyless(draw):
    text = draw.text(WORDS) if draw.rarely(4) else json.dumps(_exa(draw)[1], ensure_ascii=False)
    result = _object(draw, content=[_object(draw, text=text)], isError=draw.rarely(), _meta={})
    failure = {"error": _object(draw, message=draw.text(WORDS))}
    return ExaKeyless(ENDPOINT), failure if draw.rarely() else {"result": result}
