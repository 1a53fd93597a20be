"""Parallelograms in the world, as csrc/realtime/quad.h has them."""

from __future__ import annotations

from typing import Any

import numpy as np

from caustica.base.values import Floats
from caustica.realtime.pipeline.bounds import film_bounds, is_on_film
from caustica.realtime.pipeline.screen_tiles import binned
from caustica.realtime.pipeline.view import View

_TILE = 16  # pixels
_CORNERS = np.array([[0, 0, 1], [1, 0, 1], [0, 1, 1], [1, 1, 1]])


def quad_inputs(view: View, centers: Floats, across: Floats, up: Floats) -> dict[str, Any]:
    """For a shader, whose tiles list them from the farthest centre to the nearest.

    All are (n, 3); `across` and `up` are whole sides.
    """
    viewpoint = view.viewpoint
    rows = np.stack([across, -up, centers + (up - across) / 2], axis=1)  # (s, t, 1) to the world
    bounds = film_bounds(viewpoint, _CORNERS @ rows)
    seen = np.flatnonzero(is_on_film(viewpoint, bounds))
    seen = seen[np.argsort(-bounds[seen, :, 2].sum(axis=1), kind="stable")]
    clip = np.zeros(4) if view.clip is None else view.clip
    heights = rows @ clip[:3] + (0, 0, clip[3])
    rows[:, 2] -= viewpoint.origin
    film = rows @ viewpoint.to_film[:, :3].T
    depths = film[..., 2].copy()
    if viewpoint.is_parallel:
        film[..., 2] = 0, 0, 1
    inverse = np.cross(film[:, [1, 2, 0]], film[:, [2, 0, 1]])  # but for a factor
    inverse /= np.abs(inverse).max(axis=(1, 2), keepdims=True) + 1e-300
    quads = np.concatenate([inverse, depths[:, None] @ inverse, heights[:, None]], axis=1)
    lists = binned(viewpoint.shape, _TILE, bounds[seen, :, :2], seen)
    return {"quads": quads, "sample": view.sample, **lists}
