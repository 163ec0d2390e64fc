"""What a passage holds, and where it is cut."""

import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.extract.job import Job
from gateway.extract.reading import read
from gateway.retrieval.analysis.analysis import analyse
from gateway.retrieval.candidate import Candidate
from gateway.retrieval.passages import Passage, Source, write_passages
from rig.ranking import FILLER, ask, json_source, markdown, passages, text

PADDING = "Nothing in this sentence bears on the matter at hand, however long one looks at it. " * 3
LINK = "[the zeppelin. Its Guide](https://example.com/a_(b)/c.html)"


def test_code_comes_with_its_lead_in():
    lead_in = "Once the pilot has checked the wind and the ground crew has cleared the field, start it from a shell:"
    code = "```sh\nzeppelin --launch\n\n#runs until stopped\n```"
    found = text(f"{FILLER}{PADDING}\n\n{lead_in}\n\n{code}\n", "--launch", room=200)
    assert found == f"{lead_in}\n\n{code}"


def test_a_row_comes_with_its_header():
    header = "| Code | Meaning |\n| --- | --- |"
    rows = "".join(f"\n| E{n} | Fault in valve {n} of the ballast system |" for n in range(100, 200))
    found = text(f"{FILLER}## Codes\n\n{header}{rows}\n", "E150", room=200)
    assert found.startswith(header)
    assert "| E150 | Fault in valve 150 of the ballast system |" in found


def test_an_entrys_example_comes_with_its_signature():
    signature = "`moor(mast, *, slack=2)`"
    content = f"{FILLER}{signature}\n\n{PADDING}\n\n{PADDING}So:\n\n```\nship.moor(tallest_pylon)\n```\n"
    source = Source("page", content, [(0, 1, "API"), (len(FILLER), 7, "Ship.moor(mast, *, slack=2)")])
    found = ask(source, "tallest_pylon", room=350)
    assert found[0] == ("API > Ship.moor(mast, *, slack=2)", signature)
    assert found[-1][1].endswith("So:\n\n```\nship.moor(tallest_pylon)\n```")


def test_text_after_an_entry_is_not_labelled_with_it():
    member = f"<dl><dt id=moor>moor(mast)</dt><dd><p>Ties the hawser.</p><p>{PADDING}</p></dd></dl>"
    entry = f"<dl><dt id=ship>class Ship</dt><dd><p>{PADDING}</p>{member}<p>Each has a gondola.</p></dd></dl>"
    html = f"<h1>API</h1><p>{PADDING}</p>{entry}<p>Helium is sold apart.</p><h1>Gardens</h1><p>{FILLER}</p>"
    page = read(Job("https://example.com/", "text/html", "full"), html.encode())
    source = Source("page", page.content, page.headings, sections=page.sections)
    labels = [ask(source, word, room=120)[-1][0] for word in ("hawser", "gondola", "helium")]
    assert labels == ["API > class Ship > moor(mast)", "API > class Ship", "API"]


def test_a_definition_comes_with_its_term_in_text_without_headings():
    answer = "The ballast is dropped when the altimeter reads zero."
    source = Source("page", f"{FILLER}trim.auto\n\n{PADDING}\n\n{answer}\n\ntrim.manual\n\n{PADDING}", [])
    assert ask(source, "ballast altimeter", room=120) == [("", "trim.auto"), ("", answer)]


def test_neighbouring_chunks_are_one_passage():
    body = "\n\n".join(f"The zeppelin made flight {n}. {PADDING}".strip() for n in range(3))
    assert ask(f"{FILLER}## Log\n\n{body}\n\n{FILLER}", "zeppelin", room=2000) == [("Log", body)]


def test_a_small_room_gets_the_sentence_that_answers():
    assert "The hangar opens at six." in text(
        f"{FILLER}{PADDING}The hangar opens at six. {PADDING}", "hangar", room=150
    )


@pytest.mark.parametrize("saved", [lambda text: text.replace("\n", "\r\n"), lambda text: f"\ufeff{text}"])
def test_line_endings_and_a_byte_order_mark_change_nothing(saved):
    content = f"{FILLER}| Part | Mass |\n| --- | --- |\n| keel | 4 |\n| fin | 2 |\n| rudder | 1 |\n"
    assert (
        text(Source("page", saved(content), []), "rudder").split()
        == text(Source("page", content, []), "rudder").split()
    )


def test_labels_give_the_offset_and_each_heading_once():
    content = "one\ntwo\n`moor(mast)`\n\nTies up."
    found = [Passage(0, 0, 3, "A > B"), Passage(0, 4, 7, "A > B"), Passage(0, 8, 30, "A > Ship.moor(mast)")]
    assert write_passages(content, found) == (
        "[offset 0] A > B\none\n\n[offset 4]\ntwo\n\n[offset 8] A\n`moor(mast)`\n\nTies up."
    )


PIECES = [
    LINK,
    "zeppelin ",
    "Term\n\n",
    PADDING,
    "\n",
    "\n\n",
    "\n# Head\n",
    "\n```\n",
    "\n| a | b |",
    "\n| --- |",
    "\n- ",
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*PIECES, "飛行船。", "x" * 500, ":"]), max_size=60), st.integers(0, 3000))
def test_passages_fit_stand_in_order_and_keep_links_whole(pieces, room):
    source = markdown("".join(pieces))
    found = passages([source], "zeppelin", room)
    assert len(write_passages(source.content, found)) <= room
    assert all(first.end <= second.start for first, second in pairwise(found))
    for each in found:
        content = source.content[each.start : each.end]
        assert content.strip()
        assert content.count("[the") == content.count("c.html)") == content.count(LINK)


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=40))
def test_every_line_but_a_heading_is_in_one_chunk(pieces):
    source = markdown("".join(pieces))
    layout = analyse(source).layout
    bounds = [0, *(at for span in zip(layout.starts, layout.ends, strict=True) for at in span), len(source.content)]
    assert bounds == sorted(bounds)
    gaps = "\n".join(source.content[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True))
    assert [line for line in gaps.splitlines() if line.strip() and not line.startswith("# ")] == []


DOCUMENT = {
    "info": {"about": PADDING * 2, "version": "4.2.0", "a/b~c": {"licence": "Überall frei", "notes": PADDING * 2}},
    "parts": [{"name": f"valve{n}", "notes": PADDING * 2, "price": n * 3} for n in range(50)],
}


@pytest.mark.parametrize("layout", [{"indent": 2}, {"separators": (",", ":")}, {"ensure_ascii": False}], ids=str)
@pytest.mark.parametrize(
    ("question", "pointer", "value"),
    [
        ("Which version is it?", "/info/version", "4.2.0"),
        ("uberall", "/info/a~1b~0c/licence", "Überall frei"),
        ("What is the price of valve31?", "/parts/31/price", 93),
    ],
)
def test_json_gives_values_under_their_pointers(layout, question, pointer, value):
    assert json.loads(dict(ask(json_source(DOCUMENT, **layout), question, room=150))[pointer]) == value


def test_a_small_room_gets_a_member_of_a_json_value():
    document = {"ship": {"notes": PADDING, "crew": {"pilots": 2, "cooks": 5}}}
    assert ask(json_source(document), "How many cooks?", room=40) == [("/ship/crew/cooks", "5")]


@pytest.mark.parametrize(
    "document",
    [
        json.dumps(DOCUMENT)[:-9] + ' "zeppelin',
        '{"a": 1}\n{"b": "zeppelin"}\n',
        "[" * 5000 + ' "zeppelin" ' + "]" * 5000,
        '{"\\ud800": "\\ud800 zeppelin", "n": ' + "9" * 5000 + "}",
        '"zeppelin"',
    ],
)
def test_odd_json_is_still_searched(document):
    assert "zeppelin" in text(json_source(document), "zeppelin")


VALUES = st.recursive(
    st.sampled_from([None, 1.5, True, "zeppelin", 'a "quoted" ]} \\', PADDING]),
    lambda inner: st.lists(inner, max_size=6) | st.dictionaries(st.text('a/~é"', max_size=3), inner, max_size=6),
    max_leaves=40,
)


@given(VALUES, st.sampled_from([None, 1]))
def test_each_json_chunk_is_the_value_at_its_pointer(document, indent):
    source = json_source(json.dumps(document, indent=indent))
    candidate = Candidate(source, analysis := analyse(source))
    for chunk, (start, end) in enumerate(zip(analysis.layout.starts, analysis.layout.ends, strict=True)):
        value = document
        for key in candidate.heading(chunk).split("/")[1:]:
            value = value[int(key) if isinstance(value, list) else key.replace("~1", "/").replace("~0", "~")]
        assert json.loads(source.content[start:end]) == value


def test_a_document_of_very_many_keys_has_a_bounded_number_of_chunks_that_hold_every_key(monkeypatch):
    monkeypatch.setattr("gateway.retrieval.analysis.layout._MOST_CHUNKS", 50)
    monkeypatch.setattr("gateway.retrieval.analysis.json_layout._MOST_SINGLE_MEMBERS", 100)
    source = json_source({f"key{number}": number for number in range(2000)})
    assert analyse(source).chunks <= 150
    for number in (5, 1234, 1999):
        assert any(f"key{number}" in heading + content for heading, content in ask(source, f"key{number}"))
