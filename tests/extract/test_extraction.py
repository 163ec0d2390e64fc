"""Which parts of an HTML page a model reads."""

import re

import pytest
import turbohtml
from markdown_it import MarkdownIt

from gateway.extract.choose.scorer import MODEL
from rig import code, page
from rig.pages import article, in_a_site
from rig.web import HTML


def test_an_article_loses_its_menus_and_nothing_else(read):
    content = read(article())
    assert content.startswith("# The pump\n\nThe pump moves")
    assert re.findall(r"note (\d)", content) == list("0123456")
    assert content.endswith("note 6.")


def test_a_small_page_loses_its_menus_too(read):
    html = """<div><a href="/">Home</a> <a href="/b">Blog</a></div><h1>Pump</h1><p>It hums.</p><p>Oil it.</p>
        <div class="cookie-banner">We use cookies.</div><footer>All rights reserved</footer>"""
    assert read(html) == "# Pump\n\nIt hums.\n\nOil it."


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("It works.", "It works."),
        ("<h1>Down</h1>", "# Down"),
        ("<footer>Only this</footer>", "Only this"),
        (
            "<CENTER><FONT SIZE=5>Old</FONT></CENTER>one<P>two<BR><BR>three<HR>four",
            "Old\n\none\n\ntwo\n\nthree\n\nfour",
        ),
    ],
)
def test_plain_pages_come_out_whole(read, html, markdown):
    assert read(html) == markdown


@pytest.mark.parametrize(
    "sentence",
    [
        "Насосът качва водата в горния резервоар, когато токът е евтин, и спира сам, преди да прелее.",
        "ポンプは電気が安い時間に下の水槽から上の水槽へ水を送り、あふれる前に自動で止まります。",
        "تنقل المضخة الماء من الخزان السفلي إلى الخزان العلوي عندما تكون الكهرباء رخيصة.",
    ],
)
def test_other_languages_with_meaningless_class_names(read, sentence):
    links = "".join(f'<div class="q1"><a href="/{n}">{sentence[n % 30 :][:8]}</a></div>' for n in range(80))
    body = "".join(f"<div class=z9>{sentence} {sentence} {n}</div>" for n in range(8))
    content = read(f"<div>{links}</div><div><h1>{sentence[:9]}</h1>{body}</div><div>{links}</div>")
    assert content.count(sentence) == 16
    assert "](" not in content


@pytest.mark.parametrize("frame", [in_a_site, str], ids=["large", "small"])
def test_a_page_of_cards_keeps_every_card(read, origin, frame):
    cards = "".join(f'<a class="card" href="/p/{n}"><h3>Pump {n}</h3><p>Lifts {n}0 litres.</p></a>' for n in range(10))
    content = read(frame(f'<h1>Pumps</h1><div class="grid">{cards}</div>'))
    for n in range(10):
        assert f"### [Pump {n}]({origin.url(f'/p/{n}')})\n\nLifts {n}0 litres." in content


def test_a_table_of_links_and_footnotes_belong_to_their_article(read):
    rows = "".join(
        f'<tr><td><a href="/y/{n}">19{n}</a></td><td><a href="/w/{n}">Winner</a></td></tr>' for n in range(10, 40)
    )
    notes = '<div class="footnotes"><ol><li id="fn1">Ibid. <a href="#r1">↩</a></li></ol></div>'
    content = read(article(f"<h2>Prizes</h2><table>{rows}</table>").replace("</article>", f"</article>{notes}"))
    assert content.count("[Winner]") == 30
    assert "## Prizes" in content
    assert content.endswith("1. Ibid.")


def test_a_table_of_contents_is_not_passed_over_for_the_menu(read):
    entries = "".join(f'<li><a href="/m{n}">pump.part{n}</a></li>' for n in range(8))
    content = read(in_a_site(f"<h1>Reference</h1><p>The modules.</p><ul>{entries}</ul>"))
    assert ("pump.part7" in content, "Menu entry" in content) == (True, False)


def test_a_stub_loses_the_menus_before_and_beside_its_title(read):
    menu = "<ul>" + "".join(f'<li><a href="/{n}">Chapter {n}</a></li>' for n in range(30)) + "</ul>"
    assert "Chapter" not in read(f"Draft<div>{menu}</div><header><h1>Pump</h1>{menu}</header><p>It has moved.</p>")


def test_xhtml_may_close_a_script_where_it_opens(gateway, origin):
    html = '<html><head><script src="a.js"/></head><body><p>Hello</p></body></html>'
    assert page(gateway.fetch(origin.serve("/", html, type="application/xhtml+xml")))["content"] == "Hello"


def test_a_frameset_gives_its_frames(read, origin):
    assert (
        read('<frameset><frame src="menu.html"></frameset>')
        == f"- [Frame: menu.html]({origin.url('/docs/v2/menu.html')})"
    )


def test_the_extractor_is_a_setting_and_part_of_the_cache_key(gateway, origin):
    url = origin.serve("/", article(), type=HTML)
    for extractor, has_menus in (("auto", False), ("full", True), ("trafilatura", False)):
        gateway.configure(fetchContent={"extractor": extractor})
        read = page(gateway.fetch(url))
        assert ("Menu entry 7" in read["content"], "note 5" in read["content"]) == (has_menus, True)
        assert not read["cached"]


def test_deep_nesting_loses_nothing(read):
    for opener in ("<div>", "<blockquote>", "<ul><li>", "<table><tr><td>", "<b><span>"):
        content = read("".join(f"{opener}w{n} " for n in range(1000)))
        assert re.findall(r"w(\d+)", content) == [str(n) for n in range(1000)], opener


@pytest.mark.parametrize(("html", "status", "error"), [("", 200, "no_content"), ("<h1>No</h1>", 403, "http_status")])
def test_an_empty_or_refused_page_is_an_error_and_is_not_cached(gateway, origin, html, status, error):
    assert code(gateway.fetch(origin.serve("/", html, type=HTML, status=status))) == error
    assert gateway.fetch(origin.serve("/", "<p>Now</p>", type=HTML))["ok"]


def test_the_model_is_small():
    assert MODEL.stat().st_size <= 2_000_000


def test_pythons_own_documentation(gateway, origin, python_docs):
    html = (python_docs / "library/asyncio-task.html").read_bytes()
    url = origin.serve("/library/asyncio-task.html", html, type="text/html")
    whole = gateway.cli("fetch", "--all", url).stdout
    blocks = turbohtml.parse(html).select("pre")
    assert len(blocks) > 20
    fences = [token.content for token in MarkdownIt().parse(whole) if token.type == "fence"]
    assert fences == [block.text for block in blocks]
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
