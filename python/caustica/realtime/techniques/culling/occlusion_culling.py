"""Occlusion culling with a hierarchical z-buffer of the previous frame."""

from __future__ import annotations

from itertools import compress
from typing import Any

import numpy as np

from caustica.base.values import Floats, integer
from caustica.realtime.pipeline.bounds import film_bounds, is_on_film, padded_bounds
from caustica.realtime.pipeline.gbuffer import GBuffer
from caustica.realtime.pipeline.shaders import Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.draws import Draw, corners_of

_DEPTHS = "occlusion depths"  # key in the frame's memory
_TAPS = 4  # texels along each side of a box's footprint, at the level where it is tested
_DEPTH_MARGIN = 1 + 1e-4  # on occluder depths, so that rounding cannot make an object cull itself


class OcclusionCulling(Technique):
    """Drops draw calls that are behind a hierarchical z-buffer (Greene et al. 1993).

    The buffer is the previous frame's opaque depth, reprojected to this camera, so it needs
    `previous`. It is the AOV "occluder_depth". Only the main view is culled, so occluded objects
    still cast shadows.

    Parameters
    ----------
    cell : int, default 2
        Cell width of the finest level, in pixels. A cell keeps the farthest depth scattered into
        it, and is infinitely far if it gets none. Larger cells leave fewer holes when the camera
        moves.
    """

    roles = ("occlusion culling",)
    order = -60
    in_subviews = False

    cell: int = 2

    def __post_init__(self) -> None:
        self._set(cell=integer("cell", self.cell, 1, 256))

    def geometry(self, view: View, draws: list[Draw]) -> list[Draw]:
        pyramid = self._pyramid(view)
        bounds = film_bounds(view.main, corners_of(padded_bounds(draws)))
        # Dilate by a cell and a pixel, for partly covered cells and for jitter.
        cells = (bounds[:, :, :2] + np.array([[-1], [1]]) * (self.cell + 1)) / self.cell
        cells = cells.clip(0, np.subtract(pyramid[0].shape[::-1], 1)).astype(int)
        is_occluded = bounds[:, 0, 2] > _DEPTH_MARGIN * _farthest(pyramid, cells)
        is_occluded &= is_on_film(view.main, bounds)
        view.counts["occlusion_culled"] += int(is_occluded.sum())
        return list(compress(draws, ~is_occluded))

    def surface(self, view: View, surfaces: GBuffer) -> None:
        """Records the depth of every pass, since a gap may show at only one sample position."""
        if surfaces.raster is not None and not surfaces.is_clear:
            passes = view.memory[_DEPTHS] = view.once(_DEPTHS, list[tuple[Any, ...]])
            passes.append((view.viewpoint, view.sample, surfaces.raster.z))

    def post(self, view: View, color: Image) -> Image:
        depths = self._pyramid(view)[0]
        rows, columns = (np.arange(side) // self.cell for side in view.main.shape)
        view.publish("occluder_depth", depths[rows][:, columns])
        return color

    def _pyramid(self, view: View) -> list[Image]:
        return view.once(self, lambda: _max_pyramid(self._reprojected(view)))

    def _reprojected(self, view: View) -> Image:
        rows, columns = (-(-side // self.cell) for side in view.main.shape)
        farthest = np.zeros(rows * columns + 1, np.float32)  # the last collects off-screen samples
        for before, sample, z in view.previous.memory.get(_DEPTHS, ()) if view.previous else ():
            cells, depths = view.run(
                "scatter_depths",
                z.shape,
                z=z,
                sample=sample,
                previous=before.packed,
                current=view.main.packed,
                cell_size=self.cell,
                cell_columns=columns,
            )
            np.maximum.at(farthest, cells.ravel(), depths.ravel())
        return np.where(farthest > 0, farthest, np.float32(np.inf))[:-1].reshape(rows, columns)


def _max_pyramid(depths: Image) -> list[Image]:
    """A mip chain in which each texel is the maximum of 2 × 2 texels of the level before."""
    levels = [depths]
    while max(depths.shape) > 1:
        padded = np.pad(depths, [(0, side % 2) for side in depths.shape])
        rows = np.maximum(padded[::2], padded[1::2])
        depths = np.maximum(rows[:, ::2], rows[:, 1::2])
        levels.append(depths)
    return levels


def _farthest(pyramid: list[Image], cells: np.ndarray) -> Floats:
    """A bound on the depth in (n, 2, 2) rectangles of level 0, given as first and last (x, y)."""
    spans = (cells[:, 1] - cells[:, 0]).max(axis=1)
    levels = np.ceil(np.log2(np.maximum(spans / (_TAPS - 1), 1))).astype(int)
    farthest = np.empty(len(cells))
    for level in np.unique(levels):
        first, last = (cells[levels == level] >> level).swapaxes(0, 1)
        x, y = np.minimum(first + np.arange(_TAPS)[:, None, None], last).transpose(2, 0, 1)
        farthest[levels == level] = pyramid[level][y[:, None], x].max(axis=(0, 1))
    return farthest
