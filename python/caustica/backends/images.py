"""Conversion of float64 sums on the host to the float32 images that calls return."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..base.values import Floats

_FLOAT32_MAX = float(np.finfo(np.float32).max)


def as_image(values: NDArray[np.floating]) -> NDArray[np.float32]:
    """Saturates where a cast would overflow to infinity."""
    return np.asarray(np.clip(values, -_FLOAT32_MAX, _FLOAT32_MAX), np.float32)


def resolve(xyz: Floats, matrix: Floats) -> NDArray[np.float32]:
    """`matrix` times the sum over the layers of `xyz`, (..., layers, 3)."""
    image: NDArray[np.float32] = _core.resolve_film(xyz, matrix)
    return image
