"""Motion blur from one picture and its motion vectors (McGuire et al. 2012)."""

from __future__ import annotations

import math

import numpy as np

from caustica.base.values import integer, number
from caustica.realtime.pipeline.gbuffer import Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View

from .velocity import motion_of


class MotionBlur(Technique):
    """Smears each surface back toward where it was in `previous`, over whatever is behind it.

    share: of the time since then, for which the shutter was open; as in `caustica.Shutter`.
    samples: along each streak.
    longest: in pixels; longer streaks are cut to this.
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
        motion, shape = motion_of(view), view.viewpoint.shape
        streaks = self.share * motion.pixels
        lengths = np.hypot(streaks[..., :1], streaks[..., 1:])
        streaks *= self.longest / np.maximum(lengths, self.longest)
        tile = min(math.ceil(lengths.max()), self.longest)  # no streak passes the next tile
        if not tile:
            return color
        tiles = tuple(math.ceil(side / tile) for side in shape)
        in_tile = view.run("longest_streak", tiles, streaks=streaks, stride=tile, margin=0)
        around = view.run("longest_streak", tiles, streaks=in_tile, stride=1, margin=1)
        blurred: Image = view.run(
            "motion_blur",
            shape,
            color=color,
            streaks=streaks,
            nearness=motion.nearness,
            longest=around,
            tile=tile,
            samples=self.samples,
        )
        return blurred
