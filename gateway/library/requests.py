"""One request to either of the library's workers."""

from collections.abc import Sequence
from pathlib import Path

import orjson

from gateway.common.subprocess_worker import Worker
from gateway.common.wire import Code, GatewayError, Json
from gateway.library.files import UnusableIndexError, index_path
from gateway.rank.service import Service, WorkerDiedError


async def send(service: Service, cache: Path, request: Json, agent: str, attachments: Sequence[bytes] = ()) -> Json:
    async def exchange(worker: Worker) -> Json:
        worker.send(orjson.dumps({"cache": str(cache), **request}), *attachments)
        return dict(orjson.loads(await worker.receive()))

    try:
        reply = await service.run(exchange, agent)
    except WorkerDiedError as error:
        raise GatewayError(
            Code.INTERNAL,
            "A process of the library died or could not be started, perhaps for lack of memory. Try again.",
        ) from error
    if "unusable" in reply:
        raise UnusableIndexError
    if "fault" in reply:
        raise disk_fault(cache, reply["fault"])
    return reply


def disk_fault(cache: Path, why: object) -> GatewayError:
    return GatewayError(
        Code.INTERNAL,
        f"The library's index, {index_path(cache)}, cannot be used: {why}. "
        "Check the disk's free space and the file's permissions.",
    )
