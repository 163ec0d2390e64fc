"""Code comes out as a reader would copy it, whichever highlighter marked it up."""

import html

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from gateway.extract.job import Job
from gateway.extract.reading import read
from rig.web import HTML

LINES = ["def flow(tank):", "    rate = tank.size / 2", "", "    return rate"]
CODE = "\n".join(LINES)
NUMBERS = "1\n2\n3\n4"


def written(markup):
    return read(Job("https://a.example/", HTML, "full"), markup.encode()).content


def each(form, between="", lines=LINES):
    """The form for each line, with its {n}umber, its {t}ext, and its text with {h}ard blanks."""
    return between.join(form.format(n=n, t=t, h=t.replace(" ", "&nbsp;")) for n, t in enumerate(lines, 1))


def hover(word):
    return f"<pre>{CODE.replace('tank.', word + '.')}</pre>"


NL = "\n"
BLOCKS = {
    "pygments-inline": f"<pre>{each('<span class=linenos> {n}</span>{t}', NL)}</pre>",
    "pygments-styled": "<pre>" + each('<span style="color:#666;padding:0 5px">{n}</span>{t}', NL) + "</pre>",
    "chroma": "<pre><code>" + each("<span class=line><span class=ln>{n}</span><span>{t}\n</span></span>") + "</pre>",
    "chroma-styled": "<pre>"
    + each('<span style="display:flex"><span style="user-select:none">{n}</span><span>{t}\n</span></span>')
    + "</pre>",
    "rouge": f"<pre><code><table><tr><td class=rouge-gutter><pre>{NUMBERS}</pre><td><pre>{CODE}</pre></table></pre>",
    "hexo": f"<table><tr><td class=gutter><pre>{each('<span class=line>{n}</span><br>')}</pre>"
    f"<td class=code><pre>{each('<span class=line>{t}</span><br>')}</pre></table>",
    "highlight.js": "<pre><code><table>"
    + each("<tr><td class=hljs-ln-numbers><div data-line-number={n}></div><td class=hljs-ln-code>{t}")
    + "</table></code></pre>",
    "syntaxhighlighter": f"<table><tr><td class=gutter>{each('<div class=line>{n}</div>')}<td class=code>"
    f"<div class=container>{each('<div class=line><code>{h}</code></div>')}</div></table>",
    "gitea": "<table>"
    + each("<tr><td class=lines-num><span></span><td><td class=lines-code><code>{t}\n</code>")
    + "</table>",
    "gitiles": "<table>" + each("<tr><td class=File-lineNum><td class=File-lineContents>{t}") + "</table>",
    "trac": "<table>" + each("<tr><th id=L{n}><a href=#L{n}>{n}</a><td><span>{t}</span>") + "</table>",
    "gitlab": f"<div><div class=line-numbers>{each('<a href=#L{n}>{n}</a>')}</div>"
    f"<div><pre><code>{each('<span class=line>{t}</span>', NL)}</code></pre></div></div>",
    "column-beside": f"<div><div>{each('<span>{n}</span>')}</div><pre>{CODE}</pre></div>",
    "column-before": f"<div><pre>{NUMBERS}</pre><pre>{CODE}</pre></div>",
    "column-inside": f"<pre><span>{each('<span>{n}</span>', NL)}\n</span>{CODE}</pre>",
    "bare-numbers": f"<pre>{each('<b>{n}</b>{t}', NL)}</pre>",
    "linked-numbers": f"<pre>{each('<a href=#{n}>{n} </a>{t}', NL)}</pre>",
    "rows-of-divs": f"<pre>{each('<div class=flex><div class=w-8>{n}</div><div>{t}</div></div>')}</pre>",
    "expressive-code": "<pre><code>"
    + each("<div class=ec-line><div class=gutter><div class=ln>{n}</div></div><div class=code>{t}\n</div></div>")
    + "</code></pre>",
    "docusaurus": f"<pre><code>{each('<span class=token-line><span>{t}</span><br></span>')}</code></pre>",
    "pretty-code": f"<pre><code>{each('<span data-line>{t}</span>')}</code></pre>",
    "prettify": f"<pre><ol class=linenums>{each('<li class=L{n}>{t}</li>')}</ol></pre>",
    "medium": f"<pre><span data-selectable-paragraph>{LINES[0]}</span>"
    f"<span data-selectable-paragraph>{'<br>'.join(LINES[1:])}</span></pre>",
    "break-and-line-feed": f"<pre>{each('{t}', '<br>' + NL)}</pre>",
    "two-line-feeds": "<pre>" + each("<span class=line>{t}\n</span>", NL) + "</pre>",
    "doxygen": f"<div class=fragment>{each('<div class=line><span class=lineno> {n}</span>{t}</div>', NL)}"
    "<div class=ttc><div class=ttname>tank</div><div class=ttdoc>Holds water.</div></div></div>",
    "codemirror-5": "<div class=CodeMirror-code>"
    + each("<div><div class=CodeMirror-gutter-wrapper>{n}</div><pre class=CodeMirror-line>{t}</pre></div>")
    + "</div>",
    "codemirror-6": f"<div><div class=cm-gutters>{each('<div>{n}</div>')}</div>"
    f"<div class=cm-content>{each('<div class=cm-line>{t}</div>')}</div></div>",
    "monaco": "<div class=view-lines>"
    + "".join(f'<div class=view-line style="top:{19 * n}px">{LINES[n]}</div>' for n in (2, 0, 3, 1))
    + "</div>",
    "ace": f"<div class=ace_text-layer>{each('<div class=ace_line>{t}</div>')}</div>",
    "quill": f"<div class=ql-code-block-container>{each('<div class=ql-code-block>{t}</div>')}</div>",
    "laid-out-divs": f"<div class=code-view>\n  {each('<div class=line>{t}</div>', NL + '  ')}\n</div>",
    "geshi": f'<div style="font-family:monospace"><ol>{each("<li><div>{h}</div></li>", NL)}</ol></div>',
    "named-box": f"<div class=codeblock>\n  {each('{h}', '<br>' + NL + '  ')}\n</div>",
    "pasted": f'<div style="font-family:Consolas;white-space:pre">{each("<div>{t}<br></div>")}</div>',
    "paragraphs": each('<p><span style="font-family:Courier New">{h}</span></p>'),
    "styled-code": f"<div><code>{CODE}</code></div>",
    "twoslash": hover("<span class=hover><span class=x-popup-container><code>let tank: T</code></span>tank</span>"),
    "tooltip": hover("<span class=tooltip>tank<span class=tooltiptext>Tank</span></span>"),
    "tooltip-role": hover("<span>tank<span role=tooltip>A tank</span></span>"),
    "tooltip-trigger": hover("<span class=tooltip title='A tank'>tank</span>"),
    "tooltip-icon": hover("tank<a class=tooltip href=#>ⓘ</a>"),
    "fold": f"<pre><code>{LINES[0]}\n<details><summary>Show 3 lines</summary>{NL.join(LINES[1:])}</details></pre>",
    "copy-button": f"<pre><div class=toolbar><button>Copy</button></div>{CODE}</pre>",
}


@pytest.mark.parametrize("markup", BLOCKS.values(), ids=BLOCKS)
def test_each_highlighter_gives_the_same_code(markup):
    assert written(markup) == f"```\n{CODE}\n```"


@pytest.mark.parametrize(
    "markup",
    [
        "<pre class=python>x</pre>",
        "<pre class='src src-python'>x</pre>",
        "<pre data-enlighter-language=python>x</pre>",
        "<pre data-syntaxhighlighter-params='brush: python; gutter: false'>x</pre>",
        "<pre class='lang:python decode:true'>x</pre>",
        "<pre lang=python>x</pre>",
        "<figure class='highlight python'><div><pre>x</pre></div></figure>",
        "<div class='mw-highlight mw-highlight-lang-python'><pre>x</pre></div>",
        "<div data-code-lang=python><pre>x</pre></div>",
        "<div><div><span>Python</span><button>Copy</button></div><pre>x</pre></div>",
        "<pre><div>py</div><code>x</code></pre>",
    ],
)
def test_the_language_is_kept(markup):
    assert written(markup) == "```python\nx\n```"


@pytest.mark.parametrize(
    "markup", ["<div class=markdown lang=de data-lang=de><pre>x</pre></div>", "<pre lang=en-GB>x</pre>"]
)
def test_the_language_of_the_prose_is_not_the_codes(markup):
    assert written(markup) == "```\nx\n```"


@pytest.mark.parametrize(
    "bar", ["<div class=title>pump.py</div>", "<span class=filename>pump.py</span>", "<figcaption>pump.py</figcaption>"]
)
@pytest.mark.parametrize("code", [CODE, f"<code>{CODE}</code>"], ids=["bare", "in-code"])
def test_a_file_name_stands_above_the_fence(bar, code):
    assert written(f"<pre>{bar}{code}</pre>") == f"pump.py\n\n```\n{CODE}\n```"


@pytest.mark.parametrize(
    "markup",
    [
        "<pre><span class=line>a</span>\n<span class='line diff remove'>b = 1</span>\n"
        "<span class='line diff add'>b = 2</span></pre>",
        "<pre>a\n<del>b = 1</del>\n<ins>b = 2</ins></pre>",
        "<pre>a\nb = <del>1</del><ins>2</ins></pre>",
        "<pre><div>a</div><div class=code-diff-remove-line>b = 1</div><div class=code-diff-add-line>b = 2</div></pre>",
        "<pre><span data-line>a</span><span data-line data-diff=->b = 1</span>"
        "<span data-line data-diff=+>b = 2</span></pre>",
        "<table><tr><td class=blob-num><td class=blob-num><td class=blob-code>a"
        "<tr><td class=blob-num><td class=blob-num><td class='blob-code blob-code-deletion'>b = 1"
        "<tr><td class=blob-num><td class=blob-num><td class='blob-code blob-code-addition'>b = 2</table>",
        "<pre> a\n<span class='token deleted'>-b = 1</span>\n<span class='token inserted'>+b = 2</span></pre>",
    ],
)
def test_changed_lines_have_one_mark_each(markup):
    assert written(markup) == "```\n a\n-b = 1\n+b = 2\n```"


@pytest.mark.parametrize(
    ("markup", "code"),
    [
        (each("<span class=mi>{n}</span> {t}", NL, "abc"), "1 a\n2 b\n3 c"),
        (each('<span style="color:#09f">{n}</span>,{t}', NL, "abc"), "1,a\n2,b\n3,c"),
        ('<span style="user-select:none">$ </span>make', "$ make"),
        ("a<br><br>b<br><br>c", "a\n\nb\n\nc"),
        ("<span class='hljs-title'>flow</span>()\n<span class='token keyword-del'>del</span> x", "flow()\ndel x"),
    ],
)
def test_what_only_looks_like_decoration_stays(markup, code):
    assert written(f"<pre>{markup}</pre>") == f"```\n{code}\n```"


@pytest.mark.parametrize(
    "markup",
    [
        "<div class=line-block><div class=line>The tide is out,</div><div class=line>the boat is dry.</div></div>",
        "<div class=promo-code>Use SPRING at the till.<br>It ends on Friday.</div>",
        '<p style="font-family:Courier">Dear Ann,<br>the pump has come.</p>',
        "<table><tr><td>1<td class=code>GB<tr><td>7<td class=code>FR</table>",
    ],
)
def test_prose_and_data_are_not_taken_for_code(markup):
    assert "```" not in written(markup)


FORMS = ["<div>{t}<br></div>", "<span class=line>{t}</span>\n", "<span class=line><i class=ln>{n}</i>{t}</span>"]


@given(st.lists(st.text("a1 <-+`", max_size=6), max_size=6), st.sampled_from(FORMS))
def test_any_lines_survive_a_wrapper_for_each(middle, form):
    lines = ["a", *middle, "z"]
    tokens = MarkdownIt().parse(written(f"<pre>{each(form, lines=map(html.escape, lines))}</pre>"))
    assert [line.rstrip() for line in tokens[0].content.splitlines()] == [line.rstrip() for line in lines]
