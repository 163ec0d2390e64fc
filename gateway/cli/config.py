"""config check, show and schema. They read the file themselves, so they work when the daemon cannot."""

import click

from gateway.cli.common import located, show, show_json
from gateway.paths import Paths


@click.group()
def config() -> None:
    """Check, show or describe the settings."""


@config.command()
@located
def check(paths: Paths) -> None:
    """Say whether the settings are valid, and warn of rules that do not do what they seem to."""
    from gateway.net.trust import tls_context
    from gateway.policy.review import warnings
    from gateway.settings_file import SettingsFile

    settings = SettingsFile(paths.settings).current()
    if not paths.settings.exists():
        show(f"There is no {paths.settings}, so the defaults apply.")
        return
    tls_context(settings.network.ca_file)
    found = warnings(settings)
    if (settings.exa_api_key or settings.brave_api_key) and paths.settings.stat().st_mode & 0o077:
        found.append(f"The file holds a key, and others can read it. Run: chmod 600 {paths.settings}")
    show(f"{paths.settings} is valid.", *(f"Warning: {warning}" for warning in found))


@config.command("show")
@located
def show_settings(paths: Paths) -> None:
    """Print the settings in force, with keys masked."""
    from config_schema import masked
    from gateway.settings_file import SettingsFile

    show_json(masked(SettingsFile(paths.settings).current()), indent=2)


@config.command()
@located
def schema(paths: Paths) -> None:
    """Print the settings' JSON Schema, for an editor."""
    from config_schema import json_schema

    show_json(json_schema(), indent=2)
