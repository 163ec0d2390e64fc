"""The table of search providers. Settings, commands, the console and the systemd units are all derived from it.

The command line reads it at every start, so it imports nothing that is slow to load.
"""

from typing import NamedTuple


class Provider(NamedTuple):
    title: str
    """The name as people write it."""
    keyless: str | None = None
    """What it offers without a key, to follow the words "keyless, with". None if it needs a key."""
    is_self_hosted: bool = False
    """Whether the operator runs it. Its URL then takes the place of a key."""

    @property
    def key_noun(self) -> str:
        return "URL" if self.is_self_hosted else "key"


# Each name has a module in gateway/search/providers/. The order is the default order of preference.
PROVIDERS = {
    "exa": Provider("Exa", keyless="a small daily quota"),
    "brave": Provider("Brave"),
    "tavily": Provider("Tavily"),
    "searxng": Provider("SearXNG", is_self_hosted=True),
}


def key_setting(name: str) -> str:
    return f"{name}Url" if PROVIDERS[name].is_self_hosted else f"{name}ApiKey"


def key_variable(name: str) -> str:
    return key_file(name).replace("-", "_").upper()


def key_file(name: str) -> str:
    """The name of the systemd credential, and of the file beside the settings that it is loaded from."""
    return f"{name}-url" if PROVIDERS[name].is_self_hosted else f"{name}-api-key"
