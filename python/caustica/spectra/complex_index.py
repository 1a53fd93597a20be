"""A conductor's complex index of refraction."""

from __future__ import annotations

import numpy as np

from ..base.values import Floats, Value, Vector, value_type
from .color import rgb_basis
from .spectrum import Spectrum

MAX_INDEX = 1e6  # of n or k; keeps their fourth powers within float32
_MIN_N = 1e-6  # at 0 a conductor reflects everything, whatever its k


@value_type
class ComplexIndex(Value):
    """n + ik. With `range_nm`, other wavelengths are refused."""

    n: float | Vector | Spectrum
    k: float | Vector | Spectrum
    range_nm: tuple[float, float] | None

    def __init__(
        self,
        n: float | Vector | Spectrum,
        k: float | Vector | Spectrum,
        range_nm: tuple[float, float] | None = None,
    ) -> None:
        self._set(n=n, k=k, range_nm=range_nm)

    def __call__(self, nm: Floats) -> tuple[Floats, Floats]:
        if self.range_nm:
            check_measured("this metal", nm, *self.range_nm)
        n, k = np.maximum(_upsampled(self.n, nm), _MIN_N), _upsampled(self.k, nm)
        if isinstance(self.n, Spectrum) or isinstance(self.k, Spectrum):
            return n, k
        if isinstance(self.n, tuple) or isinstance(self.k, tuple):
            # Reflectance is not linear in k, and upsampling k would miss gold's red by 2%. So k is
            # solved from the upsampled 1 - R = 4n / ((n + 1)² + k²), at normal incidence.
            rgb_n = np.maximum(self.n, np.full(3, _MIN_N))
            absorbed = _upsampled(4 * rgb_n / ((rgb_n + 1) ** 2 + np.square(self.k)), nm)
            k = np.sqrt(np.maximum(4 * n / absorbed - (n + 1) ** 2, 0))
        return n, k


def check_measured(name: str, nm: Floats, first: float, last: float) -> None:
    """Raises ValueError unless all the wavelengths are within a material's data."""
    outside = nm[(nm < first) | (nm > last)]
    if outside.size:
        raise ValueError(
            f"wavelength_nm is {outside[0]:g}, but {name} has data for {first:g}-{last:g} nm"
        )


def _upsampled(value: float | Vector | Floats | Spectrum, nm: Floats) -> Floats:
    if isinstance(value, Spectrum):
        return value(nm)
    if isinstance(value, float):
        return np.full(nm.shape, value)
    return np.tensordot(value, rgb_basis(nm), 1)
