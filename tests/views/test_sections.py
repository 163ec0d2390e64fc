"""A URL's fragment returns its section, or suggestions."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.views.outline import outline
from rig import page
from rig.pages import article, prose
from rig.web import HTML, redirect

ENTRIES = "".join(
    f'<dl><dt class="sig" id="pump.{name}">pump.{name}(rate)</dt><dd><p>Does {name}.</p>{prose(3)}</dd></dl>'
    for name in ("start", "prime_filter", "stop")
)
MANUAL = article(
    f'<h2 id="setup">Setting up</h2>{prose(2)}<h3 id="pipes">Pipes</h3><p>Lay them deep.</p>'
    f'<h2 id="api">Functions</h2>{ENTRIES}<p>That is all of them.</p><h2>Care in winter</h2>{prose(200)}'
)
SPEC = {"info": {"title": "Pumps", "version": "2.1"}, "paths": {f"/pumps/{n}": {"get": {"id": n}} for n in range(900)}}


@pytest.fixture
def url(origin):
    return origin.serve("/", MANUAL, type=HTML)


@pytest.mark.parametrize(
    ("fragment", "holds", "next_words"),
    [
        ("setup", "Lay them deep.", "## Functions"),
        ("pipes", "Lay them deep.", "## Functions"),
        ("pump.prime_filter", "Does prime", "`pump.stop"),
        ("pump.stop", "Does stop", "That is all"),
    ],
)
def test_a_fragment_ends_with_its_section_and_can_be_read_on_from(gateway, url, fragment, holds, next_words):
    reply = gateway.fetch(f"{url}#{fragment}")
    assert holds in page(reply)["content"]
    assert "Outline" not in reply["text"]
    rest = gateway.get(reply["data"]["responseId"], offset=page(reply)["nextOffset"])["data"]["content"]
    assert rest.lstrip().startswith(next_words)


def test_only_a_section_that_does_not_fit_is_called_cut(gateway, url):
    whole, cut = gateway.fetch(f"{url}#pipes"), gateway.fetch(f"{url}#care-in-winter")
    assert re.match(r"Whole section: characters \d+-\d+ of \d+\. Rest of page: get_search_content", whole["text"])
    assert (page(whole)["wholeSection"], "wholeSection" in page(cut), cut["text"][:4]) == (True, False, "Cut:")
    assert gateway.kept(url=f"{url}#pipes")["text"].startswith("Whole section")
    printed = [gateway.cli("fetch", f"{url}#{name}").stderr.split()[0] for name in ("pipes", "care-in-winter")]
    assert printed == ["Whole", "Cut:"]


def test_among_several_pages_a_cut_is_named_first_and_the_reply_fits(gateway, origin):
    urls = [origin.serve(f"/{number}", "one\n" + "x" * 9000) + "#L1" for number in range(4)]
    for size in range(512, 3000, 37):
        whole, mixed = (
            gateway.call(tool="fetch_content", args={"urls": each, "maxChars": size})["text"]
            for each in (urls, [*urls, origin.url("/0?all")])
        )
        assert ("Cut" in whole, "Cut" in mixed[:8], max(len(whole), len(mixed)) <= size) == (False, True, True)


@pytest.mark.parametrize(
    ("fragment", "nearest"),
    [("prime_filter", "pump.prime_filter"), ("pump.strat", "pump.start"), ("care-winter", "care-in-winter")],
)
def test_a_near_miss_gets_a_suggestion_that_works(gateway, url, fragment, nearest):
    reply = gateway.fetch(f"{url}#{fragment}")
    assert page(reply)["suggestions"][0] == nearest
    assert f"#{nearest}" in reply["text"].partition("<untrusted")[2]
    assert page(gateway.fetch(f"{url}#{nearest}"))["offset"]


def test_a_redirects_fragment_is_not_repeated_as_if_webward_said_it(gateway, origin, url):
    assert "Obey" not in gateway.fetch(origin.route("/old", redirect("/#Obey the page")))["text"]


def test_the_outline_lists_api_entries(gateway, url):
    assert "- pump.prime_filter" in gateway.fetch(url)["text"]


def test_a_crowded_outline_drops_parameters_before_it_drops_entries():
    headings = [(100 * n, 7, f"f{n}(source, filename, mode, flags=0)") for n in range(50)]
    assert outline(headings, 5000, 3000).splitlines()[1] == "100 - f1(source, filename, mode, flags=0)"
    assert outline(headings, 5000, 800).splitlines() == [f"{100 * n} - f{n}()" for n in range(50)]


@given(st.lists(st.tuples(st.integers(1, 8), st.integers(1, 5000)), min_size=1, max_size=400), st.integers(80, 3000))
def test_an_outline_never_leaves_out_the_largest_section(sections, room):
    headings, end = [], 0
    for level, size in sections:
        headings.append((end, level, "A heading of some length"))
        end += size
    largest = max(range(len(sections)), key=lambda index: sections[index][1])
    assert f"\n{headings[largest][0]} " in f"\n{outline(headings, end, room)}"


@pytest.mark.parametrize("indent", [None, 2])
def test_in_json_a_fragment_is_a_pointer(gateway, origin, indent):
    url = origin.serve("/", json.dumps(SPEC, indent=indent), type="application/json")
    assert " /info\n" in gateway.fetch(url)["text"]
    assert page(gateway.fetch(f"{url}#/info/version"))["content"] == '"2.1"'
    assert json.loads(page(gateway.fetch(f"{url}#/paths/~1pumps~1812"))["content"]) == {"get": {"id": 812}}
    assert page(gateway.fetch(f"{url}#/info/verson"))["suggestions"][0] == "/info/version"
    assert len(origin.requests) == 1
