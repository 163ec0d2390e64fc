"""Writes the reply to a question to a site. It is the library's, with what was read and what stopped the reading."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gateway.common.text import call_text, one_line
from gateway.common.wire import Json
from gateway.views.answers import DEFAULT_ANSWER_CHARS
from gateway.views.library import LibraryView, Origin, counted_pages
from gateway.views.verdicts import with_expect


@dataclass(frozen=True, kw_only=True)
class SiteView(LibraryView):
    fetch_tool: str
    site: str
    pages_read: Sequence[str]
    stopped: str
    has_unread: bool
    """Whether the site is known to have pages that were not searched."""
    can_read_further: bool
    folder_above: str
    unkept: Mapping[str, Json]
    """By URL, the arguments that select a page which is not in the library."""

    lead = "The site's best passages."
    weak_lead = "Probably not answered in the pages that were searched."
    place = "the pages that were searched"

    def caveat(self, unsearched: int) -> str:
        read = f"\nRead {counted_pages(len(self.pages_read))} of the site, which has more." * self.has_unread
        stopped = f"\n{one_line(self.stopped, self.allowance // 8)}" * bool(self.stopped)
        return super().caveat(unsearched) + (read if self.verdict.is_weak else "") + stopped

    def next_step(self) -> str:
        if not self.query.expect:
            site = self.site if len(self.site) <= self.allowance // 16 else "<the same>"
            again = {"url": site, "scope": "site"} | with_expect(self.query, self.allowance)
            return f"Try: {call_text(self.fetch_tool, again)}"
        if self.has_unread and self.can_read_further:
            return "Repeat the call to read more pages."
        if self.has_unread and not self.stopped:
            return "Other words in expect lead to other pages."
        if not (self.has_unread or self.stopped) and 0 < len(self.folder_above) <= self.allowance // 16:
            return f"Only that URL's folder was searched. Try the one above: {self.folder_above}"
        return "Try another source."

    def more_data(self) -> Json:
        stopped = {"stopped": self.stopped} if self.stopped else {}
        return {"site": self.site, "pagesRead": list(self.pages_read)} | stopped

    def _notice(self, origin: Origin, offset: int) -> str:
        if self.verdict.is_weak or origin.url not in self.unkept:
            return super()._notice(origin, offset)
        read = self.unkept[origin.url] | {"offset": offset, "maxChars": DEFAULT_ANSWER_CHARS}
        return f"{self.lead} Read on: {call_text(self.retrieval_tool, read)}"
