"""Pictures with fewer pixels than their frame, for time limits too short for a whole sample."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..scene.camera import Camera


def coarse_camera(camera: Camera, pixels: float) -> Camera:
    """One with about that many pixels, or all if there are fewer. They cover the whole view."""
    fraction = min(pixels / (camera.width * camera.height), 1)
    height = math.ceil(camera.height * math.sqrt(fraction))
    return camera.resized(math.ceil(camera.width * height / camera.height), height)


def cells_of(shape: tuple[int, ...], coarse: tuple[int, ...]) -> list[NDArray[np.intp]]:
    """The coarse row of each row, and the coarse column of each column."""
    scale = coarse[0] / shape[0]
    return [
        ((np.arange(side) + 0.5 - side / 2) * scale + cells / 2).astype(np.intp)
        for side, cells in zip(shape, coarse[:2], strict=True)
    ]


def enlarged(layer: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """A layer of that height and width, in which each pixel has the value of its cell."""
    rows, columns = cells_of(shape, layer.shape)
    return layer.take(columns, axis=1).take(rows, axis=0)
