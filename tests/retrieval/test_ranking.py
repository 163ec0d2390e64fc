"""What a guess adds, when an answer is weak or short, and which kinds of text come first."""

import pytest

from gateway.extract.job import Job
from gateway.extract.reading import read
from gateway.retrieval.analysis.analysis import analyse
from gateway.retrieval.answering import Ranking
from gateway.retrieval.candidate import Candidate
from gateway.retrieval.passages import Source
from gateway.retrieval.query import Query
from rig.ranking import FILLER, ask, json_source, markdown, passages, text

BLEEDING = "Turn the brass key to bleed trapped air from a radiator."
SCHEDULE = "The timer sets the hours during which the boiler fires."
MANUAL = f"{FILLER}## Bleeding\n\n{BLEEDING}\n\n{FILLER}## Schedule\n\n{SCHEDULE}\n\n{FILLER}"


def answer(question, expect="", room=3000):
    source = markdown(MANUAL)
    found = Ranking([Candidate(source, analyse(source))], Query(question, expect), None).answer(room, [0])
    return [MANUAL[each.start : each.end] for each in found.passages], found.verdict


def test_a_guess_finds_an_answer_that_shares_no_word_with_the_question():
    question = "Why is my heater gurgling and cold at the top?"
    assert (BLEEDING in answer(question)[0], BLEEDING in answer(question, "bleed radiator air valve")[0]) == (
        False,
        True,
    )


def test_a_wrong_guess_does_not_push_out_the_questions_own_answer():
    found, verdict = answer("How do I bleed a radiator?", "timer hours boiler fires schedule")
    assert (BLEEDING in found, verdict.is_weak) == (True, False)


def test_a_clear_answer_ends_the_reply_though_other_chunks_match():
    assert answer("Which key bleeds trapped air from the radiator by the gravel?")[0] == [BLEEDING]


@pytest.mark.parametrize("expect", ["", "Bluetooth pairing boiler timer"])
def test_a_question_that_the_text_does_not_answer_is_weak_and_names_its_missing_words(expect):
    _, verdict = answer("Can the boiler timer pair with Alexa over Bluetooth?", expect)
    assert (verdict.is_weak, verdict.not_found) == (True, ("pair", "Alexa", "Bluetooth"))


def test_one_common_word_in_the_text_does_not_make_an_answer():
    source = markdown(f"{FILLER * 10}## Points\n\nEach point on the map is a starting point.\n")
    found = Ranking([Candidate(source, analyse(source))], Query("What is the boiling point of ethanol?"), None)
    assert (found.answer(3000, [0]).passages, found.answer(3000, [0]).verdict.is_weak) == ([], True)


def test_prose_comes_before_a_source_listing_and_an_index():
    code = "".join(f"def bleed_{n}(radiator):\n    # Bleed the radiator of air.\n    return {n}\n\n" for n in range(40))
    index = "".join(f"- [bleed radiator {n}](/{n})\n" for n in range(40))
    sources = [markdown(f"# Source\n\n```python\n{code}```"), markdown(f"# Index\n\n{index}"), markdown(MANUAL)]
    assert [each.source for each in passages(sources, "How do I bleed a radiator?", room=120)] == [2]


def test_a_key_that_every_record_has_does_not_fill_the_reply():
    versions = {f"1.{n}.0": {"name": "tides", "version": f"1.{n}.0", "readme": "Tables. " * 60} for n in range(90)}
    found = ask(json_source({"dist-tags": {"latest": "1.89.0"}, "versions": versions}), "what is the latest version?")
    assert "1.89.0" in dict(found)["/dist-tags"]
    assert len(found) <= 6


def test_a_json_passage_brings_what_its_references_point_to():
    paths = {f"/beds/{n}": {"get": {"summary": f"Read bed {n}. " * 30}} for n in range(30)}
    paths["/berths"] = {"post": {"summary": "Reserve a berth", "requestBody": {"$ref": "#/components/Stay"}}}
    components = {"Stay": {"required": ["vessel", "nights"]}, "Other": {"description": "Unused. " * 60}}
    assert "vessel" in text(json_source({"paths": paths, "components": components}), "how do I reserve a berth?")


def test_an_error_message_finds_the_entry_that_it_names(python_docs):
    sources = []
    for name in ("runner", "eventloop", "task", "dev", "llapi-index"):
        page = read(Job("http://site.test/", "text/html"), (python_docs / f"library/asyncio-{name}.html").read_bytes())
        sources.append(Source(name, page.content, page.headings, page.title, sections=page.sections))
    found = passages(sources, "RuntimeError: asyncio.run() cannot be called from a running event loop", 2000)
    quoted = " ".join(sources[each.source].content[each.start : each.end] for each in found)
    assert "cannot be called when another asyncio event loop is running" in quoted
