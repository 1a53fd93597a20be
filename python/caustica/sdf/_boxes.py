"""Axis-aligned bounding boxes, as (2, 3) arrays of the low and high corners. None is empty."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..base.values import Floats

Box: TypeAlias = Floats | None

HUGE = 1e30  # stands for infinity, which times zero would be NaN; it fits in a float32
MAX_FINITE = 1e15  # a bound beyond this derives from HUGE, and is reported as infinite
_SIGNS = np.array([[-1.0], [1.0]])


class Extent(NamedTuple):
    """Where a field is below some level.

    Attributes
    ----------
    box
        Bounds on that whole region.
    core
        The same with infinite parts truncated or left out. It gives the field its length scale.
    """

    box: Box
    core: Box

    @property
    def is_bounded(self) -> bool:
        return self.core is self.box


def bounded(box: Box) -> Extent:
    """The extent of a finite region."""
    return Extent(box, box)


def centered_box(half: ArrayLike) -> Floats:
    """The box from -half to half."""
    box: Floats = _SIGNS * np.broadcast_to(half, 3)
    return box


def box_union(boxes: Iterable[Box]) -> Box:
    stack = np.array([box for box in boxes if box is not None])
    return np.array([stack[:, 0].min(axis=0), stack[:, 1].max(axis=0)]) if len(stack) else None


def box_intersection(a: Box, b: Box) -> Box:
    if a is None or b is None:
        return None
    box = np.array([np.maximum(a[0], b[0]), np.minimum(a[1], b[1])])
    return box if (box[0] <= box[1]).all() else None


def transform_box(box: Floats, matrix: Floats) -> Floats:
    """Bounds on a box under a 3 x 4 affine transform."""
    terms = np.sort(box[:, None, :] * matrix[:, :3], axis=0)
    result: Floats = np.clip(terms.sum(axis=2) + matrix[:, 3], -HUGE, HUGE)
    return result


def max_abs_corner(box: Floats) -> Floats:
    """The greatest distance from the origin along each axis."""
    result: Floats = np.abs(box).max(axis=0)
    return result
