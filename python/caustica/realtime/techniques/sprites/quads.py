"""Setup of world-space parallelograms for shaders: see csrc/raster/quad.h."""

from __future__ import annotations

from typing import Any

import numpy as np

from caustica.base.values import Floats
from caustica.realtime.pipeline.bounds import film_bounds, is_on_film
from caustica.realtime.pipeline.screen_tiles import bin_by_bounds
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.epsilons import TINY64

_TILE = 16  # pixels along a side of the screen tiles that quads are binned into
_CORNERS = np.array([[0, 0, 1], [1, 0, 1], [0, 1, 1], [1, 1, 1]])  # as (s, t, 1)


def quad_inputs(view: View, centers: Floats, right: Floats, up: Floats) -> dict[str, Any]:
    """Shader inputs, with each tile's quads sorted from back to front by their centres.

    All arguments are (n, 3); `right` and `up` are whole edges.
    """
    viewpoint = view.viewpoint
    rows = np.stack([right, -up, centers + (up - right) / 2], axis=1)  # (s, t, 1) to the world
    bounds = film_bounds(viewpoint, _CORNERS @ rows)
    visible = np.flatnonzero(is_on_film(viewpoint, bounds))
    visible = visible[np.argsort(-bounds[visible, :, 2].sum(axis=1), kind="stable")]
    clip = np.zeros(4) if view.clip is None else view.clip
    clip_distances = rows @ clip[:3] + (0, 0, clip[3])
    rows[:, 2] -= viewpoint.origin
    film = rows @ viewpoint.to_film[:, :3].T
    depths = film[..., 2].copy()
    if viewpoint.is_parallel:
        film[..., 2] = 0, 0, 1
    inverse = np.cross(film[:, [1, 2, 0]], film[:, [2, 0, 1]])  # the adjugate
    inverse /= np.abs(inverse).max(axis=(1, 2), keepdims=True) + TINY64
    quads = np.concatenate([inverse, depths[:, None] @ inverse, clip_distances[:, None]], axis=1)
    lists = bin_by_bounds(viewpoint.shape, _TILE, bounds[visible, :, :2], visible)
    return {"quads": quads, "sample": view.sample, **lists}
