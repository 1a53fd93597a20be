"""Tricubic B-splines for the core: through a grid of samples, and of noise."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.tables import TableBuilder

_NOISE_PERIOD = 64


class Spline:
    """`coefficients` has one more before the first sample, and one after the last."""

    def __init__(
        self, coefficients: NDArray[np.floating], slope: float, curvature: float, *, wraps: bool
    ) -> None:
        self.coefficients, self.wraps = coefficients.astype(np.float32), wraps
        self.slope, self.curvature = slope, curvature

    def add_to(self, store: TableBuilder) -> int:
        return store.add(
            "splines",
            first=store.extend("samples", self.coefficients.ravel()),
            size=np.subtract(self.coefficients.shape, 3),
            is_periodic=self.wraps,
            slope=self.slope,
            curvature=self.curvature,
        )


def _limits(coefficients: NDArray[np.floating]) -> tuple[float, float]:
    """Its derivatives are splines too, and so lie within the hulls of these differences."""
    slopes = [np.diff(coefficients, axis=axis) for axis in range(3)]
    squares = sum(_largest_near(slope, axis) ** 2 for axis, slope in enumerate(slopes))
    bends = [[np.abs(np.diff(slope, axis=axis)).max() for axis in range(3)] for slope in slopes]
    return float(np.sqrt(np.max(squares))), float(np.linalg.norm(np.array(bends, np.float64), 2))


def _largest_near(differences: NDArray[Any], axis: int) -> NDArray[Any]:
    """For each cell, the greatest size among those that count there."""
    size: NDArray[Any] = np.abs(differences)
    for along in range(3):
        size = np.moveaxis(size, along, 0)
        size, reach = np.maximum(size[1:], size[:-1]), 1 if along == axis else 2
        size = np.moveaxis(np.maximum(size[reach:], size[:-reach]), 0, along)
    return size


def _greatest_about(samples: NDArray[Any]) -> NDArray[Any]:
    values = np.pad(samples, 1, "edge")
    for _ in range(3):
        values = np.moveaxis(np.maximum(np.maximum(values[:-2], values[2:]), values[1:-1]), 0, -1)
    return values


def through(samples: NDArray[np.floating]) -> Spline:
    """The natural spline, which does not bend at its ends. It would ring beside a step, so on
    either side of one it is kept from zero."""
    values = samples.astype(np.float64)
    for axis in range(3):
        rows = np.moveaxis(values, axis, 0).copy()
        rows[1:-1] *= 6  # c[i - 1] + 4 c[i] + c[i + 1], solved by elimination
        pivots = np.zeros(len(rows))
        for i in range(1, len(rows) - 1):
            pivots[i] = 1 / (4 - pivots[i - 1])
            rows[i] = (rows[i] - rows[i - 1]) * pivots[i]
        for i in range(len(rows) - 2, 0, -1):
            rows[i] -= pivots[i] * rows[i + 1]
        values = np.moveaxis(rows, 0, axis)
    highs, lows = _greatest_about(samples), -_greatest_about(-samples)
    is_top = (lows > 0) | (samples > np.maximum(0.8 * highs, 0))
    is_bottom = (highs < 0) | (samples < np.minimum(0.8 * lows, 0))
    np.maximum(values, samples / 2, out=values, where=is_top)
    np.minimum(values, samples / 2, out=values, where=is_bottom)
    coefficients = np.pad(values, 1, "reflect", reflect_type="odd").astype(np.float32)
    return Spline(coefficients, *_limits(coefficients), wraps=False)


@cache
def noise() -> Spline:
    """Within [-1, 1]. Its coefficients are hashed, so that no NumPy release changes them."""
    bits = np.arange(1, _NOISE_PERIOD**3 + 1, dtype=np.uint32)
    for factor in (0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35):
        bits = (bits ^ bits >> 15) * np.uint32(factor)
    signs = np.where(bits >> 31, 1.0, -1.0).reshape((_NOISE_PERIOD,) * 3)
    # The most that any such coefficients can give, which is along an axis.
    return Spline(np.pad(signs, (1, 2), "wrap"), slope=1.5, curvature=4, wraps=True)
