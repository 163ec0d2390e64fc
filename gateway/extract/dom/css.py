"""Parses a style sheet into flat rules.

turbohtml's parser is some thirty times as fast as tinycss2, but it skips at-rules and knows no nesting. So it is given
the sheet with its groups opened, and tinycss2 takes only the sheets that nest rules or spell names with escapes.
"""

import re
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

from turbohtml.cssom import StyleDeclaration, StyleSheet

Rule = tuple[str, str]
"""A list of selectors, and its style as `declarations` writes it."""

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
_COMMENT_OR_URL = re.compile(rf"""({_STRING.pattern})|(?<=url\()[^)"']++|/\*.*?(?:\*/|\Z)""", re.DOTALL)
_BRACE_IN_URL = re.compile(r"""url\([^)"'{}(]*+[{}]""")
_ESCAPED_NAME = re.compile(r"\\(?<=[a-z{;:.#]\\)0{0,4}[4-7][0-9a-f]", re.IGNORECASE)


def applies_always(media: str | None) -> bool:
    """Whether the `media` attribute of a style element is true of every screen."""
    return _ALWAYS.fullmatch(f"@media {media or ''}{{") is not None


def has_escapes(css: str) -> bool:
    """Whether a letter is written as an escape, which only a page with something to hide has cause to do."""
    return "\\" in css and _ESCAPED_NAME.search(css) is not None


def declarations(style: str) -> str:
    """An inline style in lower case, with a semicolon before each declaration and without those that lose."""
    if has_escapes(style):
        return "".join(each for _, each in rules(f"*{{{style}}}")[:1])
    return _written(StyleDeclaration.parse(style))


def rules(css: str, *, conditional: bool = False) -> list[Rule]:
    """The rules that apply on every screen. With `conditional`, also those that apply only on some."""
    if "/*" in css or _BRACE_IN_URL.search(
        css
    ):  # Neither comments nor bare addresses matter, and either may hold a brace.
        css = _COMMENT_OR_URL.sub(r"\1", css)
    all_open = _ANY_GROUP.sub("", css)
    if _NESTS.search(all_open):  # Most often that is only a picture, written out in a string.
        css = _STRING.sub(lambda string: '""' if "{" in string[0] or "}" in string[0] else string[0], css)
        all_open = _ANY_GROUP.sub("", css)
    if _NESTS.search(all_open) or has_escapes(css):
        import tinycss2  # Few pages need it.

        return list(_nested(tinycss2.parse_stylesheet(css, skip_comments=True), [], conditional, 0))
    # The closing brace of an opened group ends up before the next rule's selectors.
    parsed = StyleSheet(all_open if conditional else _ALWAYS.sub("", css)).rules
    return [(rule.selector_text.rpartition("}")[2].rpartition(";")[2], _written(rule.style)) for rule in parsed]


def _written(style: StyleDeclaration) -> str:
    text = style.text.lower()
    if text.count("display") < 2 and '"' not in text and "'" not in text:
        return f";{text}"
    kept = (name for name in style if not style[name].startswith(("'", '"')))  # A string can quote a declaration.
    return "".join(f";{name}:{style[name]}{' !important' * style.important(name)}" for name in kept).lower()


def _nested(nodes: list[Any], outer: list[str], conditional: bool, depth: int) -> Iterator[Rule]:
    import tinycss2

    own = [node for node in nodes if node.type == "declaration"]
    if own and outer:
        style = (f";{each.lower_name}:{_text(each.value)}{' !important' * each.important}" for each in own)
        yield ",".join(outer), _written(StyleDeclaration.parse("".join(style)))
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
