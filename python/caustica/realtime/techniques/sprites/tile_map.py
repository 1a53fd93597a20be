"""A large picture made of a few tiles."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from caustica.base.values import Vector, axes_facing, direction, lengths, number, real_array, vector
from caustica.realtime.pipeline.gbuffer import Image
from caustica.realtime.pipeline.view import View
from caustica.shading.textures import ImageLike

from .compositing import Painter
from .quads import quad_inputs
from .sprite_sheets import Filter, atlas, cell_count, one_of, rgba_image

EMPTY = -1


class TileMap(Painter):
    """A grid of unlit tiles on a plane. It shows over a surface that it lies on, and several maps
    are blended in the order given. Its opaque texels hide sprites.

    sheet, columns, rows: an image as for a Sprite, and how many tiles it has across and down.
    grid: (height, width), with row 0 on top. Each is a tile, counted along the sheet's rows from
        its top left; or −1 for none.
    center, normal, up: as for a Rectangle. tile_size: in metres; one number, or width and height.
    inset: in texels, how far from a tile's edges the sheet is read. With less than a half,
        bilinear filtering takes in the tile's neighbours in the sheet.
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
    def _solid(self) -> float:
        return 0.999

    @cached_property
    def _tables(self) -> dict[str, Any]:
        texels, sheets = atlas([self.sheet])
        look = 1, 1, 1, 1, self.filter == "bilinear", self.inset, self.columns, self.rows, 0
        grid = self.grid.astype(np.float32)
        return {"texels": texels, "sheets": sheets, "looks": look, "grid": grid, "alpha_test": 0}

    def _inputs(self, view: View) -> dict[str, Any]:
        size = np.multiply(self.tile_size, self.grid.shape[::-1])
        across, up = (axes_facing(self.normal, self.up)[:2] * size[:, None])[:, None]
        return quad_inputs(view, np.array([self.center]), across, up) | self._tables


def _grid(given: ArrayLike, count: int) -> NDArray[np.int32]:
    grid = real_array("grid", given)
    if grid.ndim != 2 or not grid.size:
        raise ValueError(f"grid must have shape (height, width), not {grid.shape}")
    if grid.dtype.kind == "f":
        raise TypeError(f"grid must hold integers, not {grid.dtype}")
    if int(grid.min()) < EMPTY or int(grid.max()) >= count:
        found = f"{int(grid.min())} to {int(grid.max())}"
        raise ValueError(f"grid must be from 0 to {count - 1}, or {EMPTY} for none, not {found}")
    own = np.array(grid, np.int32, order="C")
    own.flags.writeable = False
    return own
