"""Supersampling: everything is drawn and shaded several times for each pixel."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from caustica.base import runtime
from caustica.base.values import flag, integer
from caustica.realtime.pipeline.gbuffer import Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import BYTES_PER_PIXEL, View

from .sample_views import adopt_layers, stand_in


class Supersampling(Technique):
    """A larger picture, averaged down with a box filter.

    factor: samples along each side of a pixel, so it costs the square of this.
    rotated: turns their grid so that no two share a row or a column, which gives more shades to
        edges that are nearly level or upright. Each sample is then a draw of its own.
    """

    roles = ("spatial anti-aliasing",)
    in_subviews = False

    factor: int = 2
    rotated: bool = False

    def __post_init__(self) -> None:
        self._set(
            factor=integer("factor", self.factor, 1, 16), rotated=flag("rotated", self.rotated)
        )

    def frame(self, view: View, draw: Callable[[View], Image]) -> Image:
        n = self.factor
        total = np.zeros((*view.viewpoint.shape, 3), np.float32)
        if self.rotated:
            for i, (x, y) in enumerate(_rotated_grid(n)):
                shifted = stand_in(view, (self, i), view.viewpoint.shifted(x, y))
                total += draw(shifted) / n**2
                adopt_layers(view, shifted)
            return total
        width, height = n * view.viewpoint.width, n * view.viewpoint.height
        runtime.check_memory(
            f"a supersampled picture of {width:,} × {height:,}", width * height * BYTES_PER_PIXEL
        )
        large = stand_in(view, self, view.viewpoint.resized(width, height))
        picture = draw(large) / n**2
        adopt_layers(view, large)
        for row, column in np.ndindex(n, n):
            total += picture[row::n, column::n]
        return total


def _rotated_grid(n: int) -> list[tuple[float, float]]:
    """From a pixel's centre; the nearest to it last."""
    steps = [i - (n - 1) / 2 for i in range(n)]
    places = [((x + y / n) / n, (y - x / n) / n) for x in steps for y in steps]
    return sorted(places, key=lambda place: -np.hypot(*place))
