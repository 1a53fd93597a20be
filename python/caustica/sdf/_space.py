"""Field space: the frame in which the core marches a field, and its tolerances."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..base.values import MAX_LENGTH, Floats
from ._boxes import Box, box_intersection, centered_box
from ._node import run
from ._operation import FINITE_RADIUS, FieldNode

# As fractions of the field's half size:
_TOLERANCE = 2.0**-16  # the cap on the hit tolerance; the core usually takes less
_BOUNDS_MARGIN = 2.0**-12  # room for rounding about the bounds
_MIN_HALF_SIDE = 2.0**-12  # keeps the object transform of a flat field invertible

_BAND_TOLERANCES = 4  # values are exact this far from zero: twice what makes an octree cell empty
_INFINITE_RATIO = 256  # a box this many times its core is treated as infinite along that axis
_INFINITE_ROOT = 4  # the octree of an infinite field covers this many times its core


class Space(NamedTuple):
    """World space translated to the field's centre, where float32 is most precise.

    Attributes
    ----------
    center, half
        The centre and half sides of the field's box; or of its core, if it is infinite.
    bounds
        Relative to `center`, with room for the tolerance. None if the field is empty.
    tolerance
        The most by which the value must pass zero for a hit: see csrc/geometry/sdf/marchers.h.
    is_infinite
        Whether the field is infinite, or reaches so far beyond its core that it is treated so.
    """

    center: Floats
    half: Floats
    bounds: Box
    tolerance: float
    is_infinite: bool

    @property
    def band(self) -> float:
        """The distance from zero within which a tape must be exact."""
        return _BAND_TOLERANCES * self.tolerance

    @property
    def octree_columns(self) -> dict[str, object]:
        """The columns of the core's Field that the octree build reads."""
        assert self.bounds is not None
        root = _INFINITE_ROOT * self.half.max() if self.is_infinite else abs(self.bounds).max()
        return {
            "half": self.half,
            "bounds": self.bounds,
            "tolerance": self.tolerance,
            "is_infinite": self.is_infinite,
            "octree_half_size": root,
        }


def space_of(field: FieldNode) -> Space:
    extent, world = field._interior_extent, centered_box(2 * MAX_LENGTH)
    box = box_intersection(extent.box, world)
    if box is None or not np.ptp(box, axis=0).any():
        return Space(np.zeros(3), np.ones(3), None, 0, False)
    core = box if extent.is_bounded else _finite_core(box, extent.core)
    center, size = core.mean(axis=0), np.ptp(core, axis=0).max() / 2
    half = np.maximum(np.ptp(core, axis=0) / 2, size * _MIN_HALF_SIDE)
    tolerance = size * _TOLERANCE if field._is_distance else 0
    with_band = run(field._extent(_BAND_TOLERANCES * tolerance)).box if tolerance else box
    assert with_band is not None
    bounds = np.clip(with_band, *world) - center + centered_box(size * _BOUNDS_MARGIN)
    return Space(center, half, bounds, tolerance, bool((core != box).any()))


def _finite_core(box: Floats, core: Box) -> Floats:
    """The box, cut down to the core along the axes on which it is far longer."""
    sides = np.ptp(box, axis=0)
    core = box_intersection(box, core)
    if core is None or not np.ptp(core, axis=0).any():  # use a cube at the point nearest the origin
        size = sides[sides < FINITE_RADIUS].max(initial=0) or 1
        core = np.clip(np.clip(0, *box) + centered_box(size), *box)
    return np.where(sides < _INFINITE_RATIO * np.ptp(core, axis=0).max(), box, core)
