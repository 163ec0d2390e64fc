"""What an adapter did not read, and the note that tells the reader so."""

from typing import NamedTuple

from gateway.extract.writing import link


class Gap(NamedTuple):
    what: str
    """Such as "50 later comments"."""
    url: str
    """An address from which the adapter reads it."""
    failure: str = ""
    """Why a request for it failed. It is empty if the adapter only stopped at its own limit."""

    @property
    def note(self) -> str:
        if self.failure:
            return f"Not read, because {self.failure}: {self.what}. Try {link('', self.url)} later."
        return f"Not on this page: {self.what}. Fetch {link('', self.url)}."


def counted(number: int | None, noun: str) -> str:
    """Only the plural, if the number is not known."""
    return f"{noun}s" if number is None else f"{number} {noun}{'s' * (abs(number) != 1)}"
