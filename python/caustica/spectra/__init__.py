"""Spectra, colorimetry, dispersion laws, measured optical constants and their file formats."""
