"""An HTML page as Markdown: parse it once, reduce it to what is visible, choose the content, and write that."""

import re
from dataclasses import replace
from html import escape

import turbohtml
from w3lib.encoding import html_to_unicode

from gateway.common.wire import bot_wall
from gateway.extract.choose import Chooser
from gateway.extract.choose.blocks import Block, BlockTree
from gateway.extract.dom import visible_body
from gateway.extract.dom.characters import seen
from gateway.extract.facts import read_facts
from gateway.extract.job import MAX_TEXT_CHARS, Job, Reading
from gateway.extract.render import render
from gateway.extract.stubs.redirects import find_redirect
from gateway.extract.stubs.shells import content_blocks
from gateway.extract.stubs.walls import WallSigns

_CHOOSER = Chooser()
_TEASER_CHARS = 600  # A page that shows less may have its article in its data.
_SELF_CLOSED = re.compile(r"<((script|style|title|textarea|iframe)\b[^<>]*)/>")  # In HTML they would never end.


def parse(html: str) -> turbohtml.Document:
    return turbohtml.parse(html, positions=False, allow_declarative_shadow_roots=False)


def decode(job: Job, body: bytes) -> str:
    return html_to_unicode(job.content_type, body, url=job.url)[1]


def read_html(job: Job, body: bytes, chooser: Chooser = _CHOOSER) -> Reading:
    html = decode(job, body)
    page = parse(_SELF_CLOSED.sub(r"<\1></\2>", html) if "xhtml" in job.content_type.lower() else html)
    base = page.base_url(job.url)
    facts = read_facts(page)
    wall, redirect = WallSigns.of(page, facts), find_redirect(page, job.url, base)
    tree = BlockTree(visible_body(page, is_rendered=job.is_rendered))
    if wall.confirmed_by(tree):
        raise bot_wall()
    content = content_blocks(tree, has_scripts=facts.has_scripts)
    if redirect and redirect.is_all_of(content):
        return Reading(refresh=redirect.url)
    title = facts.title or next((block.text for block in tree.blocks if block.is_heading), "")
    is_teaser = sum(len(block.text) for block in content) < _TEASER_CHARS
    if is_teaser and (article := _embedded(html, content, facts.price)):
        return replace(render(article, job.url, base), title=title, date=facts.date)
    if not content:
        return Reading()

    kept = chooser.choose(tree, facts, job.extractor)
    left_out = "\n".join(block.text for block, stays in zip(tree.blocks, kept, strict=True) if not stays)
    if left_out:
        tree.prune(kept)
    reading = render(tree.body, job.url, base)
    return replace(reading, title=title, date=facts.date, left_out=seen(left_out[:MAX_TEXT_CHARS]))


def _embedded(html: str, shown: list[Block], price: str) -> turbohtml.Element | None:
    """The article in the page's data. The page is parsed again, since reducing it removed its scripts."""
    from gateway.extract.stubs.embedded import embedded_article  # Few pages need it.

    article = embedded_article(parse(html), [block.text for block in shown])
    if not article:
        return None
    headline = next((block.text for block in shown if block.tag == "h1" and "<h1" not in article), "")
    return visible_body(parse(f"<h1>{escape(headline)}</h1>{article}" + (price and f"<p>Price: {price}</p>")))
