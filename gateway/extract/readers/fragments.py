"""HTML that stands inside another format, such as a feed's entry or a notebook's table."""

from gateway.extract.dom import visible_body
from gateway.extract.readers.html import parse
from gateway.extract.render import render


def html_to_markdown(html: str, url: str, base: str) -> str:
    """All of its visible text. Its headings go two levels down, below those of the document that holds it."""
    body = visible_body(parse(html))
    for heading in body.select("h1, h2, h3, h4, h5"):
        heading.tag = f"h{min(int(heading.tag[1]) + 2, 6)}"
    return render(body, url, base).content
