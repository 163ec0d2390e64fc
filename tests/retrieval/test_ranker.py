"""The ranker's workers, and the model."""

import asyncio
import os
import shutil
import signal
import sys
from contextlib import closing

import pytest

from gateway.retrieval import embedder, ranker, service
from gateway.retrieval.passages import Source
from gateway.retrieval.ranker import Ranker
from rig import processes
from rig.ranking import FILLER, markdown

ANSWER = "Passengers who feel nauseous should ask the steward for ginger tablets."
PAGE = markdown(f"{FILLER}## Aboard\n\n{ANSWER}\n\n## Docking\n\nThe zeppelin docks at the mast.\n")
REWORDED = "Any remedy against travel sickness?"


class Store(dict):
    async def embeddings(self, document_id, model_id):
        return self.get((document_id, model_id))

    async def store_embeddings(self, document_id, model_id, vectors):
        self[document_id, model_id] = vectors


def scenario(steps, store=None):
    async def run():
        with closing(Ranker(Store() if store is None else store)) as running:
            return await steps(running)

    return asyncio.run(run())


async def ask(running, question, source=PAGE, model=None, agent="a"):
    answer = await running.answer([source], question, room=110, agent=agent, model=model)
    return answer.ranking, [source.content[each.start : each.end] for each in answer.passages]


def workers(module="gateway.retrieval"):
    return processes.children(os.getpid(), module)


async def until(probe):
    async with asyncio.timeout(60):
        while not probe():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


@pytest.fixture
def patient(monkeypatch):
    """So that a busy machine does not turn a semantic answer into a lexical one."""
    monkeypatch.setattr(ranker, "EMBEDDING_WAIT_SECONDS", 60)


DOCKS = ("lexical", ["The zeppelin docks at the mast."])


@pytest.mark.slow
def test_a_worker_starts_on_first_need_and_ends_when_idle(monkeypatch):
    monkeypatch.setattr(service, "IDLE_SECONDS", 0.2)

    async def steps(running):
        await until(lambda: not workers())
        for _ in range(2):
            assert await ask(running, "zeppelin") == DOCKS
            assert len(workers()) == 1
            await until(lambda: not workers())

    scenario(steps)


def test_the_text_is_sent_once():
    async def steps(running):
        await ask(running, "zeppelin")
        blanked = Source(PAGE.id, " " * len(PAGE.content), [])
        [passage] = (await running.answer([blanked], "zeppelin", room=110, agent="a", model=None)).passages
        assert passage.heading == "Docking"

    scenario(steps)


def test_a_dead_worker_is_replaced():
    async def steps(running):
        await ask(running, "zeppelin")
        os.kill(*workers(), signal.SIGKILL)
        assert await ask(running, "zeppelin") == DOCKS

    scenario(steps)


def test_a_caller_that_gives_up_leaves_no_reply_for_the_next():
    async def steps(running):
        abandoned = asyncio.create_task(ask(running, "ginger"))
        await until(workers)
        abandoned.cancel()
        assert await ask(running, "zeppelin") == DOCKS

    scenario(steps)


def test_a_large_page_holds_up_no_small_one():
    async def steps(running):
        large = asyncio.create_task(ask(running, "zeppelin", markdown(FILLER * 200 + PAGE.content, "large")))
        await until(workers)
        os.kill(stopped := workers()[0], signal.SIGSTOP)
        assert await ask(running, "zeppelin", agent="b") == DOCKS
        assert not large.done()
        os.kill(stopped, signal.SIGCONT)
        assert await large == DOCKS

    scenario(steps)


def test_the_model_finds_an_answer_in_other_words_and_nothing_on_another_subject(model, patient):
    async def steps(running):
        assert await ask(running, REWORDED) == ("lexical", [])
        assert await ask(running, REWORDED, model=model) == ("semantic", [ANSWER])
        assert await ask(running, "Who painted the Mona Lisa?", model=model) == ("semantic", [])

    scenario(steps)


@pytest.mark.slow
def test_an_english_model_leaves_other_languages_alone(model, patient):
    german = markdown(
        "Die Gärtner haben das Beet gegossen, und sie sind nicht mehr da.\n\n" * 30 + "# A\n\nEin Luftschiff."
    )
    store = Store()
    assert scenario(lambda running: ask(running, "Luftschiffe", german, model), store) == (
        "lexical",
        ["Ein Luftschiff."],
    )
    assert not store
    assert scenario(lambda running: ask(running, "Где стоит zeppelin dock?", model=model)) == DOCKS


@pytest.mark.slow
def test_a_question_does_not_wait_for_slow_embeddings_which_finish_later(model, patient, monkeypatch):
    store = Store()

    async def steps(running):
        await ask(running, "zeppelin", markdown("Another page.", "other"), model)
        store.clear()
        os.kill(stopped := workers("index_worker")[0], signal.SIGSTOP)
        monkeypatch.setattr(ranker, "EMBEDDING_WAIT_SECONDS", 1)
        asking = asyncio.create_task(ask(running, "zeppelin", model=model))
        await asyncio.sleep(1.2)
        os.kill(stopped, signal.SIGCONT)
        assert await asking == DOCKS
        await until(lambda: store)

    scenario(steps, store)


@pytest.mark.slow
def test_stored_embeddings_are_used_until_the_model_changes(model, patient, tmp_path, monkeypatch):
    own, store = shutil.copytree(model, tmp_path / "own"), Store()
    scenario(lambda running: ask(running, REWORDED, model=str(own)), store)

    async def steps(running):
        with monkeypatch.context() as patch:
            patch.setattr(embedder, "MAX_AGENT_JOBS", 0)
            assert await ask(running, REWORDED, model=str(own)) == ("semantic", [ANSWER])
            (own / "tokenizer.json").write_bytes((own / "tokenizer.json").read_bytes() + b"\n")
            assert await ask(running, REWORDED, model=str(own)) == ("lexical", [])  # The queue has no place for it.
        assert await ask(running, REWORDED, model=str(own)) == ("semantic", [ANSWER])

    scenario(steps, store)
    assert len(store) == 2


@pytest.mark.parametrize("fault", ["missing", "broken", "no extra"])
def test_an_unusable_model_falls_back_to_lexical(fault, tmp_path, monkeypatch, patient):
    if fault == "broken":
        for name in ("model.onnx", "tokenizer.json"):
            (tmp_path / name).write_text("junk")
    if fault == "no extra":  # A worker takes its search path from the daemon.
        (tmp_path / "onnxruntime.py").write_text("raise ModuleNotFoundError(name='onnxruntime')")
        monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])

    async def steps(running):
        assert await ask(running, "zeppelin", model=str(tmp_path)) == DOCKS
        remedy = "install --force '.[semantic]'" if fault == "no extra" else "webward model add"
        assert remedy in await running.check_model(str(tmp_path))

    scenario(steps)
