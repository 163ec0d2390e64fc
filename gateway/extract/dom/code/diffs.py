"""Writes `+` and `-` before the lines that a page only colours as added or removed."""

from typing import NamedTuple


class Change(NamedTuple):
    start: int
    end: int
    """It covers the pieces of text from `start` to just before this."""
    sign: str


_OWN_MARKS = {"+": ("+", ">", "!"), "-": ("-", "<", "!")}


def with_marks(pieces: list[str], changes: list[Change]) -> str:
    signs = [" "] * len(pieces)
    covered_from = len(pieces)
    for change in reversed(changes):  # An outer change comes after those inside it, and overrules them.
        if change.end <= covered_from:
            signs[change.start : change.end] = change.sign * (change.end - change.start)
            covered_from = change.start
    lines: list[list[tuple[str, str]]] = [[]]
    for piece, sign in zip(pieces, signs, strict=True):
        *ended, rest = piece.split("\n")
        for text in ended:
            lines[-1].append((sign, text))
            lines.append([])
        if rest:
            lines[-1].append((sign, rest))
    marked = [each for line in lines for each in _versions(line)]
    if all(text.lstrip().startswith(_OWN_MARKS[sign]) for sign, text in marked if sign != " " and text.strip()):
        return "".join(pieces)
    return "\n".join(sign + text if text or sign != " " else "" for sign, text in marked)


def _versions(line: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """The line with its sign. One that has words struck out becomes an old line and a new line."""
    signs = {sign for sign, text in line if text.strip()} or {sign for sign, _ in line[:1]}
    if len(signs) > 1 and "-" in signs:
        return [(own, "".join(text for sign, text in line if sign in (own, " "))) for own in "-+"]
    return [(signs.pop() if len(signs) == 1 else " ", "".join(text for _, text in line))]
