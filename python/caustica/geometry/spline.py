"""Periodic cubic B-splines over a grid, as the core evaluates them."""

from __future__ import annotations

import numpy as np

from ..base.values import Floats


def coefficients(samples: Floats) -> Floats:
    """Of the spline through `samples`, with one more before and two after along each axis."""
    rows, columns = samples.shape
    frequencies = np.fft.fftfreq(rows)[:, None], np.fft.rfftfreq(columns)
    y, x = ((2 + np.cos(2 * np.pi * f)) / 3 for f in frequencies)
    return np.pad(np.fft.irfft2(np.fft.rfft2(samples) / (x * y), samples.shape), (1, 2), "wrap")


def cubic(padded: Floats, x: Floats, y: Floats) -> Floats:
    """The spline with those coefficients, at places in units of the samples' spacing."""

    def weights(place: Floats) -> list[Floats]:
        t = place % 1
        s = 1 - t
        return [s**3 / 6, 2 / 3 - t * t * (1 - t / 2), 2 / 3 - s * s * (1 - s / 2), t**3 / 6]

    rows, stride = padded.shape
    first = np.floor(y).astype(np.intp) % (rows - 3) * stride + np.floor(x).astype(np.intp) % (
        stride - 3
    )
    across, total = weights(x), np.zeros_like(x)
    for j, down in enumerate(weights(y)):
        total += down * sum(w * padded.take(first + (j * stride + i)) for i, w in enumerate(across))
    return total


def limits(padded: Floats, dx: float, dy: float) -> tuple[float, float, float]:
    """Bounds on its height, slope and curvature: it stays within the hull of its coefficients."""
    x, y = np.diff(padded, axis=1) / dx, np.diff(padded, axis=0) / dy
    xx, xy, yy = np.diff(x, axis=1) / dx, np.diff(x, axis=0) / dy, np.diff(y, axis=0) / dy
    height, x, y, xx, xy, yy = (np.abs(part).max() for part in (padded, x, y, xx, xy, yy))
    return float(height), float(np.hypot(x, y)), float(np.maximum(xx, yy) + xy)
