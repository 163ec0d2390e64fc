"""JSON Pointers, and the outline of a JSON document."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.extract.job import Job
from gateway.extract.json_pointer import Found, Missing, locate
from gateway.extract.reading import read

API = json.dumps({"info": {"version": "1.2", "title": "Gates"}, "paths": {"/gates/{id}": {}}, "tags": [1, 2, 3]})
VALUES = st.recursive(
    st.none() | st.integers() | st.text('a"\\]},é', max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('a~/01"é', max_size=3), inner, max_size=3),
    max_leaves=12,
)


def walk(value, pointer=""):
    yield pointer, value
    pairs = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else []
    for key, inner in pairs:
        yield from walk(inner, f"{pointer}/{str(key).replace('~', '~0').replace('/', '~1')}")


def reading(text, label="application/json", path="/data"):
    return read(Job(f"https://a.example{path}", label), text.encode())


@settings(derandomize=True, max_examples=100, deadline=None)
@given(VALUES, st.sampled_from([None, 2]), st.integers(0, 60))
def test_every_value_is_found_and_a_cut_text_gives_no_wrong_place(document, indent, cut):
    text = " " + json.dumps(document, indent=indent)
    for pointer, value in walk(document):
        found = locate(text, pointer)
        assert json.loads(text[found.start : found.end]) == value
        if pointer and isinstance(in_part := locate(text[:cut], pointer), Found):
            assert in_part.start == found.start


@pytest.mark.parametrize(
    ("pointer", "nearest"),
    [
        ("/info/verison", ["/info/version"]),
        ("/INFO", ["/info"]),
        ("info/title", ["/info/title"]),
        ("/paths/gates/{id}/get", ["/paths/~1gates~1{id}"]),
        ("/tags/3", ["/tags/0", "/tags/2"]),
        ("/tags/01", ["/tags/0", "/tags/2"]),
        ("/info/title/x", ["/info/title"]),
        ("/zzz", ["/info", "/paths", "/tags"]),
    ],
)
def test_a_near_miss_gets_pointers_that_exist(pointer, nearest):
    assert locate(API, pointer) == Missing(nearest)


def test_deep_nesting_and_long_numbers_are_no_error():
    assert locate("[" * 100_000, "/0/0") == Found(2, 100_000)
    assert locate(f"[{'9' * 5000},7]", "/1") == Found(5002, 5003)


@pytest.mark.parametrize(
    ("text", "label", "path", "is_json"),
    [
        (API, "application/json", "/a", True),
        (API, "application/problem+json", "/a", True),
        (API, "text/plain", "/a.JSON", True),
        (f"// comment\n{API}", "text/plain", "/a.json", False),
        (API, "text/plain", "/a", False),
    ],
)
def test_json_is_recognised_and_unchanged(text, label, path, is_json):
    found = reading(text, label, path)
    assert (found.content, found.is_json) == (text, is_json)


def test_the_outline_samples_a_long_array_and_keeps_what_follows_it():
    text = json.dumps({"items": [{"id": number} for number in range(5000)], "bad\n\ud800": 1, "next": "abc"})
    headings = reading(text).headings
    assert [pointer for _, depth, pointer in headings if depth == 1] == ["/items", "/next"]
    indices = [int(pointer.split("/")[2]) for _, depth, pointer in headings if depth == 2]
    assert len(indices) <= 12
    assert indices[0] == 0
    assert indices[-1] > 3500
    assert all(locate(text, pointer).start == offset for offset, _, pointer in headings)
