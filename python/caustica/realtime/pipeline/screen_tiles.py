"""A list for each square tile of a picture, as csrc/realtime/screen_tiles.h reads them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from caustica.base import runtime
from caustica.base.values import Floats

_BYTES_PER_ENTRY = 64


def tile_grid(shape: tuple[int, int], size: int) -> tuple[int, int]:
    """The rows and columns of tiles."""
    return -(-shape[0] // size), -(-shape[1] // size)


def tile_lists(
    shape: tuple[int, int], size: int, tiles: NDArray[np.integer], items: NDArray[np.integer]
) -> dict[str, Any]:
    """A shader's inputs, from pairs of a tile and an item. A tile keeps its items in order."""
    rows, columns = tile_grid(shape, size)
    return {
        "tile_size": size,
        "tile_columns": columns,
        "tile_ends": np.bincount(tiles, minlength=rows * columns).cumsum(),
        "tile_items": items[np.argsort(tiles, kind="stable")],
    }


def binned(
    shape: tuple[int, int], size: int, bounds: Floats, items: NDArray[np.integer]
) -> dict[str, Any]:
    """The same for items with bounds (n, 2, 2): their least and most x and y, in pixels."""
    rows, columns = tile_grid(shape, size)
    first, last = (bounds / size).clip(0, (columns - 1, rows - 1)).astype(int).swapaxes(0, 1)
    widths, heights = (last - first + 1).T
    counts = widths * heights
    runtime.check_memory(f"{len(items):,} sprites this large", _BYTES_PER_ENTRY * int(counts.sum()))
    owners = np.arange(len(items)).repeat(counts)
    y, x = np.divmod(np.arange(len(owners)) - (counts.cumsum() - counts)[owners], widths[owners])
    return tile_lists(shape, size, (first @ (1, columns))[owners] + y * columns + x, items[owners])
