"""fetch_content with scope "site"."""

import json
import re
from base64 import b64decode
from contextlib import closing

import pytest

from rig import code, page
from rig.sites import library, sitemap, word
from rig.web import HTML, Origin, redirect

ANSWER = "Turn the brass key until water comes out, to bleed a radiator of trapped air."
ASKED = {"question": "How do I bleed a radiator?", "expect": "bleed radiator key air valve"}
UNANSWERED = {"question": "Does it work with Alexa?", "expect": "Alexa voice assistant"}
PIXEL = b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==")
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
    reply = ask(gateway, manual, **UNANSWERED)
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


@pytest.mark.parametrize("control", ["no-store", "private"])
def test_the_call_that_reads_on_works_whether_or_not_the_page_may_be_kept(gateway, origin, manual, control):
    for name, text in (("c0.html", OTHER), ("care.html", ANSWER)):
        origin.serve(f"/docs/{name}", f"<p>{text}</p>", type=HTML, headers={"Cache-Control": control})
    text = ask(gateway, manual, maxChars=512)["text"]
    read_on = json.loads(re.search(r"Read on: get_search_content\((.*)\)", text)[1])
    assert (len(text) <= 512, ANSWER in gateway.kept(**read_on).get("text", "")) == (True, True)


@pytest.mark.parametrize("case", ["kept", "fresh", "local", "no-store"])
def test_repeating_is_advised_only_if_it_reads_other_pages(gateway, origin, manual, case):
    gateway.configure(agents={"coder": {"fetchContent": {"localHosts": [f"localhost:{origin.port}"]}}})
    if case == "no-store":
        for n in range(28):
            origin.serve(f"/docs/c{n}.html", f"Chapter {n}", headers={"Cache-Control": "no-store"})
    url = origin.url("/docs/", "localhost") if case == "local" else manual
    first, second = (ask(gateway, url, "coder", fresh=case == "fresh", **UNANSWERED) for _ in range(2))
    is_further = not set(first["data"]["pagesRead"]) & set(second["data"]["pagesRead"])
    assert ("Repeat the call" in first["text"]) == is_further == (case == "kept")


def test_a_deep_page_with_no_answer_names_the_folder_above(gateway, origin, manual):
    text = ask(gateway, origin.serve("/docs/install", "<p>Unpack the crate.</p>", type=HTML))["text"]
    assert ANSWER in ask(gateway, re.search(r"the one above: (\S+)", text)[1])["text"]


def test_an_image_is_no_site(gateway, origin):
    assert code(ask(gateway, origin.serve("/logo.png", PIXEL, type="image/png"))) == "no_content"


def test_a_menu_that_a_plain_fetch_kept_still_leads_to_its_pages(gateway, origin, manual):
    menu = origin.serve("/docs/menu.html", listing(("care.html", "Radiators")), type=HTML)
    origin.serve("/docs/", '<frameset><frame src="menu.html"></frameset>', type=HTML)
    gateway.fetch(manual, menu)
    assert ANSWER in ask(gateway, manual)["text"]
    ask(gateway, manual, **UNANSWERED)
    assert origin.hits("/docs/menu.html") == 2


def test_a_page_that_waits_out_a_crawl_delay_has_not_failed(gateway, origin, manual):
    gateway.configure(fetch={"timeout": 7})
    links = [(f"c{n}.html", "Chapter") for n in range(1, 4)]
    front = origin.serve("/docs/start.html", listing(*links), type=HTML)
    origin.serve("/robots.txt", "User-agent: *\nCrawl-delay: 1.1\n")
    data = ask(gateway, front, **UNANSWERED)["data"]
    assert (len(data["pagesRead"]), data.get("stopped")) == (4, None)


def test_a_crawl_delay_longer_than_the_call_is_named(gateway, origin, manual):
    gateway.configure(fetch={"timeout": 2})
    origin.serve("/robots.txt", "User-agent: *\nCrawl-delay: 30\n")
    assert "30 s between requests" in ask(gateway, manual)["error"]["message"]


def test_of_many_sitemaps_the_origins_nearest_are_read(gateway, origin, manual):
    hidden = origin.serve("/docs/x/bleeding-radiators.html", f"<p>{ANSWER}</p>", type=HTML)
    maps = [origin.url("/docs.xml", "other.test"), *(origin.url(f"/shop{n}.xml") for n in range(50))]
    maps.append(origin.serve("/docs.xml", sitemap([hidden]), type="text/xml"))
    origin.serve("/robots.txt", "".join(f"Sitemap: {each}\n" for each in maps))
    assert hidden in ask(gateway, manual)["data"]["pagesRead"]
    assert (origin.hits("/docs.xml"), sum(each.target.endswith(".xml") for each in origin.requests)) == (1, 4)


def test_a_fragment_that_the_agent_typed_is_not_added_to_the_sites_links(gateway):
    try:
        origin = Origin(port=80)  # Only on a default port are links rewritten from the folder's URL.
    except OSError:
        pytest.skip("Port 80 is not free to use.")
    with closing(origin):
        origin.serve("/docs/radiators.html", f"<p>{ANSWER}</p>", type=HTML)
        origin.serve("/sitemap.xml", sitemap(["http://site.test/docs/radiators.html"]), type="text/xml")
        gateway.configure(agents={"held": {"fetchContent": {"urls": "seen", "startUrls": ["http://site.test/docs/"]}}})
        assert ANSWER in ask(gateway, "http://site.test/docs/#secret", "held", "run")["text"]
    fetched = {row["target"] for row in gateway.audit(20, agent="held") if "radiators" in row["target"]}
    assert fetched == {"http://site.test/docs/radiators.html"}


def test_index_files_go_with_the_agents_credential_and_stay_its_own(gateway, origin, manual, tmp_path):
    local = {"fetchContent": {"localHosts": [f"localhost:{origin.port}"]}}
    site = origin.url("", "localhost")
    (token := tmp_path / "token").write_text("a-long-secret-token")
    token.chmod(0o600)
    gateway.configure(
        agents={"member": local, "guest": local},
        credentials=[{"origin": site, "file": str(token), "agents": ["member"]}],
    )
    origin.serve("/llms.txt", f"- [Radiators]({site}/docs/care.html)\n")
    for agent in ("member", "guest"):
        origin.requests.clear()
        assert ANSWER in ask(gateway, f"{site}/docs/", agent)["text"]
        assert {"Authorization" in each.headers for each in origin.requests} == {agent == "member"}
        assert origin.hits("/llms.txt") == 1


def test_a_first_page_with_a_query_is_asked_again_from_its_kept_copy(gateway, origin):
    url = origin.serve("/wiki", f"<p>{ANSWER}</p>", type=HTML) + "?page=care"
    assert [ANSWER in ask(gateway, url).get("text", "") for _ in range(2)] == [True, True]
    assert origin.hits("/wiki") == 1
