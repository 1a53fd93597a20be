"""The pipeline's camera: any linear projection, including sheared and mirrored ones."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from caustica.base.values import Floats
from caustica.scene.camera import Camera

_MAX_SIDE = 1 << 16  # pixels; the rasteriser's limit


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """A perspective or orthographic projection onto a film of pixels.

    Film coordinates x and y are in pixels from the top left corner, so pixel centres are at
    half-integers. z is the linear depth along the view axis, in metres.

    Attributes
    ----------
    origin : (3,) ndarray
        Centre of projection; or, if orthographic, the film's top left corner.
    from_film : (3, 3) ndarray
        The world position is ``origin + from_film @ (x z, y z, z)``; or, if orthographic, ``origin
        + from_film @ (x, y, z)``.
    is_parallel : bool
        Whether it is orthographic.
    width, height : int
        In pixels, at most 65,536.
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
        """The projection of a `Camera`, without its aperture."""
        origins, directions = camera._projection()
        is_parallel = camera.extent is not None
        steps = (origins if is_parallel else directions)[1:]
        from_film = np.array([*steps, directions[0]]).T
        return cls(origins[0], from_film, is_parallel, camera.width, camera.height)

    @property
    def shape(self) -> tuple[int, int]:
        """(height, width), in pixels."""
        return self.height, self.width

    @cached_property
    def to_film(self) -> Floats:
        """The (3, 4) affine map from world space to homogeneous film coordinates."""
        linear = np.linalg.inv(self.from_film)
        return np.column_stack([linear, -linear @ self.origin])

    @cached_property
    def packed(self) -> NDArray[np.float32]:
        """The shaders' `Viewpoint`, as float32: see csrc/raster/viewpoint.h."""
        matrices = *self.to_film[:, :3].flat, *self.from_film.T.flat
        return np.array([*self.origin, *matrices, self.is_parallel, self.width, self.height], "f4")

    @property
    def eye(self) -> Floats:
        """The (3,) origin of the ray through the centre of the film."""
        return self.points(self.width / 2, self.height / 2, 0)

    def moved(self, matrix: Floats) -> Viewpoint:
        """Transformed by a (3, 4) affine `matrix`, which may mirror. Depths keep their old unit."""
        linear = matrix[:, :3]
        return replace(
            self, origin=linear @ self.origin + matrix[:, 3], from_film=linear @ self.from_film
        )

    def shifted(self, x: float, y: float) -> Viewpoint:
        """Offset so that each pixel sees what was `x` pixels to its right and `y` below it."""
        step = self.from_film @ (x, y, 0)
        if self.is_parallel:
            return replace(self, origin=self.origin + step)
        return replace(self, from_film=self.from_film + np.outer(step, (0, 0, 1)))

    def resized(self, width: int, height: int) -> Viewpoint:
        """The same frustum, at `width` × `height` pixels."""
        scale = self.width / width, self.height / height, 1
        return replace(self, from_film=self.from_film * scale, width=width, height=height)

    def scaled(self, share: float) -> Viewpoint:
        """The same frustum, with `share` times as many pixels along each side."""
        return self.resized(*(max(round(share * side), 1) for side in (self.width, self.height)))

    def places(self, points: ArrayLike) -> Floats:
        """Projects (..., 3) world positions to film (x, y, z). x and y are NaN unless z > 0."""
        film: Floats = (np.asarray(points) - self.origin) @ self.to_film[:, :3].T
        film[..., :2] /= np.where(
            film[..., 2:] > 0, 1 if self.is_parallel else film[..., 2:], np.nan
        )
        return film

    def points(self, x: ArrayLike, y: ArrayLike, z: ArrayLike) -> Floats:
        """Unprojects film coordinates, which broadcast together, to (..., 3) world positions."""
        w = 1 if self.is_parallel else z
        film = np.stack(np.broadcast_arrays(np.multiply(x, w), np.multiply(y, w), z), axis=-1)
        points: Floats = film @ self.from_film.T + self.origin
        return points

    def rays(self, x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        """(..., 3) origins and directions through film points. Directions have unit depth."""
        origins = self.points(x, y, 0)
        return origins, self.points(x, y, 1) - origins

    def pixel_width(self, z: ArrayLike) -> Floats:
        """Width of a pixel's footprint at depth `z`, in metres."""
        width: Floats = np.linalg.norm(self.from_film[:, 0]) * np.where(self.is_parallel, 1, z)
        return width
