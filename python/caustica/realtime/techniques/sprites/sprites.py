"""Sprites: flat, unlit images with alpha."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from caustica.base.values import (
    MAX_LENGTH,
    Floats,
    Value,
    Vector,
    axes_facing,
    direction,
    finite_array,
    instance,
    integer,
    lengths,
    number,
    unit,
    value_type,
)
from caustica.realtime.pipeline.shaders import Image
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.colors import rgb_of
from caustica.realtime.scene.epsilons import TINY64
from caustica.shading.textures import ImageLike, PlainColor, PlainColorLike, plain_color

from .compositing import QuadTechnique
from .quads import quad_inputs
from .sprite_sheets import Filter, atlas, cell_count, one_of, rgba_image

_MAX_TIME = 1e12  # seconds; keeps the frame number finite
_FRAME_ROUNDING = 1e-9  # frames, so that a time exactly on a frame's start is not rounded down
_INSET = 0.5  # texels, so that filtering does not read the neighbouring frames
_NO_DEPTH_WRITE = 2  # an alpha that no fragment reaches
_TIE_BREAK = 1e-12  # of the film's x axis, which orients an upright sprite seen from straight above


@value_type
class Sprite(Value):
    """A two-sided, unlit image with alpha, to be drawn by `Sprites`.

    Parameters
    ----------
    image : path or array_like
        Radiance: grey or RGB, with or without alpha. uint8 and uint16 arrays are sRGB-encoded, with
        linear alpha.
    position : (3,) or (n, 3) array_like, default (0, 0, 0)
        Centre in metres, or the centres of n instances.
    size : float or (float, float), default 1
        Width and height in metres; or the height alone, which keeps the aspect ratio.
    facing : {"camera", "upright"} or (3,) array_like, default "camera"
        Parallel to the film; rotated about `up` toward the eye; or a fixed normal.
    up : (3,) array_like, optional
        As for a `Rectangle`.
    tint : colour, default 1
        Factor on the colour.
    opacity : float, default 1
        Factor on alpha.
    filter : {"bilinear", "nearest"}, default "bilinear"
    columns, rows : int, default 1
        Layout of a sheet of animation frames, numbered row by row from the top left.
    frame : int, default 0
        The frame at time 0.
    frame_rate : float, default 12
        Frames per second. The animation loops.
    """

    image: Image
    position: Floats
    size: tuple[float, float]
    facing: Literal["camera", "upright"] | Vector
    up: Vector | None
    tint: PlainColor
    opacity: float
    filter: Filter
    columns: int
    rows: int
    frame: int
    frame_rate: float

    def __init__(
        self,
        image: ImageLike,
        position: ArrayLike = (0, 0, 0),
        size: ArrayLike = 1,
        *,
        facing: Literal["camera", "upright"] | ArrayLike = "camera",
        up: ArrayLike | None = None,
        tint: PlainColorLike = 1,
        opacity: float = 1,
        filter: Filter = "bilinear",
        columns: int = 1,
        rows: int = 1,
        frame: int = 0,
        frame_rate: float = 12,
    ) -> None:
        pixels, positions = rgba_image("image", image), finite_array("position", position)
        if positions.ndim not in (1, 2) or positions.shape[-1] != 3:
            raise ValueError(f"position must have shape (3,) or (n, 3), not {positions.shape}")
        if (np.abs(positions) > MAX_LENGTH).any():
            raise ValueError(f"position must be within {MAX_LENGTH:g} of the origin")
        columns = cell_count("columns", columns, pixels.shape[1])
        rows = cell_count("rows", rows, pixels.shape[0])
        width, height = lengths("size", size, 2)
        if np.ndim(size) == 0:
            width *= pixels.shape[1] / columns / (pixels.shape[0] / rows)
        self._set(
            image=pixels,
            position=positions,
            size=(width, height),
            facing=one_of("facing", facing, ("camera", "upright"))
            if isinstance(facing, str)
            else direction("facing", facing),
            up=None if up is None else direction("up", up),
            tint=plain_color("tint", tint),
            opacity=number("opacity", opacity, 0, 1),
            filter=one_of("filter", filter),
            columns=columns,
            rows=rows,
            frame=integer("frame", frame, 0, columns * rows - 1),
            frame_rate=number("frame_rate", frame_rate, -1e6, 1e6),
        )


class Sprites(QuadTechnique):
    """Draws depth-tested sprites, sorted by the depths of their centres and blended back to front.

    Parameters
    ----------
    *sprites : Sprite or iterable of Sprite
    alpha_test : float, optional
        If given, texels with at least this alpha are opaque, and the rest are discarded. The
        sprites then write depth, and need no sorting.
    """

    sprites: tuple[Sprite, ...]
    alpha_test: float | None

    def __init__(
        self, *sprites: Sprite | Iterable[Sprite], alpha_test: float | None = None
    ) -> None:
        groups = (
            item if isinstance(item, Iterable) and not isinstance(item, str) else [item]
            for item in sprites
        )
        if alpha_test is not None:
            alpha_test = number("alpha_test", alpha_test, 0, 1, above=True)
        flat = tuple(instance("each sprite", item, Sprite) for group in groups for item in group)
        self._set(sprites=flat, alpha_test=alpha_test)

    def __repr__(self) -> str:
        if len(self.sprites) < 2:
            return super().__repr__()
        return f"Sprites(<{len(self.sprites):,} sprites>, alpha_test={self.alpha_test})"

    @property
    def _depth_write_alpha(self) -> float:
        return _NO_DEPTH_WRITE if self.alpha_test is None else 0

    @cached_property
    def _batch(self) -> _Batch:
        return _Batch(self.sprites)

    def _inputs(self, view: View) -> dict[str, Any] | None:
        return self._batch.inputs(view, self.alpha_test or 0) if self.sprites else None


class _Batch:
    """Sprites as arrays, with a row for each instance."""

    def __init__(self, sprites: tuple[Sprite, ...]) -> None:
        counts = [sprite.position.size // 3 for sprite in sprites]

        def per_instance(values: ArrayLike) -> np.ndarray:
            return np.repeat(values, counts, axis=0)

        self.centers = np.concatenate([sprite.position.reshape(-1, 3) for sprite in sprites])
        self.sizes = per_instance([sprite.size for sprite in sprites])
        self.facings = per_instance(
            [s.facing if isinstance(s.facing, str) else "fixed" for s in sprites]
        )
        orientations = {
            key: _axes(*key) for key in {(sprite.facing, sprite.up) for sprite in sprites}
        }
        self.axes = per_instance([orientations[sprite.facing, sprite.up] for sprite in sprites])
        self.timing = per_instance([(s.frame, s.frame_rate, s.columns * s.rows) for s in sprites]).T
        self.texels, sheets = atlas([sprite.image for sprite in sprites])
        self.sheets = per_instance(sheets)
        self.styles = per_instance(
            [
                (*rgb_of(s.tint), s.opacity, s.filter == "bilinear", _INSET, s.columns, s.rows)
                for s in sprites
            ]
        )

    def inputs(self, view: View, alpha_test: float) -> dict[str, Any]:
        first, rate, count = self.timing
        frames = (
            first + np.floor(np.clip(view.time, -_MAX_TIME, _MAX_TIME) * rate + _FRAME_ROUNDING)
        ) % count
        right, up = (self._oriented_axes(view) * self.sizes[..., None]).swapaxes(0, 1)
        return quad_inputs(view, self.centers, right, up) | {
            "texels": self.texels,
            "sheets": self.sheets,
            "styles": np.c_[self.styles, frames],
            "grid": [[0]],
            "alpha_test": alpha_test,
        }

    def _oriented_axes(self, view: View) -> Floats:
        """(n, 2, 3) unit right and up vectors, for this view."""
        viewpoint, axes, is_upright = view.viewpoint, self.axes.copy(), self.facings == "upright"
        # Use the main view's up vector, so that a reflection in water is inverted.
        film = axes_facing(-viewpoint.to_film[2, :3], -view.main.from_film[:, 1])
        axes[self.facings == "camera"] = film[:2]
        toward = film[2] if viewpoint.is_parallel else viewpoint.eye - self.centers[is_upright]
        right = np.cross(axes[is_upright, 1], toward) + _TIE_BREAK * film[0]
        axes[is_upright, 0] = right / (np.linalg.norm(right, axis=1, keepdims=True) + TINY64)
        return axes


def _axes(facing: str | Vector, up: Vector | None) -> Floats:
    """The right and up vectors, as far as they are independent of the view."""
    if isinstance(facing, str):
        return np.array([np.zeros(3), unit(up or (0, 0, 1))])
    return axes_facing(facing, up)[:2]
