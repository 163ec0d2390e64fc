"""Sends a dataclass as JSON, followed by its `bytes` values. Its type annotations say how to read it again."""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import orjson

T = TypeVar("T")


def encode(message: object) -> list[bytes]:
    """A head, which names the type and counts the parts that follow, then the JSON, then each attachment."""
    attachments: list[bytes] = []

    def attach(value: bytes) -> int:
        attachments.append(value)
        return len(attachments) - 1

    body = orjson.dumps(message, default=attach)
    return [f"{type(message).__name__} {1 + len(attachments)}".encode(), body, *attachments]


def parts_after(head: bytes) -> int:
    return int(head.split()[1])


def decode(head: bytes, parts: Sequence[bytes], kinds: Sequence[type[T]]) -> T:
    """Only one of `kinds` is ever built, whatever the other process sends."""
    [kind] = [each for each in kinds if each.__name__.encode() == head.split()[0]]
    message: T = _build(kind, orjson.loads(parts[0]), parts[1:])
    return message


def _build(kind: Any, value: Any, attachments: Sequence[bytes]) -> Any:
    if value is None or kind in (str, int):
        return value
    if kind is bytes:
        return attachments[value]
    origin, inner = get_origin(kind), get_args(kind)
    if origin is UnionType:
        [present] = set(inner) - {NoneType}
        return _build(present, value, attachments)
    if origin is tuple and inner[-1] is not ...:
        return tuple(_build(*each, attachments) for each in zip(inner, value, strict=True))
    if origin in (tuple, list, Sequence):
        items = [_build(inner[0], each, attachments) for each in value]
        return tuple(items) if origin is tuple else items
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{name: _build(each, value[name], attachments) for name, each in _field_types(kind).items()})
    return value


@cache
def _field_types(kind: type) -> dict[str, Any]:
    hints = get_type_hints(kind)
    return {each.name: hints[each.name] for each in fields(kind)}
