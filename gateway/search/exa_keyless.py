"""Exa's public MCP server, which needs no key and has a small daily quota for each IP address.

Its advanced tool is used: only that one has real filters, and it answers in JSON, so no page can pose as a result.
"""

import codecs
import re
from dataclasses import dataclass, replace

import orjson

from gateway.common.wire import Json
from gateway.net import headers
from gateway.net.urls import Url
from gateway.search import exa, provider
from gateway.search.provider import Answer, ProviderError, Reply, Request, Trouble, as_list, as_object, as_text
from gateway.search.query import Query

_TOOL = "web_search_advanced_exa"
_UPSTREAM_STATUS = re.compile(r"error \(([0-9]{3})\)")
_LONGEST_RATE_WAIT = 60


@dataclass(frozen=True, slots=True)
class ExaKeyless:
    endpoint: Url
    interval: float = 0.5

    def request(self, query: Query) -> Request:
        arguments = exa.options(query) | {
            "enableHighlights": True,
            "highlightsMaxCharacters": provider.MAX_SNIPPET_CHARS,
            "textMaxCharacters": 500,  # Without a cap, each page's whole text comes too.
        }
        if since := query.since:
            arguments["startPublishedDate"] = f"{since:%Y-%m-%d}"
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": _TOOL, "arguments": arguments}}
        return Request(
            replace(self.endpoint, target=f"{self.endpoint.target}?tools={_TOOL}"),
            {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"},
            orjson.dumps(call),
        )

    def read(self, reply: Reply) -> Answer:
        message = _message(reply)
        if reply.status == 429:
            wait = headers.retry_after(reply.headers) or 0
            raise ProviderError(Trouble.QUOTA if wait > _LONGEST_RATE_WAIT else Trouble.RATE, "", status=429)
        if reply.status != 200 or "error" in message:
            raise _failure(reply.status, as_text(as_object(message.get("error")).get("message")))

        result = as_object(message.get("result"))
        text = "".join(as_text(as_object(part).get("text")) for part in as_list(result.get("content"))[:1])
        document = as_object(text)
        # Results are JSON, so one that merely quotes the notice is not taken for it.
        if as_object(result.get("_meta")).get("ai.exa/rateLimited") or (not document and "free MCP rate limit" in text):
            raise ProviderError(Trouble.QUOTA, "")
        if result.get("isError"):
            status = _UPSTREAM_STATUS.search(text)
            raise _failure(int(status[1]) if status else None, text)
        if not document and not text.startswith(("{}", "No search results found")):
            raise provider.unreadable()
        return Answer(exa.hits(document))  # With no hits there is no "results" at all.


def _message(reply: Reply) -> Json:
    if "text/event-stream" not in reply.headers.get("Content-Type", "").lower():
        return as_object(reply.body)
    # Split as bytes: U+2028 and U+0085 arrive unescaped, and end no line.
    lines = reply.body.removeprefix(codecs.BOM_UTF8).splitlines()
    for event in b"\n".join(lines).split(b"\n\n")[: provider.MAX_HITS]:
        message = as_object(b"\n".join(line[5:] for line in event.split(b"\n") if line.startswith(b"data:")))
        if "result" in message or "error" in message:
            return message
    return {}


def _failure(status: int | None, detail: str) -> ProviderError:
    if status is None or status == 200:
        return ProviderError(Trouble.REJECTED if detail.startswith("MCP error") else Trouble.OUTAGE, detail)
    return provider.by_status(status, detail)
