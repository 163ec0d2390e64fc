"""Reads a stretch of a list that an API gives in pages, and records what lies before and after that stretch."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from gateway.common.wire import Json
from gateway.extract.sites.api import Api
from gateway.extract.sites.gaps import Gap, counted


class Batch(NamedTuple):
    """One page of an API's list."""

    items: list[Json]
    has_more: bool = False
    failure: str = ""


@dataclass(frozen=True, slots=True)
class PagedList:
    noun: str
    batch: Callable[[int], Batch]
    """Gives the API's page of that number, from 1."""
    size: int
    """The items on each of those pages."""
    most_pages: int
    url_from: Callable[[int], str]
    """The address at which the adapter starts after that many items."""
    total: Callable[[], int | None] = field(default=lambda: None)
    """It may cost a request, so it is called only if items are left."""

    def read(self, api: Api, start: int) -> list[Json]:
        """The items after the first `start`."""
        skipped, extra = divmod(start, self.size)
        items: list[Json] = []
        for number in range(skipped + 1, skipped + self.most_pages + 1):
            batch = self.batch(number)
            items += batch.items
            if batch.failure or not batch.has_more:
                break
        del items[:extra]
        if start:
            api.gaps.append(Gap(f"any {self.noun}s before number {start + 1}", self.url_from(0)))
        if batch.failure or batch.has_more:
            done, total = start + len(items), self.total()
            if total is None or total > done:
                what = counted(total and total - done, f"more {self.noun}" if done else self.noun)
                api.gaps.append(Gap(what, self.url_from(done), batch.failure))
            elif not batch.failure:  # The site's count is out of date.
                api.gaps.append(Gap(f"more {self.noun}s", self.url_from(done)))
        return items
