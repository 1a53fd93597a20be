"""Measured absorption and scattering of pure water and of Jerlov's types, in 1/m."""

from __future__ import annotations

import re
from functools import cache

import numpy as np

from .. import data
from ..base.values import Floats, unknown_name
from .spectrum import VISIBLE_NM, Spectrum

# From the clearest ocean to the most turbid coast.
WATER_TYPES = ("pure", "IA", "IB", "II", "III", "1C", "3C", "5C", "7C")

# The mean cosine of Petzold's phase function for particles in the sea (Mobley 1994).
SEA_ANISOTROPY = 0.924


def type_name(name: str) -> str:
    """The entry of WATER_TYPES that `name` means, such as "II" for "Jerlov II"."""
    if not isinstance(name, str):
        raise TypeError(f"a water type must be a string, not {type(name).__name__}")
    key = re.sub(r"jerlov|water|type|[\s_-]", "", name.casefold())
    for known in WATER_TYPES:
        if key == known.casefold():
            return known
    raise unknown_name("water type", name, WATER_TYPES)


def absorption(water_type: str) -> Spectrum:
    """Of the water itself and all that is in it."""
    return _spectra(type_name(water_type))[0]


def scattering(water_type: str) -> Spectrum:
    """Of the particles in it; none for "pure"."""
    return _spectra(type_name(water_type))[1]


def check_range(water_type: str, nm: Floats) -> None:
    first, last = absorption(water_type).wavelength_nm[[0, -1]]
    outside = nm[(nm < first) | (nm > last)]
    if outside.size:
        raise ValueError(
            f"the light has a wavelength of {outside[0]:g} nm, but water of type {water_type!r} "
            f"has data for {first:g}-{last:g} nm; give its coefficients as numbers"
        )


@cache
def _spectra(name: str) -> tuple[Spectrum, Spectrum]:
    """A type has ten samples at most, so they give only its excess over pure water."""
    pure = Spectrum(*data.columns("pure_water"))
    nm = np.union1d(pure.wavelength_nm, VISIBLE_NM)
    if name == "pure":
        return Spectrum(nm, pure(nm)), Spectrum(nm, 0 * nm)
    at, a, b = np.array([row[1:] for row in data.rows("jerlov") if row[0] == name], float).T
    nm = np.union1d(nm[nm <= VISIBLE_NM[1]], at)
    excess = np.interp(nm, at, np.maximum(a - pure(at), 0))
    return Spectrum(nm, pure(nm) + excess), Spectrum(nm, np.interp(nm, at, b))
