"""Keeps the leads of one page or index within a size."""

from collections.abc import Iterable

from gateway.extract.dom.characters import seen
from gateway.extract.leads import Lead, written
from gateway.extract.scout.context import start_of

MAX_LEADS_CHARS = 6_000_000
_LONGEST_NAME = 300


def within_bounds(leads: Iterable[Lead], most: int = MAX_LEADS_CHARS) -> tuple[str, bool]:
    """The leads as written, and whether any were dropped or cut. Bodies share the room that the others leave."""
    named: dict[Lead, None] = {}
    bodies: list[Lead] = []
    room = most
    for lead in leads:
        if lead.kind == "body":
            bodies.append(lead)
        elif (lead := Lead(lead.kind, lead.url, start_of(seen(lead.words), _LONGEST_NAME))) not in named:
            room -= _size(lead)
            if room < 0:
                return written(named), True
            named[lead] = None
    is_cut = sum(map(_size, bodies)) > room
    kept = []
    for done, body in enumerate(sorted(bodies, key=_size)):
        share = room // (len(bodies) - done) - _size(Lead("body", body.url))
        if share > 0 and (words := start_of(seen(body.words), share)):
            kept.append(Lead("body", body.url, words))
            room -= _size(kept[-1])
    return written([*named, *kept]), is_cut


def _size(lead: Lead) -> int:
    return len(lead.kind) + len(lead.url) + len(lead.words) + len("\t\t\n")
