"""How a page is to be fetched and read."""

from dataclasses import dataclass, replace

from gateway.extract.job import Output


@dataclass(frozen=True, slots=True)
class FetchOptions:
    output: Output = "text"
    converts: bool = False
    """Whether text that programs parse, such as a feed, becomes Markdown too."""
    fetcher: str = "http"
    is_shell: bool = False
    """Whether the browser is used because the page is an app shell, and not because the caller asked."""

    @property
    def renders(self) -> bool:
        return self.fetcher == "browser"

    @property
    def for_shell(self) -> "FetchOptions":
        return replace(self, fetcher="browser", is_shell=True)
