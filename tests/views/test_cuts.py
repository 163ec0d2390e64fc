"""A view reaches all of a text, or says what it left and how to get it."""

import asyncio
import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from gateway.extract.job import MAX_ANCHORS, MAX_TEXT_CHARS
from gateway.retrieval.analysis.analysis import analyse
from gateway.retrieval.answering import Ranking
from gateway.retrieval.candidate import Candidate
from gateway.retrieval.query import Query
from gateway.retrieval.similarity import Similarity
from rig import eventually, numbered, page
from rig.pages import article, in_a_site, prose
from rig.ranking import FILLER, markdown
from rig.web import HTML
from webward import AsyncClient, Client, FailedError

PORT = "The pump's controller listens on port 8443."
QUESTION = "Which port does the controller listen on?"


def fetch(gateway, *urls, **args):
    return gateway.call(tool="fetch_content", args={"urls": urls, **args})


def with_aside(paragraphs, aside=PORT):
    html = in_a_site(f"<article><h1>The pump</h1>{prose(paragraphs)}</article>")
    return html.replace("<h3>Popular</h3>", f"<p>{aside}</p>")


@pytest.fixture(scope="module")
def large_json():
    return json.dumps({"paths": ["w" * 700] * 7500, "components": {"per-page": {"about": "Results in a batch"}}})


@pytest.fixture
def outgrown(origin):
    """A small page whose links, once they are made absolute, pass the bound on a text."""
    text = "# Top\n\n" + "[a](b)\n\n" * (MAX_TEXT_CHARS // 4000) + "# Last\n\nzebra\n"
    return origin.serve(f"/{'p' * 4000}/page", text, type="text/markdown")


@pytest.mark.slow
def test_a_pointer_a_literal_and_a_question_reach_the_end_of_a_large_file(gateway, origin, large_json):
    url = origin.serve("/api.json", large_json, type="application/json")
    assert json.loads(page(fetch(gateway, f"{url}#/components/per-page"))["content"]) == {"about": "Results in a batch"}
    assert page(fetch(gateway, url, findText="in a batch"))["totalMatches"] == 1
    assert "Results in a batch" in fetch(gateway, url, question="How many results in a batch?")["text"]


@pytest.mark.slow
def test_all_of_a_large_file_is_printed_in_few_calls(gateway, origin, large_json):
    url = origin.serve("/api.json", large_json, type="application/json")
    is_whole = gateway.cli("fetch", "--format", "raw", "--all", url).stdout == large_json
    assert is_whole
    assert sum(row["target"] == url for row in gateway.audit(100)) == 7


def test_the_python_clients_give_all_of_a_text(gateway, origin):
    url = origin.serve("/", text := numbered(2000)) + "#L500"
    assert Client(socket=gateway.socket).fetch_all(url) == text
    assert asyncio.run(AsyncClient(socket=gateway.socket).fetch_all(url, format="raw")) == text


@pytest.mark.slow
def test_all_of_a_text_that_was_cut_is_a_failure(gateway, outgrown):
    for command in ("fetch", "get"):
        done = gateway.cli(command, "--all", outgrown)
        assert (bool(done.returncode), len(done.stdout), "of a longer text" in done.stderr) == (True, 0, True)
    with pytest.raises(FailedError, match="of a longer text"):
        Client(socket=gateway.socket).fetch_all(outgrown)


@pytest.mark.slow
def test_every_view_of_a_text_that_was_cut_says_so(gateway, outgrown):
    missed = fetch(gateway, f"{outgrown}#last")
    assert "The part that was kept has no #" in missed["text"]
    stored = missed["data"]["responseId"]
    end = {"offset": MAX_TEXT_CHARS - 9}
    for most, view in [(512, end), (4000, end), (900, end | {"findText": "zebra"}), (512, {"question": "zebra"})]:
        reply = gateway.get(stored, maxChars=most, **view)
        assert reply["data"]["truncated"]
        assert "of a longer text" in reply["text"] or "] truncated, " in reply["text"]
        assert len(reply["text"]) <= most


@pytest.mark.slow
def test_the_library_says_that_a_text_was_cut(gateway, origin):
    text = "# Top\n\nThe zebra grazes at dawn.\n\n" + "[a](b)\n\n" * (MAX_TEXT_CHARS // 4000)
    fetch(gateway, origin.serve(f"/{'p' * 4000}/page", text, type="text/markdown"))
    ask = partial(gateway.kept, question="When does the zebra graze?", maxChars=900)
    eventually(lambda: ask()["data"]["passages"])
    reply = ask()
    assert reply["data"]["passages"][0]["truncated"]
    assert "of a longer text" in reply["text"]
    assert len(reply["text"]) <= 900
    assert "of a longer text" in gateway.cli("library", "search", "zebra").stdout


@pytest.mark.parametrize("most", [512, 700, 900, 4000])
def test_a_missing_fragment_is_named_in_a_reply_of_any_size(gateway, origin, most):
    reply = fetch(gateway, origin.serve(f"/{'p' * 250}", numbered(500)) + "#nowhere", maxChars=most)
    assert "has no #nowhere" in reply["text"] or "fragment not found" in reply["text"]
    assert page(reply)["fragmentNotFound"]


def test_the_command_line_names_a_missing_fragment_that_nothing_resembles(gateway, origin):
    assert "was not found" in gateway.cli("fetch", origin.serve("/", "Short.") + "#nowhere").stderr


def test_a_pointer_may_be_long(gateway, origin):
    url = origin.serve("/", json.dumps({"k" * 600: 7}), type="application/json")
    assert page(fetch(gateway, f"{url}#/{'k' * 600}"))["content"] == "7"


@pytest.mark.slow
def test_a_heading_past_the_limit_is_not_said_to_be_absent(gateway, origin):
    url = origin.serve("/a.md", "# h\n" * MAX_ANCHORS + "# Last\n")
    text = fetch(gateway, f"{url}#last")["text"]
    assert ("has no #" in text, "that were kept" in text, '"findText"' in text) == (False, True, True)


def test_an_outline_of_a_sample_of_keys_says_so(gateway, origin):
    url = origin.serve("/", json.dumps(["word " * 80] * 200), type="application/json")
    assert "Outline (in part" in fetch(gateway, url)["text"]


def test_following_next_offset_gives_every_match(gateway, origin):
    reply = fetch(gateway, origin.serve("/", article(prose(150, 10) + "<p>The helpdesk has this note.</p>"), type=HTML))
    stored, total = reply["data"]["responseId"], page(reply)["totalChars"]
    replies = [gateway.get(stored, findText="this is note")]
    while offset := replies[-1]["data"].get("nextOffset"):
        assert f'"offset":{offset}.' in replies[-1]["text"]
        replies.append(gateway.get(stored, findText="this is note", offset=offset))
    offsets = [match["offset"] for each in replies for match in each["data"]["matches"]]
    assert len(offsets) == len(set(offsets)) == replies[0]["data"]["totalMatches"] == 157

    both = gateway.get(stored, findText="helpdesk")
    assert ("1 more in left-out text" in both["text"], both["data"]["nextOffset"]) == (True, total)
    assert "555-0199" in gateway.get(stored, findText="helpdesk", offset=total)["text"]


@pytest.mark.parametrize("paragraphs", [6, 100])
def test_a_question_reaches_the_text_that_was_left_out(gateway, origin, paragraphs):
    url = origin.serve("/", with_aside(paragraphs), type=HTML)
    assert PORT not in page(fetch(gateway, url))["content"]
    reply = fetch(gateway, url, question=QUESTION)
    assert (PORT in reply["text"], "whole" in reply["text"].partition("\n")[0]) == (True, False)
    assert any(PORT in each["content"] for each in page(reply)["leftOutPassages"])
    assert PORT in gateway.cli("fetch", url, "--ask", QUESTION).stdout
    assert all(len(fetch(gateway, url, question=QUESTION, maxChars=most)["text"]) <= most for most in (512, 1500))


def test_left_out_text_competes_with_content_that_the_model_finds_similar():
    analysis = analyse(source := replace(markdown(FILLER), left_out=PORT))
    similarity = Similarity(range(analysis.content_chunks), np.eye(1, analysis.content_chunks)[0] * 4, best=0.3)
    answer = Ranking([Candidate(source, analysis)], Query(QUESTION), None).answer(1000, [0], [similarity])
    assert PORT in [(source.content + source.left_out)[each.start : each.end] for each in answer.passages]


def test_menus_that_do_not_match_stay_out_of_an_answer(gateway, origin):
    reply = fetch(gateway, origin.serve("/", with_aside(100), type=HTML), question="Where are the pump's spare seals?")
    assert ("Spare seals" in reply["text"], "Menu entry 40" in reply["text"]) == (True, False)


def test_pages_with_the_same_content_keep_their_own_left_out_text(gateway, origin):
    other = "Nothing here. " * 30 + PORT.replace("8443", "9000")
    assert "8443" in fetch(gateway, origin.serve("/a", with_aside(100), type=HTML), question=QUESTION)["text"]
    assert "9000" in fetch(gateway, origin.serve("/b", with_aside(100, other), type=HTML), question=QUESTION)["text"]


@pytest.mark.slow
def test_no_passage_matches_says_that_the_page_was_cut(gateway, outgrown):
    assert "was cut" in fetch(gateway, outgrown, question="zebra")["text"].partition("\n")[0]
    for argument in ("question", "findText"):
        assert "1 page that had to be cut" in gateway.call(tool="get_search_content", args={argument: "zebra"})["text"]
