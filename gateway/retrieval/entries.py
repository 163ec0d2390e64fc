"""Matches the names in a question with the entries that define them: `exec()` with exec, and not with execFile."""

import re

import numpy as np
from numpy.typing import NDArray

_LONGEST_HEADING = 200
_NAME = r"[^\W\d][\w-]*+"
# A heading defines the name that it calls, as in "Class.method(x)", or the one name that it consists of.
_DEFINED = re.compile(rf"(?<![\w-])({_NAME})\(|^[`*-]*+(?:{_NAME}[.:]++)*+({_NAME})[`*]*+(?:$|=| [(<=\[])")
_ASKED = re.compile(rf"(?P<sign>`|--|(?<=\w)\.|::)?(?P<name>{_NAME})(?P<call>\()?")
_CODE_LIKE = re.compile(r"_|[a-z][A-Z]")
_PLAIN_WORD = 0.25


class Entries:
    def __init__(self, headings: list[str]) -> None:
        found = (_DEFINED.search(heading[:_LONGEST_HEADING].replace("\\_", "_")) for heading in headings)
        self._keys = np.array([hash(each[1] or each[2]) if each else 0 for each in found], dtype=np.int64)

    def named_in(self, question: str) -> NDArray[np.float64]:
        """For each heading, how surely the question names what it defines, from 0 to 1."""
        named = np.zeros(len(self._keys))
        for each in _ASKED.finditer(question):
            is_code = each["sign"] or each["call"] or _CODE_LIKE.search(each["name"])
            np.maximum(named, (self._keys == hash(each["name"])) * (1 if is_code else _PLAIN_WORD), out=named)
        return named
