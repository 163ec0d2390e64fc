"""Adding, listing and removing the credentials for sites. A value is never sent back."""

from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from config_schema import Settings
from config_schema.document import describe
from config_schema.editing import REMOVE
from config_schema.settings import Credential
from config_schema.values import Origin
from gateway.common.wire import Code, GatewayError, Json
from gateway.daemon.admin.context import AdminContext
from gateway.daemon.rules import Rules
from gateway.daemon.settings_file import Change
from gateway.policy import review
from gateway.policy.site_credentials import value_of


async def credential_add(context: AdminContext, credential: dict[str, Any], replace: bool = False) -> Json:
    try:
        new = Credential.model_validate(credential)
    except ValidationError as error:
        raise GatewayError(Code.INVALID_ARGUMENTS, f"Nothing was saved, because {describe(error)}.") from None
    value_of(new)

    def plan(rules: Rules) -> Iterator[Change]:
        if unknown := [name for name in new.agents if name not in rules.registry.agents]:
            message = f"Nothing was saved, because no agent named {unknown[0]} is configured. Add it first."
            raise GatewayError(Code.NOT_FOUND, message)
        others = [each for each in rules.settings.credentials if not each.clashes_with(new)]
        if len(others) < len(rules.settings.credentials):
            if not replace:
                message = f"{new.origin} has a credential in {new.header} for one of those agents already."
                raise GatewayError(Code.INVALID_ARGUMENTS, message, reason="exists")
            others = [kept for each in rules.settings.credentials if (kept := _without(each, new))]
        yield _saved([*others, new])

    return _describe((await context.change(plan)).settings)


async def credential_remove(
    context: AdminContext, origin: Origin, header: str | None = None, agents: tuple[str, ...] | None = None
) -> Json:
    """All of the origin's, unless `header` or `agents` picks among them."""

    def is_meant(each: Credential) -> bool:
        has_header = header is None or header.strip().lower() == each.header.lower()
        return each.origin == origin and has_header and agents in (None, each.agents)

    def plan(rules: Rules) -> Iterator[Change]:
        if not any(map(is_meant, rules.settings.credentials)):
            raise GatewayError(Code.NOT_FOUND, f"{origin} has no such credential.")
        yield _saved([each for each in rules.settings.credentials if not is_meant(each)])

    return _describe((await context.change(plan)).settings)


async def credential_list(context: AdminContext) -> Json:
    return _describe(context.rules.current().settings)


def _without(old: Credential, new: Credential) -> Credential | None:
    """`old`, for those of its agents that `new` does not take over."""
    agents = tuple(name for name in old.agents if not (old.clashes_with(new) and name in new.agents))
    return old.model_copy(update={"agents": agents}) if agents else None


def _saved(credentials: list[Credential]) -> Change:
    return ("credentials",), [each.model_dump(by_alias=True, exclude_none=True) for each in credentials] or REMOVE


def _describe(settings: Settings) -> Json:
    def one(each: Credential) -> Json:
        source = f"the variable {each.env}" if each.env else each.file or "the settings"
        about = {"origin": each.origin, "header": each.header, "agents": each.agents, "source": source}
        try:
            value_of(each)
        except GatewayError as error:
            return about | {"fault": error.message}
        return about

    return {"credentials": list(map(one, settings.credentials)), **review.describe([*review.of_credentials(settings)])}
