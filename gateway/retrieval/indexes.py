"""The daemon's side of the index workers. A worker asks for a source's text only if it has no index of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import orjson

from gateway.common.subprocess_worker import Worker
from gateway.common.wire import Code, GatewayError, Json
from gateway.retrieval.passages import Answer, Passage, Source
from gateway.retrieval.service import Service, WorkerDiedError

_LARGE_CHARS = 600_000


@dataclass(frozen=True)
class Vectors:
    question: bytes
    """A vector for the whole question, and one for each of its clauses."""
    sources: Sequence[bytes]
    """Empty for a source that the model does not suit."""
    baseline: float
    """The similarity that the model gives to unrelated texts."""
    is_multilingual: bool


class Indexes:
    """Large sources have a worker of their own, so that indexing one holds up no question on a small one."""

    def __init__(self) -> None:
        self._small = Service("gateway.retrieval.index_worker")
        self._large = Service("gateway.retrieval.index_worker")

    async def answer(
        self, sources: Sequence[Source], question: str, room: int, vectors: Vectors | None, agent: str
    ) -> Answer:
        request: Json = {"op": "answer", "question": question, "room": room}
        if vectors:
            request["model"] = {"baseline": vectors.baseline, "multilingual": vectors.is_multilingual}
        reply = await self._ask(request, sources, [vectors.question, *vectors.sources] if vectors else [], agent)
        return Answer([Passage(**each) for each in reply["passages"]], "semantic" if reply["semantic"] else "lexical")

    async def texts_to_embed(self, source: Source, agent: str, *, is_multilingual: bool) -> list[str]:
        reply = await self._ask({"op": "texts", "multilingual": is_multilingual}, [source], [], agent)
        return list(reply["texts"])

    def close(self) -> None:
        self._small.close()
        self._large.close()

    async def _ask(self, request: Json, sources: Sequence[Source], attachments: list[bytes], agent: str) -> Json:
        by_id = {source.index_id: source for source in sources}

        async def exchange(worker: Worker) -> Json:
            worker.send(orjson.dumps({**request, "sources": [source.index_id for source in sources]}), *attachments)
            while "need" in (reply := orjson.loads(await worker.receive())):
                source = by_id[reply["need"]]
                facts = {"headings": list(source.headings), "title": source.title, "is_json": source.is_json}
                facts |= {"sections": list(source.sections), "left_out": source.left_out}
                worker.send(orjson.dumps(facts), source.content.encode(errors="surrogatepass"))
            return dict(reply)

        is_large = sum(len(source.content) + len(source.left_out) for source in sources) > _LARGE_CHARS
        try:
            return await (self._large if is_large else self._small).run(exchange, agent)
        except WorkerDiedError as error:
            raise GatewayError(
                Code.INTERNAL,
                "The process that ranks passages died or could not be started, perhaps for lack of memory. "
                "Try again, or use findText in place of question.",
            ) from error
