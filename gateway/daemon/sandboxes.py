"""The ops behind `webward run`. Each takes a connection out of the line protocol, for one agent's sandbox."""

import asyncio
import os
import socket
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from config_schema import Settings
from config_schema.document import describe
from gateway.common.wire import STOPPING, Code, GatewayError, Json
from gateway.daemon.admin.context import OPERATOR
from gateway.daemon.connection import Connection, ConnectionGroup, Handler, Takeover
from gateway.daemon.dispatch import Dispatcher
from gateway.daemon.framing import Request
from gateway.daemon.listeners import OTHER_CONNECTIONS, Listeners
from gateway.daemon.rules import LiveRules
from gateway.policy.agents import Agent
from gateway.policy.keys import secret_files
from gateway.policy.reach import reach_of
from gateway.policy.writable import folder_on_way
from gateway.state.sandboxes import SandboxRecord
from gateway.tools.table import TOOLS
from gateway.tunnels.table import Tunnels

_OPS = ("sandbox", "attach", "tunnel")


def _tidy(folder: str) -> str:
    if not folder.startswith("/") or "\0" in folder:
        raise ValueError("must be an absolute path")
    return os.path.normpath("/" + folder.lstrip("/"))


_Folder = Annotated[str, Field(max_length=4096), AfterValidator(_tidy)]


class _Authority(BaseModel, extra="forbid", frozen=True):
    certificate: Annotated[str, Field(max_length=4096)]
    key: Annotated[str, Field(max_length=4096, repr=False)]


class _Arguments(BaseModel, extra="forbid"):
    writable: Annotated[tuple[_Folder, ...], Field(max_length=256)] = ()
    dry: bool = False
    id: str | None = None
    """From an earlier `sandbox`. The op then fails for any later agent of that name."""
    authority: _Authority | None = None
    """From an earlier `sandbox`. Its caller keeps it, so that a run outlasts a restart with no key on the disk."""


class Sandboxes:
    def __init__(
        self, rules: LiveRules, dispatcher: Dispatcher, listeners: Listeners, tunnels: Tunnels, record: SandboxRecord
    ) -> None:
        self._record = record
        self._rules, self._dispatcher, self._listeners, self._tunnels = rules, dispatcher, listeners, tunnels
        self._groups: dict[str, ConnectionGroup] = defaultdict(partial(ConnectionGroup, OTHER_CONNECTIONS, True))
        self._connecting: set[asyncio.Task[object]] = set()

    def around(self, handler: Handler, *, is_admin: bool) -> Handler:
        """`handler`, with these ops added. On the admin socket they need no token."""
        return lambda request: self._answer(request, is_admin) if request.op in _OPS else handler(request)

    async def _answer(self, request: Request, is_admin: bool) -> Json | Takeover:
        if self._dispatcher.draining:
            raise GatewayError(Code.BUSY, "The daemon is shutting down. Connect again.", reason=STOPPING)
        try:
            asked = _Arguments.model_validate(request.args or {})
        except ValidationError as error:
            raise GatewayError(Code.INVALID_ARGUMENTS, f"{describe(error)}.") from None
        if request.op == "attach" and is_admin:
            # Each call is judged anyway, and then says if the settings are invalid or the agent is gone.
            return Takeover(partial(self._attach, request.agent, asked.id))
        settings, registry = self._rules.current()
        agent = registry.configured(request.agent)
        if not is_admin:
            registry.identify(agent.name, request.token)
        if request.op == "attach":
            return Takeover(partial(self._attach, agent.name, asked.id))
        if self._has_ended(agent.name, asked.id):
            message = f"The agent {agent.name} was removed after this sandbox started. Start a new one."
            raise GatewayError(Code.UNAUTHORIZED, message, rule=f"agents.{agent.name}")
        if request.op == "tunnel":
            self._tunnels.check_room(agent)
            return Takeover(partial(self._tunnels.serve, agent, settings.fetch.timeout))
        return {"ok": True, "data": await self._admit(settings, agent, asked, is_admin)}

    async def _admit(self, settings: Settings, agent: Agent, asked: _Arguments, is_admin: bool) -> Json:
        folders = set(map(Path, asked.writable))
        files = secret_files(settings, self._rules.file.path)
        # This comes before the record, so that no caller can put a credential that works out of use.
        _check_apart(files, folders, is_admin)
        agent_id = authority = None
        has_downloads = agent.own.downloads and agent.may_use("fetch_content")
        if not asked.dry:
            agent_id = self._record.issue_id(agent.name)
            await asyncio.to_thread(self._record.add, OPERATOR if is_admin else agent.name, folders)
            if has_downloads:
                authority = await asyncio.to_thread(_new_authority)
        return {
            "id": agent_id,
            "downloads": has_downloads,
            "authority": authority,
            "tunnels": agent.own.tunnels,
            "settings": str(self._rules.file.path),
            "secrets": sorted(set(map(os.path.realpath, files))) if is_admin else [],
            "reach": list(reach_of(agent, TOOLS)),
        }

    def _has_ended(self, agent: str, agent_id: str | None) -> bool:
        return agent_id is not None and agent_id != self._record.id_of(agent)

    def _attach(self, agent: str, agent_id: str | None, sock: socket.socket) -> None:
        """From here on, every call on the connection is this agent's."""
        handler = self._dispatcher.handler_for(agent, is_sandboxed=True, has_ended=self._has_ended(agent, agent_id))
        factory = partial(
            Connection, handler, self._listeners.connections, self._listeners.buffers, self._groups[agent]
        )
        task = asyncio.create_task(asyncio.get_running_loop().connect_accepted_socket(factory, sock))
        self._connecting.add(task)
        task.add_done_callback(self._connecting.discard)


def _new_authority() -> dict[str, str]:
    from gateway.downloads.authority import new_authority  # A daemon that serves no sandbox never loads cryptography.

    return new_authority()


def _check_apart(files: Mapping[Path, str], folders: Collection[Path], is_admin: bool) -> None:
    for file, what in files.items():
        if folder := folder_on_way(file, folders):
            secret = f"{what} from {file}" if is_admin else "a secret"
            raise GatewayError(
                Code.INVALID_ARGUMENTS,
                f"The sandbox could write {folder}, and the daemon reads {secret} by way of it. A command could put "
                "a link there, and have any other file sent instead. Work in another folder, or have the operator "
                "move that file out of it, and name the new place.",
                reason="secret",
            )
