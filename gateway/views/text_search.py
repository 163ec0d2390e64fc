"""All the work that a view may ask of the daemon: searches of a text, which workers do in one agent's turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gateway.extract.pool import Pool
from gateway.retrieval.engine import Engine, Texts
from gateway.retrieval.found import Room
from gateway.retrieval.passages import Answer, Source
from gateway.retrieval.query import Query, Verdict


@dataclass(slots=True)
class TextSearch:
    _workers: Pool
    _engine: Engine
    _agent: str
    _model: str | None

    async def run(self, task: str, arguments: Sequence[object], text: str = "") -> Any:
        """The result of one of the extraction worker's tasks on `text`."""
        return await self._workers.run(task, arguments, text.encode(), self._agent)

    async def ask(
        self, sources: Sequence[Source], query: Query, room: int, headers: Sequence[int] | None = None
    ) -> tuple[Answer, Verdict]:
        """`headers` is as in a `Room`."""
        found = await self._engine.ask(
            Texts(in_hand=sources), query, Room(room, headers), agent=self._agent, model=self._model
        )
        passages = [passage for text in sorted(found.texts, key=lambda text: text.id) for passage, _ in text.passages]
        return Answer(passages, found.ranking, found.verdict, [text.id for text in found.texts]), found.verdict
