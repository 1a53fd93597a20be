"""Results that last as long as what they were made from, whichever scenes that is in."""

from __future__ import annotations

import weakref
from typing import Any

_KEPT: dict[int, dict[Any, Any]] = {}


def kept_with(owner: object) -> dict[Any, Any]:
    """Its values must not refer to the owner, or neither would ever be freed."""
    if id(owner) not in _KEPT:
        _KEPT[id(owner)] = {}
        weakref.finalize(owner, _KEPT.pop, id(owner), None)
    return _KEPT[id(owner)]
