"""Made-up pages."""

_SENTENCES = (
    "The pump moves water from the lower tank to the upper one whenever power is cheap.",
    "A float switch stops it before the upper tank overflows, and a timer keeps it from running dry.",
    "In winter the pipes are drained, because one night of frost is enough to split them.",
    "Most faults come from the filter, which should be rinsed about once a month.",
    "Spare seals are kept in the shed, next to the manual and the long spanner.",
)


def prose(paragraphs=4, start=0):
    return "".join(
        f"<p>{_SENTENCES[n % 5]} {_SENTENCES[(n + 2) % 5]} This is note {n}.</p>"
        for n in range(start, start + paragraphs)
    )


def in_a_site(content, head="<title>The pump</title>"):
    """With the long menus of a real site, so that the page is not short and the scorer has to choose."""
    links = "".join(f'<li><a href="/section/{n}">Menu entry {n}</a></li>' for n in range(80))
    return f"""<!doctype html><html><head>{head}<script src="/site.js"></script></head><body>
        <header><a href="/">Waterworks</a><nav><ul>{links}</ul></nav></header><main>{content}</main>
        <aside class="sidebar"><h3>Popular</h3><ul>{links}</ul></aside>
        <footer><p>All rights reserved. Call the helpdesk on 555-0199.</p></footer></body></html>"""


def article(middle="", **options):
    return in_a_site(f"<article><h1>The pump</h1>{prose()}{middle}{prose(3, 4)}</article>", **options)
