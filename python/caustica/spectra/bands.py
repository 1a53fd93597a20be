"""Spectral bands: the sensor response curves of a multispectral measurement."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..base.values import Floats, finite_array
from .spectrum import Spectrum
from .units import MIN_PLAUSIBLE_NM

MAX_BANDS = 200  # each band adds a channel to the film

BandsLike: TypeAlias = ArrayLike | Sequence[Spectrum] | Mapping[str, Spectrum | tuple[float, float]]


class Bands(NamedTuple):
    """Named spectral response curves. Each is zero outside its tabulated range."""

    names: tuple[str, ...] = ()
    curves: tuple[Spectrum, ...] = ()

    @classmethod
    def of(cls, bands: BandsLike | None) -> Bands:
        """Parse a `bands` argument.

        It is a sequence of band edges in nm, of (low, high) pairs, or of `Spectrum` response
        curves; or a dict that maps names to pairs or curves.
        """
        if bands is None:
            return cls()
        if isinstance(bands, Mapping):
            names, specs = [str(name) for name in bands], list(bands.values())
        else:
            specs = _band_list(bands)
            names = [""] * len(specs)
        if not 0 < len(specs) <= MAX_BANDS:
            raise ValueError(f"bands must number from 1 to {MAX_BANDS}, not {len(specs)}")
        curves = tuple(map(_response_curve, specs))
        for i, (band, curve) in enumerate(zip(specs, curves, strict=True)):
            low, high = curve.wavelength_nm[[0, -1]]
            names[i] = names[i] or (
                f"curve {i}" if isinstance(band, Spectrum) else f"{low:g}-{high:g} nm"
            )
        return cls(tuple(names), curves)

    @property
    def edges(self) -> Floats:
        """The first and last wavelength of each band in nm, shape (bands, 2)."""
        return np.reshape([curve.wavelength_nm[[0, -1]] for curve in self.curves], (-1, 2))

    def __call__(self, nm: Floats) -> Floats:
        """The responses at `nm`, shape (bands, ...). A shared edge belongs to the upper band."""
        starts = self.edges[:, 0]
        responses = [
            curve(nm) * ((nm >= low) & ((nm < high) if high in starts else (nm <= high)))
            for curve, (low, high) in zip(self.curves, self.edges, strict=True)
        ]
        return np.reshape(responses, (len(self.curves), *nm.shape))


def _band_list(bands: Any) -> list[Any]:
    if isinstance(bands, Spectrum):
        return [bands]
    if isinstance(bands, list | tuple) and any(isinstance(band, Spectrum) for band in bands):
        return list(bands)
    edges = finite_array("bands", bands)
    if edges.ndim == 2:
        return list(edges)
    if edges.ndim != 1 or len(edges) < 2:
        raise ValueError("bands must be two or more edges in nm, such as range(400, 701, 10)")
    return list(pairwise(edges))


def _response_curve(band: Any) -> Spectrum:
    if isinstance(band, Spectrum):
        if band.is_line or not band.values.any():
            raise ValueError("bands must respond over some range of wavelengths")
        return band
    ends = finite_array("bands", band)
    if ends.shape != (2,) or ends[0] >= ends[1]:
        raise ValueError(f"bands must rise from low to high, not {ends.tolist()}")
    if ends[0] < MIN_PLAUSIBLE_NM:
        raise ValueError(f"bands must be in nanometres, but one starts at {ends[0]:g}")
    return Spectrum(ends, (1, 1))
