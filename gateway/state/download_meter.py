"""What each agent has downloaded in the last hour. It starts from the audit, so that a restart resets nothing."""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

from config_schema.settings import Downloads
from gateway.common.wire import Code, GatewayError, Json
from gateway.state.audit import Audit
from gateway.state.database import StoreError


@dataclass(slots=True)
class _Used:
    count: int = 0
    bytes: int = 0


class DownloadMeter:
    def __init__(self, audit: Audit) -> None:
        self._audit = audit
        self._by_minute: dict[str, dict[int, _Used]] = defaultdict(lambda: defaultdict(_Used))
        self._loading = asyncio.Lock()
        self._is_loaded = False

    async def start(self, account: str, limits: Downloads) -> None:
        """Count one more download, or raise."""
        await self._load()
        if limits.per_hour is not None and self._used(account).count >= limits.per_hour:
            raise _exhausted(account, f"{limits.per_hour:,} downloads", "downloads.perHour")
        self.check_room(account, limits, 1)
        self._by_minute[account][_minute()].count += 1

    def check_room(self, account: str, limits: Downloads, size: int) -> None:
        if limits.bytes_per_hour is not None and self._used(account).bytes + size > limits.bytes_per_hour:
            raise _exhausted(account, f"{limits.bytes_per_hour:,} bytes", "downloads.bytesPerHour")

    def add_bytes(self, account: str, limits: Downloads, size: int) -> None:
        self.check_room(account, limits, size)
        self._by_minute[account][_minute()].bytes += size

    async def describe(self, limits: Downloads) -> Json:
        await self._load()
        used = {account: self._used(account) for account in self._by_minute}
        agents = {account: {"count": each.count, "bytes": each.bytes} for account, each in used.items() if each.count}
        return {**limits.model_dump(by_alias=True), "lastHour": agents}

    def _used(self, account: str) -> _Used:
        minutes, now = self._by_minute[account], _minute()
        for old in [minute for minute in minutes if not now - 60 <= minute <= now]:
            del minutes[old]
        return _Used(sum(each.count for each in minutes.values()), sum(each.bytes for each in minutes.values()))

    async def _load(self) -> None:
        async with self._loading:
            if not self._is_loaded:
                with suppress(StoreError):
                    for row in await self._audit.downloads_by_minute((_minute() - 60) * 60):
                        self._by_minute[row["account"]][row["minute"]] = _Used(row["count"], row["bytes"])
                self._is_loaded = True


def _minute() -> int:
    return int(time.time() // 60)


def _exhausted(account: str, limit: str, rule: str) -> GatewayError:
    message = f"This would take the agent {account} past {limit} in an hour. Wait, or ask the operator to raise {rule}."
    return GatewayError(Code.BUDGET_EXHAUSTED, message, rule=rule)
