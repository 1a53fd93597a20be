"""Motion vectors and reverse reprojection."""

from __future__ import annotations

import numpy as np

from caustica.base.values import number
from caustica.realtime.pipeline.shaders import Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View

from .velocity import velocity_buffer


class MotionVectors(Technique):
    """Publishes motion vectors and the reprojected previous frame (Nehab et al. 2007).

    The image is unchanged. The AOVs are:

    - "motion": displacement since `previous`, in pixels to the right and down. It follows the
      camera and the objects, which are matched by name and then by order.
    - "reprojected": the image of `previous`, warped to this frame, and black where it has no data.
      `previous` must also have used `MotionVectors`.
    - "reprojected_valid": 1 where the depths agree that it is the same surface, otherwise 0.

    Parameters
    ----------
    tolerance : float, default 0.02
        Largest difference between those depths, relative to the farther.
    """

    roles = ("motion vectors",)
    order = 100
    in_subviews = False

    tolerance: float = 0.02

    def __post_init__(self) -> None:
        self._set(tolerance=number("tolerance", self.tolerance, 0, 1, above=True))

    def post(self, view: View, color: Image) -> Image:
        motion, shape = velocity_buffer(view), view.viewpoint.shape
        warped, is_valid = np.zeros_like(color), np.zeros(shape, np.int32)
        if view.previous is not None and MotionVectors in view.previous.memory:
            old_color, old_inverse_depth = view.previous.memory[MotionVectors]
            warped, is_valid = view.run(
                "reproject",
                shape,
                motion=motion.pixels,
                previous_inverse_depth=motion.previous_inverse_depth,
                old_color=old_color,
                old_inverse_depth=old_inverse_depth,
                tolerance=self.tolerance,
            )
        view.memory[MotionVectors] = color.copy(), motion.inverse_depth
        view.publish("motion", motion.pixels)
        view.publish("reprojected", warped)
        view.publish("reprojected_valid", is_valid)
        return color
