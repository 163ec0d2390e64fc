"""Exa's REST API, which needs a key. It has no language option."""

from dataclasses import dataclass, field

import orjson

from gateway.common.wire import Json
from gateway.net.urls import Url
from gateway.search import provider
from gateway.search.provider import Answer, ProviderError, Reply, Request, Trouble, as_list, as_object, as_text
from gateway.search.query import Query

_MOST_DOMAINS = 1200
_KEY_TAGS = ("INVALID_API_KEY", "X402_PAYMENT_REQUIRED", "TEAM_BLOCKED")  # The 402 among them means "no key".


@dataclass(frozen=True, slots=True)
class Exa:
    endpoint: Url
    key: str = field(repr=False)
    interval: float = 0.1

    def request(self, query: Query) -> Request:
        body = options(query) | {"contents": {"highlights": {"maxCharacters": provider.MAX_SNIPPET_CHARS}}}
        if since := query.since:
            body["startPublishedDate"] = f"{since:%Y-%m-%dT%H:%M:%S}.000Z"
        headers = {"x-api-key": self.key, "Content-Type": "application/json", "Accept": "application/json"}
        return Request(self.endpoint, headers, orjson.dumps(body))

    def read(self, reply: Reply) -> Answer:
        document = as_object(reply.body)
        if reply.status != 200:
            detail = as_text(document.get("error"))
            if document.get("tag") in _KEY_TAGS:
                raise ProviderError(Trouble.KEY, detail, status=reply.status)
            raise provider.by_status(reply.status, detail)
        if not isinstance(document.get("results"), list):
            raise provider.unreadable()
        return Answer(hits(document), provider.as_amount(as_object(document.get("costDollars")).get("total")))


def options(query: Query) -> Json:
    """The fields that the keyless endpoint shares."""
    body: Json = {"query": query.text, "type": "auto", "numResults": query.count}
    # Exa may refuse both lists at once. Whatever is not sent is still applied to the results.
    include, exclude = query.domains.include, query.domains.exclude
    if 0 < len(include) <= _MOST_DOMAINS:
        body["includeDomains"] = sorted(include)
    elif exclude:
        body["excludeDomains"] = sorted(exclude)[:_MOST_DOMAINS]
    if query.region:
        body["userLocation"] = query.region
    return body


def hits(document: Json) -> list[provider.Hit]:
    found = []
    for result in map(as_object, as_list(document.get("results"))):
        snippet = " … ".join(filter(None, map(as_text, as_list(result.get("highlights"))))) or as_text(
            result.get("text")
        )
        found.append(
            provider.hit(result.get("url"), as_text(result.get("title")), result.get("publishedDate"), snippet)
        )
    return list(filter(None, found))
