"""All the work that a view may ask of the daemon: searches of a text, which workers do in one agent's turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gateway.extract.pool import Pool
from gateway.retrieval.passages import Answer, Source
from gateway.retrieval.query import Query, Verdict
from gateway.retrieval.ranker import Ranker


@dataclass(slots=True)
class TextSearch:
    _workers: Pool
    _ranker: Ranker
    _agent: str
    _model: str | None

    async def run(self, task: str, arguments: Sequence[object], text: str = "") -> Any:
        """The result of one of the extraction worker's tasks on `text`."""
        return await self._workers.run(task, arguments, text.encode(), self._agent)

    async def ask(self, sources: Sequence[Source], query: Query, room: int) -> tuple[Answer, Verdict]:
        answer = await self._ranker.answer(sources, query.question, room=room, agent=self._agent, model=self._model)
        return answer, Verdict()
