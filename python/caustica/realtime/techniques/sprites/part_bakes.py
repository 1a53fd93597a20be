"""Bakes of many parts, each made when it is first needed."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TypeVar

from caustica.realtime.pipeline.view import View

_T = TypeVar("_T")


def baked_part(view: View, key: Hashable, part: Hashable, make: Callable[[], _T]) -> _T:
    """As `view.baked`, but all the parts of a key count as one of the few that a scene keeps."""
    parts: dict[Hashable, _T] = view.baked(key, dict)
    if part not in parts:
        parts[part] = view.baked((key, part), make)
        del view.world.bakes[key, part]
    return parts[part]
