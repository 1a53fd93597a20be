"""Measured absorption and scattering of pure water and of Jerlov's water types, in 1/m."""

from .spectra.seawater import absorption, scattering

__all__ = ["absorption", "scattering"]
