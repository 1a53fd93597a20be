"""The spectral sensitivity of a measurement, which guides the sampling of wavelengths."""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from ..base.values import Floats
from ..spectra import color
from ..spectra.bands import Bands
from ..spectra.spectrum import VISIBLE_NM

_GRID_NM = np.arange(VISIBLE_NM[0], VISIBLE_NM[1] + 1)  # has every sample of the colour tables
_MIN_WEIGHT = 0.04  # relative to the peak weight; keeps the outermost bins narrow


class Detector(NamedTuple):
    """The CIE observer and any `bands`. A `radiometer` also measures power at every wavelength."""

    bands: Bands = Bands()
    radiometer: bool = False

    @property
    def discontinuities(self) -> Floats:
        """The wavelengths in nm at which `weight` may jump."""
        return np.union1d(VISIBLE_NM, self.bands.edges)

    @property
    def knots(self) -> Floats:
        """The wavelengths in nm at which its curves are tabulated."""
        return np.unique(np.concatenate([_GRID_NM, *(c.wavelength_nm for c in self.bands.curves)]))

    @property
    def span(self) -> tuple[float, float]:
        """The range that it is sensitive to, in nm."""
        if self.radiometer:
            return 0, math.inf
        edges = self.discontinuities
        return edges[0], edges[-1]

    def weight(self, nm: Floats) -> Floats:
        """The unnormalised sampling density for a flat spectrum; 0 where it is insensitive."""
        observer = _observer_weights()
        if self.radiometer:
            return np.full_like(nm, observer.max())
        weight = np.interp(nm, _GRID_NM, observer, left=0, right=0)
        if self.bands.curves:
            peaks = np.array([curve.values.max() for curve in self.bands.curves])
            response = (self.bands(nm) / peaks[:, None]).max(axis=0)
            weight += observer.max() * np.where(response > 0, np.maximum(response, _MIN_WEIGHT), 0)
        return weight

    def channels(self, nm: Floats) -> Floats:
        """The responses of the extra channels: a radiometer's power, X, Y and Z, then the bands."""
        radiometric = (
            [np.ones_like(nm), *color.observer(nm) / color.white_luminance()]
            if self.radiometer
            else []
        )
        return np.reshape([*radiometric, *self.bands(nm)], (-1, len(nm)))


@cache
def _observer_weights() -> Floats:
    """The norm of each wavelength's RGB response: the density that minimises RGB variance."""
    length: Floats = np.linalg.norm(color.XYZ_TO_RGB @ color.observer(_GRID_NM), axis=0)
    return np.hypot(length, _MIN_WEIGHT * float(length.max()))
