"""The mean of a region of a frame, with an error that includes what its pixels share."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..backends.errors import BIAS_FACTOR, ErrorParts, tile_size
from ..base.values import Floats, real_array
from .coarse import by_cell

# Seven replicates give the covariance between pixels only roughly. So it counts for more if it is
# positive and for less if negative, and 95% of regions are within two standard errors.
_POSITIVE_COVARIANCE_FACTOR, _NEGATIVE_COVARIANCE_FACTOR = 1.3, 0.8

# A replicate is less stratified than the frame, so it may have many times the independent noise,
# which by chance looks like covariance. This fraction of it is discounted for each factor of e.
_CHANCE_COVARIANCE = 0.5

# A squared contrast shows bias where it exceeds this multiple of its variance. Noise alone does in
# one region of 50.
_BIAS_SIGNIFICANCE = 9


class RegionMean(NamedTuple):
    """What `Frame.region_mean` returns.

    Attributes
    ----------
    rgb, stderr : float64 (3,)
        The mean radiance as linear sRGB, and its standard error.
    """

    rgb: Floats
    stderr: Floats


def region_weights(region: Any, shape: tuple[int, ...]) -> Floats:
    """Each pixel's weight in the mean of a region, as `Frame.region_mean` takes one."""
    index = region if isinstance(region, tuple) else (region,)
    if region is None:
        weights = np.ones(shape)
    elif all(isinstance(item, slice | int | np.integer) for item in index):
        if len(index) > len(shape):
            raise ValueError(f"region must index rows and columns only, not {region!r}")
        weights = np.zeros(shape)
        try:
            weights[index] = 1
        except IndexError:
            raise ValueError(f"region {region!r} is outside the image of shape {shape}") from None
    else:
        weights = real_array("region", region).astype(np.float64)
        if weights.shape != shape:
            raise ValueError(f"region must be slices or have shape {shape}, not {weights.shape}")
        if not np.isfinite(weights).all() or (weights < 0).any():
            raise ValueError("region must have weights that are finite and not negative")
    if not weights.any():
        raise ValueError("region has no pixels")
    weights /= weights.max()  # so that the sum cannot overflow
    weights /= weights.sum()
    return weights


def region_error(weights: Floats, stderr: NDArray[np.float32], parts: ErrorParts) -> Floats:
    """The standard error of the sum of the pixels times their weights, for each channel."""
    if "coarse_shape" in parts:  # a cell's pixels are copies of one estimate
        weights, stderr = by_cell(weights, stderr, tuple(parts["coarse_shape"].astype(int)))
    if "replicates" not in parts:
        return np.asarray(np.linalg.norm(weights[..., None] * stderr, axis=(0, 1)))
    channels = (
        _variance(
            weights,
            stderr[..., c].astype(float),
            *(parts[name][..., c].astype(float) for name in ("replicates", "replicate_noise")),
        )
        for c in range(3)
    )
    return np.sqrt(list(channels))


def _variance(weights: Floats, stderr: Floats, replicates: Floats, noise: Floats) -> float:
    """Of one channel: the pixels' variances, their covariances, and the squared bias.

    Covariance between tiles follows their mean weights. That within a tile is mostly between
    adjacent pixels, so it follows the weights of those pairs.
    """
    size = tile_size(weights.shape)
    padding = [(0, -side % size) for side in weights.shape]
    shape = len(noise), size, -1, size
    whole, inside = (np.pad(a, padding).reshape(shape) for a in (stderr, weights * stderr))

    def fraction(part: Floats, total: Floats) -> Floats:
        return part / np.where(total > 0, total, 1)

    def adjacent(tiles: Floats) -> Floats:
        down, across = tiles[:, 1:] * tiles[:, :-1], tiles[..., 1:] * tiles[..., :-1]
        return np.asarray(down.sum(axis=(1, 3)) + across.sum(axis=(1, 3)))

    linear, square = (fraction(*((a**n).sum(axis=(1, 3)) for a in (inside, whole))) for n in (1, 2))
    totals, tile_variances = np.tensordot(linear, replicates, 2), (replicates[..., :-1] ** 2).sum(2)
    covariance = (totals[:-1] ** 2).sum() - (linear**2 * tile_variances).sum()
    covariance += (fraction(adjacent(inside), adjacent(whole)) * (tile_variances - noise**2)).sum()
    variance, of_replicates = (inside**2).sum(), (square * noise**2).sum()
    squared_bias = totals[-1] ** 2 - _BIAS_SIGNIFICANCE * (of_replicates + max(covariance, 0))
    if covariance > 0 and variance > 0:
        chance = _CHANCE_COVARIANCE * of_replicates * math.log(max(of_replicates / variance, 1))
        variance += _POSITIVE_COVARIANCE_FACTOR * max(covariance - chance, 0)
    elif of_replicates > 0:
        variance *= 1 + _NEGATIVE_COVARIANCE_FACTOR * max(covariance / of_replicates, -1)
    if_all_correlated = inside.sum() ** 2
    return float(min(variance + BIAS_FACTOR * max(squared_bias, 0), if_all_correlated))
