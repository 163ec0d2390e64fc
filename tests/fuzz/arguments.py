"""Arguments, through the real tools as far as their first trip to the network."""

import json
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from config_schema import Settings
from fuzz.draw import Draw, assert_safe, assert_sendable
from gateway.calls import batch
from gateway.common.wire import Code, GatewayError
from gateway.policy.agents import DEFAULT, AgentRegistry
from gateway.state.documents import Item, Page, Response
from gateway.tools import library, retrieve
from gateway.tools.table import TOOLS

URLS = ["https://a.example/", "https://b.example/"]
WORDS = [*URLS, "id", "a.example", "word", "week", "3", "0", "", " ", "  ", "x" * 400, '["a"]', "[]", '[""]', "null"]
WORDS += [*'-+*.,/:"\\–', "www.", "[::1]", "xn--", "%2d"]
PLACEHOLDER = "<the responseId of an earlier reply>"
PAGE = Page(title="", content="A word or two.\n" * 20, chain=URLS[:1])
STORED = Response("id", "url", [Item(name=url, document=PAGE.id, failure=None) for url in URLS])
CACHE = SimpleNamespace(response=lambda *_: STORED, document=lambda _: PAGE, renew=lambda _: None)
CALL = SimpleNamespace(
    services=SimpleNamespace(cache=CACHE),
    settings=Settings(),
    agent=AgentRegistry(Settings()).identify(DEFAULT, None),
    prefix="",
    retrieval_tool="get_search_content",
    new_audit_entry=lambda _: SimpleNamespace(),
    fresh=False,
    markdown=False,
    max_bytes=None,
)


def check(data):
    draw = Draw(data)
    tool = draw.pick(list(TOOLS.values()))
    names = [*(parameter.name for parameter in tool.parameters), "link"]
    given = {} if draw.rarely() else dict(tool.example)
    given |= draw.several(lambda: (draw.pick([str, str, str.upper])(draw.pick(names)), _value(draw)), 4)
    given = draw.json(WORDS) if draw.rarely(32) else given
    error = _refusal(tool, given)
    if isinstance(given, dict):
        assert str(_refusal(tool, json.dumps(given))) == str(error)
    if error:
        assert_sendable(error)
        assert error.code is Code.INVALID_ARGUMENTS
        # A model sees only the message.
        spelt = json.loads(error.message.partition(f". This would work: {tool.name}(")[2].removesuffix(")"))
        assert spelt == error.details["suggestion"]
        if spelt.get("responseId") != PLACEHOLDER and spelt != tool.example:
            assert _refusal(tool, spelt) is None


def _value(draw):
    return draw.several(lambda: draw.text(WORDS, 2), 8) if draw.rarely(4) else draw.json(WORDS)


def _refusal(tool, given):
    async def each(call, targets, work, name):
        most = tool.parameters[1].most
        assert 0 < len(targets) <= most
        assert any(map(str.strip, targets))
        assert_safe(*map(name, targets))
        raise StopAsyncIteration

    async def show(*_):
        raise StopAsyncIteration

    # StopAsyncIteration is the stubs' way to say that the arguments were accepted.
    try:
        with (
            patch.object(batch, "each", each),
            patch.object(retrieve, "show", show),
            patch.object(retrieve, "kept_page", show),
            patch.object(library, "readable_pages", show),
            pytest.raises(StopAsyncIteration),
        ):
            tool.run(CALL, given).send(None)
    except GatewayError as error:
        return None if error.code is Code.INVALID_URL else error  # A URL is judged after the arguments.
    return None
