"""Tile maps: large images assembled from a sheet of tiles."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from caustica.base.values import Vector, axes_facing, direction, lengths, number, real_array, vector
from caustica.realtime.pipeline.shaders import Image
from caustica.realtime.pipeline.view import View
from caustica.shading.textures import ImageLike

from .compositing import QuadTechnique
from .quads import quad_inputs
from .sprite_sheets import Filter, atlas, cell_count, one_of, rgba_image

EMPTY = -1  # in the grid
_OPAQUE_ALPHA = 0.999  # from which a texel writes depth; below 1, for the rounding of filtering


class TileMap(QuadTechnique):
    """A grid of unlit tiles on a plane.

    It is drawn over a coplanar surface, and several maps are blended in the order given. Its opaque
    texels occlude sprites.

    Parameters
    ----------
    sheet : path or array_like
        An image, as for `Sprite`.
    grid : (height, width) array_like of int
        Tile numbers, counted row by row from the sheet's top left; −1 is empty. Row 0 is on top.
    columns : int
        Tiles across the sheet.
    rows : int, default 1
        Tiles down the sheet.
    center : (3,) array_like, default (0, 0, 0)
        In metres.
    tile_size : float or (float, float), default 1
        Width and height of a tile, in metres.
    normal : (3,) array_like, default (0, 0, 1)
    up : (3,) array_like, optional
        As for a `Rectangle`.
    filter : {"nearest", "bilinear"}, default "nearest"
    inset : float, default 0.5
        Lookups stay this many texels inside a tile. Below 0.5, bilinear filtering bleeds in the
        tile's neighbours in the sheet.
    """

    sheet: Image
    grid: NDArray[np.int32]
    columns: int
    rows: int
    center: Vector
    tile_size: tuple[float, float]
    normal: Vector
    up: Vector | None
    filter: Filter
    inset: float

    def __init__(
        self,
        sheet: ImageLike,
        grid: ArrayLike,
        columns: int,
        rows: int = 1,
        *,
        center: ArrayLike = (0, 0, 0),
        tile_size: ArrayLike = 1,
        normal: ArrayLike = (0, 0, 1),
        up: ArrayLike | None = None,
        filter: Filter = "nearest",
        inset: float = 0.5,
    ) -> None:
        pixels = rgba_image("sheet", sheet)
        height, width = pixels.shape[:2]
        columns, rows = cell_count("columns", columns, width), cell_count("rows", rows, height)
        self._set(
            sheet=pixels,
            grid=_grid(grid, columns * rows),
            columns=columns,
            rows=rows,
            center=vector("center", center),
            tile_size=lengths("tile_size", tile_size, 2),
            normal=direction("normal", normal),
            up=None if up is None else direction("up", up),
            filter=one_of("filter", filter),
            inset=number("inset", inset, 0, min(width / columns, height / rows) / 2),
        )

    @property
    def _depth_write_alpha(self) -> float:
        return _OPAQUE_ALPHA

    @cached_property
    def _tables(self) -> dict[str, Any]:
        texels, sheets = atlas([self.sheet])
        style = 1, 1, 1, 1, self.filter == "bilinear", self.inset, self.columns, self.rows, 0
        grid = self.grid.astype(np.float32)
        return {"texels": texels, "sheets": sheets, "styles": style, "grid": grid, "alpha_test": 0}

    def _inputs(self, view: View) -> dict[str, Any]:
        size = np.multiply(self.tile_size, self.grid.shape[::-1])
        right, up = (axes_facing(self.normal, self.up)[:2] * size[:, None])[:, None]
        return quad_inputs(view, np.array([self.center]), right, up) | self._tables


def _grid(given: ArrayLike, count: int) -> NDArray[np.int32]:
    grid = real_array("grid", given)
    if grid.ndim != 2 or not grid.size:
        raise ValueError(f"grid must have shape (height, width), not {grid.shape}")
    if grid.dtype.kind == "f":
        raise TypeError(f"grid must hold integers, not {grid.dtype}")
    if int(grid.min()) < EMPTY or int(grid.max()) >= count:
        span = f"{int(grid.min())} to {int(grid.max())}"
        raise ValueError(f"grid must be from 0 to {count - 1}, or {EMPTY} for none, not {span}")
    copy = np.array(grid, np.int32, order="C")
    copy.flags.writeable = False
    return copy
