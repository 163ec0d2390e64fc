"""webward's settings as typed, inert data. Nothing here imports the gateway or touches a file."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from config_schema.document import SettingsError, json_schema, masked, parse
    from config_schema.settings import AgentSettings, Cache, Network, Settings, WebSearch

__all__ = [
    "AgentSettings",
    "Cache",
    "Network",
    "Settings",
    "SettingsError",
    "WebSearch",
    "json_schema",
    "masked",
    "parse",
]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import the exports on first use, so that `config_schema.providers` can be read without loading pydantic."""
        if name in __all__:
            for module in map(import_module, ("config_schema.settings", "config_schema.document")):
                if hasattr(module, name):
                    return getattr(module, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
