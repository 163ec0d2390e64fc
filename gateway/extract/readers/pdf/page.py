"""What PDFium knows of one page: its words, its links and its ruled lines."""

import ctypes
import math
import re
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import count, islice, pairwise, repeat
from operator import neg
from statistics import mode

import pypdfium2
from pypdfium2 import raw

from gateway.extract.readers.pdf.direction import has_right_to_left
from gateway.extract.readers.pdf.spans import BROKEN_WORD, Box, Span, Word
from gateway.extract.writing import absolute

_WIDE_GAP = 0.8
"""Of the text's height. A wider gap than this parts columns or cells, not words."""
_MOST_LINKS = 500
_MOST_OBJECTS = 20_000
_THICKEST_RULE = 3.5
_TALLEST_CELL = 300
_STEEPEST_SLANT = math.radians(25)
"""PDFium counts the slant of a made-up italic as an angle too."""
_WRAP_MARKS = f"←↩↵↪-{BROKEN_WORD}"

_LINE = re.compile(f"[^\r\n{BROKEN_WORD}]+{BROKEN_WORD}?")
_WORD = re.compile(r"\S+")
_MONOSPACED = re.compile(
    rb"courier|mono(?!type)|consol|menlo|monaco|(?<!uni)code|typewriter|nimbusmon|[a-z1]tt(?:\d|$)", re.IGNORECASE
)
# Called for every word. With plain addresses as its arguments, ctypes is much quicker.
_char_box = ctypes.cast(
    raw.FPDFText_GetLooseCharBox, ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)
)


class Page:
    def __init__(self, page: pypdfium2.PdfPage, layer: pypdfium2.PdfTextPage) -> None:
        self._document, self._page, self._layer = page.pdf.raw, page.raw, layer.raw
        self._layer_address = ctypes.addressof(layer.raw.contents)
        self._font_name = ctypes.create_string_buffer(128)
        length = layer.count_chars()
        text = layer.get_text_range(errors="replace") if length > 0 else ""
        if len(text) != length:  # Each character must stand at its own index.
            codes = map(raw.FPDFText_GetUnicode, repeat(self._layer), range(length))
            text = "".join(chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes)
        self._text = text.replace("\ufffe", BROKEN_WORD)
        samples = [word.start() for word in islice(_WORD.finditer(text), 0, 400, 20)]
        angles = [raw.FPDFText_GetCharAngle(self._layer, index) for index in samples]
        self._turns = mode([round(angle / (math.pi / 2)) % 4 for angle in angles] or [0])

    def upright(self, left: float, top: float, right: float, bottom: float) -> Box:
        """A rectangle of the PDF's own space, turned as most of the text is."""
        box = Box(min(left, right), -max(top, bottom), max(left, right), -min(top, bottom))
        for _ in range(self._turns):
            box = Box(box.top, -box.right, box.bottom, -box.left)
        return box

    def spans(self) -> list[Span]:
        """In the order in which they are drawn."""
        spans = []
        for indices, words in self._lines():
            if self._is_askew(indices[0]) and self._is_askew(indices[-1]):
                spans.append(replace(Span.of(words), is_askew=True))
                continue
            gaps = [
                number
                for number, (before, word) in enumerate(pairwise(words), 1)
                if not before.left <= word.left <= before.right + _WIDE_GAP * (before.bottom - before.top)
            ]
            # A line's number, and the arrow where it wraps, are often in another font than its code.
            named = [index for index, word in zip(indices, words, strict=True) if word.text.strip(_WRAP_MARKS)]
            is_code_line = self._is_code(named[words[0].text.isdigit() :])
            for start, end in pairwise([0, *gaps, len(words)]):
                is_code = is_code_line or (bool(gaps) and self._is_code(indices[start:end]))
                spans.append(Span.of(words[start:end], is_code=is_code))
        return spans

    def links(self, base: str) -> Iterator[tuple[Box, str]]:
        position, link, area = ctypes.c_int(0), raw.FPDF_LINK(), raw.FS_RECTF()
        target = ctypes.create_string_buffer(2048)
        for _ in range(_MOST_LINKS):
            if not raw.FPDFLink_Enumerate(self._page, position, link):
                return
            action = raw.FPDFLink_GetAction(link)
            if action and 1 < raw.FPDFAction_GetURIPath(self._document, action, target, len(target)) <= len(target):
                url = absolute(target.value.decode(errors="replace"), base)
                if url and raw.FPDFLink_GetAnnotRect(link, area):
                    yield self.upright(area.left, area.top, area.right, area.bottom), url

    def rules(self) -> Iterator[Box]:
        """Horizontal and vertical lines, each as a box with no height or no width."""
        left, bottom, right, top = (ctypes.c_float() for _ in range(4))
        fill, is_stroked = ctypes.c_int(), ctypes.c_int()
        for index in range(min(raw.FPDFPage_CountObjects(self._page), _MOST_OBJECTS)):
            path = raw.FPDFPage_GetObject(self._page, index)
            if raw.FPDFPageObj_GetType(path) != raw.FPDF_PAGEOBJ_PATH:
                continue
            raw.FPDFPageObj_GetBounds(path, left, bottom, right, top)
            raw.FPDFPath_GetDrawMode(path, fill, is_stroked)
            box = self.upright(left.value, top.value, right.value, bottom.value)
            width, height = box.right - box.left, box.bottom - box.top
            if min(width, height) <= _THICKEST_RULE < max(width, height):
                x, y = (box.left + box.right) / 2, (box.top + box.bottom) / 2
                yield Box(box.left, y, box.right, y) if width > height else Box(x, box.top, x, box.bottom)
            elif is_stroked and _THICKEST_RULE < height < _TALLEST_CELL and raw.FPDFPath_CountSegments(path) in (4, 5):
                yield from (box._replace(top=y, bottom=y) for y in (box.top, box.bottom))
                yield from (box._replace(left=x, right=x) for x in (box.left, box.right))

    def _lines(self) -> Iterator[tuple[list[int], list[Word]]]:
        """Each line's words, and the index of a character in each."""
        for line in _LINE.finditer(self._text):
            found = list(_WORD.finditer(self._text, *line.span()))
            if has_right_to_left(line[0]):
                yield self._words_as_seen([index for word in found for index in range(*word.span())])
            elif found:
                starts = [*map(re.Match.start, found)]
                lefts, tops, _, bottoms = self._sides(starts)
                rights = self._sides([word.end() - 1 for word in found])[2]
                yield starts, list(map(Word, map(re.Match.group, found), lefts, tops, rights, bottoms))

    def _words_as_seen(self, indices: list[int]) -> tuple[list[int], list[Word]]:
        """PDFium's order for right-to-left text depends on the program that wrote it, so places decide."""
        glyphs = [(self._text[index], index, box) for index, *box in zip(indices, *self._sides(indices), strict=True)]
        # The two letters of the ligature lam-alef share one place.
        glyphs.sort(key=lambda glyph: (glyph[2][0] + glyph[2][2], glyph[0] == "\N{ARABIC LETTER LAM}"))
        starts: list[int] = []
        words: list[Word] = []
        previous = indices[0]
        for character, index, (left, top, right, bottom) in glyphs:
            is_adjacent = abs(index - previous) == 1 and (character + self._text[previous]).isalpha()
            previous = index
            if words and left - words[-1].right < (0.3 if is_adjacent else 0.12) * (words[-1].bottom - words[-1].top):
                words[-1].text += character
                words[-1].right = max(words[-1].right, right)
            else:
                starts.append(index)
                words.append(Word(character, left, top, right, bottom))
        return starts, words

    def _sides(self, indices: list[int]) -> list[Iterable[float]]:
        """The lefts, tops, rights and bottoms of these characters."""
        sides = array("f", bytes(16 * len(indices)))
        list(map(_char_box, repeat(self._layer_address), indices, count(sides.buffer_info()[0], 16)))
        if self._turns:
            return list(zip(*map(self.upright, sides[::4], sides[1::4], sides[2::4], sides[3::4]), strict=True))
        return [sides[::4], map(neg, sides[1::4]), sides[2::4], map(neg, sides[3::4])]

    def _is_askew(self, index: int) -> bool:
        angle = raw.FPDFText_GetCharAngle(self._layer, index)
        return bool(math.cos(angle - self._turns * math.pi / 2) < math.cos(_STEEPEST_SLANT))

    def _is_code(self, indices: list[int]) -> bool:
        for index in indices:
            self._font_name.value = b""
            raw.FPDFText_GetFontInfo(self._layer, index, self._font_name, len(self._font_name), None)
            if not _is_monospaced(self._font_name.value):
                return False
        return bool(indices)


@lru_cache(maxsize=256)
def _is_monospaced(font_name: bytes) -> bool:
    return _MONOSPACED.search(font_name.rpartition(b"+")[2]) is not None  # Before a + stands a random tag.
