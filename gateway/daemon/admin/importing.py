"""Imports the settings of pi-web-access that have the same names in webward."""

from collections.abc import Iterator
from typing import Any

from config_schema.document import SettingsError, validate
from gateway.common.text import one_line
from gateway.common.wire import Code, GatewayError, Json
from gateway.daemon.admin.context import AdminContext
from gateway.daemon.rules import Rules
from gateway.daemon.settings_file import Change

_SHARED = (("exaApiKey",), ("fetch", "timeout"), ("fetchContent", "domainPolicy"), ("maxInlineContentChars",))


async def settings_import(context: AdminContext, document: dict[str, Any]) -> Json:
    """A value that is set here already is kept."""
    names = {path[0].lower() for path in _SHARED}
    shared = {key: value for key, value in document.items() if key.strip().lower() in names}
    try:
        theirs = validate(shared).model_dump(mode="json", by_alias=True, exclude_unset=True)
    except SettingsError as error:
        raise GatewayError(Code.INVALID_SETTINGS, f"Nothing was imported, because {error}.") from None
    outcome: Json = {
        "imported": [],
        "kept": [],
        "ignored": [one_line(key, 40) for key in document if key not in shared],
    }

    def plan(rules: Rules) -> Iterator[Change]:
        ours = rules.settings.model_dump(mode="json", by_alias=True, exclude_unset=True)
        for path in _SHARED:
            if value := _at(theirs, path):
                outcome["kept" if _at(ours, path) else "imported"].append(".".join(path))
                if not _at(ours, path):
                    yield path, value

    await context.change(plan)
    return outcome


def _at(document: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        document = (document or {}).get(key)
    return document
