"""Cameras: perspective, orthographic, and calibrated as in OpenCV."""

from __future__ import annotations

import copy
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..base.values import (
    Floats,
    Value,
    Vector,
    axes_facing,
    direction,
    finite_array,
    integer,
    length,
    number,
    value_type,
    vector,
)

MAX_SIDE = 1 << 15


class Projection(NamedTuple):
    """The ray at film position (x, y), in pixels from the top left corner, starts at
    `(1, x, y) @ origins` and runs along `(1, x, y) @ directions`, which is 1 long straight ahead.
    """

    origins: Floats
    directions: Floats


@value_type
class Camera(Value):
    """A perspective camera; `fov_deg` is the vertical field of view.

    With an `aperture`, the lens's diameter in metres, only things at `focus_distance` are sharp.
    That defaults to the distance of `target`.
    """

    eye: Vector
    target: Vector
    up: Vector
    fov_deg: float | None
    width: int
    height: int
    aperture: float
    focus_distance: float | None
    extent: float | None  # of an orthographic view
    K: Floats | None  # of a calibrated camera

    def __init__(
        self,
        eye: ArrayLike,
        target: ArrayLike,
        up: ArrayLike = (0, 0, 1),
        fov_deg: float = 40,
        width: int = 640,
        height: int = 360,
        *,
        aperture: float = 0,
        focus_distance: float | None = None,
    ) -> None:
        eye, target = vector("eye", eye), vector("target", target)
        if eye == target:
            raise ValueError(f"eye and target must differ, but are both {eye}")
        number("fov_deg", fov_deg, 0, above=True)
        self._set(
            eye=eye,
            target=target,
            up=direction("up", up),
            fov_deg=number("fov_deg", fov_deg, 1e-6, 179.9),
            width=integer("width", width, 1, MAX_SIDE),
            height=integer("height", height, 1, MAX_SIDE),
            aperture=number("aperture", aperture, 0) and length("aperture", aperture),
            focus_distance=None
            if focus_distance is None
            else length("focus_distance", focus_distance),
            extent=None,
            K=None,
        )

    @classmethod
    def orthographic(
        cls,
        eye: ArrayLike,
        target: ArrayLike,
        extent: float,
        up: ArrayLike = (0, 0, 1),
        width: int = 640,
        height: int = 360,
    ) -> Camera:
        """Parallel rays from the plane through `eye`; `extent` is the view's height in metres."""
        camera = cls(eye, target, up, width=width, height=height)
        camera._set(fov_deg=None, extent=length("extent", extent))
        return camera

    @classmethod
    def from_opencv(
        cls, K: ArrayLike, R: ArrayLike, t: ArrayLike, width: int, height: int
    ) -> Camera:
        """A world point p appears at `K @ (R @ p + t)`, with pixel centres on integers.

        `R` is a rotation matrix or a Rodrigues vector.
        """
        intrinsics, rotation = finite_array("K", K), _rotation(finite_array("R", R))
        if intrinsics.shape != (3, 3):
            raise ValueError(f"K must be 3 x 3, not shape {intrinsics.shape}")
        if intrinsics[2].tolist() != [0, 0, 1] or intrinsics[1, 0]:
            raise ValueError("K must be [[fx, skew, cx], [0, fy, cy], [0, 0, 1]]")
        vector("K's first row", intrinsics[0]), vector("K's second row", intrinsics[1])
        length("K's fx", intrinsics[0, 0]), length("K's fy", intrinsics[1, 1])
        eye = -rotation.T @ vector("t", finite_array("t", t).ravel())
        camera = cls(eye, eye + rotation[2], -rotation[1], width=width, height=height)
        camera._set(fov_deg=None, K=intrinsics)
        return camera

    def resized(self, width: int | None = None, height: int | None = None) -> Camera:
        """The same vertical view with other pixels. One side alone keeps the picture's shape."""
        if width is None:
            height = integer("height", self.height if height is None else height, 1, MAX_SIDE)
            width = max(round(height * self.width / self.height), 1)
        width = integer("width", width, 1, MAX_SIDE)
        height = max(round(width * self.height / self.width), 1) if height is None else height
        camera = copy.copy(self)
        camera._set(width=width, height=integer("height", height, 1, MAX_SIDE))
        if self.K is not None:  # about the middle of the picture
            zoom = camera.height / self.height
            x, y = (
                (np.array([width, height]) - 1) - zoom * (np.array([self.width, self.height]) - 1)
            ) / 2
            camera._set(
                K=finite_array("K", np.array([[zoom, 0, x], [0, zoom, y], [0, 0, 1]]) @ self.K)
            )
        return camera

    def rays(self) -> tuple[Floats, Floats]:
        """Origins and unit directions through the pixel centres, each (height, width, 3)."""
        x, y = np.arange(self.width)[:, None] + 0.5, np.arange(self.height)[:, None, None] + 0.5
        origins, directions = (m[0] + x * m[1] + y * m[2] for m in self._projection())
        return origins, directions / np.linalg.norm(directions, axis=-1, keepdims=True)

    def project(self, points: ArrayLike) -> Floats:
        """(..., 2): the column and row of each point, with pixel centres on integers.

        NaN for a point that is not in front of the camera.
        """
        points = finite_array("points", points)
        if points.shape[-1:] != (3,):
            raise ValueError(f"points must have shape (..., 3), not {points.shape}")
        origins, directions = self._projection()
        film = np.array([directions[0], *(origins if self.extent else directions)[1:]])
        place = np.einsum("...i,ij->...j", points - origins[0], np.linalg.inv(film))
        ahead = np.where(place[..., :1] > 0, 1 if self.extent else place[..., :1], np.nan)
        pixels: Floats = place[..., 1:] / ahead - 0.5
        return pixels

    def _axes(self) -> Floats:
        """Rows right, up and back."""
        return axes_facing(np.subtract(self.eye, self.target), self.up)

    def _projection(self) -> Projection:
        right, up, back = self._axes()
        if self.K is not None:
            to_film = self.K + np.array([[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]])
            x, y, corner = np.linalg.inv(to_film).T @ [right, -up, -back]
            return Projection(np.array([self.eye, 0 * x, 0 * y]), np.array([corner, x, y]))
        span = self.extent or 2 * math.tan(math.radians(self.fov_deg or 0) / 2)
        corner = (self.height * up - self.width * right) / 2
        film = np.array([corner, right, -up]) * span / self.height
        still = np.zeros((3, 3))
        origins, directions = (film, still) if self.extent else (still, film)
        origins[0] += self.eye
        directions[0] -= back
        return Projection(origins, directions)


def _rotation(given: Floats) -> Floats:
    if given.size == 3:
        (x, y, z), angle = vector("R", given.ravel()), math.hypot(*given.ravel())
        turn = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]) / (angle or 1)
        matrix: Floats = np.eye(3) + math.sin(angle) * turn + (1 - math.cos(angle)) * turn @ turn
        return matrix
    if given.shape != (3, 3):
        raise ValueError(f"R must be 3 x 3 or a Rodrigues vector, not shape {given.shape}")
    if (
        np.abs(given).max() > 2
        or np.abs(given @ given.T - np.eye(3)).max() > 1e-3
        or np.linalg.det(given) < 0
    ):
        raise ValueError("R must be a rotation: orthonormal, with a determinant of +1")
    return given
