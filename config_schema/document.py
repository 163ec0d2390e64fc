"""Settings as a JSON document: reading one, showing one safely, and describing one."""

import json
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from config_schema.settings import Settings

MASK = "********"
_MOST_FAULTS = 5
_IN_JSON_TERMS = {
    "tuple_type": "should be a list",
    "model_type": "should be an object",
    "dict_type": "should be an object",
    "int_type": "should be a whole number, without quotes",
    "string_type": "should be a string",
    "bool_type": "should be true or false, without quotes",
}


class SettingsError(ValueError):
    """Names each faulty key and its fault, and never quotes a secret."""


def parse(raw: bytes) -> Settings:
    return validate(decode(raw))


def decode(raw: bytes) -> Any:
    try:
        return json.loads(raw, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise SettingsError("the file is empty; write {} in it for the defaults") from None
        raise SettingsError(
            f"not JSON at line {error.lineno}, column {error.colno}: {error.msg} "
            "(JSON has no comments, trailing commas or single quotes)"
        ) from None
    except UnicodeDecodeError:
        raise SettingsError("the file is not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise SettingsError(str(error)) from None


def validate(document: Any) -> Settings:
    try:
        return Settings.model_validate(document)
    except ValidationError as error:
        raise SettingsError(describe(error)) from None


def describe(error: ValidationError) -> str:
    """The first few faults, each with its key. Values are left out, since one may be a secret."""
    faults = [_describe(fault) for fault in error.errors(include_input=False)[:_MOST_FAULTS]]
    if error.error_count() > _MOST_FAULTS:
        faults.append(f"and {error.error_count() - _MOST_FAULTS} more")
    return "; ".join(faults)


def masked(settings: Settings) -> dict[str, Any]:
    """The settings in force, defaults included, with keys and token hashes hidden."""
    shown = settings.model_dump(mode="json", by_alias=True, exclude={"schema_url"})
    # An agent inherits what it leaves out, so its defaults would mislead.
    shown["agents"] = {
        name: agent.model_dump(mode="json", by_alias=True, exclude_unset=True)
        for name, agent in settings.agents.items()
    }
    for section in (shown, *shown["agents"].values()):
        for key in ("exaApiKey", "braveApiKey", "tokenSha256"):
            if section.get(key):
                section[key] = MASK
    return shown


def json_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **Settings.model_json_schema()}


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A parser would keep the last of two "deny" lists and drop the first without a word."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key[:64]!r} appears twice in one object; keep one")
        found[key] = value
    return found


def _describe(fault: ErrorDetails) -> str:
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"] if part != "[key]")
    message = _IN_JSON_TERMS.get(fault["type"], fault["msg"].removeprefix("Value error, ").removeprefix("Input "))
    return f"{path.removeprefix('.') or 'top level'}: {message}"
