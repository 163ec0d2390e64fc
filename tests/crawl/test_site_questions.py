"""fetch_content with scope "site"."""

import json

import pytest

from rig import code, page
from rig.sites import library, sitemap, word
from rig.web import HTML, redirect

ANSWER = "Turn the brass key until water comes out, to bleed a radiator of trapped air."
ASKED = {"question": "How do I bleed a radiator?", "expect": "bleed radiator key air valve"}
OTHER = "The timer sets the hours during which the boiler fires."


def listing(*links):
    return "<h1>Heating</h1><ul>" + "".join(f'<li><a href="{href}">{text}</a></li>' for href, text in links) + "</ul>"


@pytest.fixture
def manual(origin):
    """A front page with 30 chapters, of which one is about radiators and one about the timer."""
    texts = {f"c{n}.html": (f"Chapter {word(n)}", f"This chapter is about {word(n)}.") for n in range(28)}
    texts |= {"care.html": ("Bleeding radiators", ANSWER), "hours.html": ("The timer", OTHER)}
    for name, (title, text) in texts.items():
        origin.serve(f"/docs/{name}", f"<title>{title}</title><h1>{title}</h1><p>{text}</p>", type=HTML)
    return origin.serve("/docs/", listing(*((name, title) for name, (title, _) in texts.items())), type=HTML)


def ask(gateway, url, agent=None, run=None, **args):
    return gateway.call(tool="fetch_content", args={"url": url, "scope": "site", **ASKED, **args}, agent=agent, run=run)


def pages_asked(origin):
    return [each.target for each in origin.requests if each.target.endswith((".html", "/"))]


def test_the_likeliest_pages_are_read_and_only_they_are_paid_for(gateway, origin, manual):
    reply = ask(gateway, manual)
    data = reply["data"]
    assert (data["passages"][0]["url"], ANSWER in reply["text"], "weak" in data) == (f"{manual}care.html", True, False)
    assert sorted(data["pagesRead"]) == sorted(map(origin.url, pages_asked(origin)))
    assert gateway.spent() == len(data["pagesRead"]) <= 4
    audited = {row["target"] for row in gateway.audit(50) if row["agent"] == "default"}
    assert audited >= {origin.url(each.target) for each in origin.requests}


def test_what_was_read_is_kept_for_the_next_question_and_for_a_plain_fetch(gateway, origin, manual):
    gateway.configure(library={"scope": "box"}, agents={"a": {}, "b": {}})
    ask(gateway, manual, "a")
    spent = gateway.spent()
    again = ask(gateway, manual, "b")
    assert (ANSWER in again["text"], again["data"]["pagesRead"], gateway.spent()) == (True, [], spent)
    assert page(gateway.fetch(f"{manual}care.html"))["cached"]
    other = ask(gateway, manual, "b", question="What does the timer set?", expect="timer hours boiler")
    assert (OTHER in other["text"], origin.hits("/docs/")) == (True, 1)


def test_a_sentence_that_only_links_to_the_answer_is_followed(gateway, origin, manual):
    origin.serve("/docs/", '<p>The manual of the heating. See <a href="care.html">bleeding a radiator</a>.', type=HTML)
    assert ANSWER in ask(gateway, manual, expect=None)["text"]


def test_a_collection_answers_with_no_request(gateway, origin, manual):
    library(gateway, "add", manual)
    origin.requests.clear()
    assert (ANSWER in ask(gateway, manual)["text"], origin.requests) == (True, [])


@pytest.mark.parametrize("guide", ["llms.txt", "sitemap", "search index", "frames"])
def test_what_a_site_publishes_leads_to_a_page_that_no_link_names(gateway, origin, manual, guide):
    hidden = origin.serve("/docs/x/bleeding-radiators.html", f"<p>{ANSWER}</p>", type=HTML)
    front = listing(*((f"c{n}.html", f"Chapter {n}") for n in range(28)))
    if guide == "llms.txt":
        origin.serve("/llms.txt", f"# Heating\n\n- [Care]({hidden}): air in a radiator\n")
    elif guide == "sitemap":
        origin.serve("/robots.txt", f"Sitemap: {origin.serve('/all.xml', sitemap([hidden]), type='text/xml')}")
    elif guide == "search index":
        front += '<script>var base_url = ".";</script><script src="search/main.js"></script>'
        records = [{"location": "x/bleeding-radiators.html", "title": "Care", "text": ANSWER}]
        origin.serve("/docs/search/search_index.json", json.dumps({"docs": records}), type="application/json")
    else:
        origin.serve("/docs/menu.html", listing((hidden, "Radiators")), type=HTML)
        front = '<frameset><frame src="menu.html"><frame src="c1.html"></frameset>'
    origin.serve("/docs/", front, type=HTML)
    assert ask(gateway, manual)["data"]["passages"][0]["url"] == hidden


def test_a_question_with_no_answer_reads_eight_pages_and_is_weak(gateway, origin, manual):
    reply = ask(gateway, manual, question="Does it work with Alexa?", expect="Alexa voice assistant")
    assert (reply["data"]["weak"], len(pages_asked(origin)), gateway.spent()) == (True, 8, 8)
    assert "Repeat the call" in reply["text"]


def test_it_keeps_to_the_folder_and_to_robots_txt_even_through_a_redirect(gateway, origin, manual):
    origin.serve("/robots.txt", "User-agent: *\nDisallow: /docs/care\n")
    links = [(href, "Bleeding radiators") for href in ("care.html", "/outside.html", "moved.html", "left.html")]
    origin.serve("/docs/", listing(*links), type=HTML)
    origin.route("/docs/moved.html", redirect("care.html"))
    origin.route("/docs/left.html", redirect("/outside.html"))
    reply = ask(gateway, manual)
    assert sorted(pages_asked(origin)) == ["/docs/", "/docs/left.html", "/docs/moved.html"]
    assert "robots.txt forbids" in reply["data"]["stopped"]
    assert reply["data"]["stopped"] in reply["text"]


def test_a_site_that_forbids_crawling_is_not_read(gateway, origin, manual):
    origin.serve("/robots.txt", "User-agent: webward\nDisallow: /\n")
    assert (ask(gateway, manual)["error"]["rule"], pages_asked(origin)) == ("robots.txt", [])


def test_a_spent_budget_gives_what_was_found_and_then_allows_no_request(gateway, origin, manual):
    gateway.configure(agents={"poor": {"budget": {"perHour": 1}}})
    reply = ask(gateway, manual, "poor")
    assert (reply["data"]["pagesRead"], "budget_exhausted" in reply["text"]) == ([manual], True)
    origin.requests.clear()
    assert "budget_exhausted" in ask(gateway, manual, "poor")["data"]["stopped"]
    assert (code(ask(gateway, origin.url("/other/"), "poor")), origin.requests) == ("budget_exhausted", [])


def test_pages_that_fail_or_hang_give_way_to_the_next(gateway, origin, manual):
    gateway.configure(fetch={"timeout": 4})
    links = [(f"{name}.html", "Bleeding a radiator of air with a key") for name in ("broken", "gone", "hung")]
    origin.serve("/docs/", listing(*links, ("care.html", "Radiators")), type=HTML)
    origin.serve("/docs/broken.html", "", status=500)
    origin.hold("/docs/hung.html")
    reply = ask(gateway, manual)
    assert (ANSWER in reply["text"], "3 pages failed" in reply["data"]["stopped"]) == (True, True)


def test_the_agents_own_rules_hold(gateway, origin, manual):
    held = {"fetchContent": {"urls": "seen", "startUrls": [manual]}}
    gateway.configure(agents={"held": held, "fenced": {"domains": ["-site.test"]}})
    assert code(ask(gateway, manual, "fenced")) == "domain_denied"
    assert (code(ask(gateway, f"{manual}secret/", "held", "run")), origin.requests) == ("exfiltration_blocked", [])
    assert ANSWER in ask(gateway, manual, "held", "run")["text"]
    assert ANSWER in gateway.kept("held", "run", url=f"{manual}care.html")["text"]


def test_a_redirect_of_the_first_page_chooses_the_folder(gateway, origin, manual):
    reply = ask(gateway, origin.route("/latest/", redirect("/docs/")))
    assert (reply["data"]["site"], ANSWER in reply["text"]) == (manual, True)


@pytest.mark.parametrize("args", [{}, {"findText": "radiator"}, {**ASKED, "format": "raw"}])
def test_a_call_that_cannot_work_gets_one_that_does(gateway, origin, manual, args):
    error = gateway.call(tool="fetch_content", args={"url": manual, "scope": "site", **args})["error"]
    assert (error["code"], origin.requests) == ("invalid_arguments", [])
    assert gateway.call(tool="fetch_content", args=error["suggestion"])["ok"]
