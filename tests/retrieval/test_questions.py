"""Questions to the library, through the socket."""

import json
import re

import pytest

from gateway.retrieval.candidates import MOST_TEXTS
from rig import code, eventually
from rig.library import KETTLE, PUMP, ask, keep, manual, urls
from webward import Client


def test_a_question_alone_finds_the_page_just_fetched_for_free(gateway, origin):
    keep(gateway, origin, "/kettle", manual("Kettles", KETTLE))
    assert urls(ask(gateway, "How do I descale the kettle?")) == [origin.url("/kettle")]
    url = keep(gateway, origin, "/pump", content := manual("Pumps", PUMP))
    before = gateway.spent(), len(origin.requests)

    reply = ask(gateway, "When should the impeller be greased?")

    [passage] = reply["data"]["passages"]
    assert (passage["url"], passage["title"], passage["heading"]) == (url, "Pumps", "Pumps > Care")
    assert PUMP in passage["content"]
    assert content[passage["offset"] :].startswith(passage["content"])
    assert (reply["data"]["ranking"], reply["data"]["searchedPages"]) == ("lexical", 2)
    assert (gateway.spent(), len(origin.requests)) == before
    [row] = gateway.audit()
    assert (row["tool"], row["decision"], row["target"]) == ("get_search_content", "allowed", f"library {url}")


def test_the_reply_marks_page_text_and_its_call_reads_around_the_passage(gateway, origin):
    keep(gateway, origin, "/pump", manual("Pumps", PUMP))
    reply = ask(gateway, "greasing the impeller", prefix="ww_")
    inside = re.search(r"<(untrusted-\w+)>\n(.*)\n</\1>", reply["text"], re.DOTALL)[2]
    assert inside.startswith("Title: Pumps\n")
    assert PUMP in inside
    args = json.loads(re.search(r"ww_get_search_content\((.*)\)", reply["text"])[1])
    read = gateway.call(tool="get_search_content", args=args)
    assert read["data"]["content"].startswith(reply["data"]["passages"][0]["content"])


@pytest.mark.parametrize("size", [512, 700, 1500, 4000])
def test_the_reply_is_within_max_chars_whatever_the_urls_and_titles(gateway, origin, size):
    for number in range(10):
        body = "\n\n".join(f"Impeller {number}-{n} is greased weekly. " + "It spins well. " * 20 for n in range(6))
        keep(gateway, origin, f"/{number}{'x' * 90 * number}", manual(f"{number} long title " * 12, body))
    reply = ask(gateway, "impeller greased", maxChars=size)
    assert size * 0.6 < len(reply["text"]) <= size
    assert all(passage["content"] in reply["text"] for passage in reply["data"]["passages"])


def test_it_says_when_the_library_is_empty_and_when_nothing_matches(gateway, origin):
    empty = ask(gateway, "impeller")
    assert empty["text"].startswith("The library has no page for this agent yet.")
    keep(gateway, origin, "/pump", manual("Pumps", PUMP))
    for question in ("Who painted the Sistine ceiling?", "the", "???", "\ud800"):
        reply = ask(gateway, question)
        assert reply["text"].startswith("No passage in the library (1 page) matches")
        assert reply["data"]["passages"] == empty["data"]["passages"] == []


@pytest.mark.parametrize(
    "question", ['"impeller', "impeller AND NOT (greased", "greased:impeller* ^ NEAR(", "impeller\0"]
)
def test_a_question_has_no_syntax(gateway, origin, question):
    url = keep(gateway, origin, "/pump", manual("Pumps", PUMP))
    assert urls(ask(gateway, question)) == [url]


def test_languages_identifiers_and_json_are_found_side_by_side(gateway, origin):
    german = "Die Verbindungen werden nach einer Stunde geschlossen, wenn sie nicht mehr in der Liste sind. " * 3
    pages = {
        "Wann wird eine Verbindung getrennt oder geschlossen?": f"# Netz\n\n{german}",
        "データベースの接続を閉じる": "# 設定\n\n使われていないデータベースの接続は、一時間後に閉じられます。",
        "ошибка памяти": "# Память\n\nЕсли вы видите ошибки в памяти, то это не всегда значит, что она неисправна.",
        "maxWalSize": manual("Settings", "`max_wal_size` bounds the log."),
        "what does ->> do": manual("Operators", "The `->>` operator gives a field as text."),
    }
    kept = {question: keep(gateway, origin, f"/{n}", text) for n, (question, text) in enumerate(pages.items())}
    gateway.fetch(origin.serve("/api", '{"limits": {"burstQuota": 17}, "name": "x"}', type="application/json"))
    for question, url in kept.items():
        assert urls(ask(gateway, question))[0] == url, question
    passage = ask(gateway, "burst quota")["data"]["passages"][0]
    assert (passage["heading"], passage["content"]) == ("/limits", '{"burstQuota": 17}')


def test_domain_filter_narrows_the_pages(gateway, origin):
    one = keep(gateway, origin, "/a", manual("Pumps", PUMP), host="docs.one.test")
    two = keep(gateway, origin, "/b", manual("More pumps", PUMP), host="two.test")
    assert set(urls(ask(gateway, "impeller"))) == {one, two}
    assert urls(ask(gateway, "impeller", domainFilter=["ONE.test"])) == [one]
    assert urls(ask(gateway, "impeller", domainFilter="-one.test")) == [two]
    assert "no page for this agent within domainFilter" in ask(gateway, "impeller", domainFilter=["x.test"])["text"]


@pytest.mark.parametrize(
    ("args", "mended"),
    [
        ({"question": "pump", "domainFilter": ["*.a.test"]}, {"question": "pump", "domainFilter": ["a.test"]}),
        ({"question": "pump", "offset": 5}, {"question": "pump"}),
        ({"findText": "pump", "offset": 5}, {"findText": "pump"}),
        ({"query": "pump"}, {"question": "pump"}),
        ({"url": "http://a.test/", "domainFilter": ["a.test"]}, {"url": "http://a.test/"}),
    ],
)
def test_a_wrong_call_gets_one_that_would_work(gateway, args, mended):
    reply = gateway.call(tool="get_search_content", args=args)
    assert (code(reply), reply["error"]["suggestion"]) == ("invalid_arguments", mended)


def test_the_model_takes_part(gateway, origin, model):
    gateway.configure(answers={"model": model})
    url = keep(gateway, origin, "/pump", manual("Pumps", PUMP))
    keep(gateway, origin, "/kettle", manual("Kettles", KETTLE))

    def semantic():
        reply = ask(gateway, "How often does the impeller need lubricant?")
        return reply["data"]["ranking"] == "semantic" and reply

    assert urls(eventually(semantic, 60))[0] == url


def test_the_python_client_asks_without_an_id(gateway, origin):
    url = keep(gateway, origin, "/pump", manual("Pumps", PUMP))
    client = Client(profile=gateway.profile)
    for reply in (client.ask("impeller"), client.ask(question="impeller", domain_filter=["site.test"])):
        assert reply.data["passages"][0]["url"] == url


@pytest.mark.slow
def test_the_operator_searches_all_pages_or_an_agents(gateway, origin):
    gateway.configure(agents={"coder": {}, "other": {}})
    assert "webward library add" in gateway.cli("library", "search", "impeller").stderr
    url = keep(gateway, origin, "/pump", manual("Pumps", PUMP), agent="coder")
    for options in ((), ("--agent", "Coder"), ("--domain", "site.test")):
        found = gateway.cli("library", "search", "greased", "impeller", *options)
        assert found.stdout.startswith(f"==> {url} <==\nPumps\n")
        assert PUMP in found.stdout
    assert gateway.cli("library", "search", "impeller", "--agent", "other").stdout == ""
    assert json.loads(gateway.cli("library", "search", "impeller", "--json").stdout)["passages"][0]["url"] == url
    assert gateway.cli("library", "search", " ").returncode == 2
    assert gateway.cli("library", "search", "impeller", "--domain", "a b").returncode == 2


def fill(gateway, origin, pages):
    for number in range(pages):
        keep(gateway, origin, f"/kettle{number}", f"# Kettle {number}\n\n{KETTLE}\n")


@pytest.mark.parametrize("other_pages", [0, MOST_TEXTS])
def test_a_question_of_73_words_is_answered_though_its_subject_comes_last(gateway, origin, other_pages):
    names = " ".join(f"{first}{last}ox" for first in "bcdfghjklm" for last in "aeiouyr")
    keep(gateway, origin, "/log", "".join(f"## Entry\n\nIt names {name}.\n\n" for name in names.split()))
    url = keep(gateway, origin, "/pump", manual("Pumps", PUMP))
    fill(gateway, origin, other_pages)
    assert url in urls(ask(gateway, f"{names} impeller greased spring"))


@pytest.mark.parametrize("other_pages", [0, MOST_TEXTS])
def test_not_found_names_only_words_that_stand_nowhere(gateway, origin, other_pages):
    care = "Since v2.7 it is read only, up to max_wal_size, with TLSv1.3. It needs any oil that you need."
    keep(gateway, origin, "/pump", manual("Pumps", care))
    fill(gateway, origin, other_pages)
    for question, missing in {
        "zebra giraffe": ["zebra", "giraffe"],
        "zebra needs any()": ["zebra"],
        "Is it read-only in 2.7, with 1.3 or 1.4?": ["1.4"],
        "wal_size or size_wal": ["size_wal"],
        "nginx的配置文件在哪里": ["nginx"],
    }.items():
        assert ask(gateway, question)["data"].get("notFound") == missing
