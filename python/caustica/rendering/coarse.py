"""Pictures with fewer pixels than their frame, for time limits too short for a whole sample."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.values import Floats
from ..scene.camera import Camera


def coarse_camera(camera: Camera, pixels: float) -> Camera:
    """One with about that many pixels, or all if there are fewer. They cover the whole view."""
    fraction = min(pixels / (camera.width * camera.height), 1)
    height = math.ceil(camera.height * math.sqrt(fraction))
    return camera.resized(math.ceil(camera.width * height / camera.height), height)


def enlarged(layer: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """A layer of that height and width. Each pixel is the mean of the cells that it overlaps, so no
    light is gained or lost."""
    for axis, (cells, in_next) in reversed(list(enumerate(_overlaps(shape, layer.shape)))):
        coarse, (mixed,) = np.moveaxis(layer, axis, 0), np.nonzero(in_next)
        layer, weights = layer.take(cells, axis), in_next[mixed, None, None]
        mean = (1 - weights) * coarse[cells[mixed]] + weights * coarse[cells[mixed] + 1]
        np.moveaxis(layer, axis, 0)[mixed] = mean
    return layer


def by_cell(
    weights: Floats, layer: NDArray[Any], coarse: tuple[int, ...]
) -> tuple[Floats, NDArray[Any]]:
    """Each cell's weight in a weighted sum of pixels, and its value in an enlarged layer."""
    for axis, (cells, in_next) in enumerate(_overlaps(weights.shape, coarse)):
        lines, sums = (
            np.moveaxis(weights, axis, 0),
            np.zeros((coarse[axis] + 1, weights.shape[1 - axis])),
        )
        np.add.at(sums, cells, lines * (1 - in_next[:, None]))
        np.add.at(sums, cells + 1, lines * in_next[:, None])
        weights = np.moveaxis(sums[:-1], 0, axis)
        layer = layer.take(np.searchsorted(cells, np.arange(coarse[axis])), axis, mode="clip")
    return weights, layer


def _overlaps(
    shape: tuple[int, ...], coarse: tuple[int, ...]
) -> Iterator[tuple[NDArray[np.intp], Floats]]:
    """For rows and then columns: the cell in which each begins, and its fraction in the next.

    The two pictures have one centre. Lengths are integers, in which a pixel is 2 * coarse[0] long.
    """
    pixel, cell = 2 * coarse[0], 2 * shape[0]
    for side, count in zip(shape, coarse[:2], strict=True):
        cells, offsets = np.divmod(
            np.arange(side) * pixel + (count * cell - side * pixel) // 2, cell
        )
        yield cells, np.maximum(offsets + pixel - cell, 0) / pixel
