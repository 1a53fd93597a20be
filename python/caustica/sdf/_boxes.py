"""Boxes, as (2, 3) arrays of a low corner and a high one. None is the empty box."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..base.values import Floats

Box: TypeAlias = Floats | None

ENDLESS = 1e30  # not infinity, which times zero would be NaN
_SIGNS = np.array([[-1.0], [1.0]])


class Extent(NamedTuple):
    """box: holds all where a field is below some level.
    core: the same with endless parts cut short or left out, which gives the field its scale.
    """

    box: Box
    core: Box

    @property
    def is_bounded(self) -> bool:
        return self.core is self.box


def bounded(box: Box) -> Extent:
    return Extent(box, box)


def about_origin(half: ArrayLike) -> Floats:
    box: Floats = _SIGNS * np.broadcast_to(half, 3)
    return box


def hull(boxes: Iterable[Box]) -> Box:
    filled = np.array([box for box in boxes if box is not None])
    return np.array([filled[:, 0].min(axis=0), filled[:, 1].max(axis=0)]) if len(filled) else None


def overlap(a: Box, b: Box) -> Box:
    if a is None or b is None:
        return None
    box = np.array([np.maximum(a[0], b[0]), np.minimum(a[1], b[1])])
    return box if (box[0] <= box[1]).all() else None


def moved(box: Floats, matrix: Floats) -> Floats:
    ends = np.sort(box[:, None, :] * matrix[:, :3], axis=0)
    result: Floats = np.clip(ends.sum(axis=2) + matrix[:, 3], -ENDLESS, ENDLESS)
    return result


def farthest(box: Floats) -> Floats:
    """From the origin, along each axis."""
    result: Floats = np.abs(box).max(axis=0)
    return result
