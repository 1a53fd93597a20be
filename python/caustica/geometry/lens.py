"""A singlet lens with analytic conic surfaces."""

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

_MAX_CONIC = 1e6  # a sanity limit on the magnitude of a conic constant
_APERTURE_TOLERANCE = 1e-12  # relative; lets a full hemisphere pass despite rounding
_THICKNESS_TOLERANCE = 1e-9  # relative; lets a knife edge pass despite rounding
_PROFILE_SAMPLES = 65  # radii at which the two surfaces are tested for intersection


@value_type
class Faces(Value):
    """The two surfaces of a lens in object space, where it fits the unit cylinder.

    Each row of `conics` is (vertex, a, b) of a surface a r² − 2 s + b s² = 0, with s = z − vertex.
    """

    conics: Floats

    def __init__(self, conics: Floats) -> None:
        self._set(conics=conics)


@value_type
class Lens(Shape):
    """A singlet lens with two analytic conic surfaces.

    The sag of a surface with radius of curvature R and conic constant K, at a distance r from the
    axis, is r² / (R (1 + √(1 − (1 + K) r² / R²))).

    Parameters
    ----------
    center : array_like, shape (3,)
        The point midway between the two vertices, in metres.
    r1, r2 : float or None
        The radii of curvature in metres, in the order that light along `axis` reaches the surfaces.
        A radius is positive if its centre of curvature lies further along the axis, so a biconvex
        lens has r1 > 0 > r2. None or inf is a flat surface.
    thickness : float
        The distance between the vertices, in metres.
    aperture : float
        The diameter in metres.
    axis : array_like, shape (3,), default (0, 0, 1)
        The direction of the optical axis.
    conic1, conic2 : float, default 0
        The conic constants: 0 is a sphere, −1 a paraboloid, and below −1 a hyperboloid.

    Raises
    ------
    ValueError
        If a surface is narrower than the aperture, or the surfaces intersect within it.
    """

    center: Vector
    r1: float
    r2: float
    thickness: float
    aperture: float
    axis: Vector
    conic1: float
    conic2: float
    _position_fields = ("center",)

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
            r1=_curvature_radius("r1", r1),
            r2=_curvature_radius("r2", r2),
            thickness=length("thickness", thickness),
            aperture=length("aperture", aperture),
            axis=direction("axis", axis),
            conic1=number("conic1", conic1, -_MAX_CONIC, _MAX_CONIC),
            conic2=number("conic2", conic2, -_MAX_CONIC, _MAX_CONIC),
        )
        for name, radius, conic in (("r1", self.r1, self.conic1), ("r2", self.r2, self.conic2)):
            if (1 + conic) * (self.aperture / 2 / radius) ** 2 > 1 + _APERTURE_TOLERANCE:
                diameter = 2 * abs(radius) / math.sqrt(1 + conic)
                raise ValueError(
                    f"aperture is {aperture:g}, but the face of {name} is only {diameter:g} across"
                )
        first, second = self._profiles(np.linspace(0, self.aperture / 2, _PROFILE_SAMPLES))
        if (overlap := (first - second).max()) > _THICKNESS_TOLERANCE * self.thickness:
            raise ValueError(
                f"the faces cross: thickness must be at least {self.thickness + overlap:.4g} "
                f"for an aperture of {aperture:g}"
            )

    def _profiles(self, r: Floats) -> list[Floats]:
        """The axial coordinate of each surface at the radii `r`, relative to `center`."""
        surfaces = (-0.5, self.r1, self.conic1), (0.5, self.r2, self.conic2)
        return [
            side * self.thickness
            + r * r / radius / (1 + np.sqrt(np.maximum(1 - (1 + conic) * (r / radius) ** 2, 0)))
            for side, radius, conic in surfaces
        ]

    def _placement(self) -> tuple[Faces, Floats]:
        radius = self.aperture / 2
        heights = np.array(self._profiles(np.array([0, radius])))
        middle, half_length = (heights.max() + heights.min()) / 2, np.ptp(heights) / 2
        curvature, conic = 1 / np.array([self.r1, self.r2]), np.array([self.conic1, self.conic2])
        conics = (
            (heights[:, 0] - middle) / half_length,
            curvature * radius**2 / half_length,
            curvature * (1 + conic) * half_length,
        )
        axes = axes_facing(self.axis, None)
        return Faces(np.column_stack(conics)), affine(
            axes.T * (radius, radius, half_length), self.center + middle * axes[2]
        )


def _curvature_radius(name: str, radius: float | None) -> float:
    if radius is None or (isinstance(radius, float | np.floating) and math.isinf(radius)):
        return math.inf
    if number(name, radius) == 0:
        raise ValueError(f"{name} must not be 0; for a flat face, pass None or inf")
    length(f"the size of {name}", abs(radius))
    return float(radius)
