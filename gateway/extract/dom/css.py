"""Parses a style sheet into flat rules.

turbohtml's parser is some thirty times as fast as tinycss2, but it skips at-rules and knows no nesting. So it is given
the sheet with its groups opened, and tinycss2 takes only the sheets that nest rules or spell names with escapes.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice, product
from typing import Any

from turbohtml.cssom import StyleDeclaration, StyleSheet

Rule = tuple[str, StyleDeclaration]
"""A list of selectors, and its style."""

_MOST_SELECTORS = 32  # Nested lists of selectors multiply.
_LONGEST_SELECTORS = 1000
_DEEPEST = 16

_EVERY_SCREEN = (
    r"(?:[^,{}@]{0,80},\s*){0,4}(?:(?:only\s+)?(?:screen|all)|not\s+print|(?=\())"
    r"(?:\s*(?:and\s*)?\(\s*(?:min-width\s*:|width\s*>=?)\s*\d{1,2}(?:px)?\s*\))?\s*(?:,[^{}@]{0,200})?"
)
_PRELUDE = r"""[^{};@"']{0,300}+"""
_ALWAYS = re.compile(
    rf"@(?:layer\b{_PRELUDE}|supports\b(?!\s*not\b){_PRELUDE}|scope\b{_PRELUDE}|media\s*(?:{_EVERY_SCREEN})?)\{{",
    re.IGNORECASE,
)
_ANY_GROUP = re.compile(rf"@(?!font-face|page|property){_PRELUDE}\{{")
_NESTS = re.compile(r"\{[^{}]*+\{")
_STRING = re.compile(r""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?""", re.DOTALL)
_IN_URL = r"""(?<=url\()[^)"']"""
# It takes all that stays in one match, which is several times as fast as a search for what goes.
_UP_TO_COMMENT_OR_URL = re.compile(
    rf"""( (?: (?! {_IN_URL} ) (?: [^"'/(]++ | {_STRING.pattern} | /(?!\*) | \( ) )*+ )
         (?: {_IN_URL}++ | /\* .*? (?:\*/|\Z) )?""",
    re.DOTALL | re.VERBOSE,
)
_BRACE_IN_URL = re.compile(r"""url\([^)"'{}(]*+[{}]""")
_ESCAPED_NAME = re.compile(r"\\(?<=[a-z{;:.#]\\)0{0,4}[4-7][0-9a-f]", re.IGNORECASE)


class Sheet:
    def __init__(self, css: str) -> None:
        # Neither comments nor bare addresses matter, and either may hold a brace.
        if "/*" in css or _BRACE_IN_URL.search(css):
            css = "".join(_UP_TO_COMMENT_OR_URL.findall(css))
        all_open = _ANY_GROUP.sub("", css)
        if _NESTS.search(all_open):  # Most often that is only a picture, written out in a string.
            css = _STRING.sub(lambda string: '""' if "{" in string[0] or "}" in string[0] else string[0], css)
            all_open = _ANY_GROUP.sub("", css)
        self._css, self._all_open = css, all_open
        self._nodes: list[Any] = []
        if _NESTS.search(all_open) or has_escapes(css):
            import tinycss2  # Few pages need it.

            self._nodes = tinycss2.parse_stylesheet(css, skip_comments=True)

    @cached_property
    def rules(self) -> list[Rule]:
        """Those that apply on every screen."""
        return list(_nested(self._nodes, [], False, 0)) if self._nodes else _flat(_ALWAYS.sub("", self._css))

    @cached_property
    def all_rules(self) -> list[Rule]:
        """Also those that apply only on some."""
        if "@" not in self._css:
            return self.rules
        return list(_nested(self._nodes, [], True, 0)) if self._nodes else _flat(self._all_open)


def applies_always(media: str | None) -> bool:
    """Whether the `media` attribute of a style element is true of every screen."""
    return _ALWAYS.fullmatch(f"@media {media or ''}{{") is not None


def has_escapes(css: str) -> bool:
    """Whether a letter is written as an escape, which only a page with something to hide has cause to do."""
    return "\\" in css and _ESCAPED_NAME.search(css) is not None


def declarations(style: str) -> str:
    """An inline style in lower case, with a semicolon before each declaration and without those that lose."""
    if has_escapes(style):
        return "".join(written(each) for _, each in Sheet(f"*{{{style}}}").rules[:1])
    return written(StyleDeclaration.parse(style))


def written(style: StyleDeclaration) -> str:
    """In the form that `declarations` gives."""
    text = style.text.lower()
    if text.count("display") < 2 and '"' not in text and "'" not in text:
        return f";{text}"
    kept = (name for name in style if not style[name].startswith(("'", '"')))  # A string can quote a declaration.
    return "".join(f";{name}:{style[name]}{' !important' * style.important(name)}" for name in kept).lower()


def _flat(css: str) -> list[Rule]:
    # The closing brace of an opened group ends up before the next rule's selectors.
    return [(rule.selector_text.rpartition("}")[2].rpartition(";")[2], rule.style) for rule in StyleSheet(css).rules]


def _nested(nodes: list[Any], outer: list[str], conditional: bool, depth: int) -> Iterator[Rule]:
    import tinycss2

    own = [node for node in nodes if node.type == "declaration"]
    if own and outer:
        style = (f";{each.lower_name}:{_text(each.value)}{' !important' * each.important}" for each in own)
        yield ",".join(outer), StyleDeclaration.parse("".join(style))
    for node in nodes:
        if node.type == "qualified-rule":
            selectors = _resolved(outer, _text(node.prelude))
        elif node.type == "at-rule" and (
            conditional or _ALWAYS.fullmatch(f"@{node.at_keyword} {_text(node.prelude)}{{")
        ):
            selectors = outer
        else:
            continue
        if node.content and depth < _DEEPEST:
            inside = tinycss2.parse_blocks_contents(node.content, skip_comments=True)
            yield from _nested(inside, selectors, conditional, depth + 1)


def _text(tokens: list[Any]) -> str:
    """Escapes are resolved. Brackets nested past Python's limit are dropped, as no rule that hides has them."""
    try:
        return "".join(token.serialize() for token in tokens).strip()
    except RecursionError:
        return ""


def _resolved(outer: list[str], selectors: str) -> list[str]:
    inner = [each.strip() for each in selectors.split(",")]
    if not outer:
        return inner
    pairs = islice(product(outer, inner), _MOST_SELECTORS)
    joined = (each.replace("&", above, 4) if "&" in each else f"{above} {each}" for above, each in pairs)
    return [each[:_LONGEST_SELECTORS] for each in joined]
