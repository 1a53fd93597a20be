"""Morphological anti-aliasing (Reshetov 2009)."""

from __future__ import annotations

from caustica.base.values import integer, number
from caustica.realtime.pipeline.gbuffer import Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View


class MLAA(Technique):
    """Finds the steps of edges in the finished picture, guesses the lines that made them, and
    blends neighbours by the areas that those cut off.

    threshold: the difference that makes an edge, as a share of the brighter pixel.
    reach: how many pixels each way an edge is followed to its next step.
    """

    roles = ("morphological anti-aliasing",)
    order = 20
    in_subviews = False

    threshold: float = 0.2
    reach: int = 32

    def __post_init__(self) -> None:
        self._set(
            threshold=number("threshold", self.threshold, 0, 1),
            reach=integer("reach", self.reach, 1, 1024),
        )

    def post(self, view: View, color: Image) -> Image:
        blended: Image = view.run(
            "mlaa", view.viewpoint.shape, color=color, threshold=self.threshold, reach=self.reach
        )
        return blended
