"""View frustum culling."""

from __future__ import annotations

from itertools import compress

import numpy as np

from caustica.base.values import Floats
from caustica.realtime.pipeline.bounds import padded_bounds
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.draws import Draw


class FrustumCulling(Technique):
    """Drops draw calls whose bounding boxes lie outside the view frustum.

    A box is tested against the four sides, the eye's plane and any clip plane. Each pass is culled
    by its own frustum, so the image never changes. It has no parameters.
    """

    roles = ("frustum culling",)
    order = -70

    def geometry(self, view: View, draws: list[Draw]) -> list[Draw]:
        planes, (low, high) = _planes(view), padded_bounds(draws).swapaxes(0, 1)
        normals = planes[:, :3].T
        distances = high @ np.maximum(normals, 0) + low @ np.minimum(normals, 0) + planes[:, 3]
        visible = list(compress(draws, (distances >= 0).all(axis=1)))
        view.counts["frustum_culled"] += len(draws) - len(visible)
        return visible


def _planes(view: View) -> Floats:
    """Planes in the form of `view.clip`. The sides are a pixel wider, for samples on the border."""
    viewpoint = view.viewpoint
    x, y, z = viewpoint.to_film
    w = np.array([0.0, 0, 0, 1]) if viewpoint.is_parallel else z
    sides = x + w, y + w, (viewpoint.width + 1) * w - x, (viewpoint.height + 1) * w - y
    return np.array([*sides, z, *([] if view.clip is None else [view.clip])])
