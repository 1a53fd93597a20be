"""Digests of content, which are the same in any process."""

from __future__ import annotations

import hashlib
from types import MappingProxyType
from typing import Any

import numpy as np

from .migration import stored_name
from .values import Value

_PLAIN = (type(None), bool, int, float, complex, str)


class Digester:
    """Knows scene values, arrays, containers and whatever pickles."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[object, str]] = {}  # each is kept, so that its id stays its

    def __call__(self, value: Any) -> str:
        if type(value) in _PLAIN:
            return repr(value)
        if isinstance(value, Value):
            if "_digest" not in vars(value):
                value._set(_digest=self._hashed(value, value._content()))
            return str(vars(value)["_digest"])
        if id(value) not in self._known:
            self._known[id(value)] = value, "itself"
            self._known[id(value)] = value, self._hashed(value, self._parts(value))
        return self._known[id(value)][1]

    def _hashed(self, value: object, parts: Any) -> str:
        if not isinstance(parts, bytes | memoryview):
            parts = ",".join(map(self, parts)).encode(errors="backslashreplace")
        digest = hashlib.sha256(type(value).__qualname__.encode() + b":")
        digest.update(parts)
        return digest.hexdigest()[:32]

    def _parts(self, value: Any) -> Any:
        """Bytes; or the things that it is made of."""
        if isinstance(value, np.ndarray | np.generic):
            array = np.asarray(value, order="C")
            rest = array.shape, getattr(value, "__dict__", None)  # such as a mask, or a unit
            if array.dtype.hasobject:
                return *rest, *array.flat
            return *rest, str(array.dtype), array.reshape(-1).view(np.uint8).data
        if isinstance(value, bytes | bytearray | memoryview):
            return memoryview(value)
        if type(value) in (tuple, list):
            return value
        if type(value) in (dict, MappingProxyType):
            return list(value.items())
        if isinstance(value, set | frozenset):
            return sorted(map(self, value))
        if isinstance(value, type) or hasattr(value, "__qualname__"):
            return stored_name(value)
        try:
            recipe = value.__reduce_ex__(4)
        except Exception:  # a lock, a socket or the like has no content to speak of
            return ()
        if isinstance(recipe, str):
            return [recipe]
        return *recipe[:3], *(list(items or ()) for items in recipe[3:5])


def digest(*values: object) -> str:
    return Digester()(values)
