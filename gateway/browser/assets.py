"""Scripts and styles, kept in memory from one render to the next by the rules of a shared cache."""

import time
from dataclasses import replace

from cachetools import LRUCache

from gateway.net import caching
from gateway.net.messages import Response

_MAX_BYTES = 32 * 2**20
_LEAST_BYTES = 4096  # What an entry is counted as, however small its body.


class AssetCache:
    def __init__(self) -> None:
        self._entries = LRUCache[str, tuple[Response, float]](
            _MAX_BYTES, getsizeof=lambda entry: len(entry[0].body) + _LEAST_BYTES
        )

    def get(self, key: str) -> Response | None:
        response, expires = self._entries.get(key, (None, 0))
        return response if time.time() < expires else None

    def put(self, key: str, response: Response, most_seconds: float) -> None:
        policy = caching.cache_policy(response.status, response.cache_headers)
        if response.status == 200 and policy.max_age and not policy.is_private and len(response.body) < _MAX_BYTES // 2:
            cookieless = [header for header in response.raw_headers if header[0].lower() != b"set-cookie"]
            expires = time.time() + min(policy.max_age, most_seconds)
            self._entries[key] = replace(response, raw_headers=cookieless), expires

    def clear(self) -> None:
        self._entries.clear()
