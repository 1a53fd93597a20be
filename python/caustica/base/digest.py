"""Content digests that are equal across processes and releases.

Frames and sweep stores record them, so a change to what is hashed invalidates stored data.
"""

from __future__ import annotations

import hashlib
from types import MappingProxyType
from typing import Any

import numpy as np

from .migration import stored_name
from .values import Value

_SCALARS = (type(None), bool, int, float, complex, str)  # digested as their repr
_HEX_DIGITS = 32  # 128 bits of SHA-256
_PICKLE_PROTOCOL = 4  # fixed, so that digests do not follow Python's default


class Digester:
    """Digests scene values, arrays, containers and any picklable object, with memoisation."""

    def __init__(self) -> None:
        # By id. The object is held too, so that its id cannot be reused.
        self._memo: dict[int, tuple[object, str]] = {}

    def __call__(self, value: Any) -> str:
        if type(value) in _SCALARS:
            return repr(value)
        if isinstance(value, Value):
            if "_digest" not in vars(value):
                value._set(_digest=self._hashed(value, value._content()))
            return str(vars(value)["_digest"])
        if id(value) not in self._memo:
            self._memo[id(value)] = (
                value,
                "itself",
            )  # stands for the object within a reference cycle
            self._memo[id(value)] = value, self._hashed(value, self._parts(value))
        return self._memo[id(value)][1]

    def _hashed(self, value: object, parts: Any) -> str:
        if not isinstance(parts, bytes | memoryview):
            parts = ",".join(map(self, parts)).encode(errors="backslashreplace")
        digest = hashlib.sha256(type(value).__qualname__.encode() + b":")
        digest.update(parts)
        return digest.hexdigest()[:_HEX_DIGITS]

    def _parts(self, value: Any) -> Any:
        """The content of `value`: bytes, or components to digest recursively."""
        if isinstance(value, np.ndarray | np.generic):
            array = np.asarray(value, order="C")
            metadata = array.shape, getattr(value, "__dict__", None)  # such as a mask or a unit
            if array.dtype.hasobject:
                return *metadata, *array.flat
            return *metadata, str(array.dtype), array.reshape(-1).view(np.uint8).data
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
            reduced = value.__reduce_ex__(_PICKLE_PROTOCOL)
        except Exception:  # unpicklable, such as a lock or a socket: only its type counts
            return ()
        if isinstance(reduced, str):
            return [reduced]
        return *reduced[:3], *(list(items or ()) for items in reduced[3:5])


def digest(*values: object) -> str:
    """A hexadecimal digest of the content of `values`."""
    return Digester()(values)
