"""Puts one query to one provider: its turn in the queue, the request, retries, and failures in words for a model."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from gateway.net import headers
from gateway.net.bodies import read_body
from gateway.net.outbound import Outbound
from gateway.net.urls import parse_url
from gateway.search.brave import Brave
from gateway.search.exa import Exa
from gateway.search.exa_keyless import ExaKeyless
from gateway.search.keys import Key, check_key
from gateway.search.provider import Answer, Provider, ProviderError, Reply, Request, Trouble
from gateway.search.query import Query
from gateway.search.queue import Queue
from gateway.text import duration, one_line, redact
from gateway.wire import Code, GatewayError

_ATTEMPTS = {Trouble.RATE: 5, Trouble.OUTAGE: 2}
_RETRY_SECONDS = {Trouble.RATE: 1.0, Trouble.OUTAGE: 0.5}
_UNREACHABLE = (Code.DNS_FAILED, Code.CONNECT_FAILED, Code.BAD_RESPONSE, Code.TOO_LARGE)


@dataclass(frozen=True, slots=True)
class Endpoints:
    """No setting or variable changes these, so nothing that edits one can send a key elsewhere."""

    exa: str = "https://api.exa.ai/search"
    exa_keyless: str = "https://mcp.exa.ai/mcp"
    brave: str = "https://api.search.brave.com/res/v1/web/search"


@dataclass(frozen=True, slots=True)
class Asker:
    agent: str
    user_agent: str
    deadline: float
    pay: Callable[[], Awaitable[None]]
    """Called once, just before the first request leaves."""


class Providers:
    def __init__(self, outbound: Outbound, endpoints: Endpoints) -> None:
        self._outbound = outbound
        self._endpoints = endpoints
        self._queues: dict[Provider, Queue] = {}

    async def ask(self, name: str, key: Key | None, query: Query, asker: Asker) -> Answer:
        provider = self._provider(name, key)
        secrets = [key.value] if key else []
        try:
            answer = await self._persist(provider, query, asker)
        except ProviderError as error:
            raise _explain(name, key, error, one_line(redact(error.detail, secrets), 200)) from None
        except GatewayError as error:
            message = redact(error.message, secrets)  # A garbled reply is quoted, and may echo the request.
            if error.code not in _UNREACHABLE:
                raise GatewayError(error.code, message, **error.details) from None
            raise GatewayError(
                Code.PROVIDER_FAILED, f"{name} did not answer. {message}", provider=name, reason="outage"
            ) from None
        hits = [
            replace(hit, title=redact(hit.title, secrets), snippet=redact(hit.snippet, secrets))
            for hit in answer.hits
            if redact(hit.url, secrets) == hit.url
        ]
        return replace(answer, hits=hits)

    def _provider(self, name: str, key: Key | None) -> Provider:
        if key is None:
            if name == "exa":
                return ExaKeyless(parse_url(self._endpoints.exa_keyless))
            advice = f"The operator can add one with: webward provider add {name}"
            raise GatewayError(Code.PROVIDER_AUTH, f"{name} has no key. {advice}", provider=name, reason="key")
        check_key(key)
        if name == "exa":
            return Exa(parse_url(self._endpoints.exa), key.value)
        return Brave(parse_url(self._endpoints.brave), key.value)

    async def _persist(self, provider: Provider, query: Query, asker: Asker) -> Answer:
        request = provider.request(query)
        queue = self._queues.setdefault(provider, Queue(provider.interval))
        attempts = 0
        while True:
            async with queue.turn(asker.agent, asker.deadline):
                if not attempts:
                    await asker.pay()
            attempts += 1
            reply = await self._send(request, asker.user_agent)
            queue.learn(reply.headers)
            try:
                return provider.read(reply)
            except ProviderError as error:
                error.wait = headers.retry_after(reply.headers)
                wait = error.wait or _RETRY_SECONDS.get(error.trouble, 0)
                if error.trouble is Trouble.RATE:
                    queue.slow_down()
                if error.trouble in (Trouble.RATE, Trouble.QUOTA):
                    queue.hold(error.trouble, wait)
                too_late = asyncio.get_running_loop().time() + wait >= asker.deadline
                if too_late or attempts >= _ATTEMPTS.get(error.trouble, 1):
                    raise
            await asyncio.sleep(wait)

    async def _send(self, request: Request, user_agent: str) -> Reply:
        # Redirects are not followed, so the key reaches the endpoint and nothing else.
        sent = {**request.headers, "User-Agent": user_agent, "Accept-Encoding": "gzip"}
        async with self._outbound.request(request.url, sent, body=request.body) as response:
            return Reply(response.status, response.headers, await read_body(response))


def _explain(name: str, key: Key | None, error: ProviderError, detail: str) -> GatewayError:
    wait = None if error.wait is None else math.ceil(error.wait)
    later = f"Try again in {duration(wait)}" if wait else "Try again later"
    add = f"webward provider add {name}"
    match error.trouble:
        case Trouble.KEY if key:
            code, what = Code.PROVIDER_AUTH, f"refused its key (from {key.source})"
            advice = f"The operator can give it another with: {add} --replace"
        case Trouble.QUOTA if key:
            code, what = Code.PROVIDER_LIMITED, "says that the key's quota or credit is spent"
            advice = "Searching again will not help until the operator tops it up or it renews"
        case Trouble.QUOTA:
            code, what, advice = Code.PROVIDER_LIMITED, "says that its free quota is spent", later
        case Trouble.RATE:
            code, what, advice = Code.PROVIDER_LIMITED, "is limiting the rate of searches", later
        case Trouble.OUTAGE:
            code, what, advice = Code.PROVIDER_FAILED, "has an outage", later
        case _:
            code, what, advice = Code.PROVIDER_FAILED, "could not answer this query", "Try a different query"
    if key is None:
        advice += f". This is the keyless service; the operator can add a key with: {add}"
    said = ": ".join(filter(None, [f"HTTP {error.status}" if error.status else "", detail]))
    return GatewayError(
        code,
        f"{name} {what}{f' ({said})' if said else ''}. {advice}.",
        provider=name,
        reason=error.trouble.value,
        status=error.status,
        retryAfter=wait,
    )
