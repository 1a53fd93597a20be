"""A lens with exact conic faces."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from ..base.values import (
    Floats,
    Value,
    Vector,
    axes_facing,
    direction,
    length,
    number,
    value_type,
    vector,
)
from .shapes import Shape, affine


@value_type
class Faces(Value):
    """A lens in its own space, within the unit cylinder: each face's Conic, as in tables.h."""

    conics: Floats

    def __init__(self, conics: Floats) -> None:
        self._set(conics=conics)


@value_type
class Lens(Shape):
    """Light along `axis` meets the face of radius `r1`, and then that of `r2`.

    A radius is positive where its centre lies further along the axis, so a biconvex lens has
    r1 > 0 > r2; `inf` or None is flat. `thickness` is on the axis, `center` is halfway through it,
    and `aperture` is the diameter. A face's sag is r² / (R (1 + √(1 − (1 + conic) r² / R²))).
    """

    center: Vector
    r1: float
    r2: float
    thickness: float
    aperture: float
    axis: Vector
    conic1: float
    conic2: float
    _points = ("center",)

    def __init__(
        self,
        center: ArrayLike,
        r1: float | None,
        r2: float | None,
        thickness: float,
        aperture: float,
        axis: ArrayLike = (0, 0, 1),
        conic1: float = 0,
        conic2: float = 0,
    ) -> None:
        self._set(
            center=vector("center", center),
            r1=_radius("r1", r1),
            r2=_radius("r2", r2),
            thickness=length("thickness", thickness),
            aperture=length("aperture", aperture),
            axis=direction("axis", axis),
            conic1=number("conic1", conic1, -1e6, 1e6),
            conic2=number("conic2", conic2, -1e6, 1e6),
        )
        for name, radius, conic in (("r1", self.r1, self.conic1), ("r2", self.r2, self.conic2)):
            if (1 + conic) * (self.aperture / 2 / radius) ** 2 > 1 + 1e-12:
                widest = 2 * abs(radius) / math.sqrt(1 + conic)
                raise ValueError(
                    f"aperture is {aperture:g}, but the face of {name} is only {widest:g} across"
                )
        first, second = self._heights(np.linspace(0, self.aperture / 2, 65))
        if (lack := (first - second).max()) > 1e-9 * self.thickness:
            raise ValueError(
                f"the faces cross: thickness must be at least {self.thickness + lack:.4g} "
                f"for an aperture of {aperture:g}"
            )

    def _heights(self, r: Floats) -> list[Floats]:
        """Of the two faces, along the axis from the centre."""
        faces = (-0.5, self.r1, self.conic1), (0.5, self.r2, self.conic2)
        return [
            side * self.thickness
            + r * r / radius / (1 + np.sqrt(np.maximum(1 - (1 + conic) * (r / radius) ** 2, 0)))
            for side, radius, conic in faces
        ]

    def _placement(self) -> tuple[Faces, Floats]:
        radius = self.aperture / 2
        heights = np.array(self._heights(np.array([0, radius])))
        middle, half = (heights.max() + heights.min()) / 2, np.ptp(heights) / 2
        curvature, conic = 1 / np.array([self.r1, self.r2]), np.array([self.conic1, self.conic2])
        conics = (
            (heights[:, 0] - middle) / half,
            curvature * radius**2 / half,
            curvature * (1 + conic) * half,
        )
        axes = axes_facing(self.axis, None)
        return Faces(np.column_stack(conics)), affine(
            axes.T * (radius, radius, half), self.center + middle * axes[2]
        )


def _radius(name: str, radius: float | None) -> float:
    if radius is None or (isinstance(radius, float | np.floating) and math.isinf(radius)):
        return math.inf
    if number(name, radius) == 0:
        raise ValueError(f"{name} must not be 0; for a flat face, pass None or inf")
    length(f"the size of {name}", abs(radius))
    return float(radius)
