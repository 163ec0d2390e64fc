"""What the `$ref`s in a piece of JSON bring with them."""

import json

import pytest

from gateway.retrieval.analysis.json_layout import lay_out_json, pointer
from gateway.retrieval.references import referenced

LONG = "word " * 90


def ref(name):
    return {"$ref": f"#/defs/{name}"}


def brought(asked, defs, **style):
    """The pointers of the chunks that the member `asked` brings."""
    content = json.dumps({"asked": asked, "defs": {"padding": LONG, **defs}}, **style)
    layout = lay_out_json(content)
    paths = [pointer(layout.path(chunk)) for chunk in range(len(layout.starts))]
    return [paths[chunk] for chunk in referenced(content, layout, layout.starts[0], layout.ends[0])]


@pytest.mark.parametrize("indent", [None, 2])
def test_nearer_targets_come_first_and_a_cycle_ends(indent):
    defs = {"a": [ref("c"), ref("a")], "b": {"$ref": "#/asked"}, "c": ref("a"), "unused": 1}
    assert brought([ref("a"), ref("b")], defs, indent=indent) == ["/defs/a", "/defs/b", "/defs/c"]


def test_a_ref_that_is_a_chunk_of_its_own_is_followed():
    assert brought(ref("a") | {"description": LONG}, {"a": 1}, indent=4) == ["/defs/a"]


@pytest.mark.parametrize(("written", "key"), [("a~1b~01", "a/b~1"), ("%7Bid%7D", "{id}"), ("é", "é"), ('a"b', 'a"b')])
def test_escapes_are_read(written, key):
    assert brought(ref(written), {key: 1}) == [pointer(["defs", key])]


@pytest.mark.parametrize("target", ["#/defs/none", "#/defs/a/none", "other.json#/defs/a", "#", "#a", 7, {"a": 1}])
def test_a_ref_to_nothing_in_the_document_brings_nothing(target):
    assert brought({"$ref": target}, {"a": {"b": 1}}) == []


def test_a_value_inside_a_small_one_brings_that_one():
    assert brought(ref("a/b/0"), {"a": {"b": [1]}}) == ["/defs/a"]


def test_a_large_schema_starts_with_what_it_requires():
    properties = {f"field{n}": {"type": "string"} for n in range(99)}
    found = brought(ref("a"), {"a": {"example": LONG, "properties": properties, "required": ["field70"]}})
    assert found[:3] == ["/defs/a/required", "/defs/a/properties/field70", "/defs/a/properties/field0"]
    assert len(found) == 8


def test_depth_and_number_are_bounded():
    assert brought(ref("0"), {str(n): ref(n + 1) for n in range(9)}) == ["/defs/0", "/defs/1", "/defs/2"]
    assert len(brought([ref(n) for n in range(9)], {str(n): [LONG] * 9 for n in range(9)})) == 24
