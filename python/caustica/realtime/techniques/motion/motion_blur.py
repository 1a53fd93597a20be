"""Motion blur as a post-process."""

from __future__ import annotations

import math

import numpy as np

from caustica.base.values import integer, number
from caustica.realtime.pipeline.shaders import Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View

from .velocity import velocity_buffer


class MotionBlur(Technique):
    """Reconstructs motion blur from the velocity buffer (McGuire et al. 2012).

    Each surface is smeared back toward its position in `previous`, over whatever is behind it.

    Parameters
    ----------
    share : float, default 1
        Fraction of the frame interval for which the shutter is open, as in `caustica.Shutter`.
    samples : int, default 16
        Taps along each velocity vector.
    longest : int, default 64
        Velocities are clamped to this length, in pixels.
    """

    roles = ("motion blur",)
    order = 30
    in_subviews = False

    share: float = 1
    samples: int = 16
    longest: int = 64

    def __post_init__(self) -> None:
        self._set(
            share=number("share", self.share, 0, 1),
            samples=integer("samples", self.samples, 1, 1024),
            longest=integer("longest", self.longest, 1, 4096),
        )

    def post(self, view: View, color: Image) -> Image:
        if view.previous is None:
            return color
        motion, shape = velocity_buffer(view), view.viewpoint.shape
        velocity = self.share * motion.pixels
        lengths = np.hypot(velocity[..., :1], velocity[..., 1:])
        velocity *= self.longest / np.maximum(lengths, self.longest)
        tile = min(math.ceil(lengths.max()), self.longest)  # blur spans at most one tile
        if not tile:
            return color
        tiles = tuple(math.ceil(side / tile) for side in shape)
        tile_max = view.run("max_velocity", tiles, velocities=velocity, stride=tile, margin=0)
        neighbor_max = view.run("max_velocity", tiles, velocities=tile_max, stride=1, margin=1)
        blurred: Image = view.run(
            "motion_blur",
            shape,
            color=color,
            velocities=velocity,
            inverse_depth=motion.inverse_depth,
            neighbor_max=neighbor_max,
            tile=tile,
            samples=self.samples,
        )
        return blurred
