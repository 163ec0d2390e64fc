"""Reads what a record in a page's data says besides its text: its title, its author, or the thing that it describes."""

from html import escape
from typing import Any

from gateway.extract.facts import iso_date
from gateway.extract.stubs.rich_text import as_html

_SHORT_CHARS = 200
_DESCRIBED = ("Product", "JobPosting", "Event", "Recipe", "HowTo", "Course", "SoftwareApplication", "VideoObject")
_TITLE_KEYS = ("headline", "title")
_AUTHOR_KEYS = ("author", "user", "owner", "creator")
_NAME_KEYS = ("username", "login", "name", "displayName", "display_name")
_DATE_KEYS = ("datePublished", "dateCreated", "createdAt", "created_at", "date")
_VOTE_KEYS = ("upvoteCount", "votes", "score")

Record = dict[str, Any]


def title_of(record: Record) -> str:
    return _first_string(record, (*_TITLE_KEYS, "name") if "@type" in record else _TITLE_KEYS)


def byline_of(record: Record, *, is_accepted: bool) -> str:
    """The heading of a post, or nothing if the record names no author."""
    author = next((each for key in _AUTHOR_KEYS if (each := record.get(key))), None)
    name = _first_string(author, _NAME_KEYS) if isinstance(author, dict) else ""
    if not (name := name or _first_string(record, (*_AUTHOR_KEYS, "username"))):
        return ""
    votes = next((each for key in _VOTE_KEYS if type(each := record.get(key)) is int), None)
    facts = (
        name,
        iso_date(_first_string(record, _DATE_KEYS)),
        "" if votes is None else f"{votes} vote{'s' * (votes != 1)}",
        "accepted answer" * (is_accepted or record.get("accepted_answer") is True),
    )
    return f"<h2>{escape(' · '.join(filter(None, facts)))}</h2>"


def described(record: Record) -> str:
    """The text of a thing that schema.org describes in several properties, such as a recipe."""
    kinds = record.get("@type")
    if not any(kind in _DESCRIBED for kind in (kinds if isinstance(kinds, list) else [kinds])):
        return ""
    ingredients = each if isinstance(each := record.get("recipeIngredient"), list) else []
    items = "".join(f"<li>{as_html(item, is_inline=True)}</li>" for item in ingredients)
    steps = as_html(record.get("recipeInstructions") or record.get("step"))
    return as_html(record.get("description")) + (items and f"<ul>{items}</ul>") + steps


def _first_string(record: Record, keys: tuple[str, ...]) -> str:
    return next((each for key in keys if isinstance(each := record.get(key), str) and 0 < len(each) < _SHORT_CHARS), "")
