"""One request to either of the library's workers."""

from collections.abc import Sequence
from pathlib import Path

import orjson

from gateway.common.subprocess_worker import Worker
from gateway.common.wire import Code, GatewayError, Json
from gateway.retrieval.files import UnreadableCacheError, UnusableIndexError, index_path
from gateway.retrieval.service import Service, WorkerDiedError
from gateway.state.cache import Cache


def store_paths(cache: Cache) -> list[str]:
    return [str(cache.path), str(cache.collections_path)]


async def send(service: Service, cache: Cache, request: Json, agent: str, attachments: Sequence[bytes] = ()) -> Json:
    async def exchange(worker: Worker) -> Json:
        worker.send(
            orjson.dumps({"index": str(index_path(cache.path)), "stores": store_paths(cache), **request}), *attachments
        )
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
    if "unreadable" in reply:
        raise UnreadableCacheError
    if "fault" in reply:
        raise disk_fault(cache.path, reply["fault"])
    return reply


def disk_fault(cache: Path, why: object) -> GatewayError:
    return GatewayError(
        Code.INTERNAL,
        f"The library's index, {index_path(cache)}, cannot be used: {why}. "
        "Check the disk's free space and the file's permissions.",
    )
