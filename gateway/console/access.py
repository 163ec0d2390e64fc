"""Who may use the console. Any user of the machine can reach a loopback port, and so can any page in a browser."""

import hashlib
import secrets

from aiohttp import web
from aiohttp.typedefs import Handler

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

_LOOPBACK_NAMES = ("127.0.0.1", "localhost")


class Sessions:
    """A link's token is exchanged once for a session secret.

    The secret is not a cookie, because browsers send a host's cookies to all of its ports.
    """

    def __init__(self) -> None:
        self._tokens: set[bytes] = set()
        self._secrets: set[bytes] = set()

    def issue_link_token(self) -> str:
        return _new_secret(self._tokens)

    def redeem(self, token: str) -> str | None:
        if _digest(token) not in self._tokens:
            return None
        self._tokens.remove(_digest(token))
        return _new_secret(self._secrets)

    def is_valid(self, secret: str) -> bool:
        return _digest(secret) in self._secrets


@web.middleware
async def same_origin_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    """The Host check defeats DNS rebinding. Any port passes it, so that the console works through an SSH tunnel."""
    host = request.headers.get("Host", "").lower()
    name, _, port = host.partition(":")
    if name not in _LOOPBACK_NAMES or (port and not port.isdecimal()):
        raise web.HTTPMisdirectedRequest(text="The console answers only as 127.0.0.1 or localhost. Use its link.")
    origin = request.headers.get("Origin")
    if origin != f"http://{host}" and (origin or request.method not in ("GET", "HEAD")):
        raise web.HTTPForbidden(text="The console takes requests only from its own page.")
    return await handler(request)


def _new_secret(kept: set[bytes]) -> str:
    secret = secrets.token_urlsafe(32)
    kept.add(_digest(secret))
    return secret


def _digest(secret: str) -> bytes:
    """Secrets are looked up by hash, so that the time a lookup takes reveals nothing about them."""
    return hashlib.sha256(secret.encode(errors="replace")).digest()
