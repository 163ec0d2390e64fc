"""Turns text that a page keeps as data into HTML. It may be HTML, Markdown, plain text, or an editor's tree."""

import re
from html import escape, unescape
from typing import Any

import pyromark

_DEEPEST = 24
_NOT_TEXT = frozenset({"head", "script", "style", "nav", "header", "footer", "button", "svg", "noscript", "title"})
_REFERENCE = re.compile(r"\$(?:undefined|[L@]?[0-9a-f]+)")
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
    if isinstance(value, list) and len(value) == 4 and value[0] == "$" and isinstance(value[3], dict):
        return _from_element(str(value[1]), value[3], depth)
    if isinstance(value, list):
        return "".join(as_html(each, depth + 1, is_inline=is_inline) for each in value)
    return _from_node(value, depth, is_inline=is_inline) if isinstance(value, dict) else ""


def _from_element(tag: str, properties: dict[str, Any], depth: int) -> str:
    """An element that React has yet to put on the page."""
    if tag in _NOT_TEXT or properties.get("hidden"):
        return ""
    children = properties.get("children")
    is_reference = isinstance(children, str) and _REFERENCE.fullmatch(children)
    inner = "" if is_reference else as_html(children, depth + 1, is_inline=True)
    stated = {"href": properties.get("href"), "class": properties.get("className")}
    attributes = "".join(f' {key}="{escape(each)}"' for key, each in stated.items() if isinstance(each, str))
    return f"<{tag}{attributes}>{inner}</{tag}>" if tag.isalnum() else inner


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
