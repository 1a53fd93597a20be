"""Colorimetry: from spectra to CIE XYZ and linear sRGB, and from RGB back to spectra."""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from .. import data
from ..base.values import Floats, finite_array
from .spectrum import Spectrum, quadrature, visible_power, wavelengths

# XYZ of `d65()` under `observer`, written out so that importing reads no table.
WHITE = np.array([0.9504684424739932, 1.0, 1.0888165402048204])

# Columns are the xyz chromaticities of the sRGB primaries, scaled so that they add up to WHITE.
_PRIMARIES = np.array([[0.64, 0.30, 0.15], [0.33, 0.60, 0.06], [0.03, 0.10, 0.79]])
RGB_TO_XYZ: Floats = _PRIMARIES * np.linalg.solve(_PRIMARIES, WHITE)
XYZ_TO_RGB: Floats = np.linalg.inv(RGB_TO_XYZ).astype(np.float64)
WHITE.flags.writeable = RGB_TO_XYZ.flags.writeable = XYZ_TO_RGB.flags.writeable = False


def observer(wavelength_nm: ArrayLike) -> Floats:
    """The CIE 1931 2° matching functions, shape (3, ...); zero outside 360-830 nm."""
    nm, table = wavelengths(wavelength_nm), data.columns("observer")
    return np.array([np.interp(nm, table[0], bar, left=0, right=0) for bar in table[1:]])


@cache
def d65() -> Spectrum:
    """CIE illuminant D65 over 360-780 nm, in W/nm for 1 W in all."""
    return Spectrum(*visible_power(Spectrum(*data.columns("d65"))))


@cache
def white_luminance() -> float:
    """The integral of ȳ over 1 W of D65. Dividing by it gives white light Y = 1."""
    return float(_response(d65())[1])


def xyz(spectrum: Spectrum) -> Floats:
    """The XYZ of 1 W of light, on the scale where D65 has Y = 1."""
    return _response(spectrum) / white_luminance()


def _response(spectrum: Spectrum) -> Floats:
    knots, power = visible_power(spectrum)
    if len(knots) < 2:  # a line, or darkness
        return observer(knots) @ power
    nm, width = quadrature(np.union1d(knots, data.columns("observer")[0]))
    return observer(nm) @ (width * np.interp(nm, knots, power, left=0, right=0))


def rgb_basis(wavelength_nm: ArrayLike) -> Floats:
    """Three reflectances, shape (3, ...), that sum to 1 and are the sRGB primaries under D65.

    A colour's spectrum is `rgb @ rgb_basis(nm)`. Being linear, it needs no fit for each texel,
    commutes with filtering, and stays between the colour's least and greatest components.
    """
    nm, table = wavelengths(wavelength_nm), data.columns("rgb_basis")
    return np.array([np.interp(nm, table[0], basis) for basis in table[1:]])


def rgb_to_spectrum(rgb: ArrayLike) -> Spectrum:
    """The reflectance that has the linear sRGB colour `rgb` under D65."""
    rgb = finite_array("rgb", rgb)
    if rgb.shape != (3,) or rgb.min() < 0:
        raise ValueError(f"rgb must be three numbers, none negative, not {rgb}")
    table = data.columns("rgb_basis")
    return Spectrum(table[0], rgb @ table[1:])
