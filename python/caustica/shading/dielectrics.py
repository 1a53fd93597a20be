"""The validators of a dielectric's index of refraction and of a medium's coefficients."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

from ..base.values import Floats, number
from ..spectra.catalogue import glass_name
from ..spectra.dispersion import MAX_IOR, MIN_IOR, Dispersion, as_law
from ..spectra.seawater import type_name
from ..spectra.spectrum import VISIBLE_NM
from .textures import PlainColor, PlainColorLike, plain_color

_MAX_ANISOTROPY = 0.999  # float32 cannot resolve a narrower peak
_IOR_CHECKS = 48  # wavelengths at which a law without a data range is held to those bounds

Coefficient: TypeAlias = PlainColor | str
CoefficientLike: TypeAlias = PlainColorLike | str


def checked_medium(
    absorption: CoefficientLike, scattering: CoefficientLike, anisotropy: float
) -> dict[str, object]:
    fields: dict[str, object] = {
        "anisotropy": number("anisotropy", anisotropy, -_MAX_ANISOTROPY, _MAX_ANISOTROPY)
    }
    for name, value in (("absorption", absorption), ("scattering", scattering)):
        try:
            fields[name] = type_name(value) if isinstance(value, str) else plain_color(name, value)
        except ValueError as error:
            raise ValueError(f"{name}: {error}" if isinstance(value, str) else error) from None
    return fields


def checked_index(ior: float | str | Dispersion) -> float | str | Dispersion:
    if isinstance(ior, str):
        return glass_name(ior)
    if not isinstance(ior, Dispersion):
        if not isinstance(ior, int | float):
            as_law(ior)  # whose error lists what an index may be
        return number("ior", ior, MIN_IOR, MAX_IOR)
    if ior._measured_nm() is None:  # measured data are checked at the wavelengths of a scene
        check_indices(ior(np.linspace(*VISIBLE_NM, _IOR_CHECKS)))
    return ior


def check_indices(indices: Floats) -> None:
    """Raises ValueError unless a glass may have all of these indices of refraction."""
    for extreme in (indices.min(), indices.max()):
        if not MIN_IOR <= extreme <= MAX_IOR:
            raise ValueError(
                f"a glass's ior must be from {MIN_IOR} to {MAX_IOR} at the light's wavelengths, "
                f"but reaches {extreme:g}; for a conductor, use Metal or Mirror"
            )
