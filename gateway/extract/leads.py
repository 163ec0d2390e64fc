"""Leads: what a page or an index file says about the other pages of its site. The daemon imports this.

They are one text, with a line for each lead, so that they are stored and analysed as any text is.
"""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

Kind = Literal["link", "body", "frame", "index", "sitemap"]


class Lead(NamedTuple):
    kind: Kind
    """A "link" names a page or a part of it, and a "body" has words of its text. The rest are to be read as well:

    a "frame" is a page that this one shows, an "index" is a search index or the like, and a "sitemap" lists addresses.
    """
    url: str
    """Absolute, and without a fragment."""
    words: str = ""


def written(leads: Iterable[Lead]) -> str:
    lines = (f"{kind}\t{url}\t{' '.join(words.split())}\n" for kind, url, words in leads)
    return "".join(dict.fromkeys(lines))


def urls_of(leads: str, kind: Kind) -> list[str]:
    return list(dict.fromkeys(re.findall(rf"\n{kind}\t([^\t]+)", f"\n{leads}")))
