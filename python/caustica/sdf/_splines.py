"""Uniform tricubic B-splines, for sampled grids and for noise (csrc/geometry/sdf/spline.h)."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.tables import TableBuilder

NOISE_PERIOD = 64  # in cells along each axis: about 1 MiB of coefficients
_NOISE_HASH_FACTORS = (0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35)  # Knuth's, and MurmurHash3's two
# The greatest derivatives that coefficients of ±1 can give, which are along an axis.
_NOISE_SLOPE, _NOISE_CURVATURE = 1.5, 4

# Beside a step, interpolation rings and could cross zero. So a sample that is within this ratio of
# its neighbourhood's extreme keeps a coefficient of its own sign, at least half its size.
_PLATEAU_RATIO = 0.8


class Spline:
    """`coefficients` extends one beyond the samples at each end of each axis. `slope` and
    `curvature` bound the first and second derivatives in any direction, in units of cells."""

    def __init__(
        self,
        coefficients: NDArray[np.floating],
        slope: float,
        curvature: float,
        *,
        is_periodic: bool,
    ) -> None:
        self.coefficients, self.is_periodic = coefficients.astype(np.float32), is_periodic
        self.slope, self.curvature = slope, curvature

    def add_to(self, builder: TableBuilder) -> int:
        return builder.add(
            "splines",
            first=builder.extend("samples", self.coefficients.ravel()),
            size=np.subtract(self.coefficients.shape, 3),
            is_periodic=self.is_periodic,
            slope=self.slope,
            curvature=self.curvature,
        )


def _derivative_bounds(coefficients: NDArray[np.floating]) -> tuple[float, float]:
    """Bounds on the slope and curvature. A B-spline's derivative is a B-spline of the differences
    of its coefficients, and so lies within their convex hull."""
    slopes = [np.diff(coefficients, axis=axis) for axis in range(3)]
    squares = sum(_max_over_support(slope, axis) ** 2 for axis, slope in enumerate(slopes))
    hessian = [[np.abs(np.diff(slope, axis=axis)).max() for axis in range(3)] for slope in slopes]
    return float(np.sqrt(np.max(squares))), float(np.linalg.norm(np.array(hessian, np.float64), 2))


def _max_over_support(differences: NDArray[Any], axis: int) -> NDArray[Any]:
    """For each cell, the greatest magnitude among the differences along `axis` that support it."""
    largest: NDArray[Any] = np.abs(differences)
    for along in range(3):
        largest = np.moveaxis(largest, along, 0)
        largest, shift = np.maximum(largest[1:], largest[:-1]), 1 if along == axis else 2
        largest = np.moveaxis(np.maximum(largest[shift:], largest[:-shift]), 0, along)
    return largest


def _neighborhood_max(samples: NDArray[Any]) -> NDArray[Any]:
    values = np.pad(samples, 1, "edge")
    for _ in range(3):
        values = np.moveaxis(np.maximum(np.maximum(values[:-2], values[2:]), values[1:-1]), 0, -1)
    return values


def interpolate(samples: NDArray[np.floating]) -> Spline:
    """The natural cubic spline through the samples, limited so that ringing adds no surface."""
    values = samples.astype(np.float64)
    for axis in range(3):
        rows = np.moveaxis(values, axis, 0).copy()
        rows[1:-1] *= 6  # = c[i - 1] + 4 c[i] + c[i + 1], solved by the Thomas algorithm
        pivots = np.zeros(len(rows))
        for i in range(1, len(rows) - 1):
            pivots[i] = 1 / (4 - pivots[i - 1])
            rows[i] = (rows[i] - rows[i - 1]) * pivots[i]
        for i in range(len(rows) - 2, 0, -1):
            rows[i] -= pivots[i] * rows[i + 1]
        values = np.moveaxis(rows, 0, axis)
    highs, lows = _neighborhood_max(samples), -_neighborhood_max(-samples)
    stays_positive = (lows > 0) | (samples > np.maximum(_PLATEAU_RATIO * highs, 0))
    stays_negative = (highs < 0) | (samples < np.minimum(_PLATEAU_RATIO * lows, 0))
    np.maximum(values, samples / 2, out=values, where=stays_positive)
    np.minimum(values, samples / 2, out=values, where=stays_negative)
    coefficients = np.pad(values, 1, "reflect", reflect_type="odd").astype(np.float32)
    return Spline(coefficients, *_derivative_bounds(coefficients), is_periodic=False)


@cache
def noise() -> Spline:
    """Periodic noise within [-1, 1]. Hashed coefficients do not depend on the NumPy release."""
    bits = np.arange(1, NOISE_PERIOD**3 + 1, dtype=np.uint32)
    for factor in _NOISE_HASH_FACTORS:
        bits = (bits ^ bits >> 15) * np.uint32(factor)
    signs = np.where(bits >> 31, 1.0, -1.0).reshape((NOISE_PERIOD,) * 3)
    return Spline(np.pad(signs, (1, 2), "wrap"), _NOISE_SLOPE, _NOISE_CURVATURE, is_periodic=True)
