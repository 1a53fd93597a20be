"""Measured absorption and scattering coefficients of pure water and the Jerlov types, in 1/m."""

from .spectra.seawater import absorption, scattering

__all__ = ["absorption", "scattering"]
