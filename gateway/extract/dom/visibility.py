"""Removes what a browser would not show, except what a reader is one click or one script away from.

Only the page itself is read. Of linked style sheets, just the class names that mean "hidden" everywhere are known.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from turbohtml import Document, Element, SelectorSyntaxError, Text

from gateway.extract.dom.elements import names, outermost, parent, size
from gateway.extract.dom.tabs import PANEL

_MOST_RULES = 64  # Each costs a pass over the page.
_SHELL_CHARS = 400
_ARTICLE_CHARS = 150

_START = r";\s*+"  # Styles are given a leading semicolon, since a pattern that starts with a literal is far faster.
_ZERO = r"(?:0*\.)?0+[a-z%]*"
_END = r"\s*(?:!\s*important\s*)?(?:;|$)"
_GONE = re.compile(rf"{_START}(?:display\s*:\s*none|(?:content-)?visibility\s*:\s*(?:hidden|collapse)){_END}")
_OUT_OF_SIGHT = re.compile(
    rf"""{_START}(?: (?:left|top|right|text-indent|margin-left) \s*:\s* -(?:\d{{4,}}px|999px|\d{{3,}}r?em)
                     | clip \s*:\s* rect\( (?:\s*[01](?:px)?\s*,?){{4}} \)
                     | clip-path \s*:\s* inset\( (?:50|100)% \)
                     | transform \s*:\s* scale\( {_ZERO} \) ) {_END}""",
    re.VERBOSE,
)
_FLAT = re.compile(rf"{_START}(?:max-)?(?:height|width)\s*:\s*(?:{_ZERO}|1px){_END}")
_CLIPPED = re.compile(r"overflow(?:-[xy])?\s*:\s*(?:hidden|clip)")
_CLEAR = re.compile(rf"{_START}opacity\s*:\s*{_ZERO}{_END}")
_FADES_IN = re.compile(r"transform|transition|animation|will-change|filter")
_TINY = re.compile(rf"{_START}font(?:-size)?\s*:\s*(?:{_ZERO}|(?:0?\.\d+|1)p[xt]|0?\.0\d*r?em)(?:{_END}|/|\s)")
_NO_INK = re.compile(rf"{_START}color\s*:\s*(?:transparent|rgba\([^)]{{0,40}}[,/]\s*{_ZERO}\s*\)){_END}")
_MAY_HIDE = re.compile(
    r":\s*+(?:none|hidden|collapse|clip|rect|inset|scale|transparent|rgba|-\d{3}|[01]?\.\d|0|1p[xt])"
)

_HIDING_CLASSES = (
    ".hidden, .d-none, .is-hidden, .hide, .sr-only, .visually-hidden, .visuallyhidden, .screen-reader-text"
)
_SHOWN_WHEN_WIDE = re.compile(
    r"(?:sm|md|lg|xl|dark|\]):!?(?:block|flex|grid|inline|table|contents)|d-(?:sm|md|lg|x+l)-"
)
_UNFOLDS = re.compile(
    r"accordion|collaps|faq|answer|spoiler|toggle|expand|read-?more|tab[-_]*(?:pane|content)|footnote"
)
_LOADING = re.compile(r"Loading|LOADING|loading(?:…|\.\.\.)|[Pp]lease wait")
_CSS_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_PLAIN_SELECTOR = re.compile(r"(?:[a-z][a-z0-9]*)?(?:[.#][\w-]+)+(?:[ >]+[a-z0-9]*(?:[.#][\w-]+)*){0,2}")
_LAST_NAME = re.compile(r"[.#][\w-]+(?=[^.# >]*$)")
_SMALL_SHEET_CHARS = 20_000


def hiding_rules(page: Document) -> list[str]:
    """Selectors that the page's own style sheets hide at every width, and that no other rule mentions."""
    sheets = [sheet.text for sheet in page.select("style:not(noscript style, [media*=print], [media*=width])")]
    # A large sheet is a framework's, whose rules depend on classes that scripts set.
    css = _CSS_COMMENT.sub("", "\n".join(sheet for sheet in sheets if len(sheet) <= _SMALL_SHEET_CHARS))
    hiding: list[str] = []
    others: list[str] = []
    for selectors, declarations, conditional in _rules(css):
        style = f";{declarations.lower()}"
        if not conditional and _MAY_HIDE.search(style) and (_hides(style) or _hides_text(style)):
            hiding += filter(_PLAIN_SELECTOR.fullmatch, map(str.strip, selectors.split(",")))
        elif "display" in style or "visibility" in style or "opacity" in style or "font-size" in style:
            others.append(selectors)
    shown = set(re.findall(r"[.#][\w-]+", " ".join(others))) if hiding else set()
    return [each for each in hiding if shown.isdisjoint(_LAST_NAME.findall(each))][:_MOST_RULES]


def remove_unseen(body: Element, rules: list[str]) -> None:
    hidden = body.select("[hidden]:not([hidden=until-found]), noscript")
    hidden += [each for each in body.select(_HIDING_CLASSES) if not _SHOWN_WHEN_WIDE.search(names(each))]
    if rules:
        with suppress(SelectorSyntaxError):
            hidden += body.select(", ".join(rules))
    inkless = []
    for element in body.select("[style]"):
        if _MAY_HIDE.search(style := _style(element)):
            if _hides(style) and element.attr("data-w-id") is None:  # Webflow's mark of an entrance animation.
                hidden.append(element)
            elif _hides_text(style):
                inkless.append(element)
    for element in outermost(inkless):
        _remove_inkless(element)
    if not hidden:
        return

    controlled = {
        name for each in body.select("[aria-controls]") for name in (each.attr("aria-controls") or "").split()
    }
    unseen = {each for each in hidden if not _is_content(each, controlled)}
    gone = [each for each in dict.fromkeys(hidden) if each in unseen and unseen.isdisjoint(each.ancestors)]
    article = _awaited_article(body, gone)
    for element in gone:
        if element is not article:
            element.decompose()
    if article:
        for element in [each for each in article.iter_elements() if each in unseen]:
            element.decompose()
        article.tag = "div"


def _rules(css: str) -> Iterator[tuple[str, str, bool]]:
    """Each rule's selectors and declarations, and whether it is inside an at-rule."""
    depth = 0
    for chunk in css.split("}"):
        *heads, declarations = chunk.split("{")
        depth = max(depth + len(heads) - 1, 0)
        if heads:
            yield heads[-1].rpartition(";")[2], declarations.strip(), depth > 0


def _style(element: Element) -> str:
    style = element.attr("style") or ""
    return ";" + (_CSS_COMMENT.sub("", style) if "/*" in style else style).lower()


@lru_cache(maxsize=1024)
def _hides(style: str) -> bool:
    return bool(
        _GONE.search(style)
        or _OUT_OF_SIGHT.search(style)
        or (_CLIPPED.search(style) and _FLAT.search(style) and "padding" not in style)
        or (_CLEAR.search(style) and not _FADES_IN.search(style))
    )


@lru_cache(maxsize=1024)
def _hides_text(style: str) -> bool:
    return bool(_TINY.search(style) or (_NO_INK.search(style) and "background" not in style))


def _remove_inkless(element: Element) -> None:
    """Size and colour are inherited, but a descendant can set its own: layouts use a zero size to close gaps."""
    for child in element.children:
        if isinstance(child, Text):
            child.data = " "
        elif isinstance(child, Element):
            style = _style(child)
            if _hides_text(style) or not ("font-size" in style or "color" in style):
                _remove_inkless(child)


def _is_content(element: Element, controlled: set[str]) -> bool:
    """Whether a hidden element is a tab or a fold."""
    name = element.attr("id") or ""
    if element.attr(PANEL) is not None:
        return True
    if element.tag not in ("div", "section", "dd", "ul", "ol", "p", "pre", "table", "aside", "li"):
        return False
    above = parent(element)
    return name in controlled or bool(_UNFOLDS.search(names(element)) or (above and "accordion" in names(above)))


def _awaited_article(body: Element, hidden: list[Element]) -> Element | None:
    """The hidden element that holds the page's text, if all that shows is a placeholder for a script to replace."""
    sizes = [size(element) for element in hidden]
    largest = max(sizes, default=0)
    if largest < _ARTICLE_CHARS:
        return None
    shown = size(body) - sum(sizes)
    article = hidden[sizes.index(largest)]
    if article.tag == "noscript":
        only_a_plea = largest < _SHELL_CHARS * 2 and "javascript" in article.text.lower()
        return article if largest > 2 * shown and not only_a_plea else None
    if largest > 2 * shown and (article.tag in ("main", "article") or article.select_one("h1, main, article")):
        return article
    is_placeholder = shown < min(largest, _SHELL_CHARS) and (not shown or _says_loading(body, hidden))
    return article if is_placeholder and article.select_one("p, h2") else None


def _says_loading(body: Element, hidden: list[Element]) -> bool:
    return len(_LOADING.findall(body.text)) > sum(len(_LOADING.findall(each.text)) for each in hidden)
