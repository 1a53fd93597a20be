"""Leaving out what a view does not look at."""

from __future__ import annotations

from itertools import compress

import numpy as np

from caustica.base.values import Floats
from caustica.realtime.pipeline.bounds import boxes_of
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.draws import Draw


class FrustumCulling(Technique):
    """Drops each draw whose box is wholly outside one of a view's planes: its four sides, the
    eye's own, and any that clips it. Every pass is culled by its own, so no picture changes.
    """

    roles = ("frustum culling",)
    order = -70

    def geometry(self, view: View, draws: list[Draw]) -> list[Draw]:
        planes, (low, high) = _planes(view), boxes_of(draws).swapaxes(0, 1)
        normals = planes[:, :3].T
        innermost = high @ np.maximum(normals, 0) + low @ np.minimum(normals, 0) + planes[:, 3]
        kept = list(compress(draws, (innermost >= 0).all(axis=1)))
        view.counts["frustum_culled"] += len(draws) - len(kept)
        return kept


def _planes(view: View) -> Floats:
    """Rows as `view.clip` is. The sides are a pixel out, for samples on the picture's edge."""
    viewpoint = view.viewpoint
    x, y, z = viewpoint.to_film
    w = np.array([0.0, 0, 0, 1]) if viewpoint.is_parallel else z
    sides = x + w, y + w, (viewpoint.width + 1) * w - x, (viewpoint.height + 1) * w - y
    return np.array([*sides, z, *([] if view.clip is None else [view.clip])])
