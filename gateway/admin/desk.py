"""What an admin call can reach."""

import asyncio
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from gateway.daemon.dispatch import Dispatcher
from gateway.daemon.listeners import Listeners
from gateway.daemon.rules import LiveRules, Rules
from gateway.paths import Paths
from gateway.settings_file import Change
from gateway.state.audit import Audit
from gateway.tools.call import Services

OPERATOR = "(operator)"


@dataclass(frozen=True)
class Desk:
    paths: Paths
    rules: LiveRules
    services: Services
    audit: Audit
    dispatcher: Dispatcher
    listeners: Listeners
    stop: Callable[[], None]
    is_service: bool
    started_at: float = field(default_factory=time.time)
    editing: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def change(self, plan: Callable[[Rules], Iterable[Change]]) -> Rules:
        """Save the changes that `plan` asks for. It sees the rules that they will be applied to, and may refuse."""
        async with self.editing:
            before, after = self.rules.file.preview(plan(self.rules.current()))
            await asyncio.to_thread(self.rules.file.save, before, after)
            return self.rules.current()
