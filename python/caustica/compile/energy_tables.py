"""Directional albedos of the microfacet BSDFs, from which the core restores their lost energy.

They are integrated from the core's own samples. csrc/scene/material_tables.h describes the tables.
"""

from __future__ import annotations

import math
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..base.tables import cumulative, struct
from ..base.values import Floats

Table = NDArray[Any]  # one EnergyTable

_NODES = _core.ENERGY_TABLE_NODES
_ROOTS = np.linspace(0, 1, _NODES)  # of the nodes' cosines
_SAMPLES = 1024  # Sobol points for each node
_CDF_STEPS = 16 * _NODES  # fine enough that inverting the cdf adds no error to the table's own
_CACHED_TABLES = 1024  # of each kind; about 1 MB
_MIN_COSINE = 1e-4  # stands for the node at the horizon
_MIN_LOSS = 1e-9  # keeps the density of multiple scattering normalisable
_MIN_INDEX_CONTRAST = 1e-3  # eta - 1: a table at exactly 1 would be degenerate
# Bounds on the probability of sampling a plastic's coat. A faint coat still has bright highlights,
# and a grazing one still lets some light reach the base.
_COAT_PROBABILITY = 0.15, 0.9
_REFLECT, _REFRACT = -1, 1  # values of BsdfRandom.fresnel that force each


def for_mirror(alpha: float) -> Table:
    return _mirror_table(_quantized(alpha))


def for_glass(alpha: float, eta: float) -> Table:
    """`eta` is at least 1."""
    return _glass_table(_quantized(alpha), 1 + _quantized(max(eta - 1, _MIN_INDEX_CONTRAST)))


def for_plastic(alpha: float, eta: float) -> Table:
    """The base gets what the coat does not reflect (Kelemen and Szirmay-Kalos 2001)."""
    return _plastic_table(alpha and _quantized(alpha), round(eta, 3))


def _quantized(value: float) -> float:
    """To 1%, so that any number of materials shares a bounded number of tables."""
    return math.exp(round(math.log(value), 2))


@lru_cache(_CACHED_TABLES)
def _mirror_table(alpha: float) -> Table:
    albedo = _integral(_single_scattering(_core.BSDF_ROUGH_MIRROR, alpha, 1)["unmasked"])
    return _multiple_scattering(1 - albedo, np.zeros(_NODES), 1)


@lru_cache(_CACHED_TABLES)
def _glass_table(alpha: float, eta: float) -> Table:
    def loss(relative: float) -> Floats:
        reflected, refracted = (
            _single_scattering(_core.BSDF_ROUGH_DIELECTRIC, alpha, relative, event)
            for event in (_REFLECT, _REFRACT)
        )
        fresnel = _core.fresnel(_half_angle_cosines(reflected), relative)
        return 1 - _integral(
            fresnel * reflected["unmasked"] + (1 - fresnel) * refracted["unmasked"]
        )

    return _multiple_scattering(loss(eta), loss(1 / eta), eta)


@lru_cache(_CACHED_TABLES)
def _plastic_table(alpha: float, eta: float) -> Table:
    samples = _single_scattering(_core.BSDF_ROUGH_MIRROR if alpha else _core.BSDF_MIRROR, alpha, 1)
    fresnel = _core.fresnel(_half_angle_cosines(samples), eta)
    coat = np.minimum(_integral(samples["unmasked"] * fresnel), 1)
    roots = ((np.arange(_SAMPLES) + 0.5) / _SAMPLES) ** 0.25  # of cosine-distributed directions
    base = (1 - coat) / math.sqrt(np.interp(roots, _ROOTS, 1 - coat).mean())
    return struct(
        "EnergyTable", eta=eta, base_scale=base, coat_probability=np.clip(coat, *_COAT_PROBABILITY)
    )


def _multiple_scattering(thin: Floats, dense: Floats, eta: float) -> Table:
    """From the loss on each side. Directions in the denser medium hold eta² times the light."""
    loss = np.array([np.maximum(thin, _MIN_LOSS), np.maximum(dense, _MIN_LOSS) * dense.any()])
    edges = np.linspace(-1, 1, _CDF_STEPS + 1)  # roots of cosines; negative on the denser side
    roots, cos2 = (edges[1:] + edges[:-1]) / 2, np.sign(edges) * edges**4
    density = np.where(
        roots < 0, eta**2 * np.interp(-roots, _ROOTS, loss[1]), np.interp(roots, _ROOTS, loss[0])
    )
    mass = density * np.diff(cos2)
    first = 0 if dense.any() else len(mass) // 2
    quantile = np.interp(np.linspace(0, 1, 2 * _NODES), cumulative(mass[first:]), cos2[first:])
    return struct(
        "EnergyTable",
        eta=eta,
        normalization=np.array([1, eta**2]) / mass.sum(),
        loss=loss,
        quantile=quantile.reshape(2, -1),
    )


@cache
def _quadrature() -> tuple[Floats, Floats]:
    """Points of the unit square and their weights, dense where GGX's long tail loses the energy."""
    u: Floats = _core.sample_2d(0, np.arange(_SAMPLES), 0)
    return np.column_stack([1 - u[:, 0] ** 2, u[:, 1]]), u[:, 0] / u[:, 0].sum()


def _integral(values: NDArray[Any]) -> Floats:
    integral: Floats = values @ _quadrature()[1]
    return integral


@cache
def _node_directions() -> NDArray[np.float32]:
    """(nodes, samples, 3)."""
    cosines = np.maximum(_ROOTS**2, _MIN_COSINE)
    directions = np.column_stack([np.sqrt(1 - cosines**2), 0 * cosines, cosines])
    return np.repeat(directions[:, None].astype(np.float32), _SAMPLES, axis=1)


def _single_scattering(bsdf: int, alpha: float, eta: float, event: int = _REFLECT) -> NDArray[Any]:
    """BsdfSamples, (nodes, samples). A negative BsdfRandom.masking keeps even the masked ones."""
    u = np.full((_NODES, _SAMPLES, 6), -1, np.float32)
    u[..., :2], u[..., 2] = _quadrature()[0], event
    parameters = bsdf, alpha, eta, struct("EnergyTable")
    return _core.bsdf_sample(parameters, _node_directions(), u).reshape(_NODES, _SAMPLES)


def _half_angle_cosines(reflected: NDArray[Any]) -> NDArray[np.float32]:
    cosines: NDArray[np.float32] = np.linalg.norm(_node_directions() + reflected["wi"], axis=-1) / 2
    return np.minimum(cosines, 1)
