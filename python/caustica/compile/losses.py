"""How much energy single scattering loses on a rough surface, so that the core can give it back.

The tables are integrated from the core's own samples. csrc/shading/bsdf.h describes and reads them.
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

Table = NDArray[Any]  # one LossTable

NODES = _core.ENERGY_TABLE_NODES
_ROOTS = np.linspace(0, 1, NODES)  # of the nodes' cosines
_SAMPLES = 1024
_LEAST_COAT_CHANCE = 0.15  # a faint coat still has bright highlights


def of_mirror(alpha: float) -> Table:
    return _of_mirror(_snapped(alpha))


def of_glass(alpha: float, eta: float) -> Table:
    """`eta` is at least 1."""
    return _of_glass(_snapped(alpha), 1 + _snapped(max(eta - 1, 1e-3)))


def of_plastic(alpha: float, eta: float) -> Table:
    """The base gets what the coat does not reflect (Kelemen and Szirmay-Kalos 2001)."""
    return _of_plastic(alpha and _snapped(alpha), round(eta, 3))


def _snapped(value: float) -> float:
    """To 1%, so that any number of materials shares a bounded number of tables."""
    return math.exp(round(math.log(value), 2))


@lru_cache(maxsize=1024)
def _of_mirror(alpha: float) -> Table:
    kept = _scatter(_core.BSDF_ROUGH_MIRROR, alpha, 1)["unmasked"] @ _points()[1]
    return _spread(1 - kept, np.zeros(NODES), 1)


@lru_cache(maxsize=1024)
def _of_glass(alpha: float, eta: float) -> Table:
    def loss(relative: float) -> Floats:
        back, through = (_scatter(_core.BSDF_ROUGH_DIELECTRIC, alpha, relative, u) for u in (-1, 1))
        reflected = _core.fresnel(_facet_cosines(back), relative)
        kept: Floats = (
            reflected * back["unmasked"] + (1 - reflected) * through["unmasked"]
        ) @ _points()[1]
        return 1 - kept

    return _spread(loss(eta), loss(1 / eta), eta)


@lru_cache(maxsize=1024)
def _of_plastic(alpha: float, eta: float) -> Table:
    rays = _scatter(_core.BSDF_ROUGH_MIRROR if alpha else _core.BSDF_MIRROR, alpha, 1)
    coat = np.minimum(
        (rays["unmasked"] * _core.fresnel(_facet_cosines(rays), eta)) @ _points()[1], 1
    )
    roots = ((np.arange(_SAMPLES) + 0.5) / _SAMPLES) ** 0.25
    base = (1 - coat) / math.sqrt(np.interp(roots, _ROOTS, 1 - coat).mean())
    return struct(
        "EnergyTable",
        eta=eta,
        base_scale=base,
        coat_probability=np.clip(coat, _LEAST_COAT_CHANCE, 0.9),
    )


def _spread(thin: Floats, dense: Floats, eta: float) -> Table:
    """Directions in the denser medium hold eta² times as much light."""
    loss = np.array([np.maximum(thin, 1e-9), np.maximum(dense, 1e-9) * dense.any()])
    edges = np.linspace(-1, 1, 16 * NODES + 1)
    roots, squares = (edges[1:] + edges[:-1]) / 2, np.sign(edges) * edges**4
    density = np.where(
        roots < 0, eta**2 * np.interp(-roots, _ROOTS, loss[1]), np.interp(roots, _ROOTS, loss[0])
    )
    mass = density * np.diff(squares)
    first = 0 if dense.any() else len(mass) // 2
    quantile = np.interp(np.linspace(0, 1, 2 * NODES), cumulative(mass[first:]), squares[first:])
    spread = np.array([1, eta**2]) / mass.sum()
    return struct(
        "EnergyTable", eta=eta, normalization=spread, loss=loss, quantile=quantile.reshape(2, -1)
    )


@cache
def _points() -> tuple[Floats, Floats]:
    """Points of the square and their weights, crowded where GGX's long tail loses the energy."""
    u: Floats = _core.sample_2d(0, np.arange(_SAMPLES), 0)
    return np.column_stack([1 - u[:, 0] ** 2, u[:, 1]]), u[:, 0] / u[:, 0].sum()


@cache
def _incoming() -> NDArray[np.float32]:
    """(NODES, _SAMPLES, 3)."""
    cosines = np.maximum(_ROOTS**2, 1e-4)
    directions = np.column_stack([np.sqrt(1 - cosines**2), 0 * cosines, cosines])
    return np.repeat(directions[:, None].astype(np.float32), _SAMPLES, axis=1)


def _scatter(kind: int, alpha: float, eta: float, fresnel: float = -1) -> NDArray[Any]:
    """Single scattering from each node. `fresnel` is -1 to reflect, or 1 to refract."""
    numbers = np.full((NODES, _SAMPLES, 6), -1, np.float32)
    numbers[..., :2], numbers[..., 2] = _points()[0], fresnel
    lobe = (kind, alpha, eta, struct("EnergyTable"))
    return _core.bsdf_sample(lobe, _incoming(), numbers).reshape(NODES, _SAMPLES)


def _facet_cosines(reflected: NDArray[Any]) -> NDArray[np.float32]:
    cosines: NDArray[np.float32] = np.linalg.norm(_incoming() + reflected["wi"], axis=-1) / 2
    return np.minimum(cosines, 1)
