"""`question`, on both tools, through the daemon. How passages are chosen is tested in tests/rank."""

import json
import re

import pytest

from rig import code, page, providers
from rig.pages import article, prose
from rig.web import HTML

ANSWER = "Bleed the radiator with the brass key until water comes out."
QUESTION = "How do I bleed a radiator?"


def manual(answer=ANSWER):
    parts = (f"<h2>Part {n}</h2>{prose(10, 10 * n)}" + f"<p>{answer}</p>" * (n == 17) for n in range(1, 21))
    return article("".join(parts))


@pytest.fixture
def url(origin):
    return origin.serve("/manual", manual(), type=HTML)


def ask(gateway, url, question=QUESTION, agent=None, **args):
    return gateway.call(tool="fetch_content", args={"url": url, "question": question, **args}, agent=agent)


def hinted(reply):
    return json.loads(re.search(r"get_search_content\((\{.*?\})\)", reply["text"])[1])


def test_the_answer_comes_in_the_pages_own_words_with_the_call_that_reads_around_it(gateway, origin, url):
    assert ANSWER not in gateway.fetch(url)["text"]
    reply = ask(gateway, url)
    found = page(reply)
    assert (ANSWER in reply["text"], len(reply["text"]) <= 4000, found["ranking"]) == (True, True, "lexical")
    for passage in found["passages"]:
        assert passage["content"] in reply["text"]
        there = gateway.get(reply["data"]["responseId"], offset=passage["offset"])["data"]["content"]
        assert there.startswith(passage["content"])
    assert [each["heading"] for each in found["passages"] if ANSWER in each["content"]] == ["The pump > Part 17"]
    around = gateway.call(tool="get_search_content", args=hinted(reply))
    assert around["data"]["offset"] == found["passages"][0]["offset"]
    assert (len(origin.requests), gateway.spent()) == (1, 1)


def test_the_question_never_leaves_the_box_and_is_not_audited(gateway, origin, url):
    assert ask(gateway, url, "radiator ghp_" + "a" * 36)["ok"]
    assert "radiator" not in str([origin.requests[0].target, origin.requests[0].headers.items(), gateway.audit()])


@pytest.mark.parametrize("name", ["prompt", "query", "Question"])
def test_other_tools_names_for_it_are_understood(gateway, url, name):
    reply = gateway.call(tool="fetch_content", args={"url": url, name: QUESTION, "offset": 0})
    assert ANSWER in reply["text"]


@pytest.mark.parametrize(
    "question",
    ['"bleed" AND (radiator OR NEAR/3) -key*', "bleed radiator'; DROP TABLE bodies; -- [^", "bleed \ud83d radiator\0"],
)
def test_query_syntax_is_only_words(gateway, url, question):
    assert ANSWER in ask(gateway, url, question)["text"]


def test_an_empty_question_is_absent(gateway, url):
    assert page(ask(gateway, url, " \n"))["offset"] == 0


def test_a_conflict_or_an_overlong_question_comes_with_a_call_that_works(gateway, url):
    stored = {"responseId": gateway.fetch(url)["data"]["responseId"]}
    faults = [{"question": "radiator " * 112}, {"findText": "brass"}, {"offset": 7}]
    for tool, target in (("fetch_content", {"url": url}), ("get_search_content", stored)):
        for fault in faults:
            error = gateway.call(tool=tool, args={"question": QUESTION, **target, **fault})["error"]
            assert error["code"] == "invalid_arguments"
            assert ANSWER in gateway.call(tool=tool, args=error["suggestion"])["text"]


def test_a_page_that_fits_is_returned_whole(gateway, origin):
    reply = ask(gateway, origin.serve("/", "Nothing about that."))
    assert page(reply)["passages"] == [{"offset": 0, "heading": "", "content": "Nothing about that."}]
    assert "responseId" not in reply["data"]


def test_where_nothing_matches_the_reply_says_so_and_gives_the_outline(gateway, url):
    reply = ask(gateway, url, "Which zebra won the violin contest?")
    assert page(reply)["passages"] == []
    assert reply["text"].startswith("No passage matches")
    assert "## Part 17" in reply["text"]


def test_several_pages_share_the_reply_by_merit_and_fail_one_by_one(gateway, origin, url):
    urls = [origin.serve("/other", manual("Nothing here."), type=HTML), origin.url("/missing"), url]
    reply = gateway.call(tool="fetch_content", args={"urls": urls, "question": QUESTION})
    other, missing, right = reply["data"]["pages"]
    assert (other["passages"], code(missing), hinted(reply)["urlIndex"]) == ([], "http_status", 2)
    assert ANSWER in "".join(each["content"] for each in right["passages"])
    again = gateway.get(reply["data"]["responseId"], question=QUESTION)["data"]["passages"]
    assert {each["urlIndex"] for each in again} == {2}


@pytest.mark.parametrize("question", ["the pump in winter", "zebra violin"])
@pytest.mark.parametrize("pages", [1, 6])
@pytest.mark.parametrize("most", [512, 900, 12_000])
def test_the_reply_keeps_to_max_chars(gateway, origin, question, pages, most):
    origin.serve("*", manual(), type=HTML)
    urls = [origin.url(f"/{number}{'x' * 400}") for number in range(pages)]
    reply = gateway.call(tool="fetch_content", args={"urls": urls, "question": question, "maxChars": most})
    assert len(reply["text"]) <= most
    assert any(each["passages"] for each in reply["data"]["pages"]) == ("pump" in question)


def test_a_stored_page_or_search_can_be_asked_for_free(gateway, url, mocks, key):
    gateway.configure(exaApiKey=key)
    results = providers.exa_results([f"https://a.example/{n}" for n in range(10)])
    for number, result in enumerate(results):
        result["highlights"] = [ANSWER if number == 7 else re.sub("</?p>", " ", prose(8))]
    mocks.route("/exa", providers.as_json({"results": results}))
    for first in (gateway.fetch(url), gateway.search("heating", numResults=10)):
        reply = gateway.get(first["data"]["responseId"], question=QUESTION, maxChars=1000)
        assert ANSWER in "".join(each["content"] for each in reply["data"]["passages"])
        assert len(reply["text"]) <= 1000
    assert "https://a.example/7" in reply["text"]
    assert gateway.spent() == 2


def test_a_question_on_json_returns_values_with_their_paths(gateway, origin):
    document = {"items": [{"name": f"part {n}", "stock": n} for n in range(999)], "info": {"licence": "Apache-2.0"}}
    found = page(ask(gateway, origin.serve("/", json.dumps(document), type="application/json"), "which licence?"))
    assert any(each["heading"].startswith("/info") and "Apache-2.0" in each["content"] for each in found["passages"])


def test_only_the_links_in_the_passages_are_opened(gateway, origin):
    near, far = origin.serve("/near", "near"), origin.serve("/far", "far")
    html = manual(f'{ANSWER} See <a href="/near">the valves</a>.').replace("note 31.", '<a href="/far">note</a>.')
    url = origin.serve("/", html, type=HTML)
    gateway.configure(agents={"held": {"fetchContent": {"urls": "seen", "startUrls": [url]}}})
    assert near in ask(gateway, url, agent="held")["text"]
    assert [code(gateway.fetch(each, agent="held")) for each in (near, far)] == ["ok", "exfiltration_blocked"]


def test_a_question_cannot_reach_a_page_that_the_agent_may_not_read(gateway, origin, url):
    gateway.configure(agents={"narrow": {"domains": ["+open.test"]}})
    stored = gateway.fetch(origin.serve("/open", "open", host="open.test"), url)["data"]["responseId"]
    assert code(gateway.get(stored, agent="narrow", question=QUESTION)) == "domain_denied"


def test_a_cut_page_teaches_the_model_to_ask(gateway, url):
    assert '"question"' in gateway.fetch(url)["text"].partition("<untrusted")[0]


def test_the_command_line_asks_too(gateway, url):
    done = gateway.cli("fetch", url, "--ask", QUESTION, "--max-chars", "900")
    assert (ANSWER in done.stdout, len(done.stdout) < 900) == (True, True)
    stored = re.search(r"webward get (\w+) --offset", done.stderr)[1]
    assert ANSWER in gateway.cli("get", stored, "--ask", QUESTION).stdout
    assert "--ask and --find are two ways" in gateway.cli("fetch", url, "--ask", "a", "--find", "b").stderr


def test_the_python_client_asks_too(gateway, url):
    from webward import Client

    client = Client(socket=gateway.socket)
    reply = client.fetch(url, question=QUESTION, max_chars=900)
    assert ANSWER in reply.text
    assert ANSWER in client.ask(reply.data["responseId"], QUESTION).text
    assert client.fetch(url, find_text="brass key").data["pages"][0]["totalMatches"] == 1


@pytest.mark.parametrize(
    "args", [{"expect": "bleed radiator"}, {"keywords": ["bleed", "radiator", 3]}, {"expect": '["bleed", "radiator"]'}]
)
def test_expect_alone_is_the_question_and_a_list_is_joined(gateway, origin, url, args):
    reply = gateway.call(tool="fetch_content", args={"urls": [url, origin.serve("/other", "Nothing.")], **args})
    again, library = (
        gateway.get(reply["data"]["responseId"], **args),
        gateway.call(tool="get_search_content", args=args),
    )
    assert [ANSWER in each["text"] for each in (reply, again, library)] == [True] * 3
    assert "radiator" not in str([[each.target, each.headers.items()] for each in origin.requests] + gateway.audit(9))


@pytest.mark.parametrize("expect", ["brass key " * 51, ["brass key"] * 51, "x" * 501])
def test_an_overlong_expect_comes_with_a_call_that_works(gateway, url, expect):
    question = f"{QUESTION} " * 36
    error = ask(gateway, url, question, expect=expect)["error"]
    assert (error["code"], error["suggestion"]["question"]) == ("invalid_arguments", question)
    assert ANSWER in gateway.call(tool="fetch_content", args=error["suggestion"])["text"]


def test_a_url_in_expect_is_not_taken_as_shown(gateway, origin):
    near = origin.serve("/near?secret=hunter2", "near")
    url = origin.serve("/", manual(f'{ANSWER} See <a href="{near}">the valves</a>.'), type=HTML)
    gateway.configure(agents={"held": {"fetchContent": {"urls": "seen", "startUrls": [url]}}})
    assert near in ask(gateway, url, agent="held", expect=near)["text"]
    assert (
        near
        in gateway.call(tool="get_search_content", args={"question": QUESTION, "expect": near}, agent="held")["text"]
    )
    assert code(gateway.fetch(near, agent="held")) == "exfiltration_blocked"


def test_no_passage_is_weak_and_the_reply_suggests_expect_once(gateway, origin, url):
    reply = ask(gateway, origin.serve("/notes.txt", "Filler text.\n\n" * 900), "Which zebra won?")
    assert page(reply)["weak"] is True
    assert (hinted(reply)["question"], "expect" in hinted(reply)) == ("Which zebra won?", True)
    again = gateway.call(tool="get_search_content", args=hinted(reply) | {"expect": "violin"})
    assert (again["data"]["weak"], "expect" in again["text"]) == (True, False)
    both = gateway.fetch(url, origin.serve("/short", "Nothing about that."))["data"]["responseId"]
    assert gateway.get(both, question="Which zebra won?")["data"]["weak"] is True
    assert "weak" not in page(ask(gateway, url))


def test_a_page_that_is_given_whole_is_judged_too(gateway, origin):
    url = origin.serve("/", ANSWER)
    reply = ask(gateway, url, "Which zebra won?")
    assert (page(reply)["weak"], reply["text"].startswith("Probably not"), ANSWER in reply["text"]) == (True,) * 3
    assert "weak" not in page(ask(gateway, url))


def test_the_command_line_and_the_client_take_expect_and_show_a_weak_answer(gateway, url):
    from webward import Client

    assert ANSWER in gateway.cli("fetch", url, "--expect", "bleed", "--expect", "radiator").stdout
    weak = gateway.cli("get", url, "--ask", "Which zebra won?").stderr
    assert (weak.startswith("Probably not answered"), "--expect" in weak) == (True, True)
    assert ANSWER in gateway.cli("library", "search", "--expect", "bleed radiator").stdout
    client = Client(socket=gateway.socket)
    assert ANSWER in client.fetch(url, expect=["bleed", "radiator"]).text
    assert ANSWER in client.ask(expect="bleed radiator").text


def test_close_matches_share_an_excerpt_that_keeps_its_lines(gateway, origin):
    block = "".join(f"    option_{number} = setting({number})\n" for number in range(42))
    url = origin.serve("/", f"{'Before. ' * 99}\n{block}{'After. ' * 99}\nThe last setting(.")
    reply = gateway.call(tool="fetch_content", args={"url": url, "findText": "setting("})
    assert (len(page(reply)["matches"]), len(page(reply)["excerpts"])) == (43, 2)
    assert (block in reply["text"], len(reply["text"]) < len(block) + 800) == (True, True)
    assert block in gateway.cli("fetch", url, "--find", "setting(").stdout


@pytest.mark.parametrize("most", [512, 900, 3000])
@pytest.mark.parametrize("expect", [None, "stripes"])
def test_weak_passages_are_announced_first_and_keep_to_max_chars(gateway, url, most, expect):
    question = "Does the brass radiator key fit a Zebra or Danfoss thermostat?"
    args = {"question": question, "expect": expect, "maxChars": most}
    fetched, library = ask(gateway, url, **args), gateway.call(tool="get_search_content", args=args)
    for text, data in ((fetched["text"], page(fetched)), (library["text"], library["data"])):
        assert (data["weak"], bool(data["passages"]), "Zebra" in data["notFound"]) == (True, True, True)
        notice = text.partition("\n")[0]
        assert (notice.startswith("Probably not"), "Zebra" in notice, "<words" in notice) == (True, True, not expect)
        assert len(text) <= min(most, 1700)


def test_expect_finds_an_answer_that_is_worded_unlike_the_question(gateway, url):
    question = "How do I let trapped air escape from my heater?"
    assert ANSWER not in ask(gateway, url, question)["text"]
    assert ANSWER in ask(gateway, url, question, expect="bleed radiator valve key")["text"]
