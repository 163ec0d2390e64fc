"""How chosen content is written."""

import html

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from gateway.extract.job import Job
from gateway.extract.reading import read as read_bytes
from rig import page
from rig.pages import article
from rig.web import HTML, redirect

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
FENCE = "```python\nif a_b < 2:\n\n    go(*c)\n```"
LINES = ("if a_b &lt; 2:", "", "    go(*c)")
CODE = "\n".join(LINES)


@pytest.fixture
def written(read):
    """The Markdown of some HTML in the middle of an article."""
    return lambda part: read(article(part)).partition("note 3.\n\n")[2].partition("\n\nSpare seals")[0]


def whole_page(markup):
    return read_bytes(Job("https://a.example/", HTML, "full"), markup.encode())


@pytest.mark.parametrize(
    "markup",
    [
        '<div class="highlight-python"><pre><span>if</span><span> </span><span>a_b</span> &lt; 2:\n\n'
        "<span>    </span><span>go</span>(*c)\n</pre></div>",
        f'<pre class="language-python">{"<br>".join(LINES)}</pre>',
        '<pre data-language="python">' + "".join(f"<div>{line or '<br>'}</div>" for line in LINES) + "</pre>",
        '<pre><code class="language-python">'
        + "".join(f'<span class="line">{x}</span>' for x in LINES)
        + "</code></pre>",
        f'<pre class="lang-python"><span class="hl-code-line">{LINES[0]}</span><span class="hl-code-line"></span>'
        f"{LINES[2]}\n</pre>",
        f'<table><tr><td class="linenos"><pre>1\n2\n3</pre><td><pre class="lang-python">{CODE}</pre></table>',
        '<pre class="lang-python">'
        + "\n".join(f'<span class="lineno">{n}</span>{x}' for n, x in enumerate(LINES))
        + "</pre>",
        f'<div><span>Python</span><button>Copy</button><pre><code class="language-python">{CODE}</code></pre></div>',
        f'<pre><div>python</div><a href=/>Run</a><code class="lang-python">{CODE}</code><button>Copy</button></pre>',
    ],
    ids=["spans", "br", "divs", "unbroken", "marked-line", "gutter", "inline-numbers", "beside", "inside"],
)
def test_code_is_what_a_reader_would_copy(written, markup):
    assert written(markup) == FENCE


@pytest.mark.parametrize(
    ("markup", "markdown"),
    [
        ("<pre>```\nx\n```</pre>", "````\n```\nx\n```\n````"),
        ("<pre>a\n\n\n\n- \n\n b</pre>", "```\na\n\n\n\n- \n\n b\n```"),
        ("<ul><li>Step:<pre>if a:\n    b()</pre></li></ul>", "- Step:\n  ```\n  if a:\n      b()\n  ```"),
        ("<p>Call snake_case on a[0], about ~5 * 2 times.</p>", "Call snake_case on a[0], about ~5 * 2 times."),
        ('<h2 style="white-space:pre-wrap">Care</h2><p style="white-space:pre-wrap">a\nb</p>', "## Care\n\na  \nb"),
        ("<p>One.</p><div> <span> </span><i></i></div><p>Two.</p>", "One.\n\nTwo."),
        ("<ul><li><a> <span></span></a><div>Item</div></li></ul>", "- Item"),
        ('<h2>Care<a class="headerlink" href="#care">¶</a></h2>', "## Care"),
        ("<p>O(n<sup>2</sup>), e<sup>x+1</sup>, 2<sup>nd</sup>.</p>", "O(n^2), e^(x+1), 2nd."),
        ("<p>Take log<sub>2</sub>8 of H<sub>2</sub>O.</p>", "Take log_2 8 of H2O."),
        ("<p>Price:<del>$20</del>$10.</p>", "Price:~~$20~~$10."),
        ("<ol><li value=1>a<li value=2>b</ol>", "1. a\n2. b"),
        ("<ol reversed><li>good<li>best</ol>", "2. good\n1) best"),
        ("<ol><li>one<li><img src=x.png><li>three</ol>", "1. one\n\n3) three"),
        ("<pre><code>$ make</code>\n<span>FAILED</span></pre>", "```\n$ make\nFAILED\n```"),
        ("<div><code>if x:<br>\n&nbsp;&nbsp;y()</code></div>", "```\nif x:\n  y()\n```"),
        ('<pre><span style="display: block">a</span><span style="display: block">b</span></pre>', "```\na\nb\n```"),
        (
            "<table><tr><th colspan=2>a.py<tr><td class=linenos><pre>1\n2</pre><td class=code><pre>a\nb</pre></table>",
            "a.py\n\n```\na\nb\n```",
        ),
        (
            "<table><tr><td><td class=code>Code<tr><td>Missing<td class=code>404<tr><td>Gone<td>410</table>",
            "|  | Code |\n| --- | --- |\n| Missing | 404 |\n| Gone | 410 |",
        ),
        (
            "<table><tr><th>Min<th>Max<th>Example<tr><td><td>5<td><pre>x\ny</pre></table>",
            "Min\n\nMax: 5\n\nExample:\n\n```\nx\ny\n```",
        ),
        (
            "<table><tr><th>Plan<th>SSO<tr><td>Pro<td><svg aria-label=Yes></svg></table>",
            "| Plan | SSO |\n| --- | --- |\n| Pro | Yes |",
        ),
        ('<p>So <img class=math src=m.png alt="x_1/y"> holds.</p>', "So $x_1/y$ holds."),
        ("<div class=math>\\[a % why\n+ b\\]</div>", "$$a + b$$"),
        ("<p>About 10<sup>6</sup> turns.</p>", "About 10^6 turns."),
        ("<details><summary>Why?</summary><p>Because.</p></details>", "Why?\n\nBecause."),
        (
            '<p>So <span class="katex"><span class="katex-mathml"><math><semantics><mi>x</mi>'
            '<annotation encoding="application/x-tex">x_1 \\le y</annotation></semantics></math></span>'
            '<span class="katex-html" aria-hidden="true">x1≤y</span></span> holds.</p>',
            "So $x_1 \\le y$ holds.",
        ),
        (
            '<math display="block"><mfrac><mi>a</mi><msup><mi>b</mi><mn>2</mn></msup></mfrac></math>',
            "$$\\frac{a}{b^{2}}$$",
        ),
        (
            '<dl><dt class="sig" id="go"><span>go</span>(<em>*args</em>)</dt><dd><p>Starts the pump.</p></dd></dl>',
            "`go(*args)`\n\nStarts the pump.",
        ),
        (
            "<table><tr><th colspan=2>Size</th><th>Notes</th></tr>"
            "<tr><td rowspan=2>S</td><td>a|b</td><td>x<br>y</td></tr>"
            '<tr><td><a href="https://a.example/">c</a></td><td><ul><li>p</li><li>q</li></ul></td></tr></table>',
            "| Size |  | Notes |\n| --- | --- | --- |\n| S | a\\|b | x y |\n|  | [c](https://a.example/) | • p • q |",
        ),
        (
            "<table><tr><td colspan=9999999999999999>a</td><td>b</td></tr><tr><td>c</td><td>d</td></tr></table>",
            "| a |  | b |\n| --- | --- | --- |\n| c | d |  |",
        ),
        ("<table><tr><td><p>One.</p><p>Two.</p></td></tr></table>", "One.\n\nTwo."),
        (f'<img alt="A chart of flow" src="data:image/png;base64,{"A" * 300_000}">', "A chart of flow"),
        ('<p>See <a href="javascript:go()">this</a>.</p>', "See this."),
    ],
)
def test_markup_and_its_markdown(written, markup, markdown):
    assert written(markup) == markdown


def test_every_tab_panel_stands_under_its_label(written):
    tabs = "".join(f'<button role="tab" aria-controls="{name}">{name}</button>' for name in ("pip", "uv", "conda"))
    panels = "".join(
        f'<div role="tabpanel" id="{name}" {hiding}><pre>{name} add pump</pre></div>'
        for name, hiding in (("pip", ""), ("uv", "hidden"), ("conda", 'style="display:none"'))
    )
    assert written(f'<div><div role="tablist">{tabs}</div>{panels}</div>') == "\n\n".join(
        f"**{name}**\n\n```\n{name} add pump\n```" for name in ("pip", "uv", "conda")
    )


def test_sets_of_tabs_that_share_their_ids_keep_their_own_labels(read):
    sets = (
        f'<div><ul class=nav-tabs><li><a href="#t">{name}</a></ul><div class=tab-pane id=t>on {name}</div></div>'
        for name in ("Linux", "BSD")
    )
    assert read("".join(sets)) == "**Linux**\n\non Linux\n\n**BSD**\n\non BSD"


def test_links_are_absolute_against_the_final_url_or_the_base(gateway, origin, read):
    markup = '<p>See <a href="../api?a=1#b">the API</a> today.</p>'
    origin.serve("/docs/v2/guide", markup, type=HTML)
    content = page(gateway.fetch(origin.route("/old", redirect("/docs/v2/guide"))))["content"]
    assert content == f"See [the API]({origin.url('/docs/api?a=1#b')}) today."
    assert "(https://a.example/x/api?a=1#b)" in read(f'<base href="https://a.example/x/y/">{markup}')


@given(st.text("ab1 _*`[]()<>!#|~\\&;:-+.=", min_size=1, max_size=30).filter(str.strip))
def test_text_stays_text(text):
    tokens = PARSER.parse(whole_page(f"<p>{html.escape(text)}</p>").content)
    assert [token.type for token in tokens] == ["paragraph_open", "inline", "paragraph_close"]
    assert [(child.type, child.content) for child in tokens[1].children] == [("text", " ".join(text.split()))]


@given(st.text("a1 \n\t_*`~<>\\&-.", max_size=40), st.sampled_from(["{}", "<ul><li>x{}</li></ul>", "<blockquote>{}"]))
def test_code_survives_anywhere(middle, frame):
    code = f"a{middle}z"
    tokens = PARSER.parse(whole_page(frame.format(f"<pre>{html.escape(code)}</pre>")).content)
    [fence] = [token.content for token in tokens if token.type == "fence"]
    assert [line.rstrip() for line in fence.splitlines()] == [line.rstrip() for line in code.splitlines()]


TAGS = "p div h2 h3 ul li table tr td th pre code a b em span blockquote dl dt dd details br sup"
soup = st.lists(
    st.tuples(st.sampled_from(["<%s>", "</%s>", '<%s id="x" href="/y">']), st.sampled_from(TAGS.split())), max_size=40
)


@given(soup)
def test_no_soup_of_tags_loses_a_word_or_misplaces_a_heading(tags):
    reading = whole_page("start " + "".join(f"{form % tag} w{n}w " for n, (form, tag) in enumerate(tags)))
    assert [n for n in range(len(tags)) if reading.content.count(f"w{n}w") != 1] == []
    assert reading.content.isascii() or "•" in reading.content
    for offset, _, text in reading.headings:
        assert text.split()[0] in reading.content[offset:].partition("\n")[0]


def test_a_formula_shows_no_script_or_style():
    markup = "<p>Let <math><mi>x</mi><script>run()</script><style>a{}</style></math> be.</p>"
    assert whole_page(markup).content == "Let $x$ be."


def test_inline_code_keeps_no_carriage_return():
    assert whole_page("<p><code>a&#13;\nb</code></p>").content == "`a b`"


@pytest.mark.parametrize("gap", ["", "\n"], ids=["before-7.2", "since-7.2"])
def test_sphinx_source_pages_give_the_source_alone(gap):
    start = f'<div class="viewcode-block">{gap}<a class="viewcode-back" href="../api.html">[docs]</a>{gap}'
    source = "import os\n\n\n{0}class A:\n{0}    def f(self): ...{1}\n\n{0}    def g(self): ...{1}{1}\nx = 1"
    markup = f"<pre>{source.format(start, f'</div>{gap}')}</pre>"
    assert whole_page(markup).content == f"```\n{source.format('', '')}\n```"


@pytest.mark.parametrize("tag", ["template", "script", "style"])
def test_a_formulas_class_reveals_nothing(tag):
    assert whole_page(f'<p>Text.</p><{tag} class="katex">$<math><mi>x</mi></math>$</{tag}>').content == "Text."


GRID = "<tr><th>a<th>b<tr><td>1<td>2"
GRID_WRITTEN = "| a | b |\n| --- | --- |\n| 1 | 2 |"


@pytest.mark.parametrize(
    ("markup", "markdown"),
    [
        ("<ol reversed><li>a</li><p>b</p><li>c</li></ol>", "2. a\n\n   b\n\n1) c"),
        ("<ol><li value=4>a</li><ul><li>b</ul><li>c</li></ol>", "4. a\n   - b\n5. c"),
        ("<ol><li>a</li><ul><li value=3>b</ul></ol>", "1. a\n   - b"),
        ("<ol start=12345678901><li>a<!-- unseen --></ol>", "1. a"),
        (f"<table>{GRID.replace('<td>', '<td role=heading>')}</table>", GRID_WRITTEN),
        (f"<table><caption><table>{GRID}</table></caption>{GRID}</table>", f"a: 1, b: 2\n\n{GRID_WRITTEN}"),
    ],
)
def test_odd_lists_and_tables_are_not_left_as_html(markup, markdown):
    """As HTML they would show their comments and attributes, which no reader sees."""
    assert whole_page(markup).content == markdown


@pytest.mark.parametrize(("base", "target"), [("mailto:", "/next"), ("/", "http://["), ("http://[", "//[")])
def test_a_refresh_that_leads_nowhere_is_ignored(base, target):
    markup = f'<base href="{base}"><meta http-equiv="refresh" content="0; url={target}"><p>Text.</p>'
    assert whole_page(markup).content == "Text."


@pytest.mark.parametrize("stray", ["<button><li>", "<dl><dd><li>", "<ol><div><li>", "<ol><li>"])
def test_items_past_the_deepest_list_are_plain_text(stray):
    content = whole_page("<ol><li>a" * 8 + stray + "b").content
    assert content.split() == ["1.", "a"] * 8 + ["b"]


def test_the_head_is_no_row_of_tabs():
    markup = '<title>T</title><script>run()</script><div class="tab-pane">a</div><div class="tab-pane">b</div>'
    assert whole_page(markup).content == "a\n\nb"


def test_linked_code_shows_no_tooltip():
    assert whole_page('<p><code title="unseen"><a href="/f">f</a></code></p>').content == "[`f`](https://a.example/f)"
