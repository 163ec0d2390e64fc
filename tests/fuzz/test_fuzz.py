"""A quick, seeded pass over the targets that `make fuzz` runs at length."""

import random

import pytest

from fuzz.targets import TARGETS

INPUTS = {"framing": 2000, "arguments": 2000, "urls": 2000, "providers": 2000, "pages": 600}


@pytest.mark.parametrize("name", TARGETS)
@pytest.mark.slow
def test_the_properties_hold_for_random_input(name):
    source = random.Random(name)
    for _ in range(INPUTS[name]):
        TARGETS[name](source.randbytes(source.choice([30, 100, 400])))
