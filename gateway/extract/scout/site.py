"""Which addresses may become leads."""

import ada_url

from gateway.extract.writing import absolute


class Site:
    """The origin of `url`, with addresses resolved against `base`. An index repeats them, so each is resolved once."""

    def __init__(self, url: str, base: str = "") -> None:
        self._base = base or url
        self._start = f"{ada_url.URL(url).origin}/"
        self._pages: dict[str, str | None] = {}

    def page(self, href: str) -> str | None:
        """The address without its fragment, or None if it is not of this origin."""
        href = href.partition("#")[0]
        if href not in self._pages:
            url = absolute(href, self._base)
            self._pages[href] = url.partition("#")[0] if url and url.startswith(self._start) else None
        return self._pages[href]
