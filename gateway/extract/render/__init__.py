"""Writes a page as Markdown. turbohtml does the writing; these modules put the page in a form that it writes well."""

from turbohtml import Element, Markdown

from gateway.extract.dom.characters import remove_unseen_characters
from gateway.extract.job import Reading
from gateway.extract.render import escapes
from gateway.extract.render.addresses import drop_known_fragments, drop_repeated_addresses
from gateway.extract.render.anchors import Anchors
from gateway.extract.render.links import plain_images, plain_links
from gateway.extract.render.markup import plain_blocks, plain_inlines, plain_styles
from gateway.extract.render.signatures import plain_signatures, unlink_terms
from gateway.extract.render.tables import plain_tables
from gateway.extract.render.tasks import mark_tasks
from gateway.extract.render.tex import protect_bare_tex


def render(body: Element, url: str, base: str) -> Reading:
    """Changes `body`. Its links are relative to `base`."""
    plain_styles(body)
    plain_images(body, base)
    plain_links(body, url, base)
    unlink_terms(body)
    drop_known_fragments(body)
    drop_repeated_addresses(body)
    remove_unseen_characters(body)
    plain_signatures(body)
    protect_bare_tex(body)
    mark_tasks(body)
    plain_tables(body)
    plain_blocks(body)
    plain_inlines(body)
    anchors = Anchors(body)
    escapes.protect(body)
    return anchors.locate(escapes.relax(body.to_markdown(Markdown())))
