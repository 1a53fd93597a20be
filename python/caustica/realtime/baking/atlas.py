"""A light map atlas that needs no texture coordinates.

Each object is charted by projection along the three axes onto one grid. A grid cell has a texel for
each surface layer that crosses its column. Any point near a surface can therefore find its texels,
whichever model was rasterised for it.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caustica.base.values import Floats
from caustica.geometry.mesh import normalize_rows
from caustica.shading.materials import Emitter

from ..pipeline.gbuffer import GBuffer
from ..pipeline.shaders import Image
from ..pipeline.view import View
from .static_scene import LINE_OFFSET, StaticScene

_LINES = 3  # surfel lines along each side of a cell
_MIN_CHART_COSINE = 0.5  # between a normal and its chart's axis; as in the shader read_atlas
_INTERIOR_WEIGHT = 0.01  # filter weight of texels inside objects, against shadow leaks
_TRIAL_CELLS = 24  # across the scene, in the trial atlas that estimates the surface area
_MAX_CELLS = 256  # across the scene, when a budget sets the texel size
_MAX_CELLS_PER_AXIS = 1 << 20  # as in the shader read_atlas
_FIT_ATTEMPTS = 3  # at meeting a budget
_BUDGET_SLACK = 1.3  # texels over the budget, below which an attempt is accepted
_UNBOUNDED_EXTENT = 4  # in sizes of the focus: how far beyond it an unbounded SDF is charted
_PADDING = 1e-3  # of the focus's size, so that lines start outside every surface


class Atlas:
    """The texels of a static scene.

    Attributes
    ----------
    size : float
        Largest texel width within the scene's focus, in metres. Texels grow beyond the focus.
    count : int
        Number of texels.
    surfels : Surfels
        Their sample points, sorted by texel.
    offsets : (count + 1,) ndarray
        Texel i has the surfels ``offsets[i]:offsets[i + 1]``.
    """

    def __init__(self, static: StaticScene, size: float) -> None:
        self.static, self.size = static, size
        bounds, margin = _bounds(static), static.size / 2
        low, high = _contract(bounds, static.focus, margin)
        cells = np.ceil(np.minimum((high - low) / size, _MAX_CELLS_PER_AXIS)).astype(int)
        self._grid = np.array([*static.focus.flat, *low, *(cells / (high - low)), margin, size])
        self._cells = cells
        fractions = ((np.arange(n) + LINE_OFFSET) / n for n in _LINES * cells)
        coordinates = [
            _expand(low[axis] + fraction * (high - low)[axis], static.focus[:, axis], margin)
            for axis, fraction in enumerate(fractions)
        ]
        surfels = static.surfels(coordinates, bounds)
        cosines = surfels.normal[np.arange(len(surfels.axis)), surfels.axis]
        surfels = surfels.subset(np.abs(cosines) >= _MIN_CHART_COSINE)

        axis, areas = surfels.axis, np.roll(cells, 1) * np.roll(cells, 2)
        row, across = np.divmod(surfels.line, _LINES * cells[axis - 2])
        column = (areas.cumsum() - areas)[axis] + row // _LINES * cells[axis - 2] + across // _LINES
        chart = (column * 2 * len(static.ids) + surfels.side) * 2 + surfels.is_forward
        order = np.lexsort((surfels.position[np.arange(len(axis)), axis], chart))
        surfels, column = surfels.subset(order), column[order]
        steps = np.diff(surfels.position, axis=0, prepend=surfels.position[:1])
        rise = steps[np.arange(len(axis)), surfels.axis]
        run = np.sqrt(np.maximum((steps**2).sum(axis=1) - rise**2, 0))
        is_first = rise > size / 4 + run / _MIN_CHART_COSINE  # too steep for one layer
        is_first |= np.diff(chart[order], prepend=-1) != 0

        texel, self.count = is_first.cumsum() - 1, int(is_first.sum())
        is_exposed = np.bincount(texel, ~surfels.is_interior) > 0
        keep = ~surfels.is_interior | ~is_exposed[texel]
        self.surfels = surfels.subset(keep)
        self.offsets = np.searchsorted(texel[keep], np.arange(self.count + 1))
        self._columns = np.searchsorted(column[is_first], np.arange(areas.sum() + 1)).astype("i4")
        self._sides = surfels.side[is_first]
        position, normal = self.mean(self.surfels.position), self.mean(self.surfels.normal)
        weight = np.where(is_exposed, 1, _INTERIOR_WEIGHT)
        self._texels = np.column_stack(
            [position, normalize_rows(normal.astype(float)), weight]
        ).astype(np.float32)

    @classmethod
    def of(cls, static: StaticScene, size: float | None, budget: int) -> Atlas:
        """An atlas with texels `size` metres wide or, if that is None, about `budget` texels."""
        if size is not None:
            return cls(static, size)
        span = np.ptp(_contract(_bounds(static), static.focus, static.size / 2), axis=0).max()
        atlas = cls(static, span / _TRIAL_CELLS)
        count = max(len(atlas.surfels.axis) / _LINES**2, 1)
        for _ in range(_FIT_ATTEMPTS if static.ids else 0):
            atlas = cls(static, max(atlas.size * np.sqrt(count / budget), span / _MAX_CELLS))
            if (count := atlas.count) < _BUDGET_SLACK * budget:
                break
        return atlas

    def mean(self, values: Image) -> Image:
        """Averages (surfels, 3) values over each texel."""
        means = np.add.reduceat(values, self.offsets[:-1]) / np.diff(self.offsets)[:, None]
        return np.asarray(means, np.float32)

    def direct(self) -> Image:
        """Direct irradiance on each texel."""
        return self.mean(self.static.direct(self.surfels.position, self.surfels.normal))

    def gather(self, rays: int, seed: int = 0) -> Iterator[GBuffer]:
        """Hits of cosine-distributed rays from the texels, in batches of shape (texels, rays)."""
        surfels = self.surfels
        return self.static.gather(surfels.position, surfels.normal, self.offsets, rays, seed)

    def read(
        self, view: View, values: Image, sides: NDArray[Any], position: Image, normal: Image
    ) -> tuple[Image, NDArray[np.int32]]:
        """Bilinear lookup of per-texel `values`, and the nearest texel; 0 and −1 if there is none.

        `sides` is encoded as `Surfels.side` is.
        """
        tables = {"columns": self._columns, "sides": self._sides, "texels": self._texels}
        tables |= {"grid": self._grid, "cells": self._cells, "values": values}
        value, nearest = view.run(
            "read_atlas", sides.shape, side=sides, position=position, normal=normal, **tables
        )
        return value, nearest

    def read_hits(self, values: Image, hits: GBuffer) -> tuple[Image, NDArray[np.int32]]:
        """`read`, at ray hits in the static scene."""
        sides = 2 * hits.object + hits.is_front
        return self.read(self.static.view, values, sides, hits.position, hits.true_normal)

    def smoothed(self, values: Image) -> Image:
        """Averages the filtered lookup over each texel, which reduces noise."""
        view, surfels = self.static.view, self.surfels
        read = self.read(view, values, surfels.side[None], surfels.position, surfels.normal)[0]
        return self.mean(read[0])


def _bounds(static: StaticScene) -> Floats:
    draws = [d for d in static.view.world.draws if not isinstance(d.material, Emitter)]
    boxes = np.array([draw.bounds for draw in draws] or [static.focus])
    outward = np.array([[-static.size], [static.size]])
    boxes = np.where(np.isfinite(boxes), boxes, static.focus + _UNBOUNDED_EXTENT * outward)
    bounds: Floats = (
        np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)]) + _PADDING * outward
    )
    return bounds


def _contract(coordinates: Floats, focus: Floats, margin: float) -> Floats:
    """Maps all of space to within `margin` of the focus, so that a vast ground has few texels."""
    clamped = np.clip(coordinates, focus[0], focus[1])
    result: Floats = clamped + (coordinates - clamped) / (
        1 + np.abs(coordinates - clamped) / margin
    )
    return result


def _expand(coordinates: Floats, focus: Floats, margin: float) -> Floats:
    """The inverse of `_contract`."""
    return _contract(coordinates, focus, -margin)
