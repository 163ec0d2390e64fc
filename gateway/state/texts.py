"""How the cache stores a text: as compressed JSON, under a digest that is the same for equal texts."""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import orjson

from gateway.common.zstd import zstd

_OPTIONS = {int(zstd.CompressionParameter.checksum_flag): 1}  # SQLite notices damage to its structure, not to values.


class Text(NamedTuple):
    """All that ranking reads of a document."""

    content: str
    title: str = ""
    headings: Sequence[Any] = ()
    is_json: bool = False
    sections: Sequence[Any] = ()

    def digest(self) -> str:
        return hashlib.sha256(orjson.dumps(tuple(self))).hexdigest()


class DamagedValueError(Exception):
    pass


def pack(text: Text) -> bytes:
    return compress(tuple(text))


def unpack(body: bytes) -> Text:
    return Text(*decompress(body))


def is_whole(body: bytes) -> bool:
    try:
        decompress(body)
    except DamagedValueError:
        return False
    return True


def compress(value: object) -> bytes:
    return zstd.compress(orjson.dumps(value), options=_OPTIONS)


def decompress(body: bytes) -> Any:
    try:
        return orjson.loads(zstd.decompress(body))
    except (zstd.ZstdError, TypeError, ValueError) as error:
        raise DamagedValueError from error
