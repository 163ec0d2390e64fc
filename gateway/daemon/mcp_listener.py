"""Opens and closes MCP's HTTP port as the settings change."""

import logging
import os
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from gateway.common.buffers import Buffers
from gateway.common.wire import Json
from gateway.daemon.framing import Request
from gateway.daemon.rules import LiveRules
from gateway.state.audit import Audit

if TYPE_CHECKING:
    from gateway.daemon.mcp_http import McpServer

log = logging.getLogger(__name__)


class McpListener:
    def __init__(
        self, rules: LiveRules, audit: Audit, buffers: Buffers, answer: Callable[[Request], Awaitable[Json]]
    ) -> None:
        self.fault: str | None = None
        self._rules, self._audit, self._buffers, self._answer = rules, audit, buffers, answer
        self._server: McpServer | None = None
        self._listen: str | None = None

    async def sync(self) -> None:
        wanted = self._rules.last_valid.settings.mcp.listen if self._rules.last_valid else None
        if wanted == self._listen and not self.fault:
            return
        await self.close()
        known, self._listen, self.fault = self.fault, wanted, None
        if wanted:
            from gateway.daemon.mcp_http import McpServer  # While it is off, the HTTP server is never loaded.

            self._server = McpServer(self._rules, self._audit, self._buffers, self._answer)
            try:
                await self._server.open(wanted)
            except OSError as error:
                self.fault = f"Cannot serve MCP on {wanted}: {os.strerror(error.errno or 0)}. Change mcp.listen."
                if self.fault != known:
                    log.warning("%s", self.fault)

    async def close(self) -> None:
        if server := self._server:
            self._server = None
            await server.close()
