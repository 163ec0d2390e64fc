"""Puts one query to one provider: its turn in the queue, the request, retries, and failures in words for a model."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from gateway.common.fair_semaphore import AgentGroup
from gateway.common.text import duration, one_line, redact
from gateway.common.wire import Code, GatewayError
from gateway.net import headers
from gateway.net.bodies import read_body
from gateway.net.outbound import Outbound, UntrustedError
from gateway.net.urls import parse_url
from gateway.policy.keys import Key, check_key
from gateway.search.brave import Brave
from gateway.search.exa import Exa
from gateway.search.exa_keyless import ExaKeyless
from gateway.search.provider import Answer, Provider, ProviderError, Reply, Request, Trouble
from gateway.search.query import Query
from gateway.search.queue import Queue

_ATTEMPTS = {Trouble.RATE: 5, Trouble.OUTAGE: 2}
_RETRY_SECONDS = {Trouble.RATE: 1.0, Trouble.OUTAGE: 0.5}
_NO_REPLY = {
    Code.DNS_FAILED: (Trouble.OUTAGE, "its name could not be resolved"),
    Code.CONNECT_FAILED: (Trouble.OUTAGE, "it could not be connected to"),
    Code.TLS_FAILED: (Trouble.OUTAGE, "the TLS handshake failed"),
    Code.BAD_RESPONSE: (Trouble.OUTAGE, "its reply was lost or garbled"),
    Code.TOO_LARGE: (Trouble.REJECTED, "its reply is too large"),
}


@dataclass(frozen=True, slots=True)
class Endpoints:
    """No setting or variable changes these, so nothing that edits one can send a key elsewhere."""

    exa: str = "https://api.exa.ai/search"
    exa_keyless: str = "https://mcp.exa.ai/mcp"
    brave: str = "https://api.search.brave.com/res/v1/web/search"


class Asker:
    def __init__(
        self,
        who: str | AgentGroup,
        user_agent: str,
        deadline: float | Callable[[], float],
        pay: Callable[[], Awaitable[None]],
    ) -> None:
        """A party's deadline moves as callers join. `pay` is called once, just before the first request leaves."""
        self.party = AgentGroup(who) if isinstance(who, str) else who
        self.user_agent = user_agent
        self.deadline = deadline if callable(deadline) else lambda: deadline
        self.pay = pay


class Providers:
    def __init__(self, outbound: Outbound, endpoints: Endpoints) -> None:
        self._outbound = outbound
        self._endpoints = endpoints
        self._queues: dict[Provider, Queue] = {}

    async def ask(self, name: str, key: Key | None, query: Query, asker: Asker) -> Answer:
        provider = self._provider(name, key)
        secrets = [key.value] if key else []
        try:
            answer = await self._persist(provider, query, asker, secrets)
        except ProviderError as error:
            raise _explain(name, key, error, one_line(redact(error.detail, secrets), 200)) from None
        # Again, for a key that was escaped in the body.
        hits = [
            replace(hit, title=redact(hit.title, secrets), snippet=redact(hit.snippet, secrets))
            for hit in answer.hits
            if "***" not in redact(hit.url, secrets)
        ]
        return replace(answer, hits=hits)

    def host_of(self, name: str, key: Key | None) -> str:
        exa = self._endpoints.exa if key else self._endpoints.exa_keyless
        return parse_url(exa if name == "exa" else self._endpoints.brave).host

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

    async def _persist(self, provider: Provider, query: Query, asker: Asker, secrets: list[str]) -> Answer:
        request = provider.request(query)
        queue = self._queues.setdefault(provider, Queue(provider.interval))
        attempts = 0
        while True:
            async with queue.turn(asker.party, asker.deadline):
                if not attempts:
                    await asker.pay()
            attempts += 1
            stated = None
            try:
                reply = await self._send(request, asker.user_agent, secrets)
                queue.learn(reply.headers)
                stated = headers.retry_after(reply.headers)
                return provider.read(reply)
            except ProviderError as error:
                error.wait = stated
                wait = stated or _RETRY_SECONDS.get(error.trouble, 0)
                if error.trouble is Trouble.RATE:
                    queue.slow_down()
                if stated or error.trouble is Trouble.RATE:
                    # That one query was rejected says nothing of those that are held behind it.
                    queue.hold(Trouble.RATE if error.trouble is Trouble.REJECTED else error.trouble, wait)
                too_late = asyncio.get_running_loop().time() + wait >= asker.deadline()
                if too_late or attempts >= _ATTEMPTS.get(error.trouble, 1):
                    raise
            await asyncio.sleep(wait)

    async def _send(self, request: Request, user_agent: str, secrets: list[str]) -> Reply:
        # Redirects are not followed, so the key reaches the endpoint and nothing else.
        sent = {**request.headers, "User-Agent": user_agent, "Accept-Encoding": "gzip"}
        try:
            async with self._outbound.request(request.url, sent, body=request.body) as response:
                body = await read_body(response)
        except GatewayError as error:
            if error.code in _NO_REPLY and not isinstance(error, UntrustedError):
                raise ProviderError(*_NO_REPLY[error.code]) from None
            raise
        # Before anything is cut to length, since half a key would not be recognised.
        return Reply(response.status, response.headers, redact(body.decode("latin-1"), secrets).encode("latin-1"))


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
            code, what, advice = Code.PROVIDER_FAILED, "is down or out of reach", later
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
