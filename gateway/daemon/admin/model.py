"""Choosing the ranking model. The daemon only checks and saves a folder: `webward model add` does the download."""

from config_schema.editing import REMOVE
from config_schema.values import AbsolutePath
from gateway.common.wire import Code, GatewayError, Json
from gateway.daemon.admin.context import AdminContext

_SETTING = ("answers", "model")


async def model_add(context: AdminContext, folder: AbsolutePath) -> Json:
    if fault := await context.services.engine.check_model(folder):
        raise GatewayError(Code.INVALID_ARGUMENTS, f"Nothing was saved. {fault}")
    await context.change(lambda _: [(_SETTING, folder)])
    return {"folder": folder}


async def model_check(context: AdminContext) -> Json:
    folder = context.rules.current().settings.answers.model
    return {"folder": folder, "fault": folder and await context.services.engine.check_model(folder)}


async def model_remove(context: AdminContext) -> Json:
    if folder := context.rules.current().settings.answers.model:
        await context.change(lambda _: [(_SETTING, REMOVE)])
    return {"folder": folder}
