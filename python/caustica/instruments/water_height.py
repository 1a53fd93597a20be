"""The implementation of `Water.height`, by casting vertical rays."""

from __future__ import annotations

import copy

import numpy as np
from numpy.typing import ArrayLike

from ..base.values import MAX_LENGTH, Floats, finite_array, plane_point
from ..scene.scene import Scene
from ..scene.water import Water
from .rays import intersect


def water_height(water: Water, x: ArrayLike, y: ArrayLike, time: float) -> Floats:
    try:
        x, y = np.broadcast_arrays(finite_array("x", x), finite_array("y", y))
    except ValueError as error:
        raise ValueError(f"x and y: {error}") from None
    sea = copy.copy(water)  # unbounded, and centred on the points for float32's sake
    middle = (np.median(x), np.median(y)) if x.size else (0, 0)
    sea._set(size=None, center=plane_point("x and y", middle))
    above = np.stack([x, y, np.full_like(x, water.level + 2 * MAX_LENGTH)], axis=-1)
    heights: Floats = intersect(Scene(sea), above, (0, 0, -1), time=time).position[..., 2][()]
    return heights
