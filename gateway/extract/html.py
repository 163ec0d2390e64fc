"""An HTML page as Markdown. trafilatura chooses the content; where it is known to lose text, the whole page is kept."""

import re
import secrets

import trafilatura
import turbohtml

from gateway.extract.job import Reading

_UNSEEN = "script, style, template, noscript, svg, iframe, object"
_PERMALINKS = ("¶", "#", "§", "🔗", "")
_STUB_CHARS = 1000
_SHORT_CHARS = 500  # Below this there is no boilerplate worth removing, and trafilatura breaks lines apart.
_MAX_DEPTH = 200  # trafilatura's parser silently drops everything from about 255 levels on.
_IN_A_WORD = re.compile(r"(?<=\w)(?:\\_)+(?=\w)")
_WHOLE_PAGE = turbohtml.Markdown(escaping=turbohtml.Markdown.Escaping(underscores=False))


def read_html(html: str, url: str) -> Reading:
    page = turbohtml.parse(html)
    base = page.base_url(url)
    refresh = page.meta_refresh(base)
    page.remove(_UNSEEN)
    body = page.select_one("body")
    visible = len("".join(body.text.split())) if body else 0
    if refresh and refresh[0] <= 1 and visible < _STUB_CHARS and refresh[1].partition("#")[0] != url:
        return Reading(refresh=refresh[1])
    if body is None:
        return Reading()

    title = page.select_one("title") or page.select_one("h1")
    heading = title.text if title else ""
    for link in page.select('a[href^="#"]'):
        if link.text.strip() in _PERMALINKS:
            link.decompose()
    page.resolve_links(base)
    page.remove('img[src^="data:"]')
    whole = body.to_markdown(_WHOLE_PAGE)
    if visible < _SHORT_CHARS or _is_deep(body):
        return Reading(heading, whole.strip())
    return Reading(heading, (_main_content(page, url) or whole).strip())


def _main_content(page: turbohtml.Document, url: str) -> str | None:
    # trafilatura flattens code in lists and notes, so each block is swapped for a word and put back afterwards.
    mark = f"code{secrets.token_hex(8)}n"
    blocks: list[str] = []
    for pre in page.select("pre:not(pre pre, td pre, th pre)"):
        blocks.append(pre.to_markdown().strip())
        pre.insert_adjacent_html("beforebegin", f"<p>{mark}{len(blocks) - 1}n</p>")
        pre.decompose()
    text = trafilatura.extract(
        page.html, url=url, output_format="markdown", include_links=True, include_tables=True, favor_recall=True
    )
    if not text:
        return None
    # An escape inside snake_case changes nothing in Markdown, and would hide the name from findText.
    text = _IN_A_WORD.sub(lambda run: run[0].replace("\\", ""), text)
    parts = re.split(rf"{mark}([0-9]+)n", text)
    pieces = (blocks[int(part)] if index % 2 else part.strip() for index, part in enumerate(parts))
    return "\n\n".join(filter(None, pieces))


def _is_deep(body: turbohtml.Element) -> bool:
    level = [body]
    for _ in range(_MAX_DEPTH):
        level = [child for parent in level for child in parent.children if isinstance(child, turbohtml.Element)]
    return bool(level)
