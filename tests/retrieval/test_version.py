"""The version of what is stored follows the analysis's code, and not its comments."""

import shutil
from pathlib import Path

import pytest

from gateway import retrieval
from gateway.retrieval.version import analysis_version


@pytest.mark.parametrize(
    ("name", "added", "changes"),
    [
        ("analysis/terms.py", '\n# A comment.\n"""A docstring."""\n', False),
        ("engine.py", "LIMIT = 1\n", False),
        ("analysis/terms.py", "LIMIT = 1\n", True),
        ("analysis/new.py", "LIMIT = 1\n", True),
        ("store.py", "LIMIT = 1\n", True),
        ("similarity.py", "LIMIT = 1\n", True),
    ],
)
def test_it_changes_with_the_code_that_shapes_what_is_stored(tmp_path, name, added, changes):
    copy = shutil.copytree(Path(retrieval.__file__).parent, tmp_path / "copy")
    with (copy / name).open("a") as file:
        file.write(added)
    assert (analysis_version(copy) != analysis_version()) == changes
