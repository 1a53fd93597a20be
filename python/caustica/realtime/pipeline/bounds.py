"""World-space and screen-space bounds of many draw calls at once."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from caustica.base.values import Floats

from ..scene.draws import Draw
from .viewpoint import Viewpoint

_MAX_COORDINATE = 1e30  # metres, in place of infinity
_PADDING = 1e-6  # of a model's size; covers the rounding of its float32 vertices


def padded_bounds(draws: Sequence[Draw]) -> Floats:
    """The (n, 2, 3) bounding boxes of draw calls, made finite and slightly padded."""
    boxes = np.reshape([draw.bounds for draw in draws], (-1, 2, 3)).clip(
        -_MAX_COORDINATE, _MAX_COORDINATE
    )
    sides = boxes[:, 1] - boxes[:, 0]
    margins = _PADDING * np.where(sides < _MAX_COORDINATE / 2, sides, 0).max(axis=1)
    padded: Floats = boxes + margins[:, None, None] * [[-1], [1]]
    return padded


def max_scales(linear: Floats) -> Floats:
    """Upper bounds on the spectral norms of (n, 3, 3) matrices; tight unless they shear."""
    scales: Floats = np.sqrt(np.abs(linear.swapaxes(1, 2) @ linear).sum(axis=2).max(axis=1))
    return scales


def film_bounds(viewpoint: Viewpoint, corners: Floats) -> Floats:
    """The (n, 2, 3) film-space bounds of (n, corners, 3) points.

    x and y are unbounded for a set that reaches behind the eye.
    """
    projected = viewpoint.places(corners.swapaxes(0, 1))
    bounds = np.stack([projected.min(axis=0), projected.max(axis=0)], axis=1)
    return np.where(np.isnan(bounds), [[-np.inf], [np.inf]], bounds)


def is_on_film(viewpoint: Viewpoint, bounds: Floats) -> np.ndarray:
    """Whether each of the `film_bounds` overlaps the image."""
    size = viewpoint.width, viewpoint.height
    return np.asarray((bounds[:, 1] >= 0).all(axis=1) & (bounds[:, 0, :2] <= size).all(axis=1))
