"""What is measured besides colour: bands of wavelength, or a camera's own response curves."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..base.values import Floats, finite_array
from .spectrum import Spectrum

MAX_BANDS = 200

BandsLike: TypeAlias = ArrayLike | Sequence[Spectrum] | Mapping[str, Spectrum | tuple[float, float]]


class Bands(NamedTuple):
    """Response curves, each zero outside its table."""

    names: tuple[str, ...] = ()
    curves: tuple[Spectrum, ...] = ()

    @classmethod
    def of(cls, bands: BandsLike | None) -> Bands:
        """From edges in nm, (low, high) pairs or Spectrum curves; the last two may be in a dict."""
        if bands is None:
            return cls()
        if isinstance(bands, Mapping):
            names, given = [str(name) for name in bands], list(bands.values())
        else:
            given = _listed(bands)
            names = [""] * len(given)
        if not 0 < len(given) <= MAX_BANDS:
            raise ValueError(f"bands must number from 1 to {MAX_BANDS}, not {len(given)}")
        curves = tuple(map(_curve, given))
        for i, (band, curve) in enumerate(zip(given, curves, strict=True)):
            low, high = curve.wavelength_nm[[0, -1]]
            names[i] = names[i] or (
                f"curve {i}" if isinstance(band, Spectrum) else f"{low:g}-{high:g} nm"
            )
        return cls(tuple(names), curves)

    @property
    def edges(self) -> Floats:
        """(bands, 2): where each starts and ends, in nm."""
        return np.reshape([curve.wavelength_nm[[0, -1]] for curve in self.curves], (-1, 2))

    def __call__(self, nm: Floats) -> Floats:
        """(bands, ...). A spectral line on the edge between two bands counts in the upper one."""
        starts = self.edges[:, 0]
        responses = [
            curve(nm) * ((nm >= low) & ((nm < high) if high in starts else (nm <= high)))
            for curve, (low, high) in zip(self.curves, self.edges, strict=True)
        ]
        return np.reshape(responses, (len(self.curves), *nm.shape))


def _listed(bands: Any) -> list[Any]:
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


def _curve(band: Any) -> Spectrum:
    if isinstance(band, Spectrum):
        if band.is_line or not band.values.any():
            raise ValueError("bands must respond over some range of wavelengths")
        return band
    ends = finite_array("bands", band)
    if ends.shape != (2,) or ends[0] >= ends[1]:
        raise ValueError(f"bands must rise from low to high, not {ends.tolist()}")
    if ends[0] < 30:
        raise ValueError(f"bands must be in nanometres, but one starts at {ends[0]:g}")
    return Spectrum(ends, (1, 1))
