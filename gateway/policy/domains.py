"""Lists of included and excluded domains. A domain covers its subdomains, and an exclusion always wins."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Domains:
    include: frozenset[str] = frozenset()
    exclude: frozenset[str] = frozenset()

    @classmethod
    def signed(cls, entries: Iterable[str]) -> "Domains":
        """From normalised entries such as "+example.com" and "-blog.example.com"."""
        by_sign: dict[str, set[str]] = {"+": set(), "-": set()}
        for entry in entries:
            by_sign[entry[0]].add(entry[1:])
        return cls(frozenset(by_sign["+"]), frozenset(by_sign["-"]))

    def __bool__(self) -> bool:
        return bool(self.include or self.exclude)

    def allows(self, host: str) -> bool:
        return not covering(host, self.exclude) and (not self.include or bool(covering(host, self.include)))

    def narrowed(self, other: "Domains") -> "Domains | None":
        """The list that allows just what both allow, or None if they have nothing in common."""
        exclude = self.exclude | other.exclude
        if not self.include and not other.include:
            return Domains(exclude=exclude)
        include = frozenset(name for name in self.include | other.include if self.allows(name) and other.allows(name))
        return Domains(include, exclude) if include else None


def covering(host: str, domains: frozenset[str]) -> str | None:
    """The most specific of `domains` that is `host` or a parent of it. The cost does not grow with the list."""
    while domains and host:
        if host in domains:
            return host
        host = host.partition(".")[2]
    return None


def self_and_parents(host: str) -> Iterator[str]:
    while host:
        yield host
        host = host.partition(".")[2]
