"""Multisample anti-aliasing: coverage for each sample, and shading for each pixel and triangle."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from caustica.base.values import integer
from caustica.realtime.pipeline.gbuffer import Image
from caustica.realtime.pipeline.raster import Raster
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import CLEAR_LAYERS, View

from .sample_views import stand_in

# Direct3D's standard patterns, in sixteenths of a pixel from its centre.
_PATTERNS = {
    2: ((4, 4), (-4, -4)),
    4: ((-2, -6), (6, -2), (-6, 2), (2, 6)),
    8: ((1, -3), (-1, 3), (5, 1), (-3, -5), (-5, 5), (-7, -1), (3, 7), (7, -7)),
}
_SHADING = ("surface", "visibility", "ambient", "diffuse", "reflection", "overlay")
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class MSAA(Technique):
    """Smooths the edges of triangles, and nothing within them: each is shaded once in a pixel, at
    the centre, even where it does not reach that far.

    samples: 2, 4 or 8.
    """

    roles = ("spatial anti-aliasing",)
    in_subviews = False

    samples: int = 4

    def __post_init__(self) -> None:
        self._set(samples=integer("samples", self.samples, 2, 8))
        if self.samples not in _PATTERNS:
            raise ValueError(f"samples must be 2, 4 or 8, not {self.samples}")

    def frame(self, view: View, draw: Callable[[View], Image]) -> Image:
        picture = draw(view).copy()
        places = [(0.5 + x / 16, 0.5 + y / 16) for x, y in _PATTERNS[self.samples]]
        coverage = np.array([_coverage(view, place) for place in (view.sample, *places)])
        edges = np.nonzero((coverage != coverage[0]).any(axis=0))
        coverage = coverage[:, edges[0], edges[1]]
        colors = np.repeat(picture[edges][None], len(coverage), axis=0)
        for n, place in enumerate(places, 1):
            alike = coverage[:n] == coverage[n]
            colors[n] = colors[alike.argmax(axis=0), np.arange(alike.shape[1])]
            if (is_new := ~alike.any(axis=0)).any():
                where = np.zeros(view.viewpoint.shape, bool)
                where[edges] = is_new
                sampled = stand_in(view, (self, n), view.viewpoint, sample=place)
                sampled.draws, sampled.where = view.draws, None if _looks_around(view) else where
                colors[n, is_new] = draw(sampled)[where]
            view.counts["extra_shadings"] += int(is_new.sum())
        picture[edges] = (colors[1:] / self.samples).sum(axis=0)
        return picture


def _coverage(view: View, sample: tuple[float, float]) -> NDArray[np.uint64]:
    """A hash of the triangles at that place in each pixel: the opaque one, and the clear ones."""
    sampled, clear = view.but(sample=sample), [draw for draw in view.draws if draw.is_clear]
    opaque = Raster(sampled).add([draw for draw in view.draws if not draw.is_clear])
    hashes, floor = _triangles(opaque), None
    for _ in range(2 * min(len(clear), CLEAR_LAYERS) - 1):  # a solid's back is peeled too
        layer = Raster(sampled, opaque.z, floor).add(clear)
        if not (is_covered := layer.draw >= 0).any():
            break
        hashes = np.where(is_covered, (hashes + 1) * _MIXER + _triangles(layer), hashes)
        floor = np.where(is_covered, layer.z, np.float32(np.inf))
    return hashes


def _triangles(raster: Raster) -> NDArray[np.uint64]:
    both = (raster.draw.astype(np.int64) + 1) << 32 | (raster.face + 1)
    return np.asarray(both, np.uint64)


def _looks_around(view: View) -> bool:
    """Whether shading a pixel may read others, which must then be drawn too."""
    in_screen_space = any(not each.in_subviews for hook in _SHADING for each in view.uses(hook))
    return in_screen_space or bool(view.uses("refraction") and view.clear)
