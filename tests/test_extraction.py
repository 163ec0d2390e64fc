"""What a model reads of an HTML page."""

import re

import pytest
import turbohtml

from rig import code, page
from rig.web import HTML, redirect

PROSE = "<p>This paragraph is here so that the page has enough real prose to count as an article worth reading.</p>" * 8


def test_an_article_keeps_its_code_and_names_but_not_its_menus(gateway, origin):
    html = f"""<nav><a href="/">Home menu</a></nav><article><h1>Guide</h1>{PROSE}<p>Call snake_case_name on
        <a href="../api">the API</a> today.</p><ul><li>Step:<pre>if a:\n    b_c()</pre></li></ul></article>
        <script>secret()</script><footer>All rights reserved</footer>"""
    origin.serve("/docs/v2/guide", html, type=HTML)
    content = page(gateway.fetch(origin.route("/old", redirect("/docs/v2/guide"))))["content"]
    for kept in ("# Guide", "snake_case_name", f"[the API]({origin.url('/docs/api')})", "```\nif a:\n    b_c()\n```"):
        assert kept in content
    for dropped in ("Home menu", "secret", "All rights"):
        assert dropped not in content


def test_deep_nesting_loses_nothing(gateway, origin):
    html = f"{PROSE}{'<div>' * 1000}<p>The deep part.</p>{'</div>' * 1000}<p>And after it.</p>"
    content = page(gateway.fetch(origin.serve("/", html, type=HTML)))["content"]
    assert "The deep part." in content
    assert "And after it." in content


@pytest.mark.parametrize("html", ["", '<div id="app"></div><script>boot()</script><noscript>Enable JS</noscript>'])
def test_an_empty_page_is_no_content_and_is_not_cached(gateway, origin, html):
    assert code(gateway.fetch(origin.serve("/", html, type=HTML))) == "no_content"
    assert gateway.fetch(origin.serve("/", "<p>Now</p>", type=HTML))["ok"]


def test_pythons_own_documentation(gateway, origin, python_docs):
    html = (python_docs / "library/asyncio-task.html").read_bytes()
    url = origin.serve("/library/asyncio-task.html", html, type="text/html")
    whole = gateway.cli("fetch", "--all", url).stdout
    blocks = turbohtml.parse(html).select("pre")
    assert len(blocks) > 20
    assert [block.text for block in blocks if f"\n{block.text}```" not in whole] == []
    assert "Report a Bug" not in whole

    reply = gateway.fetch(url)
    stored, pieces = reply["data"]["responseId"], [page(reply)]
    while (offset := pieces[-1]["nextOffset"]) is not None:
        pieces.append(gateway.get(stored, offset=offset)["data"])
    assert len(pieces) > 2
    assert "".join(piece["content"] for piece in pieces) == whole

    offsets = [match["offset"] for match in gateway.get(stored, findText="TaskGroup")["data"]["matches"]]
    assert whole.index("TaskGroup") in offsets
    assert offsets == [match.start() for match in re.finditer("(?i)taskgroup", whole)]
