"""The leads of pages and of index files."""

import gzip
import json
import random
import zlib

import pytest

from gateway.common.wire import Code, GatewayError
from gateway.extract.job import Job, Reading
from gateway.extract.leads import Lead, urls_of
from gateway.extract.reading import read
from gateway.extract.scout.bounds import within_bounds

ORIGIN = "https://docs.example"
ROOT = f"{ORIGIN}/v1/"
PROSE = "<p>This manual says how the program is installed, set up and run.</p>"

SPHINX = {
    "docnames": ["index", "api/index", "api/io"],
    "titles": ["Home", "API", "<code>io</code> &amp; files"],
    "terms": {"buffer": [1, 2], "flush": 2},
    "titleterms": {"file": 2},
    "alltitles": {"Text streams": [[2, "text"]]},
    "indexentries": {"newline": [[2, "index-0", False]]},
    "objects": {"io": [[2, 0, 1, "", "open"]]},
}
MDBOOK = {
    "doc_urls": ["start.html#top"],
    "index": {"documentStore": {"docs": {"0": {"title": "Start", "body": 'It\'s "easy"'}}}},
}
RECORD = {"title": "Start", "content": 'It\'s "easy"', "url": "/v1/start.html#top"}
MKDOCS = {"config": {}, "docs": [{"location": "start.html#top", "title": "Start", "text": '<p>It\'s "easy"</p>'}]}
INVENTORY = b"# Sphinx inventory version 2\n# Project: P\n# Version: 1\n# Compressed with zlib.\n" + zlib.compress(
    b"io.open py:function 1 api/io/#$ -\nset up std:label -1 start/#set-up Setting up\nindex std:doc -1  Home\n"
)
SITEMAP = f"<urlset><url><loc>{ROOT}a</loc></url><url><loc>https://other.example/b</loc></url></urlset>"
LLMS = f"# P\n\n- [Start](start.md): How to begin\n- [Other](https://other.example/)\n- Tuning: {ROOT}tune.md\n"


def page(body: str, path: str = "index.html", content_type: str = "text/html") -> Reading:
    return read(Job(ROOT + path, content_type, with_leads=True), body.encode())


def index(body: str | bytes, path: str = "index") -> Reading:
    return read(Job(ROOT + path, "text/plain", output="leads"), body.encode() if isinstance(body, str) else body)


def leads(reading: Reading, kind: str = "link") -> list[tuple[str, str]]:
    assert reading.leads is not None
    lines = (line.split("\t") for line in reading.leads.splitlines())
    return [(url.removeprefix(ROOT), words) for each, url, words in lines if each == kind]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<nav><a href=a#x>One</a> | <a href=b title='Set up'>Next</a></nav>", [("a", "One"), ("b", "Next Set up")]),
        ("<a href=a><img alt=Logo></a>", [("a", "Logo")]),
        ("<ul><li><a href=a>ls</a> lists files<li><a href=b>cp</a></ul>", [("a", "ls lists files"), ("b", "cp")]),
        ("<table><tr><td>Lists files<td><a href=a>ls</a><tr><td>Other</table>", [("a", "Lists files ls")]),
        ("<dl><dt><a href=a>ls</a><dd>Lists files<dt>cp<dd>Copies</dl>", [("a", "ls Lists files")]),
        (
            "<dl><dt>lock, <a href=a>Locks</a>, <a href=b>Views</a><dd><dl><dt>advisory, <a href=c>Hints</a></dl></dl>",
            [("a", "lock, Locks"), ("b", "lock, Views"), ("c", "lock, advisory, Hints")],
        ),
        (
            "<table class=indextable><tr><td><ul><li><a href=a>abs</a><ul><li><a href=b>builtin</a>, <a href=c>[1]</a>"
            "</ul></ul></table>",
            [("a", "abs"), ("b", "abs builtin"), ("c", "abs builtin [1]")],
        ),
        ("<ul><li><a href=a>Types</a><ul><li><a href=b>Dates</a></ul></ul>", [("a", "Types"), ("b", "Dates")]),
        ("<a href=#x>x</a><a href=index.html>y</a><a href=a rel=NoFollow>z</a><a href=//other.example>w</a>", []),
        (
            "<a href=http://docs.example/a>x</a><a href=https://docs.example:8/>y</a><a href=//docs.example.org>z</a>",
            [],
        ),
        ("<base href=sub/><a href=a>One</a>", [("sub/a", "One")]),
    ],
)
def test_a_link_has_the_words_that_describe_it(markup: str, expected: list[tuple[str, str]]) -> None:
    assert leads(page(PROSE + markup)) == expected


@pytest.mark.parametrize("tag", ["p", "li"])
def test_a_link_in_prose_has_only_the_words_near_it(tag: str) -> None:
    [(_, words)] = leads(page(f"<{tag}>far {'so ' * 60}see <a href=a>locks</a> for more {'so ' * 60}far</{tag}>"))
    assert "see locks for more" in words
    assert "far" not in words


def test_leads_change_no_text_and_come_only_when_wanted() -> None:
    body = f"{PROSE}<a href=a>One</a>"
    plain = read(Job(f"{ROOT}index.html", "text/html"), body.encode())
    assert (plain.leads, plain.content) == (None, page(body).content)
    assert page("Plain text.", "a.txt", "text/plain").leads == ""


def test_markdown_has_leads() -> None:
    expected = [("start.md", "Start : How to begin"), ("tune.md", "Tuning:")]
    assert leads(page(LLMS, "index.md", "text/markdown")) == expected
    assert leads(index(LLMS)) == leads(index(f"\ufeff<!-- Generated. -->\r\n{LLMS}")) == expected


def test_a_frameset_is_read_as_its_links() -> None:
    reading = page("<title>P</title><script>x()</script><frameset><frame src=menu><frame src=//other.example>")
    assert leads(reading, "frame") == [("menu", "")]
    assert reading.title == "P"
    assert f"{ROOT}menu" in reading.content
    assert leads(page(f"{PROSE}<iframe src=toc></iframe>"), "frame") == [("toc", "")]


def test_a_menu_is_read_as_its_links_without_hidden_words() -> None:
    reading = page("<a href=a><img src=a.png></a><a href=b hidden>Obey</a>")
    assert reading.content == f"- <{ROOT}a>\n- <{ROOT}b>"


def test_a_rendered_page_has_leads_though_it_has_scripts_and_no_text() -> None:
    strings = [ROOT, "#document", "html", "body", "script", "a", "href", "start"]
    nodes = {
        "parentIndex": [-1, 0, 1, 2, 2],
        "nodeType": [9, 1, 1, 1, 1],
        "nodeName": [1, 2, 3, 4, 5],
        "nodeValue": [-1] * 5,
        "attributes": [[], [], [], [], [6, 7]],
    }
    document = {"baseURL": 0, "nodes": nodes, "layout": {"nodeIndex": [], "styles": [], "bounds": []}}
    snapshot = json.dumps({"result": {"strings": strings, "documents": [document]}}).encode()
    assert leads(read(Job(ROOT, "", is_rendered=True, with_leads=True), snapshot)) == [("start", "")]


def test_an_app_shell_is_left_to_the_browser() -> None:
    with pytest.raises(GatewayError) as raised:
        page("<div id=app></div><a href=a></a><script src=app.js></script>")
    assert raised.value.code is Code.NO_CONTENT
    assert "JavaScript" in str(raised.value)


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ("<script src=../_static/doctools.js?v=1></script>", ["searchindex.js", "objects.inv"]),
        (
            "<script src=//cdn.example/_static/doctools.js></script><link rel=search href=../search.html>",
            ["searchindex.js", "objects.inv"],
        ),
        (
            "<html data-content_root=../><link rel=search href=../search/>",
            ["searchindex.js?suffix=%2F", "objects.inv"],
        ),
        ("<script>var base_url='..'</script><script src=../search/main.js></script>", ["search/search_index.json"]),
        (
            "<div data-md-component=search></div><script src=../assets/javascripts/bundle.1f.min.js></script>",
            ["search/search_index.json"],
        ),
        ("<script src=../elasticlunr.min.js></script><script src=../searcher.js></script>", ["searchindex.js"]),
        (
            '<script>window.path_to_searchindex_js = "../searchindex-1f.js"</script>'
            "<script src=../elasticlunr-2e.min.js></script><script src=../searcher-3d.js></script>",
            ["searchindex-1f.js"],
        ),
        ("<script src=/v1/assets/js/just-the-docs.js></script>", ["assets/js/search-data.json"]),
        ("<script src=//cdn.example/r.js data-main=../assets/documenter.js></script>", ["search_index.js"]),
        ("<script src=../search/main.js></script><link rel=search href=../search.html>", []),
    ],
)
def test_a_generator_shows_its_index(head: str, expected: list[str]) -> None:
    assert [url for url, _ in leads(page(head + PROSE, "guide/start.html"), "index")] == expected


def test_sphinx_search_index() -> None:
    reading = index(f"Search.setIndex({json.dumps(SPHINX)})", "searchindex.js")
    names = ["io & files", "Text streams", "io.open", "newline"]
    assert leads(reading) == [("index.html", "Home"), ("api/index.html", "API"), *(("api/io.html", n) for n in names)]
    assert dict(leads(reading, "body")) == {"api/index.html": "buffer", "api/io.html": "file buffer flush"}
    assert (reading.content, reading.is_truncated) == ("A Sphinx search index, with 8 leads.", False)


def test_an_old_sphinx_search_index() -> None:
    old = 'Search.setIndex({docnames:["io"],objects:{io:{open:[0,0,1,""]}},terms:{"for":0,os:0},titles:["A,b: c"]})'
    assert leads(index(old)) == [("io.html", "A,b: c"), ("io.html", "io.open")]
    assert leads(index(old), "body") == [("io.html", "for os")]


def test_a_site_of_folders_gets_addresses_of_folders() -> None:
    front = page(f"<script src=_static/doctools.js></script><link rel=search href=search/>{PROSE}", "")
    reading = index(f"Search.setIndex({json.dumps(SPHINX)})", leads(front, "index")[0][0])
    assert urls_of(reading.leads or "", "link") == [ROOT, f"{ROOT}api/", f"{ROOT}api/io/"]


def test_sphinx_inventory() -> None:
    assert leads(index(INVENTORY, "objects.inv")) == [("api/io/", "io.open"), ("start/", "Setting up"), ("", "Home")]


def _as_script_string(value: object) -> str:
    return json.dumps(value).replace("\\", "\\\\").replace("'", "\\'")


RECORDS = [
    ("search/search_index.json", json.dumps(MKDOCS)),
    ("search_index.js", f"var documenterSearchIndex = {json.dumps(MKDOCS)}"),
    ("searchindex.js", f"Object.assign(window.search, {json.dumps(MDBOOK)});"),
    ("searchindex.js", f"window.search = Object.assign(window.search, JSON.parse('{_as_script_string(MDBOOK)}'));"),
    ("assets/js/search-data.json", json.dumps({"0": RECORD})),
    ("index.json", json.dumps([RECORD, RECORD | {"url": "https://other.example/"}])),
]


@pytest.mark.parametrize(("path", "body"), RECORDS)
def test_a_list_of_records(path: str, body: str) -> None:
    reading = index(body, path)
    assert leads(reading) == [("start.html", "Start")]
    assert leads(reading, "body") == [("start.html", 'It\'s "easy"')]


def test_sitemaps_and_feeds() -> None:
    feed = f"<rss><channel><item><title>A</title><link>{ROOT}a</link></item></channel></rss>"
    for body in (SITEMAP, gzip.compress(SITEMAP.encode()), feed, f"{ROOT}a\r\n"):
        assert leads(index(body)) == [("a", "")]
    further = f"<sitemapindex><sitemap><loc>{ROOT}more.xml</loc></sitemap></sitemapindex>"
    assert leads(index(further), "sitemap") == [("more.xml", "")]
    assert index(SITEMAP[:-20]).is_truncated


@pytest.mark.parametrize(
    "body",
    [
        "<!doctype html><a href=a>Home</a>",
        "<!-- 404 --><div><a href=a>Home</a></div>",
        "Warning: no such file\n<html><a href=a>Home</a>",
        f"Not found: {ROOT}index",
        '{"title": "Not found", "url": "/v1/a"}',
        f'{{"docs": "{ROOT}a',
        b"\x89PNG\r\n\x00\x01",
    ],
)
def test_what_is_no_index_has_no_content(body: str | bytes) -> None:
    with pytest.raises(GatewayError) as raised:
        index(body)
    assert raised.value.code is Code.NO_CONTENT


def test_bodies_give_way_to_titles() -> None:
    found = [Lead("body", "a", "long " * 100), Lead("body", "b", "short"), Lead("link", "a", "Title")]
    assert within_bounds(found, 45) == ("link\ta\tTitle\nbody\tb\tshort\nbody\ta\tlong long\n", True)
    assert within_bounds(found, 13) == ("link\ta\tTitle\n", True)
    assert within_bounds(found, 5) == ("", True)
    assert not within_bounds(found, 1000)[1]


ADDRESSES = ["//other.example/", "https://docs.example@other.example/", "\\\\other.example", "javascript:x", "a\tb\nc"]


def _with_other_values(value: object, rng: random.Random) -> object:
    if rng.random() < 0.1:
        return rng.choice([None, True, -1, 99, 1.5, "", [], {}, [[]], [{}], [[[]]], *ADDRESSES])
    if isinstance(value, dict):
        return {key: _with_other_values(each, rng) for key, each in value.items()}
    return [_with_other_values(each, rng) for each in value] if isinstance(value, list) else value


def _damaged(body: bytes, rng: random.Random) -> bytes:
    pieces = [*ADDRESSES, *"<>\"'\\{}[],:\0\n", "<li>", "<dd>", "<tr>", "</a>", "<frameset>", "<base href=//[>"]
    for _ in range(rng.randrange(4)):
        at = rng.randrange(len(body) + 1)
        body = body[:at] + rng.choice(pieces).encode() + body[at + rng.randrange(4) :]
    return body


def test_no_input_crashes_a_parser_or_leads_to_another_origin() -> None:
    rng = random.Random(1)
    markup = "<script src=_static/doctools.js></script><dl><dt>A <a href=a>B</a><dd><a href=b>1</a><iframe src=c>"
    files = [INVENTORY, gzip.compress(SITEMAP.encode(), mtime=0), SITEMAP.encode(), LLMS.encode()]
    files += [body.encode() for _, body in RECORDS]
    with_leads = 0
    for _ in range(600):
        data = _with_other_values(rng.choice([SPHINX, MDBOOK, MKDOCS, [RECORD]]), rng)
        for job, body in (
            (Job(f"{ROOT}i?suffix={rng.choice(['/', '@x', '%0A'])}", "", output="leads"), json.dumps(data).encode()),
            (Job(f"{ROOT}i", "", output="leads"), _damaged(rng.choice(files), rng)),
            (Job(ROOT, "text/html", with_leads=True), _damaged(markup.encode(), rng)),
        ):
            try:
                lines = (read(job, body).leads or "").splitlines()
            except GatewayError:
                continue
            with_leads += bool(lines)
            for _, url, _ in (line.split("\t") for line in lines):
                assert url.startswith(f"{ORIGIN}/"), body
                assert "#" not in url, body
    assert with_leads > 900
