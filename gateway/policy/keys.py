"""Where each provider's key comes from, and which providers are asked."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from config_schema import Settings, WebSearch
from config_schema.values import header_value
from gateway.common.wire import Code, GatewayError

PROVIDERS = ("exa", "brave")


@dataclass(frozen=True, slots=True)
class Key:
    value: str = field(repr=False)
    source: str


def setting_for(provider: str) -> str:
    return f"{provider}ApiKey"


def variable_for(provider: str) -> str:
    return f"{provider.upper()}_API_KEY"


def find_key(settings: Settings, provider: str) -> Key | None:
    return next(_keys(settings, provider), None)


def all_keys(settings: Settings) -> list[str]:
    """Those that another overrides are secrets too."""
    return [key.value for provider in PROVIDERS for key in _keys(settings, provider)]


def _keys(settings: Settings, provider: str) -> Iterator[Key]:
    if saved := settings.exa_api_key if provider == "exa" else settings.brave_api_key:
        yield Key(saved, "settings")
    if value := os.environ.get(variable := variable_for(provider), "").strip():
        yield Key(value, variable)
    if credential := _credential(provider):
        yield credential


@cache
def _credential(provider: str) -> Key | None:
    """From systemd's LoadCredential. It cannot change while the daemon runs."""
    if folder := os.environ.get("CREDENTIALS_DIRECTORY"):
        with suppress(FileNotFoundError):
            value = Path(folder, name := f"{provider}-api-key").read_text("utf-8-sig", "replace").strip()
            return Key(value, f"the credential {name}") if value else None
    return None


def check_key(key: Key) -> None:
    try:
        header_value(key.value)
    except ValueError as error:
        raise GatewayError(Code.INVALID_SETTINGS, f"{key.source} {error}. Correct it, and restart webward.") from None


def route(settings: Settings, options: WebSearch) -> tuple[str, ...]:
    """The providers to try, in order. Only the operator's own list ever has a second."""
    if options.providers:
        return tuple(dict.fromkeys(options.providers))
    return ("brave",) if find_key(settings, "brave") and not find_key(settings, "exa") else ("exa",)
