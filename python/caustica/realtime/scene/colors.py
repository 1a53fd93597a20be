"""Conversion of colours, spectra and medium coefficients to linear sRGB."""

from __future__ import annotations

import functools

import numpy as np

from caustica.base.values import Floats
from caustica.rendering.albedo import reflectance_rgb
from caustica.shading.dielectrics import Coefficient
from caustica.shading.textures import Checker, Color, Texture
from caustica.spectra import color as colorimetry
from caustica.spectra import seawater
from caustica.spectra.spectrum import Spectrum

PRIMARIES_NM = 611, 549, 464  # dominant wavelengths of the sRGB primaries


def rgb_of(color: Color | None, *, is_radiance: bool = False) -> Floats:
    """Linear sRGB of a reflectance or, if `is_radiance`, an emission spectrum.

    A texture gives its mean, and None gives white.
    """
    if isinstance(color, Texture):
        mean: Floats = color.image.mean(axis=(0, 1), dtype=float)
        return mean
    if isinstance(color, Checker):
        return (rgb_of(color.first) + rgb_of(color.second)) / 2
    if isinstance(color, Spectrum):
        return np.maximum(_spectrum_rgb(color, is_radiance), 0)
    return np.full(3, 1 if color is None else color, float)


@functools.lru_cache(64)
def _spectrum_rgb(spectrum: Spectrum, is_radiance: bool) -> Floats:
    return (
        colorimetry.XYZ_TO_RGB @ colorimetry.xyz(spectrum)
        if is_radiance
        else reflectance_rgb(spectrum)
    )


def coefficient_rgb(value: Coefficient, *, is_scattering: bool = False) -> Floats:
    """A medium's absorption or scattering coefficient, in 1/m, sampled at `PRIMARIES_NM`."""
    if isinstance(value, str):
        value = (seawater.scattering if is_scattering else seawater.absorption)(value)
    return value(np.array(PRIMARIES_NM, float)) if isinstance(value, Spectrum) else rgb_of(value)
