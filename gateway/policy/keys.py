"""Where each provider's key comes from, and which providers are asked."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from pathlib import Path
from urllib.parse import unquote, urlsplit

from config_schema import Settings, WebSearch
from config_schema.providers import PROVIDERS, key_file, key_variable
from config_schema.values import header_value, web_url
from gateway.common.wire import Code, GatewayError
from gateway.policy.site_credentials import secrets_in

_SHORTEST_PASSWORD = 12


@dataclass(frozen=True, slots=True)
class Key:
    value: str = field(repr=False)
    source: str
    is_candidate: bool = False
    """True for a key that the operator is trying out, and that is not saved."""


def find_key(settings: Settings, provider: str) -> Key | None:
    return next(_keys(settings, provider), None)


def all_keys(settings: Settings) -> list[str]:
    """Every key from every source: one that is overridden is still a secret."""
    found = [
        secret for provider in PROVIDERS for key in _keys(settings, provider) for secret in secrets_of(provider, key)
    ]
    proxy = _passwords(settings.network.proxy.url) if settings.network.proxy else []
    # A password may be an ordinary word, which agents must still be able to search for.
    others = [each for each in (*proxy, *secrets_in(settings.credentials)) if len(each) >= _SHORTEST_PASSWORD]
    return found + others


def secret_files(settings: Settings, settings_file: Path) -> dict[Path, str]:
    """Each file from which the daemon reads a secret, and what it reads there."""
    files = {Path(each.file): f"the credential for {each.origin}" for each in settings.credentials if each.file}
    # systemd copies each key from beside the settings into a folder of its own.
    for folder in filter(None, [settings_file.parent, os.environ.get("CREDENTIALS_DIRECTORY")]):
        keys = {Path(folder, key_file(name)): f"the key of {name}" for name in PROVIDERS}
        files |= {file: what for file, what in keys.items() if os.path.lexists(file)}
    if any(map(settings.api_key, PROVIDERS)) or any(each.value for each in settings.credentials):
        files[settings_file] = "its settings and keys"
    return files


def secrets_of(provider: str, key: Key) -> list[str]:
    return _passwords(key.value) if PROVIDERS[provider].is_self_hosted else [key.value]


def _passwords(url: str) -> list[str]:
    with suppress(ValueError):
        return [unquote(password)] if (password := urlsplit(url).password) else []
    return []


def _keys(settings: Settings, provider: str) -> Iterator[Key]:
    if saved := settings.api_key(provider):
        yield Key(saved, "settings")
    if value := os.environ.get(variable := key_variable(provider), "").strip():
        yield Key(value, variable)
    if credential := _credential(provider):
        yield credential


@cache
def _credential(provider: str) -> Key | None:
    """From systemd's LoadCredential. It cannot change while the daemon runs."""
    if folder := os.environ.get("CREDENTIALS_DIRECTORY"):
        with suppress(FileNotFoundError):
            value = Path(folder, name := key_file(provider)).read_text("utf-8-sig", "replace").strip()
            return Key(value, f"the credential {name}") if value else None
    return None


def check_key(provider: str, key: Key) -> None:
    try:
        (web_url if PROVIDERS[provider].is_self_hosted else header_value)(key.value)
    except ValueError as error:
        if key.is_candidate:
            raise GatewayError(Code.INVALID_ARGUMENTS, f"That {error}.") from None
        raise GatewayError(Code.INVALID_SETTINGS, f"{key.source} {error}. Correct it, and restart webward.") from None


def route(settings: Settings, options: WebSearch) -> tuple[str, ...]:
    """The providers to try, in order. With no list it is one: the first that has a key, or else that needs none."""
    if options.providers:
        return tuple(dict.fromkeys(options.providers))
    with_key = (name for name in PROVIDERS if find_key(settings, name))
    keyless = (name for name, provider in PROVIDERS.items() if provider.keyless)
    return (next(chain(with_key, keyless)),)
