"""Tabs, tables, notes, formulas and task lists, in the markup of several generators."""

import pytest

from gateway.extract.job import Job
from gateway.extract.reading import read
from rig.web import HTML

NAMES = ("pip", "uv")


def written(markup):
    return read(Job("https://a.example/", HTML, "full"), markup.encode()).content


def each(form):
    return "".join(form.format(name, code=f"<pre>{name} add pump</pre>") for name in NAMES)


RADIO = "<input type=radio name=t id={0}><label for={0}>{0}</label>"
TABS = {
    "radio-then-panel": each(RADIO + "<div>{code}</div>"),
    "radios-then-panels": each(RADIO) + each("<section hidden>{code}</section>"),
    "row-of-radios": f"<div>{each(RADIO)}</div><div>{each('<div>{code}</div>')}</div>",
    "mkdocs-material": f"{each('<input type=radio>')}<div class=tabbed-labels>{each('<label>{0}</label>')}</div>"
    f"<div class=tabbed-content>{each('<div class=tabbed-block>{code}</div>')}</div>",
    "docusaurus": f"<ul role=tablist>{each('<li role=tab>{0}')}</ul>"
    f"<div>{each('<div role=tabpanel hidden>{code}</div>')}</div>",
    "starlight": f"<div><ul role=tablist>{each('<li><a role=tab href=#{0}>{0}</a>')}</ul></div>"
    + each("<div id={0} role=tabpanel hidden>{code}</div>"),
    "vuepress": f"<div><ul class=code-group__ul>{each('<li><button>{0}</button>')}</ul></div>"
    + each("<div class=item style=display:none>{code}</div>"),
    "bare-blocks": f"<div class=CodeTabs-toolbar>{each('<button>{0}</button>')}</div><div>{each('{code}')}</div>",
    "built-by-script": each("<div class=tab data-title={0}>{code}</div>"),
}


@pytest.mark.parametrize("markup", TABS.values(), ids=TABS)
def test_each_panel_stands_under_its_label(markup):
    panels = [f"**{name}**\n\n```\n{name} add pump\n```" for name in NAMES]
    assert written(f"<p>Use <em>one</em> <em>tool</em>.</p><div>{markup}</div>") == "\n\n".join(
        ["Use *one* *tool*.", *panels]
    )


def test_a_forms_radio_buttons_reveal_nothing():
    assert "unseen" not in written(each(RADIO + "<div hidden>unseen</div>"))


INNER = "<table><tr><th>Stay<th>Fee<tr><td>Day<td>8<tr><td>Week<td>40</table>"


@pytest.mark.parametrize(
    ("markup", "markdown"),
    [
        (
            f"<table><tr><th>Dock<th>Fees<tr><td>East<td>{INNER}</table>",
            "| Dock | Fees |\n| --- | --- |\n| East | Stay: Day, Fee: 8; Stay: Week, Fee: 40 |",
        ),
        (
            "<table><tr><th>Dock<th>Fees<tr><td>East<td><table><tr><td>Day<td>8<tr><td>Week<td>40</table></table>",
            "| Dock | Fees |\n| --- | --- |\n| East | Day: 8; Week: 40 |",
        ),
        (
            "<div role=grid><div role=row><span role=columnheader>a</span><span role=columnheader>b</span></div>"
            "<ul role=rowgroup><li role=row><div><b role=rowheader>1</b></div><p role=gridcell>2</ul></div>",
            "| a | b |\n| --- | --- |\n| 1 | 2 |",
        ),
        ("<table><tr><th>Dock<th>Fees</table>", "| Dock | Fees |\n| --- | --- |"),
        (
            "<table><tr><th>Dock<th>Power<tr><td>East<td><i aria-label=Unavailable></i></table>",
            "| Dock | Power |\n| --- | --- |\n| East | Unavailable |",
        ),
        (
            "<p>Ten pumps<span class=sidenote><sup>1</sup>Two were on loan.</span> ran.",
            "Ten pumps (Note: Two were on loan.) ran.",
        ),
        ("<p>Ten pumps<d-footnote>Two were on loan.</d-footnote> ran.", "Ten pumps (Note: Two were on loan.) ran."),
        ("<p>1. <span class=footnote>Two were on loan.</span>", "1\\. Two were on loan."),
        (r"<p>So \(a_{i} * b_i\), and \(c\).", r"So $a_{i} * b_i$, and $c$."),
        (r"<p>So $x_i$ costs $5 or $6.", r"So $x_i$ costs $5 or $6."),
        (r"<p>\[ a \\[2pt] \beta_* \]", r"$$a \\[2pt] \beta_*$$"),
        (r"<p>$$<br>\alpha_* = 1<br>$$", r"$$\alpha_* = 1$$"),
        (r"<p>\begin{align} a &amp;= b_* \\ c \end{align}", r"$$\begin{align} a &= b_* \\ c \end{align}$$"),
        (r"<p>Match \(a*\) in $HOME/*_x$.", r"Match \\(a\*\\) in $HOME/\*\_x$."),
        (r"<p>$$\alpha [x](//b.example) $$", r"$$\\alpha \[x\](//b.example) $$"),
        (r"<p>So <span data-tex='a_*'><svg></svg></span>.", "So $a_*$."),
        (r"<div data-math='a_*'></div>", "$$a_*$$"),
        (r"<p>So <span class=ql-formula data-value='a_*'>a*</span>.", "So $a_*$."),
        (r"<p>So <img src='//latex.example/png' alt='\(a_*\)'>.", "So $a_*$."),
        (r"<p>So <mjx-container><mjx-math data-latex='a_*'></mjx-math></mjx-container>.", "So $a_*$."),
        ("<p>Total: <span data-formula='A1+B1'>42</span>", "Total: 42"),
    ],
)
def test_markup_and_its_markdown(markup, markdown):
    assert written(markup) == markdown


@pytest.mark.parametrize(
    "markup",
    [
        "<ul><li><input type=checkbox checked> a<li><input type=checkbox> b</ul>",
        "<ul><li><label><input type=checkbox checked></label><div><p>a</div><li><label><input type=checkbox></label>b",
        "<ul><li><span role=checkbox aria-checked=true></span>a<li><span role=checkbox></span>b</ul>",
        "<ul><li data-checked=true>a<li data-checked=false>b</ul>",
        "<ul class=inline-task-list><li class=checked>a<li>b</ul>",
        "<ul class=checklist><li><i class='fa fa-check-square-o'></i> a<li><i class='fa fa-square-o'></i> b</ul>",
    ],
)
def test_a_task_list_says_what_is_done(markup):
    assert written(markup).replace("\n\n", "\n") == "- [x] a\n- [ ] b"
