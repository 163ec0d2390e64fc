"""Feeds and notebooks: they pass through, with a conversion beside them."""

import json

import pytest

from gateway.extract.job import Job
from gateway.extract.reading import read

ATOM = """<?xml version="1.0"?><?xml-stylesheet href="a.xsl"?>
<feed xmlns="http://www.w3.org/2005/Atom"><title type="html">Pump &lt;b>news&lt;/b></title>
<entry><title>Vec&lt;T> is here</title><link href="/posts/1/"/><link rel="enclosure" href="/1.mp3"/>
<author><name>Works</name></author><updated>2024-03-05T10:00:00Z</updated><summary>Short</summary>
<content type="html">&lt;h1>Why&lt;/h1>&lt;p>See &lt;a href="notes">notes&lt;/a>.&lt;p hidden>secret</content></entry>
</feed>"""


def reading(text, label, path="/feed", output="text"):
    found = read(Job(f"https://a.example{path}", label, output=output), text.encode())
    assert output != "text" or found.content == text
    return found


@pytest.mark.parametrize("label", ["application/atom+xml", "text/xml", "text/plain", ""])
def test_a_feed_has_a_heading_for_each_entry(label):
    converted = reading(ATOM, label).markdown
    assert converted.title == "Pump news"
    assert converted.content.split("\n\n") == [
        "# Pump news",
        "## Vec\\<T> is here",
        "2024-03-05 · Works · <https://a.example/posts/1/> · [enclosure](https://a.example/1.mp3)",
        "### Why",
        "See [notes](https://a.example/posts/1/notes).",
    ]
    assert [level for _, level, _ in converted.headings] == [1, 2, 3]


def test_the_links_of_a_feed_are_those_of_its_entries():
    assert "- [notes](https://a.example/posts/1/notes)" in reading(ATOM, "text/xml", output="links").content


def test_a_sloppy_feed_is_read_and_opens_nothing(tmp_path):
    (secret := tmp_path / "secret").write_text("swordfish")
    rss = f"""<!DOCTYPE rss [<!ENTITY e SYSTEM "{secret.as_uri()}">]><rss version="2.0"><channel>
        <item><title>Tea & cake &e;</title><description><![CDATA[<p>At four</p>]]></description></item>"""
    content = reading(rss, "application/xml").markdown.content
    assert "## Tea & cake" in content
    assert content.endswith("At four")
    assert "swordfish" not in content
    (feed := tmp_path / "feed").write_text(ATOM)
    assert reading(str(feed), "application/rss+xml").markdown is None


def test_a_notebook_is_its_cells_and_their_outputs():
    outputs = [
        {"output_type": "stream", "text": ["10%\r100%\n", "\x1b[1mdone\x1b[0m\n"]},
        {"data": {"image/png": "iVBORw0KGgo=", "text/plain": ["<Figure>"]}},
        {"data": {"text/html": ["<table><tr><th>a<th>b<tr><td>1<td>2</table>"], "text/plain": "a b"}},
        {"ename": "KeyError", "evalue": "'x'", "traceback": []},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Flow\n", "[data](d.csv) ![plot](data:image/png;base64,iVBORw==)"]},
        {"cell_type": "code", "source": "# note\nprint('```')", "outputs": outputs},
    ]
    text = json.dumps({"cells": cells, "metadata": {"language_info": {"name": "python"}}})
    found = reading(text, "text/plain", "/a.ipynb")
    assert found.is_json
    assert found.markdown.headings == [(0, 1, "Flow")]
    assert found.markdown.content.split("\n\n") == [
        "# Flow\n[data](https://a.example/d.csv) ![plot](data:)",
        "````python\n# note\nprint('```')\n````",
        "Output:",
        "```\n100%\ndone\n```",
        "[image]",
        "| a | b |\n| --- | --- |\n| 1 | 2 |",
        "```\nKeyError: 'x'\n```",
    ]


@pytest.mark.parametrize("text", ['{"cells": [', '{"cells": [1, 2]}', '{"cells": [{"source": 5}]}', "[]"])
def test_what_is_no_notebook_only_passes_through(text):
    assert reading(text, "application/json", "/a.ipynb").markdown is None
