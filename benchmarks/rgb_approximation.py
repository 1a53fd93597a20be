"""Spectral quantities as linear sRGB, for peers that do not render spectrally."""

import numpy as np

import caustica as ca
from caustica.spectra import color


def band_colors(wavelength_nm: np.ndarray) -> np.ndarray:
    """The RGB of each of n evenly spaced bands of D65, shape (3, n). They sum to white."""
    colors = color.XYZ_TO_RGB @ (color.observer(wavelength_nm) * color.d65()(wavelength_nm))
    return colors / colors.sum(axis=1, keepdims=True)


def absorption_rgb(absorption: ca.Spectrum, distance: float) -> np.ndarray:
    """RGB coefficients, in 1/m, that give white light its true colour after `distance` metres."""
    wavelength_nm = np.arange(380.0, 781)
    transmittance = band_colors(wavelength_nm) @ np.exp(-absorption(wavelength_nm) * distance)
    return np.maximum(-np.log(transmittance) / distance, 0)
