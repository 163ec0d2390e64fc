"""Which parts of an HTML page a model reads."""

import re

import pytest
import turbohtml
from markdown_it import MarkdownIt

from gateway.extract.choose.scorer import MODEL
from rig import code, page
from rig.pages import article, in_a_site, prose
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
    links = "".join(f'<div class="q1"><a href="/{n}">{sentence[n : n + 8]}</a></div>' for n in range(25))
    body = "".join(f"<div class=z9>{sentence} {sentence} {n}</div>" for n in range(8))
    content = read(
        f"<style>{' ' * 20_000}</style><div>{links}</div><div><h1>{sentence[:9]}</h1>{body}</div><div>{links}</div>"
    )
    assert content.count(sentence) == 16
    assert "](" not in content


@pytest.mark.parametrize("frame", [in_a_site, str], ids=["large", "small"])
def test_a_thread_keeps_every_post_with_its_author(read, frame):
    posts = [prose(2), "<p>Same here.</p>", prose(1, 2), "<p>+1</p>", prose(2, 3), "<p>Thanks, fixed.</p>"]
    thread = "".join(
        f"""<div class="post"><div class="meta"><a class="username" href="/u/{n}">user{n}</a></div>
        <div class="post-body">{post}</div><div class="actions"><a href="#">Reply</a></div></div>"""
        for n, post in enumerate(posts)
    )
    content = read(frame(f"<h1>Pump will not start</h1><div>{thread}</div>"))
    said = ["note 1", "Same here", "note 2", "+1", "note 4", "Thanks, fixed"]
    assert re.findall(r"user\d|" + "|".join(map(re.escape, said)), content) == [
        each for n, words in enumerate(said) for each in (f"user{n}", words)
    ]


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


def test_a_thread_with_one_long_post_keeps_the_short_ones(read):
    posts = [prose(6), "<p>Same here.</p>", '<p>See <a href="/7">#7</a></p>', "<p>Fixed.</p>"]
    thread = "".join(
        f"""<div class="item"><div class="head"><h3><a class="author" href="/u">user{n}</a> wrote</h3><i>Pro</i></div>
        <div class="frame"><div class="words">{post}</div></div></div>"""
        for n, post in enumerate(posts)
    )
    found = re.findall(r"user\d|note 5|Same|See|Fixed", read(in_a_site(f"<h1>Pump</h1><div>{thread}</div>")))
    assert found == ["user0", "note 5", "user1", "Same", "user2", "See", "user3", "Fixed"]


@pytest.mark.parametrize(
    "markup",
    [
        '<div class="section" id="pagination"><h2>Pagination</h2><p>KEPT</p></div>',
        '<aside class="warning">KEPT</aside>',
        "<blockquote><p>Pumps leak.</p><footer>KEPT</footer></blockquote>",
    ],
)
def test_content_that_is_named_like_furniture_stays(read, markup):
    assert "KEPT" in read(f"<main>{prose()}{markup}{prose()}</main>")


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
