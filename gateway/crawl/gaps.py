"""What a crawl left unread, in words, with the way to get it. The CLI and the console show these as they are."""

import shlex
from collections.abc import Iterator

from gateway.common.wire import Json
from gateway.crawl.records import Gap, Plan

MAX_PAGES = 100_000
"""The highest limit that a collection may have."""

_SMALLER_FOLDERS = "Add the folders below it as collections of their own."
_FETCH_SINGLY = "Agents can still fetch each one."
_WORDING = {
    Gap.UNREAD_LISTING: (
        "Sitemaps or llms.txt files that could not be read in full",
        "Pages that only they list are missing. Update again once the cause is mended.",
    ),
    Gap.TOO_MANY_LISTINGS: ("Sitemaps that were not read, since there are too many for the limit on pages", None),
    Gap.FULL_QUEUE: ("Pages or sitemaps with links that did not fit in the queue", None),
    Gap.TOO_MANY_LINKS: ("Pages or sitemaps with more links than are taken from one file", _SMALLER_FOLDERS),
    Gap.CUT_TEXT: ("Pages that are too long, of which only the start is kept", "Look for a copy that is in parts."),
    Gap.CUT_ROBOTS: ("robots.txt files that are too long, whose last rules were ignored", "Their sitemaps were read."),
    Gap.TRAP: (
        "Links that were taken for a trap, or were found only behind copies, empty pages or many redirects",
        f"{_FETCH_SINGLY} To keep one, add its URL as a collection.",
    ),
    Gap.LEADS_OUT: ("Links that redirect out of the collection", "To keep a target, add it as a collection."),
}
"""What was left, and the remedy. None stands for a higher limit on pages."""


def update_command(name: str) -> str:
    return f"webward library update {shlex.quote(name)}"


def describe(plan: Plan, found: list[Json], *, pages: int, queued: int, unvisited: int) -> Iterator[Json]:
    """`found` has the `kind`, `count` and `examples` of each gap that the last pass recorded."""
    higher = min(plan.max_pages * 2, MAX_PAGES)
    more = f"For more: {update_command(plan.name)} --max-pages {higher}"
    more = more if higher > plan.max_pages else f"The limit cannot be raised. {_SMALLER_FOLDERS}"
    if plan.ending == "limited":
        is_full = pages >= plan.max_pages
        why = f"at the limit of {plan.max_pages:,} pages" if is_full else "since few links led to new pages"
        message = f"Stopped {why}, with {queued:,} link{'s' * (queued != 1)} not followed. {more}"
        yield {"kind": "limit", "count": queued, "examples": [], "message": message}
    for gap in found:
        what, remedy = _WORDING[Gap(gap["kind"])]
        yield gap | {"message": f"{what}: {gap['count']:,}. {remedy or more}"}
    if unvisited > 0:
        message = (
            f"Kept pages that were not checked, since collections.db lost them and no link led to them: {unvisited:,}. "
            "They can still be asked. To drop them, remove the collection and add it again."
        )
        yield {"kind": "unvisited", "count": unvisited, "examples": [], "message": message}
