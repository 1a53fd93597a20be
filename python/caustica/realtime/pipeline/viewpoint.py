"""Cameras as the pipeline uses them: any linear film, even a mirrored one."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from caustica.base.values import Floats
from caustica.scene.camera import Camera

_MAX_SIDE = 1 << 16


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """On its film, x and y are in pixels from the top left corner, so a pixel's centre is at a
    half; z is the depth in metres along the view's axis.

    from_film: (3, 3). A point is `origin + from_film @ (x z, y z, z)`; or if the view is parallel,
        `origin + from_film @ (x, y, z)`.
    """

    origin: Floats
    from_film: Floats
    is_parallel: bool
    width: int
    height: int

    def __post_init__(self) -> None:
        if max(self.width, self.height) > _MAX_SIDE:
            size = f"{self.width:,} × {self.height:,}"
            raise ValueError(f"a pass of {size} is too large: a side is at most {_MAX_SIDE:,}")

    @classmethod
    def of(cls, camera: Camera) -> Viewpoint:
        origins, directions = camera._projection()
        is_parallel = camera.extent is not None
        steps = (origins if is_parallel else directions)[1:]
        from_film = np.array([*steps, directions[0]]).T
        return cls(origins[0], from_film, is_parallel, camera.width, camera.height)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @cached_property
    def to_film(self) -> Floats:
        """(3, 4), from the world."""
        linear = np.linalg.inv(self.from_film)
        return np.column_stack([linear, -linear @ self.origin])

    @cached_property
    def packed(self) -> NDArray[np.float32]:
        """For shaders: see csrc/realtime/viewpoint.h."""
        matrices = *self.to_film[:, :3].flat, *self.from_film.T.flat
        return np.array([*self.origin, *matrices, self.is_parallel, self.width, self.height], "f4")

    @property
    def eye(self) -> Floats:
        """Where the ray through the middle of the film starts."""
        return self.points(self.width / 2, self.height / 2, 0)

    def moved(self, matrix: Floats) -> Viewpoint:
        """By a (3, 4) affine, which may mirror. Its depths stay those of the view before."""
        linear = matrix[:, :3]
        return replace(
            self, origin=linear @ self.origin + matrix[:, 3], from_film=linear @ self.from_film
        )

    def shifted(self, x: float, y: float) -> Viewpoint:
        """Each pixel then sees what was so many pixels to its right and below."""
        step = self.from_film @ (x, y, 0)
        if self.is_parallel:
            return replace(self, origin=self.origin + step)
        return replace(self, from_film=self.from_film + np.outer(step, (0, 0, 1)))

    def resized(self, width: int, height: int) -> Viewpoint:
        """The same view with other pixels."""
        scale = self.width / width, self.height / height, 1
        return replace(self, from_film=self.from_film * scale, width=width, height=height)

    def scaled(self, share: float) -> Viewpoint:
        """The same view with that share of the pixels along each side."""
        return self.resized(*(max(round(share * side), 1) for side in (self.width, self.height)))

    def places(self, points: ArrayLike) -> Floats:
        """(..., 3): x, y and z. The first two are NaN unless z is positive."""
        film: Floats = (np.asarray(points) - self.origin) @ self.to_film[:, :3].T
        film[..., :2] /= np.where(
            film[..., 2:] > 0, 1 if self.is_parallel else film[..., 2:], np.nan
        )
        return film

    def points(self, x: ArrayLike, y: ArrayLike, z: ArrayLike) -> Floats:
        """(..., 3), in the world. The three broadcast."""
        zoom = 1 if self.is_parallel else z
        film = np.stack(np.broadcast_arrays(np.multiply(x, zoom), np.multiply(y, zoom), z), axis=-1)
        points: Floats = film @ self.from_film.T + self.origin
        return points

    def rays(self, x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        """Origins, and directions that advance by a depth of 1."""
        origins = self.points(x, y, 0)
        return origins, self.points(x, y, 1) - origins

    def pixel_width(self, z: ArrayLike) -> Floats:
        """In metres, at a depth."""
        width: Floats = np.linalg.norm(self.from_film[:, 0]) * np.where(self.is_parallel, 1, z)
        return width
