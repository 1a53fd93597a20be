"""Measured absorption and scattering coefficients of pure water and the Jerlov water types."""

from __future__ import annotations

import re
from functools import cache

import numpy as np

from .. import data
from ..base.values import Floats, unknown_name
from .spectrum import VISIBLE_NM, Spectrum

# From the clearest ocean to the most turbid coast.
WATER_TYPES = ("pure", "IA", "IB", "II", "III", "1C", "3C", "5C", "7C")

# The asymmetry parameter g of Petzold's average-particle phase function (Mobley 1994).
SEA_ANISOTROPY = 0.924


def type_name(name: str) -> str:
    """The canonical name in WATER_TYPES for `name`, such as "II" for "Jerlov II"."""
    if not isinstance(name, str):
        raise TypeError(f"a water type must be a string, not {type(name).__name__}")
    key = re.sub(r"jerlov|water|type|[\s_-]", "", name.casefold())
    for known in WATER_TYPES:
        if key == known.casefold():
            return known
    raise unknown_name("water type", name, WATER_TYPES)


def absorption(water_type: str) -> Spectrum:
    """The absorption coefficient σₐ of a water type, including that of the water itself.

    Parameters
    ----------
    water_type : str
        One of `WATER_TYPES`. Case and a prefix such as "Jerlov" are ignored.

    Returns
    -------
    Spectrum
        σₐ in 1/m.
    """
    return _coefficients(type_name(water_type))[0]


def scattering(water_type: str) -> Spectrum:
    """The scattering coefficient σₛ of the particles suspended in a water type.

    Parameters
    ----------
    water_type : str
        One of `WATER_TYPES`. Case and a prefix such as "Jerlov" are ignored.

    Returns
    -------
    Spectrum
        σₛ in 1/m. It is zero for "pure".
    """
    return _coefficients(type_name(water_type))[1]


def check_range(water_type: str, nm: Floats) -> None:
    """Raise ValueError if the water type has no data for one of the wavelengths `nm`."""
    first, last = absorption(water_type).wavelength_nm[[0, -1]]
    outside = nm[(nm < first) | (nm > last)]
    if outside.size:
        raise ValueError(
            f"the light has a wavelength of {outside[0]:g} nm, but water of type {water_type!r} "
            f"has data for {first:g}-{last:g} nm; give its coefficients as numbers"
        )


@cache
def _coefficients(name: str) -> tuple[Spectrum, Spectrum]:
    """(σₐ, σₛ) of a water type.

    A Jerlov type has at most ten samples, too few to resolve the absorption spectrum of water. So
    only its excess over pure water is interpolated.
    """
    pure = Spectrum(*data.columns("pure_water"))
    nm = np.union1d(pure.wavelength_nm, VISIBLE_NM)
    if name == "pure":
        return Spectrum(nm, pure(nm)), Spectrum(nm, 0 * nm)
    sample_nm, sigma_a, sigma_s = np.array(
        [row[1:] for row in data.rows("jerlov") if row[0] == name], float
    ).T
    nm = np.union1d(nm[nm <= VISIBLE_NM[1]], sample_nm)
    excess = np.interp(nm, sample_nm, np.maximum(sigma_a - pure(sample_nm), 0))
    return Spectrum(nm, pure(nm) + excess), Spectrum(nm, np.interp(nm, sample_nm, sigma_s))
