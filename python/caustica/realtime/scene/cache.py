"""Caches that live as long as the object they derive from, across scenes."""

from __future__ import annotations

import weakref
from typing import Any

_CACHES: dict[int, dict[Any, Any]] = {}


def cache_for(owner: object) -> dict[Any, Any]:
    """The cache of `owner`. Its values must not refer to `owner`, or neither is ever freed."""
    if id(owner) not in _CACHES:
        _CACHES[id(owner)] = {}
        weakref.finalize(owner, _CACHES.pop, id(owner), None)
    return _CACHES[id(owner)]
