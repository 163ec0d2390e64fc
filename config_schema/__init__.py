"""webward's settings as typed, inert data. Nothing here imports the gateway or touches a file."""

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
