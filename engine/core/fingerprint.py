"""Fingerprints of a result's inputs, from which "out of date" is derived."""

import dataclasses
import hashlib
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

NOT_FINGERPRINTED = {"fingerprinted": False}
"""Metadata for a dataclass field on which no result depends."""

Fields = Callable[[Any], Iterable[tuple[str, object]]]

_array_digests: dict[int, str] = {}


def telling_fields(value: Any) -> Iterator[tuple[str, object]]:
    """Defaults are left out, so that a setting added by a later release outdates no saved result."""
    for field in dataclasses.fields(value):
        item = getattr(value, field.name)
        if field.metadata != NOT_FINGERPRINTED and not _is_default(item, field.default):
            yield field.name, item


def _is_default(item: object, default: object) -> bool:
    if default is dataclasses.MISSING or default is None:
        return item is default
    return _canonical(item, telling_fields) == _canonical(default, telling_fields)


def fingerprint(*values: object, fields: Fields = telling_fields) -> str:
    """A digest of dataclasses, arrays and plain values that is the same after saving and reopening."""
    return hashlib.sha256(repr(_canonical(values, fields)).encode()).hexdigest()[:32]


def array_digest(array: NDArray[Any]) -> str:
    """A digest of the array's contents, computed once: arrays in a project never change."""
    key = id(array)
    if key not in _array_digests:
        digest = hashlib.sha256(f"{array.dtype}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        _array_digests[key] = digest.hexdigest()[:32]
        weakref.finalize(array, _array_digests.pop, key, None)
    return _array_digests[key]


def _canonical(value: object, fields: Fields) -> object:
    match value:
        case np.ndarray():
            return array_digest(value)
        case Enum():
            return value.value
        case int() | float() | np.number() | np.bool_():
            return float(value)
        case Mapping():
            return sorted(
                (repr(_canonical(key, fields)), repr(_canonical(item, fields))) for key, item in value.items()
            )
        case set() | frozenset():
            return sorted(repr(_canonical(item, fields)) for item in value)
        case tuple() | list():
            return [_canonical(item, fields) for item in value]
        case _ if dataclasses.is_dataclass(value):
            return [(name, _canonical(item, fields)) for name, item in fields(value)]
        case _:
            return str(value)
