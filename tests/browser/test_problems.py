"""What a render of a local page says about its errors."""

import re

import pytest

from rig import code, page
from rig.apps import shows


@pytest.fixture
def local(app, configure, origin):
    configure(agents={"default": {"fetchContent": {"localHosts": [f"localhost:{origin.port}"]}}})
    return lambda script, **parts: app(script, host="localhost", **parts)


def unmarked(text):
    return re.sub(r"<(untrusted-\w+)>.*?</\1>", "", text, flags=re.DOTALL)


def test_each_kind_is_reported_as_untrusted_text(gateway, local):
    script = "console.log('fine'); console.error('no user', {id: 7}, null); fetch('/api/user');"
    script += "fetch('/api/user', {method: 'PUT'}).catch(() => {}); Promise.reject(new RangeError('too far'));"
    url = local(shows("'shown'") + script + "\nnull.name")
    reply = gateway.fetch(url)
    found = sorted((each["kind"], each["message"]) for each in page(reply)["problems"])
    assert [(kind, message.partition(" (at ")[0].partition(", since")[0]) for kind, message in found] == [
        ("console", "no user {id: 7} null"),
        ("request", f"GET {url}api/user: HTTP 404"),
        ("request", f"PUT {url}api/user: not sent"),
        ("uncaught", "RangeError: too far"),
        ("uncaught", "TypeError: Cannot read properties of null (reading 'name')"),
    ]
    assert found[-1][1].endswith(f"(at {url}:2:6)")
    assert all(message in reply["text"] and message not in unmarked(reply["text"]) for _, message in found)
    done = gateway.cli("fetch", url)
    assert ("shown" in done.stdout, "too far" in done.stdout) == (True, False)
    assert "Uncaught error: RangeError: too far" in done.stderr


def test_a_page_that_stays_empty_says_why(gateway, local):
    url = local("startApp()")
    reply = gateway.fetch(url)
    assert code(reply) == "no_content"
    message, [problem] = reply["error"]["message"], reply["error"]["problems"]
    assert problem["message"].startswith("ReferenceError: startApp is not defined")
    assert ("startApp" in message, "startApp" in unmarked(message)) == (True, False)
    assert gateway.cli("fetch", url).stderr.count("startApp is not defined") == 1


def test_a_noisy_page_is_read_and_its_report_is_bounded(gateway, local):
    script = (
        "console.log('x'.repeat(5e6)); for (let n = 0; n < 40; n++) console.error(n, '\\x1b[2J\\n'.padEnd(900, 'y'));"
    )
    url = local(shows("'shown'") + script + "missing()")
    read = page(gateway.fetch(url))
    assert ([each["kind"] for each in read["problems"]], read["moreProblems"]) == (["uncaught"] + ["console"] * 5, 35)
    assert all(len(each["message"]) <= 300 and each["message"].isprintable() for each in read["problems"])
    text = gateway.call(tool="fetch_content", args={"url": url, "maxChars": 600})["text"]
    assert (len(text) <= 600, "Errors as the page ran: 41" in text) == (True, True)


def test_a_sound_page_has_none_and_a_public_page_is_not_watched(gateway, app, local):
    assert page(gateway.fetch(local(shows("'shown'"))))["problems"] == []
    assert "problems" not in page(gateway.fetch(app(shows("'shown'") + "missing()", "/public")))
