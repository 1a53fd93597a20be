"""Quantities that vary with wavelength."""

from __future__ import annotations

import os

import numpy as np
from numpy.typing import ArrayLike

from ..base.values import Floats, Value, finite_array, number, value_type
from .spectrum_files import read_spectrum

VISIBLE_NM = (360.0, 830.0)  # where the CIE observer responds
ILLUMINANT_NM = (360.0, 780.0)  # where D65 and black bodies are tabulated

_HC_OVER_K = 1.438776877e7  # the second radiation constant, in nm K


@value_type
class Spectrum(Value):
    """A non-negative function of wavelength, linear between its samples.

    As a reflectance or an absorption it holds its end values outside the table. As a light's
    colour it emits nothing there and is scaled to unit power; one sample is then a spectral line.
    """

    wavelength_nm: Floats
    values: Floats

    def __init__(self, wavelength_nm: ArrayLike, values: ArrayLike) -> None:
        wavelength_nm, values = sorted_table(wavelength_nm, "values", values)
        if values.min() < 0:
            raise ValueError(f"values must not be negative, but has {values.min():g}")
        self._set(wavelength_nm=wavelength_nm, values=values)

    @classmethod
    def line(cls, nm: float) -> Spectrum:
        """Light of one wavelength."""
        return cls([number("nm", nm, 0, above=True)], [1.0])

    @classmethod
    def blackbody(cls, kelvin: float, range_nm: ArrayLike = ILLUMINANT_NM) -> Spectrum:
        """Planck's law, by default over the span of D65, scaled to a largest value of 1."""
        kelvin, ends = number("kelvin", kelvin, 0, above=True), finite_array("range_nm", range_nm)
        if ends.shape != (2,) or not 30 <= ends[0] < ends[1]:
            raise ValueError(f"range_nm must be two rising wavelengths in nm, not {ends}")
        nm = np.linspace(ends[0], ends[1], int(np.clip(ends[1] - ends[0], 16, 4000)) + 1)
        # In logarithms, so that nothing overflows. Below 0.01 K the table no longer changes.
        x = _HC_OVER_K / nm / max(kelvin, 0.01)
        log = -5 * np.log(nm) - x - np.log(-np.expm1(-x))
        with np.errstate(under="ignore"):
            return cls(nm, np.exp(log - log.max()))

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        column: int | str | None = None,
        *,
        unit: str | None = None,
        percent: bool | None = None,
        decimal: str | None = None,
        range_nm: ArrayLike | None = None,
        clip: bool = False,
        encoding: str = "utf-8-sig",
    ) -> Spectrum:
        """From a CSV or text file of wavelengths and values. An ambiguous one raises ValueError.

        column: the heading of the values, or their place counted from 0, if there are several.
        unit, percent: "nm", "um", "angstrom" or "m"; whether 100 means 1. By default, as headed.
        decimal: "." or ",", if the numbers leave that open.
        range_nm: keeps only the samples between two wavelengths.
        clip: makes all negative values 0, and not just those within 5% of the peak.
        """
        return cls(*read_spectrum(path, column, unit, percent, decimal, range_nm, clip, encoding))

    @property
    def is_line(self) -> bool:
        return len(self.wavelength_nm) == 1

    def __call__(self, wavelength_nm: ArrayLike) -> Floats:
        """The values at `wavelength_nm`, in its shape."""
        return np.interp(wavelengths(wavelength_nm), self.wavelength_nm, self.values)


def wavelengths(wavelength_nm: ArrayLike) -> Floats:
    """The argument `wavelength_nm` as finite, positive floats."""
    nm: Floats = finite_array("wavelength_nm", wavelength_nm)
    if (nm <= 0).any():
        raise ValueError(f"wavelength_nm must be above 0, not {nm.min():g}")
    return nm


def sorted_table(wavelength_nm: ArrayLike, name: str, values: ArrayLike) -> tuple[Floats, Floats]:
    """Read-only samples in order of wavelength; errors call the second column `name`."""
    nm, column = np.atleast_1d(wavelengths(wavelength_nm), finite_array(name, values))
    if nm.ndim != 1 or nm.size == 0:
        raise ValueError(f"wavelength_nm must be a list of wavelengths, not shape {nm.shape}")
    if column.shape != nm.shape:
        raise ValueError(f"{name} must have wavelength_nm's shape {nm.shape}, not {column.shape}")
    if nm.max() < 30:  # almost surely µm or m, which would render black without a word
        raise ValueError(f"wavelength_nm must be in nanometres, but ends at {nm.max():g}")
    order = np.argsort(nm)
    nm, column = nm[order], column[order]
    repeated = nm[1:][np.diff(nm) == 0]
    if repeated.size:
        raise ValueError(f"wavelength_nm must not repeat, but has {repeated[0]:g} twice")
    nm.flags.writeable = column.flags.writeable = False
    return nm, column


def visible_power(
    spectrum: Spectrum, span: tuple[float, float] = VISIBLE_NM
) -> tuple[Floats, Floats]:
    """The part of 1 W of `spectrum` within `span`: wavelengths, and W/nm at each (W for a line).

    Both are empty if none of it can be seen.
    """
    nm, values = spectrum.wavelength_nm, spectrum.values
    first, last = max(nm[0], span[0]), min(nm[-1], span[1])
    if first <= last and values.any():
        values = values / values.max()
        if spectrum.is_line:
            return nm, values
        knots = np.concatenate([[first], nm[(nm > first) & (nm < last)], [last]])
        density = np.interp(knots, nm, values) / (np.diff(nm) @ (values[1:] + values[:-1]) / 2)
        if first < last and density.max() > 1e-200:  # any less and its products would underflow
            return knots, density
    return np.empty(0), np.empty(0)


def quadrature(knots: Floats) -> tuple[Floats, Floats]:
    """Two Gauss nodes between each pair of `knots`, and their weights.

    Exact for a product of three tables whose samples are among the knots, steps included.
    """
    half = np.diff(knots)[:, None] / 2
    nodes = knots[:-1, None] + half * (1 + np.array([-1, 1]) / np.sqrt(3))
    return nodes.ravel(), np.repeat(half, 2)
