"""Right-to-left text. A PDF holds it as it is seen, and a reader needs it in the order in which it is typed."""

import re
import unicodedata

_LETTER = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_SHAPED = re.compile("[\ufb1d-\ufdff\ufe70-\ufefc]+")
_OPENING = re.compile(r"(?<!\S)[)\]](?=\w)")
_CLOSING = re.compile(r"(?<=\S)[(\[](?=[^\w\s]*(?:\s|$))")
_MIRROR = {"(": ")", ")": "(", "[": "]", "]": "["}


def has_right_to_left(text: str) -> bool:
    return not text.isascii() and _LETTER.search(text) is not None


def is_right_to_left(text: str) -> bool:
    return has_right_to_left(text) and 2 * len(_LETTER.findall(text)) >= sum(map(str.isalpha, text))


def logical(visual: str) -> str:
    from bidi import get_display

    # The Unicode algorithm that lays typed text out also undoes that, for all but deeply mixed directions.
    text = str(get_display(visual, base_dir="R" if is_right_to_left(visual) else "L"))
    # Some programs store a bracket as it looks and others as it was typed, so its place in its word decides.
    for misplaced in (_OPENING, _CLOSING):
        text = misplaced.sub(lambda bracket: _MIRROR[bracket[0]], text)
    return _SHAPED.sub(lambda shaped: unicodedata.normalize("NFKC", shaped[0]), text)
