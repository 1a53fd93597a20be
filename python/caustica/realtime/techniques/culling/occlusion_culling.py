"""Leaving out what was hidden a frame ago: a hierarchical z-buffer (Greene et al. 1993)."""

from __future__ import annotations

from itertools import compress
from typing import Any

import numpy as np

from caustica.base.values import Floats, integer
from caustica.realtime.pipeline.bounds import boxes_of, film_bounds, is_on_film
from caustica.realtime.pipeline.gbuffer import GBuffer, Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.draws import Draw, corners_of

_DEPTHS = "occlusion depths"
_TAPS = 4  # texels along each side of a draw's bounds, at the level that it is tested at
_SLACK = 1 + 1e-4  # on depths, for rounding


class OcclusionCulling(Technique):
    """Drops each draw whose box is behind the last frame's opaque depths, as this camera would see
    them. It needs `previous=`. Only the main view is culled, so what is hidden keeps its shadow.

    cell: in pixels. The depths are scattered into cells this wide, which keep the farthest; those
        that get none are far. Larger cells leave fewer holes as the camera moves.
    """

    roles = ("occlusion culling",)
    order = -60
    in_subviews = False

    cell: int = 2

    def __post_init__(self) -> None:
        self._set(cell=integer("cell", self.cell, 1, 256))

    def geometry(self, view: View, draws: list[Draw]) -> list[Draw]:
        pyramid = self._pyramid(view)
        bounds = film_bounds(view.main, corners_of(boxes_of(draws)))
        # A cell and a pixel more all round, for cells partly covered and for jitter.
        cells = (bounds[:, :, :2] + np.array([[-1], [1]]) * (self.cell + 1)) / self.cell
        cells = cells.clip(0, np.subtract(pyramid[0].shape[::-1], 1)).astype(int)
        is_hidden = bounds[:, 0, 2] > _SLACK * _farthest(pyramid, cells)
        is_hidden &= is_on_film(view.main, bounds)
        view.counts["occlusion_culled"] += int(is_hidden.sum())
        return list(compress(draws, ~is_hidden))

    def surface(self, view: View, surfaces: GBuffer) -> None:
        """Keeps every draw of the frame, since a gap may show at only one of its samples."""
        if surfaces.raster is not None and not surfaces.is_clear:
            kept = view.memory[_DEPTHS] = view.once(_DEPTHS, list[tuple[Any, ...]])
            kept.append((view.viewpoint, view.sample, surfaces.raster.z))

    def post(self, view: View, color: Image) -> Image:
        depths = self._pyramid(view)[0]
        rows, columns = (np.arange(side) // self.cell for side in view.main.shape)
        view.publish("occluder_depth", depths[rows][:, columns])
        return color

    def _pyramid(self, view: View) -> list[Image]:
        return view.once(self, lambda: _halvings(self._reprojected(view)))

    def _reprojected(self, view: View) -> Image:
        rows, columns = (-(-side // self.cell) for side in view.main.shape)
        farthest = np.zeros(rows * columns + 1, np.float32)  # the last is for those that miss
        for before, sample, z in view.previous.memory.get(_DEPTHS, ()) if view.previous else ():
            cells, depths = view.run(
                "scatter_depths",
                z.shape,
                z=z,
                sample=sample,
                before=before.packed,
                now=view.main.packed,
                cell_size=self.cell,
                cell_columns=columns,
            )
            np.maximum.at(farthest, cells.ravel(), depths.ravel())
        return np.where(farthest > 0, farthest, np.float32(np.inf))[:-1].reshape(rows, columns)


def _halvings(depths: Image) -> list[Image]:
    """Each level has the farthest of two by two in the one before."""
    levels = [depths]
    while max(depths.shape) > 1:
        even = np.pad(depths, [(0, side % 2) for side in depths.shape])
        rows = np.maximum(even[::2], even[1::2])
        depths = np.maximum(rows[:, ::2], rows[:, 1::2])
        levels.append(depths)
    return levels


def _farthest(pyramid: list[Image], cells: np.ndarray) -> Floats:
    """Over rectangles (n, 2, 2) of the first level: their first and last x and y."""
    spans = (cells[:, 1] - cells[:, 0]).max(axis=1)
    levels = np.ceil(np.log2(np.maximum(spans / (_TAPS - 1), 1))).astype(int)
    farthest = np.empty(len(cells))
    for level in np.unique(levels):
        first, last = (cells[levels == level] >> level).swapaxes(0, 1)
        x, y = np.minimum(first + np.arange(_TAPS)[:, None, None], last).transpose(2, 0, 1)
        farthest[levels == level] = pyramid[level][y[:, None], x].max(axis=(0, 1))
    return farthest
