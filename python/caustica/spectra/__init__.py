"""Spectra, colorimetry, dispersion laws, and the files that hold them."""
