"""The routes under /api. Each is one op of the admin socket, with its arguments from the path, query and body."""

import asyncio
from contextlib import closing
from functools import cache, partial

import pycountry
from aiohttp import web

from gateway.clients.channel import data_of
from gateway.clients.launch import attach, follow
from gateway.common.wire import Code, GatewayError, Json, SetupError
from gateway.console.access import Sessions
from gateway.system.paths import Paths

_ROUTES = {
    ("GET", "/status"): "status",
    ("GET", "/history"): "history",
    ("GET", "/activity"): "log",
    ("GET", "/agents"): "agent_list",
    ("POST", "/agents"): "agent_add",
    ("PATCH", "/agents/{name}"): "agent_set",
    ("DELETE", "/agents/{name}"): "agent_remove",
    ("POST", "/preview"): "preview",
    ("GET", "/box"): "box_show",
    ("PATCH", "/box"): "box_set",
    ("GET", "/library"): "library_list",
    ("POST", "/library"): "library_add",
    ("DELETE", "/library"): "library_remove",
    ("POST", "/library/update"): "library_update",
    ("POST", "/library/pause"): "library_pause",
    ("POST", "/library/search"): "library_search",
    ("GET", "/connections"): "provider_list",
    ("POST", "/connections"): "provider_add",
    ("POST", "/connections/{name}/test"): "provider_test",
    ("DELETE", "/connections/{name}"): "provider_remove",
}
_BY_REASON = {"exists": 409, "conflict": 409, "unconfirmed": 428}
_BY_CODE = {
    Code.INVALID_REQUEST: 400,
    Code.INVALID_ARGUMENTS: 400,
    Code.INVALID_URL: 400,
    Code.UNAUTHORIZED: 401,
    Code.NOT_FOUND: 404,
    Code.BUSY: 503,
    Code.INVALID_SETTINGS: 503,
    Code.INTERNAL: 500,
}


class Api:
    def __init__(self, paths: Paths, sessions: Sessions) -> None:
        self._paths = paths
        self._sessions = sessions

    def routes(self) -> list[web.RouteDef]:
        async def handle(op: str, request: web.Request) -> web.Response:
            try:
                return web.json_response(await self._answer(op, request))
            except GatewayError as error:
                status = _BY_REASON.get(error.details.get("reason", "")) or _BY_CODE.get(error.code, 502)
                return web.json_response({"error": error.to_json()}, status=status)

        table = {**_ROUTES, ("POST", "/session"): "session", ("GET", "/codes"): "codes"}
        return [web.route(method, f"/api{path}", partial(handle, op)) for (method, path), op in table.items()]

    async def _answer(self, op: str, request: web.Request) -> Json:
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if op == "session" and (secret := self._sessions.redeem(bearer)):
            return {"secret": secret}
        if op == "session" or not self._sessions.is_valid(bearer):
            raise GatewayError(
                Code.UNAUTHORIZED, "A link works once. For a new one, press Enter where the console runs."
            )
        if op == "codes":
            return _codes()
        return await asyncio.to_thread(self._ask, op, {**request.query, **await _body(request), **request.match_info})

    def _ask(self, op: str, args: Json) -> Json:
        """This starts no daemon: an open tab should not undo `webward stop`."""
        try:
            with closing(attach(follow(self._paths), admin=True)) as admin:
                return data_of(admin.send(op=op, args=args))
        except SetupError as error:
            raise GatewayError(Code.BUSY, f"{error} If it has stopped, run: webward start") from None


async def _body(request: web.Request) -> Json:
    try:
        return {**await request.json()} if request.can_read_body else {}
    except (ValueError, TypeError, LookupError, RecursionError):
        raise GatewayError(Code.INVALID_REQUEST, "The body must be a JSON object.") from None


@cache
def _codes() -> Json:
    return {
        "languages": {each.alpha_2: each.name for each in pycountry.languages if hasattr(each, "alpha_2")},
        "regions": {each.alpha_2: getattr(each, "common_name", each.name) for each in pycountry.countries},
    }
