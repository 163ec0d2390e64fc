"""Each target by its name."""

from fuzz import arguments, framing, pages, providers, urls

TARGETS = {each.__name__.removeprefix("fuzz."): each.check for each in (framing, arguments, urls, providers, pages)}
