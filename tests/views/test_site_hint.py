"""A weak answer from a page gives the call that asks its site."""

import json
import re
import shlex

import pytest

from gateway.views.site_hint import manual_url
from rig import page
from rig.daemon import WEBWARD, clean_environment, run
from rig.files import FEED
from rig.pages import article, prose
from rig.web import HTML

QUESTION = "How do I bleed a radiator?"
ANSWER = "Bleed the radiator with the brass key until water comes out."


@pytest.fixture(params=[1, 60], ids=["given whole", "long"])
def url(request, origin):
    origin.serve("/docs/", article('<p>See <a href="radiators.html">radiators</a>.</p>'), type=HTML)
    origin.serve("/docs/radiators.html", article(f"<p>{ANSWER}</p>"), type=HTML)
    return origin.serve("/docs/pump/care.html", article(prose(request.param)), type=HTML)


def ask(gateway, url, agent=None, prefix=None, **args):
    args = {"url": url, "question": QUESTION, **args}
    return gateway.call(tool="fetch_content", args=args, agent=agent, prefix=prefix)


def hinted(reply, tool="fetch_content"):
    found = re.search(rf" {tool}\((\{{.*\}})\)$", reply["text"].partition("\n")[0])
    return found and json.loads(found[1])


@pytest.mark.parametrize(
    ("url", "content", "expected"),
    [
        ("docs.python.org/3/library/os.html", "", "docs.python.org/3/"),
        ("a.test/en/5.1/topics/db/queries/", "", "a.test/en/5.1/"),
        ("a.test/en/latest/user/quickstart", "", "a.test/en/latest/"),
        ("a.test/docs/current/sql-select.html", "", "a.test/docs/current/"),
        ("a.test/stable/book/ch01.html", "", "a.test/stable/book/"),
        ("a.test/en/docs/http/core.html", "", "a.test/en/docs/"),
        ("a.test/docs", "", "a.test/docs/"),
        ("a.test/lang_select.html", "", "a.test/lang_select.html"),
        ("a.test/guide/routing", "", "a.test/guide/"),
        ("a.test/quickstart/", "[a](https://a.test/quickstart/#top)", "a.test/"),
        ("a.test/project/", "[a](https://a.test/project/install/)", "a.test/project/"),
        ("a.test/", "", "a.test/"),
    ],
)
def test_the_url_is_the_likely_root_of_the_manual(url, content, expected):
    assert manual_url(f"https://{url}", content) == f"https://{expected}"


def test_the_call_repeats_the_question_and_finds_the_answer(gateway, origin, url):
    reply = ask(gateway, url, prefix="ww_", expect="brass key")
    call = {"url": origin.url("/docs/"), "scope": "site", "question": QUESTION, "expect": "brass key"}
    assert (hinted(reply, "ww_fetch_content"), page(reply)["askSite"]) == (call, call["url"])
    assert hinted(ask(gateway, url))["expect"].startswith("<words")
    assert ANSWER in gateway.call(tool="fetch_content", args=call)["text"]
    assert "askSite" not in page(ask(gateway, origin.url("/docs/radiators.html")))


def test_the_command_gives_its_own_form(gateway, url):
    said = gateway.cli("fetch", url, "--ask", QUESTION, "--expect", "brass", "--expect", "key").stderr
    command = shlex.split(said.partition("To ask the site: webward")[2].splitlines()[0])
    assert command[2:7] == ["--site", "--ask", QUESTION, "--expect", "brass key"]
    assert ANSWER in run(WEBWARD, *command, env=clean_environment()).stdout


def test_only_a_call_that_the_agent_may_make_is_given(gateway, url):
    held = {"fetchContent": {"urls": "seen", "startUrls": [url]}}
    gateway.configure(agents={"held": held})
    assert hinted(ask(gateway, url, "held"))["url"] == url
    stored = gateway.call(tool="fetch_content", args={"url": url, "findText": "pump"})["data"]["responseId"]
    assert hinted(gateway.get(stored, question=QUESTION))["scope"] == "site"
    gateway.configure(agents={"default": {"tools": ["get_search_content"]}})
    kept = gateway.get(stored, question=QUESTION)
    assert (kept["data"]["weak"], "askSite" in kept["data"], "fetch_content" in kept["text"]) == (True, False, False)


def test_a_file_has_no_site(gateway, origin):
    for url in (origin.serve("/docs/a", "Plain text."), origin.serve("/docs/feed", FEED, type="application/rss+xml")):
        reply = ask(gateway, url)
        assert (page(reply)["weak"], hinted(reply), "expect" in reply["text"]) == (True, None, True)


@pytest.mark.parametrize("most", [512, 700, 1500])
def test_long_urls_and_words_keep_to_max_chars(gateway, origin, most):
    url = origin.serve(f"/{'a' * 150}/page.html", article(prose(60)), type=HTML)
    reply = ask(
        gateway, url, question=f"Does the pump suit a Zebra {'radiator ' * 50}", expect="z " * 200, maxChars=most
    )
    assert (len(reply["text"]) <= most, hinted(reply)["scope"]) == (True, "site")
