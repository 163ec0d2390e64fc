"""The tunnels that are open: their bounds, their audit rows, and closing those that the rules no longer allow."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

from gateway.common.wire import Code, GatewayError
from gateway.net.outbound import Outbound
from gateway.net.urls import Url
from gateway.policy.agents import Agent, AgentRegistry
from gateway.policy.tunnels import check_tunnel, name_of
from gateway.state.audit import Audit, Entry
from gateway.tunnels.tunnel import Tunnel

MAX_TUNNELS, AGENT_TUNNELS = 512, 128


class _Open(NamedTuple):
    tunnel: Tunnel
    entry: Entry


class Tunnels:
    def __init__(self, outbound: Outbound, audit: Audit, registry: Callable[[], AgentRegistry]) -> None:
        self._outbound, self._audit, self._registry = outbound, audit, registry
        self._open: dict[asyncio.Task[None], _Open] = {}

    def __len__(self) -> int:
        return len(self._open)

    def check_room(self, agent: Agent) -> None:
        own = sum(each.entry.agent == agent.name for each in self._open.values())
        if own >= AGENT_TUNNELS or len(self._open) >= MAX_TUNNELS:
            limits = f"at most {AGENT_TUNNELS} for one agent, and {MAX_TUNNELS} in all"
            raise GatewayError(Code.BUSY, f"Too many tunnels are open ({limits}). Close some, and try again.")

    def serve(self, agent: Agent, seconds: float, client: socket.socket) -> None:
        """`client` is about to send a CONNECT request."""
        opened = _Open(Tunnel(client, self._outbound), Entry(agent.name, None, "tunnel", account=agent.name))
        self._open[task := asyncio.create_task(self._run(agent, seconds, client, opened))] = opened
        task.add_done_callback(self._open.pop)

    def enforce(self, registry: AgentRegistry) -> None:
        for task, (tunnel, entry) in self._open.items():
            try:
                agent = registry.configured(entry.agent)
                if tunnel.url:
                    check_tunnel(agent, tunnel.url)
            except GatewayError as error:
                entry.conclude(error)
                task.cancel()

    async def close(self) -> None:
        for task in self._open:
            task.cancel()
        await asyncio.gather(*self._open, return_exceptions=True)

    async def _run(self, agent: Agent, seconds: float, client: socket.socket, opened: _Open) -> None:
        tunnel, entry = opened

        def admit(url: Url) -> None:
            check_tunnel(self._registry().configured(agent.name), url)  # The rules as they stand once it has asked.

        with closing(client):
            try:
                await tunnel.run(admit, seconds)
            except GatewayError as error:
                entry.conclude(error)
            finally:
                entry.conclude()
                entry.sent, entry.bytes = tunnel.traffic
                if tunnel.url:  # As on the socket, only a well-formed request is audited.
                    entry.target = agent.credentials.mask(name_of(tunnel.url))
                    self._audit.record(entry)
