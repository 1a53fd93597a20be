"""Texels on a scene's surfaces, with no need of texture coordinates.

Each object is charted by projection along the three axes, on one grid. A cell of that grid has a
texel for each sheet of surface that crosses its column. So any point near a surface can find its
texels, whichever model was drawn for it.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caustica.base.values import Floats
from caustica.geometry.mesh import unit_rows
from caustica.shading.materials import Emitter

from ..pipeline.gbuffer import GBuffer, Image
from ..pipeline.view import View
from .static_scene import Stage

_LINES = 3  # across a cell
_STEEPEST = 0.5  # the least cosine between a normal and the axis of its chart; as in light_atlas.c
_BURIED_TRUST = 0.01  # so that their darkness does not creep out
_TRIAL_CELLS, _MOST_CELLS = 24, 256  # across the scene, when a budget sets the size
_ENDLESS = 4  # how many times the focus's size an endless field is charted to


class Atlas:
    """size: the most that a texel is wide within the stage's focus. Beyond it, they grow.
    count: of texels. surfels: the points that they stand for, in order.
    firsts: where each texel's surfels start, and their end.
    """

    def __init__(self, stage: Stage, size: float) -> None:
        self.stage, self.size = stage, size
        bounds, reach = _bounds(stage), stage.size / 2
        low, high = _drawn_in(bounds, stage.focus, reach)
        cells = np.ceil(np.minimum((high - low) / size, 1 << 20)).astype(int)
        self._grid = np.array([*stage.focus.flat, *low, *(cells / (high - low)), reach, size])
        self._cells = cells
        shares = ((np.arange(n) + 0.499) / n for n in _LINES * cells)  # off any edge at a half
        places = [
            _let_out(low[axis] + share * (high - low)[axis], stage.focus[:, axis], reach)
            for axis, share in enumerate(shares)
        ]
        surfels = stage.surfels(places, bounds)
        cosines = surfels.normal[np.arange(len(surfels.axis)), surfels.axis]
        surfels = surfels.only(np.abs(cosines) >= _STEEPEST)

        axis, areas = surfels.axis, np.roll(cells, 1) * np.roll(cells, 2)
        row, across = np.divmod(surfels.line, _LINES * cells[axis - 2])
        column = (areas.cumsum() - areas)[axis] + row // _LINES * cells[axis - 2] + across // _LINES
        chart = (column * 2 * len(stage.ids) + surfels.side) * 2 + surfels.is_forward
        order = np.lexsort((surfels.position[np.arange(len(axis)), axis], chart))
        surfels, column = surfels.only(order), column[order]
        steps = np.diff(surfels.position, axis=0, prepend=surfels.position[:1])
        rise = steps[np.arange(len(axis)), surfels.axis]
        run = np.sqrt(np.maximum((steps**2).sum(axis=1) - rise**2, 0))
        is_first = rise > size / 4 + run / _STEEPEST  # more than one sheet could climb
        is_first |= np.diff(chart[order], prepend=-1) != 0

        texel, self.count = is_first.cumsum() - 1, int(is_first.sum())
        is_open = np.bincount(texel, ~surfels.is_buried) > 0
        kept = ~surfels.is_buried | ~is_open[texel]
        self.surfels = surfels.only(kept)
        self.firsts = np.searchsorted(texel[kept], np.arange(self.count + 1))
        self._columns = np.searchsorted(column[is_first], np.arange(areas.sum() + 1)).astype("i4")
        self._owners = surfels.side[is_first]
        position, normal = self.mean(self.surfels.position), self.mean(self.surfels.normal)
        trust = np.where(is_open, 1, _BURIED_TRUST)
        self._texels = np.column_stack([position, unit_rows(normal.astype(float)), trust]).astype(
            np.float32
        )

    @classmethod
    def of(cls, stage: Stage, size: float | None, budget: int) -> Atlas:
        """With texels of that size, or else about so many."""
        if size is not None:
            return cls(stage, size)
        span = np.ptp(_drawn_in(_bounds(stage), stage.focus, stage.size / 2), axis=0).max()
        atlas = cls(stage, span / _TRIAL_CELLS)
        count = max(len(atlas.surfels.axis) / _LINES**2, 1)
        for _ in range(3 if stage.ids else 0):
            atlas = cls(stage, max(atlas.size * np.sqrt(count / budget), span / _MOST_CELLS))
            if (count := atlas.count) < 1.3 * budget:
                break
        return atlas

    def mean(self, values: Image) -> Image:
        """For each texel, from (surfels, 3)."""
        means = np.add.reduceat(values, self.firsts[:-1]) / np.diff(self.firsts)[:, None]
        return np.asarray(means, np.float32)

    def direct(self) -> Image:
        """The lamps' irradiance on each texel."""
        return self.mean(self.stage.direct(self.surfels.position, self.surfels.normal))

    def looks(self, rays: int, seed: int = 0) -> Iterator[GBuffer]:
        """What the texels see: (texels, rays), in batches."""
        surfels = self.surfels
        return self.stage.looks(surfels.position, surfels.normal, self.firsts, rays, seed)

    def read(
        self, view: View, values: Image, sides: NDArray[Any], position: Image, normal: Image
    ) -> tuple[Image, NDArray[np.int32]]:
        """The texels' values, bilinear, at points on `sides` as Surfels numbers them; and the
        nearest texel to each. They are zero and −1 where there is none."""
        tables = {"columns": self._columns, "owners": self._owners, "texels": self._texels}
        tables |= {"grid": self._grid, "cells": self._cells, "values": values}
        value, nearest = view.run(
            "read_atlas", sides.shape, side=sides, position=position, normal=normal, **tables
        )
        return value, nearest

    def read_hits(self, values: Image, hits: GBuffer) -> tuple[Image, NDArray[np.int32]]:
        """The same, for what rays met on the stage."""
        sides = 2 * hits.object + hits.is_front
        return self.read(self.stage.view, values, sides, hits.position, hits.true_normal)

    def smoothed(self, values: Image) -> Image:
        """Each texel's mean of what is read within it, which takes the edge off noise."""
        view, surfels = self.stage.view, self.surfels
        read = self.read(view, values, surfels.side[None], surfels.position, surfels.normal)[0]
        return self.mean(read[0])


def _bounds(stage: Stage) -> Floats:
    draws = [d for d in stage.view.world.draws if not isinstance(d.material, Emitter)]
    boxes = np.array([draw.bounds for draw in draws] or [stage.focus])
    outward = np.array([[-stage.size], [stage.size]])
    boxes = np.where(np.isfinite(boxes), boxes, stage.focus + _ENDLESS * outward)
    bounds: Floats = np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)]) + 1e-3 * outward
    return bounds


def _drawn_in(places: Floats, focus: Floats, reach: float) -> Floats:
    """Brings all of space to within `reach` of the focus, so that a vast ground costs little."""
    within = np.clip(places, focus[0], focus[1])
    result: Floats = within + (places - within) / (1 + np.abs(places - within) / reach)
    return result


def _let_out(places: Floats, focus: Floats, reach: float) -> Floats:
    return _drawn_in(places, focus, -reach)
