"""The time limit on making a reply from documents that are at hand."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from gateway.calls.context import Call
from gateway.common.wire import Code, GatewayError

_LEAST_SECONDS = 5  # A page that came just before the deadline has been paid for, and should still be shown.


@asynccontextmanager
async def within_deadline(call: Call, stage: str = "searching the text") -> AsyncIterator[None]:
    try:
        async with asyncio.timeout_at(max(call.deadline, asyncio.get_running_loop().time() + _LEAST_SECONDS)):
            yield
    except TimeoutError:
        raise GatewayError(
            Code.TIMEOUT, f"Gave up after {call.settings.fetch.timeout} s (fetch.timeout), while {stage}. Try again."
        ) from None
