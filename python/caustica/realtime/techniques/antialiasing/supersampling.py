"""Supersampling anti-aliasing (SSAA)."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from caustica.base import runtime
from caustica.base.values import flag, integer
from caustica.realtime.pipeline.shaders import Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import BYTES_PER_PIXEL, View

from .sample_views import copy_aovs, sample_view


class Supersampling(Technique):
    """Shades several samples a pixel, and resolves them with a box filter.

    Parameters
    ----------
    factor : int, default 2
        Samples along each side of a pixel. The cost grows with its square.
    rotated : bool, default False
        Use a rotated grid, in which no two samples share a row or a column. Nearly horizontal and
        vertical edges then get more levels. Each sample is a separate pass.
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
                shifted = sample_view(view, (self, i), view.viewpoint.shifted(x, y))
                total += draw(shifted) / n**2
                copy_aovs(view, shifted)
            return total
        width, height = n * view.viewpoint.width, n * view.viewpoint.height
        runtime.check_memory(
            f"a supersampled picture of {width:,} × {height:,}", width * height * BYTES_PER_PIXEL
        )
        large = sample_view(view, self, view.viewpoint.resized(width, height))
        image = draw(large) / n**2
        copy_aovs(view, large)
        for row, column in np.ndindex(n, n):
            total += image[row::n, column::n]
        return total


def _rotated_grid(n: int) -> list[tuple[float, float]]:
    """Sample offsets from the pixel's centre, the nearest last."""
    steps = [i - (n - 1) / 2 for i in range(n)]
    offsets = [((x + y / n) / n, (y - x / n) / n) for x in steps for y in steps]
    return sorted(offsets, key=lambda offset: -np.hypot(*offset))
