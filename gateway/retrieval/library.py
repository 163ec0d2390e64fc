"""The daemon's entry point to the library's index. All the work is done in worker processes."""

import asyncio
import time
from collections.abc import Mapping, Sequence

from gateway.common.wire import GatewayError, Json
from gateway.retrieval.found import Candidates, Found, FoundText
from gateway.retrieval.indexes import Vectors
from gateway.retrieval.passages import Passage
from gateway.retrieval.ranker import Ranker
from gateway.retrieval.requests import send
from gateway.retrieval.service import Service
from gateway.retrieval.upkeep import Upkeep
from gateway.state.cache import Cache

INDEXING_WAIT_SECONDS = 5
"""The longest that a question waits for its caller's newest texts to be indexed."""


class Library:
    def __init__(self, cache: Cache, ranker: Ranker) -> None:
        self._cache, self._ranker = cache, ranker
        self._reader = Service("gateway.retrieval.reader")
        self._upkeep = Upkeep(cache)

    async def find(self, text_ids: Sequence[int], question: str, agent: str) -> Candidates:
        """The parts of these texts, which come newest first, that are most likely to answer the question.

        Texts that the file lacks are indexed first, in short steps between which other agents get their turn.
        """
        question, give_up = question.encode(errors="replace").decode(), time.monotonic() + INDEXING_WAIT_SECONDS
        request = {
            "op": "find",
            "question": question,
            "texts": text_ids,
            "library_version": self._cache.library_version,
        }
        while True:
            reply = await self._send(request | {"may_wait": time.monotonic() < give_up}, agent)
            if reply["is_behind"]:
                self._upkeep.want(at_once=bool(reply.get("has_more") or reply.get("unsearched")))
            if "candidates" in reply:
                return Candidates(question, {each[0]: each for each in reply["candidates"]}, reply["unsearched"])
            if not reply["has_more"]:
                try:
                    await asyncio.wait_for(self._upkeep.add(reply["huge"], agent), give_up - time.monotonic())
                except (TimeoutError, GatewayError):
                    give_up = 0

    async def pick(
        self, candidates: Candidates, room: int, headers: Mapping[int, int], agent: str, model: str | None
    ) -> Found:
        """The best passages, from the texts in `headers`, which has the room that each takes beside its title."""
        if not (ids := list(headers)):
            return Found([])
        request: Json = {"question": candidates.question, "candidates": [candidates.by_id[each] for each in ids]}
        attachments = []
        if model and (vectors := await self._vectors(request, model, agent)):
            request["baseline"], attachments = vectors.baseline, [vectors.question, *vectors.sources]
        request |= {"op": "pick", "room": room, "headers": list(headers.values())}
        reply = await self._send(request, agent, attachments)
        if reply["retiring"]:
            await self._reader.retire(agent)
        texts = [FoundText(text_id, title, []) for text_id, title in zip(ids, reply["titles"], strict=True)]
        for fields, content in zip(reply["passages"], reply["contents"], strict=True):
            texts[fields["source"]].passages.append((Passage(**fields), content))
        return Found([texts[each] for each in reply["order"]], "semantic" if reply["semantic"] else "lexical")

    async def wait_until_indexed(self) -> None:
        """Returns when the index has all that is in the library now. Raises GatewayError if the disk refuses."""
        await self._upkeep.add_all()

    async def purge(self) -> None:
        """Returns when nothing that has left the library is in the index's files."""
        await self._upkeep.erase()

    async def start_afresh(self) -> None:
        """A store of pages is a new file, and the workers still have the old one open."""
        self.close()
        self._upkeep = Upkeep(self._cache)
        await self.purge()

    def tend(self) -> None:
        """Called often, by the daemon's maintenance."""
        self._upkeep.tend()

    def close(self) -> None:
        self._upkeep.close()
        self._reader.close()

    async def _vectors(self, request: Json, model: str, agent: str) -> Vectors | None:
        async def texts(is_multilingual: bool) -> list[list[str]]:
            return list((await self._send(request | {"op": "texts", "multilingual": is_multilingual}, agent))["texts"])

        return await self._ranker.excerpt_vectors(texts, request["question"], model, agent)

    async def _send(self, request: Json, agent: str, attachments: Sequence[bytes] = ()) -> Json:
        return await self._upkeep.mending(lambda: send(self._reader, self._cache, request, agent, attachments))
