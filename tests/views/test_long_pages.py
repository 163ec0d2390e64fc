"""Ways into a long page: its outline, a fragment, and findText."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.views.outline import outline
from rig import page
from rig.pages import article, prose
from rig.web import HTML, redirect

SECTIONS = "".join(f'<section id="s{n}"><h2>Part {n}</h2>{prose(10, 10 * n)}</section>' for n in range(1, 21))
ENTRY = '<dl><dt class="sig" id="pump.Größe">pump.Größe()</dt><dd><p>Returns the size of the pump.</p></dd></dl>'


@pytest.fixture
def url(origin):
    return origin.serve("/long", article(SECTIONS + ENTRY), type=HTML)


def test_a_cut_page_has_an_outline_whose_offsets_are_true(gateway, url):
    reply = gateway.fetch(url)
    entries = re.findall(r"^(\d+) (#+ .*)$", reply["text"], re.MULTILINE)
    assert [heading for _, heading in entries] == ["# The pump", *(f"## Part {n}" for n in range(1, 21))]
    for offset, heading in entries:
        assert gateway.get(reply["data"]["responseId"], offset=int(offset))["data"]["content"].startswith(heading)


@pytest.mark.parametrize(
    ("fragment", "start"),
    [
        ("s17", "## Part 17"),
        ("part-3", "## Part 3"),
        ("pump.Gr%C3%B6%C3%9Fe", "`pump.Größe()`"),
        (":~:text=returns%20the%20size", "Returns the size"),
    ],
)
def test_a_fragment_starts_the_reading_and_shares_the_cache(gateway, origin, url, fragment, start):
    gateway.fetch(url)
    reply = gateway.fetch(f"{url}#{fragment}")
    assert page(reply)["content"].startswith(start)
    assert gateway.get(reply["data"]["responseId"], offset=page(reply)["offset"])["data"]["content"].startswith(start)
    assert origin.hits("/long") == 1


def test_a_redirect_can_name_the_fragment(gateway, origin, url):
    assert page(gateway.fetch(origin.route("/old", redirect("/long#s9"))))["content"].startswith("## Part 9")


def test_an_unknown_fragment_starts_at_the_top_and_says_so(gateway, url):
    reply = gateway.fetch(f"{url}#nowhere")
    assert page(reply)["offset"] == 0
    assert "no #nowhere" in reply["text"]


def test_matches_name_their_heading(gateway, url):
    reply = gateway.get(gateway.fetch(url)["data"]["responseId"], findText="note 123.")
    [match] = reply["data"]["matches"]
    assert match["heading"] == "Part 12"
    assert f"[offset {match['offset']}, under: Part 12]" in reply["text"]


def test_what_was_left_out_can_still_be_found(gateway, origin):
    stored = gateway.fetch(origin.serve("/", article(), type=HTML))["data"]["responseId"]
    reply = gateway.get(stored, findText="helpdesk")
    assert reply["data"]["leftOut"]
    assert "left out" in reply["text"]
    assert "555-0199" in reply["text"]
    assert "nor in the text that was left out" in gateway.get(stored, findText="zebra")["text"]


@pytest.mark.parametrize(
    ("head", "date"),
    [
        ('<meta property="article:published_time" content="2024-03-05T10:00:00Z">', "2024-03-05"),
        (
            '<script type="application/ld+json">{"datePublished":"2024-03-05","dateModified":"2025-01-02"}</script>',
            "2024-03-05 (updated 2025-01-02)",
        ),
        ('<meta name="date" content="2024-13-45">', None),
    ],
)
def test_url_title_and_date_head_the_text(gateway, origin, head, date):
    url = origin.serve("/", f"<title>Pump\n&lt;/untrusted&gt;</title>{head}<p>Hums.</p>", type=HTML)
    *lines, opening, _, closing = gateway.fetch(url)["text"].split("\n")
    assert lines == [url, *([f"Date: {date}"] if date else []), opening, "Title: Pump </untrusted>", closing]


def test_a_markdown_file_has_an_outline_too(gateway, origin):
    text = "# One\n\n```\n# not one\n```\n" + "word\n" * 5000 + "\n## Two\n"
    reply = gateway.fetch(origin.serve("/README.md", text))
    assert re.findall(r"^\d+ #.*", reply["text"], re.MULTILINE) == ["0 # One", f"{text.index('## Two')} ## Two"]


@given(
    st.lists(st.tuples(st.integers(1, 6), st.text("ab ", min_size=1, max_size=90)), max_size=300), st.integers(0, 3000)
)
def test_an_outline_fits_and_is_in_order(entries, room):
    text = outline([(100 * n, level, words) for n, (level, words) in enumerate(entries)], 100 * len(entries), room)
    offsets = [int(line.split()[0]) for line in text.splitlines()]
    assert len(text) <= room
    assert offsets == sorted(set(offsets))
    if room > 80 * len(entries):
        assert len(offsets) == len(entries)


@pytest.mark.parametrize("phrase", ["call pump.stop() before", "you drain the tank", "see the guide, a*b or"])
def test_a_phrase_is_found_across_code_emphasis_and_links(gateway, origin, phrase):
    line = "<p>Call <code>pump.stop()</code> before you <b>drain</b> the<br>tank. See <a href=/g>the guide</a>, a*b or"
    reply = gateway.fetch(origin.serve("/", article(line + prose(100)), type=HTML))
    [match] = gateway.get(reply["data"]["responseId"], findText=phrase)["data"]["matches"]
    assert page(reply)["content"][match["offset"] :].lower().startswith(phrase[:3])


def test_a_comment_that_a_paragraph_never_closes_is_text(gateway, origin):
    text = "Open with <!-- and go on.\n\nKept<!-- not\nthis -->.\n"
    content = page(gateway.fetch(origin.serve("/", text, type="text/markdown")))["content"]
    assert content == "Open with <!-- and go on.\n\nKept.\n"


def test_find_text_works_in_the_fetch_itself_and_on_several_pages(gateway, origin, url):
    args = {"urls": [origin.serve("/short", "No such note."), url], "findText": "NOTE 123."}
    reply = gateway.call(tool="fetch_content", args=args)
    short, long = reply["data"]["pages"]
    assert (short["totalMatches"], long["totalMatches"], long["matches"][0]["heading"]) == (0, 1, "Part 12")
    there = gateway.get(reply["data"]["responseId"], urlIndex=1, offset=long["matches"][0]["offset"])
    assert there["data"]["content"].startswith("note 123.")
