"""Which wavelengths a measurement cares for, and how much."""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from ..base.values import Floats
from ..spectra import color
from ..spectra.bands import Bands
from ..spectra.spectrum import VISIBLE_NM

GRID = np.arange(VISIBLE_NM[0], VISIBLE_NM[1] + 1)  # holds every sample of the colour tables
_FLOOR = 0.04  # of a weight, relative to its peak: keeps the outermost bins narrow


class Detector(NamedTuple):
    """The eye, and any `bands`. A `radiometer` counts watts at every wavelength as well."""

    bands: Bands = Bands()
    radiometer: bool = False

    @property
    def cuts(self) -> Floats:
        """Where its weight may jump."""
        return np.union1d(VISIBLE_NM, self.bands.edges)

    @property
    def knots(self) -> Floats:
        return np.unique(np.concatenate([GRID, *(c.wavelength_nm for c in self.bands.curves)]))

    @property
    def span(self) -> tuple[float, float]:
        return (0, math.inf) if self.radiometer else (self.cuts[0], self.cuts[-1])

    def weight(self, nm: Floats) -> Floats:
        """In proportion to the best density of wavelengths for white light; 0 where it is blind."""
        eye = _observer_weights()
        if self.radiometer:
            return np.full_like(nm, eye.max())
        weight = np.interp(nm, GRID, eye, left=0, right=0)
        if self.bands.curves:
            peaks = np.array([curve.values.max() for curve in self.bands.curves])
            most = (self.bands(nm) / peaks[:, None]).max(axis=0)
            weight += eye.max() * np.where(most > 0, np.maximum(most, _FLOOR), 0)
        return weight

    def channels(self, nm: Floats) -> Floats:
        """What the core sums besides XYZ: a radiometer's watts, X, Y and Z; then the bands."""
        own = (
            [np.ones_like(nm), *color.observer(nm) / color.white_luminance()]
            if self.radiometer
            else []
        )
        return np.reshape([*own, *self.bands(nm)], (-1, len(nm)))


@cache
def _observer_weights() -> Floats:
    """The length of each wavelength's RGB response, the density with the least RGB variance."""
    length: Floats = np.linalg.norm(color.XYZ_TO_RGB @ color.observer(GRID), axis=0)
    return np.hypot(length, _FLOOR * float(length.max()))
