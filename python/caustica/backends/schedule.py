"""How a render's samples are split into passes, and how many photons of what radius each gets."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..base.values import cross
from ..scene.camera import Camera

Passes = NDArray[Any]  # rows of the core's Pass

MAX_BLOCKS = 8  # the noise is judged from the differences between this many parts of the samples

_MIN_BANDS = 16  # of wavelength; with fewer, photons seen through coloured glass would lose colour
_ENOUGH_BANDS = 32
_SAMPLES_PER_PASS = 1 << 18  # past this many, photons would outgrow the caches
_MIN_PHOTONS, _MAX_PHOTONS = 1 << 13, 1 << 21
_FEWEST = 0.1  # photons for each camera sample; the most is 1
_PHOTONS_PER_SHARE = 2.0  # in between, this times the share of the light that they carry
_PHOTONS_PER_GATHER = 8.0  # if all fell evenly within the view
_MIN_RADIUS_PX, _MAX_RADIUS_PX = 0.25, 1.5  # below the least, camera samples would miss a focus
_BLUR = 0.1  # radians, at 64 samples


@dataclass(frozen=True)
class Schedule:
    camera: Camera
    spp: int
    use_photons: bool
    photons: int | None = None  # in all
    radius: float | None = None  # metres
    whole_spp: int = 0  # of the frame that these samples are a part of
    share: float = 1  # of the picture's light that photons carry

    def blocks(self, first_sample: int, count: int, first_number: int = 0) -> list[Passes]:
        """Passes that cover the spectrum evenly with `count` samples, in 1, 2, 4 or 8 blocks."""
        block_count = min(MAX_BLOCKS, 1 << count.bit_length() - 1)
        pixels = self.camera.width * self.camera.height
        steps = shares = 1
        if self.use_photons:
            wanted = max(_ENOUGH_BANDS, pixels * count // _SAMPLES_PER_PASS)
            if self.photons is not None:
                wanted = max(wanted, self.photons * count // self.spp // _MAX_PHOTONS)
            steps = 1 << (min(wanted, count) // block_count).bit_length() - 1
            shares = math.ceil(
                max(_MIN_BANDS, wanted if self.photons else 0) / (block_count * steps)
            )
        edges = np.arange(block_count * steps + 1) * count // (block_count * steps)

        passes = np.zeros((block_count * steps, shares), _core.dtypes["Pass"])
        samples = np.diff(edges)[:, None]
        passes["first_sample"], passes["sample_count"] = first_sample + edges[:-1, None], samples
        passes["share"], passes["shares"] = np.arange(shares), shares
        passes["number"] = first_number + np.arange(passes.size).reshape(passes.shape)
        passes["band_width"] = 1
        if self.use_photons:
            order = _bit_reversed(len(passes))  # so that each block spans the spectrum
            before = (np.cumsum(samples[order]) - samples[order, 0])[order, None]
            passes["band_width"] = samples / shares / count
            passes["band_low"] = (before + samples * np.arange(shares) / shares) / count
            passes["photons"] = self._photons(samples / shares)
        self._set_radius(passes, count)
        if (
            self.use_photons and self.photons is None
        ):  # faint caustics are mostly small, and need few
            fewer = passes["photons"] * np.clip(_PHOTONS_PER_SHARE * self.share, _FEWEST, 1)
            passes["photons"] = np.maximum(fewer, _MIN_PHOTONS)
        return [passes[a:b].ravel() for a, b in pairwise(range(0, len(passes) + 1, steps))]

    def _photons(self, samples_per_pixel: NDArray[np.floating]) -> NDArray[np.floating]:
        if self.photons is not None:
            return np.clip(
                np.ceil(self.photons * samples_per_pixel / self.spp), 1, _core.MAX_PHOTONS_PER_PASS
            )
        samples = self.camera.width * self.camera.height * samples_per_pixel
        return np.clip(samples, _MIN_PHOTONS, _MAX_PHOTONS)

    def _set_radius(self, passes: Passes, count: int) -> None:
        """A share of a pixel's footprint, whatever the scene's size.

        It falls as the sixth root of the number of passes, which takes both the bias and the noise
        to zero (Knaus and Zwicker 2011). All passes share it, as each has its own wavelengths.
        """
        if self.radius is not None:
            passes["radius"] = self.radius
            return
        per_pixel = max(passes["photons"].mean(), 1) / (self.camera.width * self.camera.height)
        radius_px = math.sqrt(_PHOTONS_PER_GATHER / (math.pi * per_pixel))
        radius_px = min(max(radius_px, _MIN_RADIUS_PX), _MAX_RADIUS_PX)
        radius_px *= min(1, _ENOUGH_BANDS / len(passes)) ** (1 / 6)
        radius_px *= min(1, max(count, _ENOUGH_BANDS) / max(self.whole_spp, 1)) ** (1 / 6)
        origins, directions = self.camera._projection()
        passes["radius"] = radius_px * math.sqrt(math.hypot(*cross(*origins[1:])))
        passes["spread"] = radius_px * math.sqrt(math.hypot(*cross(*directions[1:])))
        passes["blur"] = _BLUR * min(1, 64 / max(count, self.whole_spp)) ** (1 / 6)


def _bit_reversed(count: int) -> NDArray[np.intp]:
    """The permutation of a power of two that is its own inverse and spreads any run evenly."""
    order = np.zeros(1, np.intp)
    while len(order) < count:
        order = np.concatenate([2 * order, 2 * order + 1])
    return order
