"""Motion vectors, and the frame before warped along them (Nehab et al. 2007)."""

from __future__ import annotations

import numpy as np

from caustica.base.values import number
from caustica.realtime.pipeline.gbuffer import Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View

from .velocity import motion_of


class MotionVectors(Technique):
    """Leaves the picture as it is, and offers three layers.

    "motion": in pixels to the right and down, from where each surface was in `previous`. It follows
        the camera and the objects, which are matched by name and then by order.
    "reprojected": the picture of `previous`, warped to this one. That must have had MotionVectors
        too; it is black where there is nothing to show.
    "reprojected_valid": 1 where that shows the same surface, by its depth; and otherwise 0.

    tolerance: how far the two depths may differ, as a share of the farther.
    """

    roles = ("motion vectors",)
    order = 100
    in_subviews = False

    tolerance: float = 0.02

    def __post_init__(self) -> None:
        self._set(tolerance=number("tolerance", self.tolerance, 0, 1, above=True))

    def post(self, view: View, color: Image) -> Image:
        motion, shape = motion_of(view), view.viewpoint.shape
        warped, is_valid = np.zeros_like(color), np.zeros(shape, np.int32)
        if view.previous is not None and MotionVectors in view.previous.memory:
            old_color, old_nearness = view.previous.memory[MotionVectors]
            warped, is_valid = view.run(
                "reproject",
                shape,
                motion=motion.pixels,
                nearness_then=motion.nearness_then,
                old_color=old_color,
                old_nearness=old_nearness,
                tolerance=self.tolerance,
            )
        view.memory[MotionVectors] = color.copy(), motion.nearness
        view.publish("motion", motion.pixels)
        view.publish("reprojected", warped)
        view.publish("reprojected_valid", is_valid)
        return color
