"""findText's matching."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.extract.find import find


@pytest.mark.parametrize(
    ("text", "needle", "matches"),
    [
        (
            "drain it, **drain** it, `drain`\nit, [drain](/a_(b)) it",
            "Drain it",
            ["drain it", "drain** it", "drain`\nit", "drain](/a_(b)) it"],
        ),
        (r"`max_size` and max\_size", "max_size", ["max_size", r"max\_size"]),
        (r"`**kwargs`, \*\*kwargs, kwargs", "**kwargs", ["**kwargs", r"*\*kwargs"]),
        ("[the pump](https://a.example/pump)", "pump", ["pump", "pump"]),
        ("it’s here, it's  here", "it's here", ["it’s here", "it's  here"]),
        ("call stop now", "`stop` now", ["stop now"]),
        ("x[y] x*y", "xy", []),
    ],
)
def test_matches_count_whether_or_not_markup_stands_in_them(text, needle, matches):
    total, spans = find(text, needle, 100)
    assert (total, [text[start:end] for start, end in spans]) == (len(matches), matches)


@given(st.text("ab *`[]()\\\n~", max_size=200), st.text("ab *`[]", min_size=1, max_size=4), st.integers(1, 9))
def test_matches_are_in_order_and_none_that_stands_as_typed_is_missed(text, needle, most):
    total, spans = find(text, needle, 1000)
    offsets = [offset for span in spans for offset in span]
    assert (offsets, total) == (sorted(offsets), len(spans))
    assert all(0 <= start < end <= len(text) for start, end in spans)
    assert total or needle not in text
    assert find(text, needle, most) == (total, spans[:most])
