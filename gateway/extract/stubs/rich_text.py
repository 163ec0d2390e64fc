"""Turns text that a page keeps as data into HTML. It may be HTML, Markdown, plain text, or an editor's tree."""

import re
from html import escape, unescape
from typing import Any

import pyromark

_DEEPEST = 12
_HTML = re.compile(r"</(?:p|div|li|h[1-6]|pre|a|b|i|em|strong|table)>|<br ?/?>|<p>")
_MARKDOWN = re.compile(r"^(?:#{1,6} |```)|\]\((?:http|/)|\*\*\w", re.MULTILINE)
_KIND_KEYS = ("style", "tag", "nodeType", "type", "_type", "@type")
_TEXT_KEYS = (
    *("text", "value", "html", "code", "rendered", "content", "body", "children", "itemListElement"),
    *("acceptedAnswer", "data", "json", "root", "document", "paragraphs", "items"),
)
_TITLE_KEYS = ("heading", "title", "name")
_HEADING = re.compile(r"h(?:ead(?:ing|er))?[-_ ]?([1-6])|head(?:ing|er)")
_TAGS = {"paragraph": "p", "normal": "p", "p": "p", "blockquote": "blockquote", "quote": "blockquote"}
_TAGS |= dict.fromkeys(("listitem", "list-item", "list_item", "li"), "li")
_TAGS |= dict.fromkeys(("list", "bulletlist", "unordered-list", "ul"), "ul")
_TAGS |= dict.fromkeys(("orderedlist", "ordered-list", "ol"), "ol")
_TAGS |= dict.fromkeys(("codeblock", "code_block", "code-block", "pre"), "pre")
_INLINE = frozenset({"text", "span", "link", "hyperlink", "a", "strong", "em", "code", "inlinecode", ""})


def as_html(value: Any, depth: int = 0, *, is_inline: bool = False) -> str:
    if isinstance(value, str):
        return escape(value) if is_inline else _from_string(value)
    if depth > _DEEPEST:
        return ""
    if isinstance(value, list):
        return "".join(as_html(each, depth + 1, is_inline=is_inline) for each in value)
    return _from_node(value, depth, is_inline=is_inline) if isinstance(value, dict) else ""


def _from_string(text: str) -> str:
    if "&lt;/p&gt;" in text:
        text = unescape(text)
    if _MARKDOWN.search(text) and not text.lstrip().startswith("<"):
        return pyromark.html(text, options=pyromark.Options.ENABLE_TABLES)
    if _HTML.search(text):
        return f"<div>{text}</div>"
    return "".join(f"<p>{escape(unescape(line))}</p>" for line in text.splitlines() if line.strip())


def _from_node(node: dict[str, Any], depth: int, *, is_inline: bool) -> str:
    """Editors name things differently, but a node always has a kind, and either a text or children."""
    kind = next((each.lower() for key in _KIND_KEYS if isinstance(each := node.get(key), str) and each), "")
    content = next((each for key in _TEXT_KEYS if (each := node.get(key))), None)
    heading = _HEADING.fullmatch(kind)
    tag = f"h{heading[1] or 2}" if heading else "pre" if "code" in node else _TAGS.get(kind)
    if tag:
        is_markup = tag != "pre" and isinstance(content, str) and _HTML.search(content)
        return f"<{tag}>{content if is_markup else as_html(content, depth + 1, is_inline=True)}</{tag}>"
    if is_inline and kind in _INLINE:
        return as_html(content, depth + 1, is_inline=True)
    title = next((each for key in _TITLE_KEYS if isinstance(each := node.get(key), str)), "")
    html = as_html(content, depth + 1)
    return f"<h2>{escape(title)}</h2>{html}" if title and html else html
