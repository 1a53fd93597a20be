"""Periodic bicubic B-splines on a uniform grid, matching the core's evaluation of height fields."""

from __future__ import annotations

import numpy as np

from ..base.values import Floats


def coefficients(samples: Floats) -> Floats:
    """The control points of the spline that interpolates `samples`.

    They are found by deconvolving the B-spline kernel (1, 4, 1) / 6 in the Fourier domain, and are
    padded periodically, with one before and two after along each axis.
    """
    rows, columns = samples.shape
    frequencies = np.fft.fftfreq(rows)[:, None], np.fft.rfftfreq(columns)
    y, x = ((2 + np.cos(2 * np.pi * f)) / 3 for f in frequencies)
    return np.pad(np.fft.irfft2(np.fft.rfft2(samples) / (x * y), samples.shape), (1, 2), "wrap")


def evaluate(padded: Floats, x: Floats, y: Floats) -> Floats:
    """Evaluate the spline with the control points `padded` at (x, y), in grid cells."""

    def basis(coordinate: Floats) -> list[Floats]:
        t = coordinate % 1
        s = 1 - t
        return [s**3 / 6, 2 / 3 - t * t * (1 - t / 2), 2 / 3 - s * s * (1 - s / 2), t**3 / 6]

    rows, stride = padded.shape
    row, column = np.floor(y).astype(np.intp), np.floor(x).astype(np.intp)
    first = row % (rows - 3) * stride + column % (stride - 3)
    basis_x, total = basis(x), np.zeros_like(x)
    for j, wy in enumerate(basis(y)):
        total += wy * sum(
            wx * padded.take(first + (j * stride + i)) for i, wx in enumerate(basis_x)
        )
    return total


def bounds(padded: Floats, dx: float, dy: float) -> tuple[float, float, float]:
    """Upper bounds on the spline's |height|, slope and curvature, for cells of size dx by dy.

    They follow from the convex hull property, applied to differences of the control points.
    """
    x, y = np.diff(padded, axis=1) / dx, np.diff(padded, axis=0) / dy
    xx, xy, yy = np.diff(x, axis=1) / dx, np.diff(x, axis=0) / dy, np.diff(y, axis=0) / dy
    height, x, y, xx, xy, yy = (np.abs(part).max() for part in (padded, x, y, xx, xy, yy))
    return float(height), float(np.hypot(x, y)), float(np.maximum(xx, yy) + xy)
