"""A field together with the way in which rays are to find it."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..base.values import Floats, flag, instance, integer, length, number, unknown_name, value_type
from ..geometry.mesh import Mesh
from ..geometry.shapes import Shape, affine

if TYPE_CHECKING:
    from ._field import Field

_MARCHERS = {
    "segment": _core.MARCHER_SEGMENT,
    "sphere": _core.MARCHER_SPHERE,
    "relaxed": _core.MARCHER_RELAXED,
    "fixed": _core.MARCHER_FIXED,
}
_STEEPNESS_MARGIN = 1.1


@value_type
class Marched(Shape):
    """See `Field.marched`."""

    field: Field
    method: str
    proxy: bool | Mesh
    max_steps: int
    lipschitz: float | None
    relaxation: float
    step: float | None

    def __init__(
        self,
        field: Field,
        method: str,
        proxy: bool | Mesh,
        max_steps: int,
        lipschitz: float | None,
        relaxation: float,
        step: float | None,
    ) -> None:
        if instance("method", method, str) not in _MARCHERS:
            raise unknown_name("method", method, _MARCHERS)
        if not isinstance(proxy, Mesh | bool | np.bool_):
            raise TypeError(f"proxy must be True, False or a Mesh, not {type(proxy).__name__}")
        self._set(
            field=field,
            method=method,
            proxy=proxy if isinstance(proxy, Mesh) else flag("proxy", proxy),
            max_steps=integer("max_steps", max_steps, 1, 10**7),
            lipschitz=None if lipschitz is None else number("lipschitz", lipschitz, 1e-15, 1e15),
            relaxation=number("relaxation", relaxation, 1, 2),
            step=None if step is None else length("step", step),
        )
        if isinstance(proxy, Mesh):
            self._check_proxy(proxy)
        if not field._is_distance:
            field(self._scattered(4096))  # says where a formula gives NaN

    def _placement(self) -> tuple[Marched, Floats]:
        return self, affine(np.eye(3))

    def _check_proxy(self, proxy: Mesh) -> None:
        if not len(proxy.faces):
            raise ValueError("proxy must have faces")
        weights = np.random.default_rng(0).dirichlet((0.7,) * 3, max(65536 // len(proxy.faces), 4))
        points = (weights @ proxy.vertices[proxy.faces]).reshape(-1, 3)
        values = self.field(points)
        if values.min() < -self.field._space.band:
            place = points[values.argmin()].round(6).tolist()
            raise ValueError(f"proxy must lie outside the field, but cuts into it at {place}")
        points = self._scattered(1 << 15)
        inside = points[self.field(points) < 0][: max(2**19 // len(proxy.faces), 1)]
        windings = _winding_numbers(proxy.vertices[proxy.faces], inside)
        if (abs(windings) < 0.5).any():
            place = inside[abs(windings).argmin()].round(6).tolist()
            raise ValueError(f"proxy must enclose the field, but leaves out {place}")

    def _scattered(self, count: int) -> Floats:
        space = self.field._space
        return space.center + space.half * np.random.default_rng(0).uniform(-1, 1, (count, 3))

    @cached_property
    def _settings(self) -> dict[str, object]:
        """For the core's Field."""
        space, steepness = self.field._space, self.lipschitz or 1.0
        if self.method in ("sphere", "relaxed") and not self.lipschitz:
            steepest = np.linalg.norm(self.field.gradient(self._scattered(1 << 15)), axis=1).max()
            is_true = self.field._is_distance and steepest < 1.001
            steepness = 1 if is_true else _STEEPNESS_MARGIN * steepest or 1
        return space.cells | {
            "marcher": _MARCHERS[self.method],
            "max_steps": self.max_steps,
            "lipschitz": steepness,
            "relaxation": self.relaxation if self.method == "relaxed" else 1,
            "fixed_step": self.step or space.half.max() / 128,
            **({"octree_half_size": 0} if self.proxy is False else {}),
        }


def _winding_numbers(triangles: ArrayLike, points: Floats) -> Floats:
    """From each triangle's solid angle (Van Oosterom and Strackee 1983)."""
    corners = np.asarray(triangles) - points[:, None, None]
    corners /= np.linalg.norm(corners, axis=-1, keepdims=True) + 1e-300
    cosines = (corners * np.roll(corners, 1, axis=-2)).sum(axis=(-2, -1))
    turns: Floats = np.arctan2(np.linalg.det(corners), 1 + cosines).sum(axis=-1) / (2 * np.pi)
    return turns
