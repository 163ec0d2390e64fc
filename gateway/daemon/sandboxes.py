"""The ops behind `webward run`. Each takes a connection out of the line protocol, for one agent's sandbox."""

import asyncio
import socket
from collections import defaultdict
from functools import partial

from gateway.common.wire import STOPPING, Code, GatewayError, Json
from gateway.daemon.connection import Connection, ConnectionGroup, Handler, Takeover
from gateway.daemon.dispatch import Dispatcher
from gateway.daemon.framing import Request
from gateway.daemon.listeners import OTHER_CONNECTIONS, Listeners
from gateway.daemon.rules import LiveRules
from gateway.tunnels.table import Tunnels

_OPS = ("sandbox", "attach", "tunnel")


class Sandboxes:
    def __init__(self, rules: LiveRules, dispatcher: Dispatcher, listeners: Listeners, tunnels: Tunnels) -> None:
        self._rules, self._dispatcher, self._listeners, self._tunnels = rules, dispatcher, listeners, tunnels
        self._groups: dict[str, ConnectionGroup] = defaultdict(partial(ConnectionGroup, OTHER_CONNECTIONS, True))
        self._connecting: set[asyncio.Task[object]] = set()

    def around(self, handler: Handler, *, is_admin: bool) -> Handler:
        """`handler`, with these ops added. On the admin socket they need no token."""
        return lambda request: self._answer(request, is_admin) if request.op in _OPS else handler(request)

    async def _answer(self, request: Request, is_admin: bool) -> Json | Takeover:
        if self._dispatcher.draining:
            raise GatewayError(Code.BUSY, "The daemon is shutting down. Connect again.", reason=STOPPING)
        if (
            request.op == "attach" and is_admin
        ):  # Each call is judged anyway, and then says if the settings are invalid.
            return Takeover(partial(self._attach, request.agent))
        settings, registry = self._rules.current()
        agent = registry.configured(request.agent)
        if not is_admin:
            registry.identify(agent.name, request.token)
        if request.op == "attach":
            return Takeover(partial(self._attach, agent.name))
        if request.op == "tunnel":
            self._tunnels.check_room(agent)
            return Takeover(partial(self._tunnels.serve, agent, settings.fetch.timeout))
        credentials = settings.credentials if is_admin else ()
        secrets = {kind: [name for each in credentials if (name := getattr(each, kind))] for kind in ("file", "env")}
        return {"ok": True, "data": {"tunnels": agent.own.tunnels, "settings": str(self._rules.file.path), **secrets}}

    def _attach(self, agent: str, sock: socket.socket) -> None:
        """From here on, every call on the connection is this agent's."""
        handler = self._dispatcher.handler_for(agent, is_sandboxed=True)
        factory = partial(
            Connection, handler, self._listeners.connections, self._listeners.buffers, self._groups[agent]
        )
        task = asyncio.create_task(asyncio.get_running_loop().connect_accepted_socket(factory, sock))
        self._connecting.add(task)
        task.add_done_callback(self._connecting.discard)
