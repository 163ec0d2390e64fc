"""Which styles hide an element or its text. Only the page's own small style sheets are read."""

import re
from collections.abc import Iterator
from functools import lru_cache

from turbohtml import Document, Element
from turbohtml.cssom import computed_style

from gateway.extract.dom.elements import holding

_MOST_RULES = 64  # Each costs a pass over the page.
_MOST_IN_CASCADE = 512
_SMALL_SHEET_CHARS = 20_000  # A larger sheet is a framework's, whose rules depend on classes that scripts set.

_START = r";\s*+"  # Styles are given a leading semicolon, since a pattern that starts with a literal is far faster.
_ZERO = r"(?:0*\.)?0+[a-z%]*"
_FAINT = rf"(?:{_ZERO}|0?\.0[0-4]\d*)"
_FAR = r"-(?:\d{4,}px|999px|\d{3,}(?:r?em|v[wh]))"
_END = r"\s*(?:!\s*important\s*)?(?:;|$)"
_GONE = re.compile(rf"{_START}(?:display\s*:\s*none|(?:content-)?visibility\s*:\s*(?:hidden|collapse)){_END}")
_OUT_OF_SIGHT = re.compile(
    rf"""{_START}(?: (?:left|top|right|text-indent|margin-left) \s*:\s* {_FAR}
                     | clip \s*:\s* rect\( (?:\s*[01](?:px)?\s*,?){{4}} \)
                     | clip-path \s*:\s* inset\( (?:50|100)% \)
                     | transform \s*:\s* (?: scale\( {_ZERO} | translate[xy]?\( -9{{4,}}px ) \) ) {_END}""",
    re.VERBOSE,
)
_FLAT = re.compile(rf"{_START}(?:max-)?(?:height|width)\s*:\s*(?:{_ZERO}|1px){_END}")
_CLIPPED = re.compile(r"overflow(?:-[xy])?\s*:\s*(?:hidden|clip)")
_PADDED = re.compile(r"padding[a-z-]{0,20}\s*:[^;1-9]{0,40}[1-9]")
_CLEAR = re.compile(rf"{_START}opacity\s*:\s*{_FAINT}{_END}")
_FADES_IN = re.compile(r"transform|transition|animation|will-change|filter")
_TINY = re.compile(rf"{_START}font(?:-size)?\s*:\s*(?:{_ZERO}|(?:0?\.\d+|1)p[xt]|0?\.0\d*r?em|\d%)(?:{_END}|/|\s)")
_NO_INK = re.compile(
    rf"{_START}color\s*:\s*(?:transparent|#(?:\w{{3}}0|\w{{6}}00)|rgba\([^)]{{0,40}}[,/]\s*{_FAINT}\s*\)){_END}"
)
_PAINTED = re.compile(r"background-clip|gradient|text-stroke|text-shadow")
_MAY_HIDE = re.compile(
    r":\s*+(?:none|hidden|collapse|clip|rect|inset|scale|trans[lp]|rgba|-\d{3}|[01]?\.\d|0|1p[xt]|\d%|#\w{3}0|#\w{6}00)"
)
_REVEALS = re.compile(r"display|visibility|opacity")
_CASCADES = re.compile(rf"{_START}(?:display|font|color)")

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_PLAIN_SELECTOR = re.compile(r"(?:[a-z][a-z0-9]*)?(?:[.#][\w-]+)+(?:[ >]+[a-z0-9]*(?:[.#][\w-]+)*){0,2}")
_NAME = re.compile(r"[.#][\w-]+")


class Styles:
    def __init__(self, page: Document) -> None:
        sheets = [sheet.text for sheet in page.select("style:not(noscript style, [media*=print], [media*=width])")]
        rules = list(_rules(_COMMENT.sub("", "\n".join(each for each in sheets if len(each) <= _SMALL_SHEET_CHARS))))
        self._page, self._is_installed = page, False
        self._cascade = [(each, style) for each, style, conditional in rules if not conditional]
        concealing = [
            (selector, style)
            for selectors, style in self._cascade
            if conceals(style)
            for selector in filter(_PLAIN_SELECTOR.fullmatch, map(str.strip, selectors.split(",")))
        ]
        # What another rule can reveal, on a hover or at some width, is not hidden for good.
        revealing = (each for each, style, _ in rules if concealing and _REVEALS.search(style) and not conceals(style))
        shown = {name for selectors in revealing for each in selectors.split(",") for name in _subject(each)}
        self.concealing = [rule for rule in concealing if shown.isdisjoint(_subject(rule[0])[-1:])][:_MOST_RULES]
        """The selector and style of each rule that hides an element or its text at every width."""

    def is_displayed(self, element: Element) -> bool:
        self._install()
        return computed_style(element)["display"] != "none"

    def has_ink(self, element: Element) -> bool:
        """Size and colour are inherited, but an element can set its own: layouts use a zero size to close gaps."""
        self._install()
        style = computed_style(element)
        return not hides_text(f";font-size:{style['font-size']};color:{style['color']}".lower())

    def _install(self) -> None:
        """Leave the library's cascade few rules to try on each element. Most pages never need it."""
        if not self._is_installed and (head := self._page.select_one("head")):
            wanted = [f"{selectors}{{{style}}}" for selectors, style in self._cascade if _CASCADES.search(style)]
            plain = [rule for rule in wanted if ":has(" not in rule and len(rule) < 1000]
            head.remove("style").append(holding("style", "".join(plain[:_MOST_IN_CASCADE])))
            self._is_installed = True


def inline_style(element: Element) -> str:
    style = element.attr("style") or ""
    return ";" + (_COMMENT.sub("", style) if "/*" in style else style).lower()


def conceals(style: str) -> bool:
    return bool(_MAY_HIDE.search(style) and (hides(style) or hides_text(style)))


@lru_cache(maxsize=1024)
def hides(style: str) -> bool:
    return bool(
        _GONE.search(style)
        or _OUT_OF_SIGHT.search(style)
        or (_CLIPPED.search(style) and _FLAT.search(style) and not _PADDED.search(style))
        or (_CLEAR.search(style) and not _FADES_IN.search(style))
    )


def only_undisplays(style: str) -> bool:
    return hides(style) and not hides(style.replace("display", "-"))


@lru_cache(maxsize=1024)
def hides_text(style: str) -> bool:
    return bool(_TINY.search(style) or (_NO_INK.search(style) and not _PAINTED.search(style)))


def _rules(css: str) -> Iterator[tuple[str, str, bool]]:
    """Each rule's selectors and style, and whether it is inside an at-rule."""
    depth = 0
    for chunk in css.split("}"):
        *heads, declarations = chunk.split("{")
        depth = max(depth + len(heads) - 1, 0)
        if heads:
            yield heads[-1].rpartition(";")[2], f";{declarations.strip().lower()}", depth > 0


def _subject(selector: str) -> list[str]:
    """The classes and ids of the element that a selector is about."""
    return _NAME.findall(re.split(r"[\s>+~]", selector.strip())[-1])
