"""The optics of one interface, over arrays that broadcast.

These are the renderer's own routines: `ior` fills its tables, and the other two are its C kernels,
which compute in float32. `eta` is the index behind the surface over the index in front of it.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..base.values import Floats, finite_array
from ..spectra import dispersion
from ..spectra.dispersion import Dispersion
from .materials import Glass

__all__ = ["fresnel", "ior", "refract"]


def ior(material: float | str | Dispersion | Glass, wavelength_nm: ArrayLike) -> Floats:
    """The index of a number, a catalogue name, a law or a Glass, shaped like `wavelength_nm`."""
    return dispersion.ior(material.ior if isinstance(material, Glass) else material, wavelength_nm)


def fresnel(cos_theta: ArrayLike, eta: ArrayLike) -> Floats:
    """The share of unpolarised light that is reflected; 1 under total internal reflection.

    A negative `cos_theta` is light from behind. A complex `eta`, n + ik, is a conductor.
    """
    cosine = finite_array("cos_theta", cos_theta)
    if np.abs(cosine).max(initial=0) > 1 + 1e-6:
        raise ValueError(f"cos_theta must be from -1 to 1, but has {np.abs(cosine).max():g}")
    size = np.minimum(np.abs(cosine), 1)
    if np.iscomplexobj(eta):
        n, k = _index(np.real(eta)), _index(np.abs(np.imag(eta)), 0)
        result: Floats = _core.fresnel_conductor(size, n, k)
    else:
        result = _core.fresnel(size, _index(eta) ** np.where(cosine < 0, -1, 1))
    return result


def refract(direction: ArrayLike, normal: ArrayLike, eta: ArrayLike) -> Floats:
    """The unit direction after refraction, shape (..., 3); NaN under total internal reflection.

    `direction` is where the light travels. Against `normal` it enters; along it, it leaves.
    """
    travel, front = _units("direction", direction), _units("normal", normal)
    side = np.where((travel * front).sum(axis=-1) > 0, -1, 1)
    result: Floats = _core.refract(-travel, front * side[..., None], _index(eta) ** side)
    return result


def _index(eta: ArrayLike, least: float = 1e-4) -> Floats:
    values: Floats = finite_array("eta", eta)
    if ((values < least) | (values > 1e4)).any():
        raise ValueError("eta must be from 0.0001 to 10000")
    return values


def _units(name: str, value: ArrayLike) -> Floats:
    vectors = finite_array(name, value)
    if vectors.shape[-1:] != (3,):
        raise ValueError(f"{name} must have shape (..., 3), not {vectors.shape}")
    longest = np.abs(vectors).max(axis=-1, keepdims=True)
    if not longest.all():
        raise ValueError(f"{name} must not be zero")
    units: Floats = vectors / longest
    units /= np.linalg.norm(units, axis=-1, keepdims=True)
    return units
