"""The coordinates in which a field is marched, and how closely."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..base.values import MAX_LENGTH, Floats
from ._boxes import Box, about_origin, overlap
from ._node import run

if TYPE_CHECKING:
    from ._field import Field

_VAST = 256  # times its core: a field that reaches further is treated as endless


class Space(NamedTuple):
    """center, half: of its box; or, if it is endless, of the part that gives it its scale.
    bounds: about `center`, with room for the tolerance; None if the field is empty.
    tolerance: the most by which a ray must pass zero to hit (see csrc/geometry/sdf/marchers.h).
    """

    center: Floats
    half: Floats
    bounds: Box
    tolerance: float
    is_endless: bool

    @property
    def band(self) -> float:
        return 4 * self.tolerance

    @property
    def cells(self) -> dict[str, object]:
        """What the core's Field needs to split it into cells."""
        assert self.bounds is not None
        root = 4 * self.half.max() if self.is_endless else abs(self.bounds).max()
        return {
            "half": self.half,
            "bounds": self.bounds,
            "tolerance": self.tolerance,
            "is_infinite": self.is_endless,
            "octree_half_size": root,
        }


def space_of(field: Field) -> Space:
    extent = field._own_extent
    box = overlap(extent.box, about_origin(2 * MAX_LENGTH))
    if box is None or not np.ptp(box, axis=0).any():
        return Space(np.zeros(3), np.ones(3), None, 0, False)
    core = box if extent.is_bounded else _core_of(box, extent.core)
    center, size = core.mean(axis=0), np.ptp(core, axis=0).max() / 2
    half = np.maximum(np.ptp(core, axis=0) / 2, size / 4096)
    tolerance = size * 2.0**-16 if field._is_distance else 0
    grown = run(field._extent(4 * tolerance)).box if tolerance else box
    assert grown is not None
    bounds = (
        np.clip(grown, -2 * MAX_LENGTH, 2 * MAX_LENGTH) - center + about_origin(size * 2.0**-12)
    )
    return Space(center, half, bounds, tolerance, bool((core != box).any()))


def _core_of(box: Floats, core: Box) -> Floats:
    sides = np.ptp(box, axis=0)
    core = overlap(box, core)
    if core is None or not np.ptp(core, axis=0).any():  # a cube where the box is nearest the origin
        size = sides[sides < 1e4].max(initial=0) or 1
        core = np.clip(np.clip(0, *box) + about_origin(size), *box)
    return np.where(sides < _VAST * np.ptp(core, axis=0).max(), box, core)
