"""Morphological anti-aliasing."""

from __future__ import annotations

from caustica.base.values import integer, number
from caustica.realtime.pipeline.shaders import Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View


class MLAA(Technique):
    """Morphological anti-aliasing (Reshetov 2009).

    It reconstructs edges from the staircase patterns of the final image, and blends neighbouring
    pixels by the areas that those edges cover.

    Parameters
    ----------
    threshold : float, default 0.2
        Contrast that counts as an edge, relative to the brighter pixel.
    reach : int, default 32
        Search distance along an edge in each direction, in pixels.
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
