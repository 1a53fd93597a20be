"""Where many draws are, and how large they look, all at once."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from caustica.base.values import Floats

from ..scene.draws import Draw
from .viewpoint import Viewpoint

_ENDLESS = 1e30  # metres
_ROUNDING = 1e-6  # of a model's size, since its vertices are float32


def boxes_of(draws: Sequence[Draw]) -> Floats:
    """(n, 2, 3): their bounds, made finite and a little wider."""
    boxes = np.reshape([draw.bounds for draw in draws], (-1, 2, 3)).clip(-_ENDLESS, _ENDLESS)
    sides = boxes[:, 1] - boxes[:, 0]
    margins = _ROUNDING * np.where(sides < _ENDLESS / 2, sides, 0).max(axis=1)
    widened: Floats = boxes + margins[:, None, None] * [[-1], [1]]
    return widened


def stretches(linear: Floats) -> Floats:
    """The most by which matrices (n, 3, 3) lengthen anything; an overestimate if they shear."""
    most: Floats = np.sqrt(np.abs(linear.swapaxes(1, 2) @ linear).sum(axis=2).max(axis=1))
    return most


def film_bounds(viewpoint: Viewpoint, corners: Floats) -> Floats:
    """(n, 2, 3): the least and most x, y and z of points (n, corners, 3). For those that reach
    behind the eye, x and y have no end.
    """
    places = viewpoint.places(corners.swapaxes(0, 1))
    bounds = np.stack([places.min(axis=0), places.max(axis=0)], axis=1)
    return np.where(np.isnan(bounds), [[-np.inf], [np.inf]], bounds)


def is_on_film(viewpoint: Viewpoint, bounds: Floats) -> np.ndarray:
    """Whether each of `film_bounds` overlaps the picture."""
    size = viewpoint.width, viewpoint.height
    return np.asarray((bounds[:, 1] >= 0).all(axis=1) & (bounds[:, 0, :2] <= size).all(axis=1))
