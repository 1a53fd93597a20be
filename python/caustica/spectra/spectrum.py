"""Piecewise-linear spectra, and their normalisation and integration."""

from __future__ import annotations

import os

import numpy as np
from numpy.typing import ArrayLike

from ..base.values import Floats, Value, finite_array, number, value_type
from .spectrum_files import read_spectrum
from .units import MIN_PLAUSIBLE_NM

VISIBLE_NM = (360.0, 830.0)  # the support of the CIE 1931 colour-matching functions
ILLUMINANT_NM = (360.0, 780.0)  # the range over which D65 and black bodies are tabulated

HC_OVER_K = 1.438776877e7  # the second radiation constant c₂ = hc/k, in nm K
_BLACKBODY_INTERVALS = (16, 4000)  # fewest and most in a table, which otherwise has one per nm
_MIN_KELVIN = 0.01  # the normalised table no longer changes below this temperature
_MIN_SPECTRAL_POWER = 1e-200  # W/nm. Anything less counts as zero, as products would underflow.


@value_type
class Spectrum(Value):
    """A non-negative, piecewise-linear function of wavelength.

    As a reflectance or an absorption coefficient, it is constant beyond its first and last samples.
    As an emission spectrum, it is zero there and is normalised to unit power. An emission spectrum
    with a single sample is a spectral line.

    Parameters
    ----------
    wavelength_nm : array_like, shape (n,)
        Distinct wavelengths in nm, in any order.
    values : array_like, shape (n,)
        The non-negative value at each wavelength.

    Attributes
    ----------
    wavelength_nm, values : ndarray, shape (n,)
        The samples, read-only and sorted by wavelength.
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
        """A monochromatic emission spectrum.

        Parameters
        ----------
        nm : float
            The wavelength in nm.

        Returns
        -------
        Spectrum
        """
        return cls([number("nm", nm, 0, above=True)], [1.0])

    @classmethod
    def blackbody(cls, kelvin: float, range_nm: ArrayLike = ILLUMINANT_NM) -> Spectrum:
        """Planck's law, normalised to a maximum of 1.

        Parameters
        ----------
        kelvin : float
            The temperature in K.
        range_nm : (float, float), default (360, 780)
            The first and last wavelength in nm. The default is the range of D65.

        Returns
        -------
        Spectrum
        """
        kelvin, ends = number("kelvin", kelvin, 0, above=True), finite_array("range_nm", range_nm)
        if ends.shape != (2,) or not MIN_PLAUSIBLE_NM <= ends[0] < ends[1]:
            raise ValueError(f"range_nm must be two rising wavelengths in nm, not {ends}")
        intervals = int(np.clip(ends[1] - ends[0], *_BLACKBODY_INTERVALS))
        nm = np.linspace(ends[0], ends[1], intervals + 1)
        # B ∝ λ⁻⁵ / (eˣ − 1) with x = c₂ / λT, in log space to avoid overflow.
        x = HC_OVER_K / nm / max(kelvin, _MIN_KELVIN)
        log_radiance = -5 * np.log(nm) - x - np.log(-np.expm1(-x))
        with np.errstate(under="ignore"):
            return cls(nm, np.exp(log_radiance - log_radiance.max()))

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
        """Read a spectrum from a CSV or text file, or from an IES TM-27 file (.spdx).

        Parameters
        ----------
        path : str or path-like
            The file, as a spreadsheet or a spectrometer's software exports it.
        column : int or str, optional
            The spectrum's heading, sample name or id, or the zero-based index of its column of
            values; of its row, if the wavelengths are row 0. Required if there are several.
        unit : {"nm", "um", "angstrom", "m", "cm-1", "eV"}, optional
            The unit of the spectral axis. By default, the unit in the header, or else nm.
        percent : bool, optional
            Whether the values are percentages. By default, inferred from the header.
        decimal : {".", ","}, optional
            The decimal separator. By default, inferred from the numbers.
        range_nm : (float, float), optional
            Keep only the samples between these wavelengths, in nm.
        clip : bool, default False
            Clamp every negative value to 0. Otherwise only dark noise is clamped, meaning negative
            values within 5% of the peak, and larger ones are an error.
        encoding : str, default "utf-8-sig"
            The text encoding. An XML file states its own.

        Returns
        -------
        Spectrum
            Percentages are fractions. Other values keep the file's unit.

        Raises
        ------
        ValueError
            If the file is malformed or ambiguous. The message gives the line, and the option that
            resolves the problem.
        """
        return cls(*read_spectrum(path, column, unit, percent, decimal, range_nm, clip, encoding))

    @property
    def is_line(self) -> bool:
        """Whether this is a spectral line, that is, has a single sample."""
        return len(self.wavelength_nm) == 1

    def __call__(self, wavelength_nm: ArrayLike) -> Floats:
        """Evaluate the spectrum.

        Parameters
        ----------
        wavelength_nm : array_like
            Wavelengths in nm.

        Returns
        -------
        ndarray
            The interpolated values, with the shape of `wavelength_nm`.
        """
        return np.interp(wavelengths(wavelength_nm), self.wavelength_nm, self.values)


def wavelengths(wavelength_nm: ArrayLike) -> Floats:
    """Validate a `wavelength_nm` argument as an array of finite, positive floats."""
    nm: Floats = finite_array("wavelength_nm", wavelength_nm)
    if (nm <= 0).any():
        raise ValueError(f"wavelength_nm must be above 0, not {nm.min():g}")
    return nm


def sorted_table(wavelength_nm: ArrayLike, name: str, values: ArrayLike) -> tuple[Floats, Floats]:
    """Validate samples and return them read-only, sorted by wavelength.

    `name` is the name of `values` in error messages.
    """
    nm, column = np.atleast_1d(wavelengths(wavelength_nm), finite_array(name, values))
    if nm.ndim != 1 or nm.size == 0:
        raise ValueError(f"wavelength_nm must be a list of wavelengths, not shape {nm.shape}")
    if column.shape != nm.shape:
        raise ValueError(f"{name} must have wavelength_nm's shape {nm.shape}, not {column.shape}")
    if nm.max() < MIN_PLAUSIBLE_NM:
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
    """Normalise `spectrum` to a total of 1 W, and crop it to the wavelengths in `span`.

    Returns the knots in nm and the spectral power at each, in W/nm (in W for a line). Both are
    empty if there is no power within `span`.
    """
    nm, values = spectrum.wavelength_nm, spectrum.values
    first, last = max(nm[0], span[0]), min(nm[-1], span[1])
    if first <= last and values.any():
        values = values / values.max()
        if spectrum.is_line:
            return nm, values
        knots = np.concatenate([[first], nm[(nm > first) & (nm < last)], [last]])
        density = np.interp(knots, nm, values) / (np.diff(nm) @ (values[1:] + values[:-1]) / 2)
        if first < last and density.max() > _MIN_SPECTRAL_POWER:
            return knots, density
    return np.empty(0), np.empty(0)


def quadrature(knots: Floats) -> tuple[Floats, Floats]:
    """Nodes and weights of two-point Gauss-Legendre quadrature on each interval of `knots`.

    The rule is exact for piecewise cubics, and so for a product of three piecewise-linear spectra
    whose samples are among the knots, even if they are discontinuous there.
    """
    half_width = np.diff(knots)[:, None] / 2
    nodes = knots[:-1, None] + half_width * (1 + np.array([-1, 1]) / np.sqrt(3))
    return nodes.ravel(), np.repeat(half_width, 2)
