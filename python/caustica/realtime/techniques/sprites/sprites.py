"""Flat, unlit pictures with alpha."""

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
from caustica.realtime.pipeline.gbuffer import Image
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.colors import rgb_of
from caustica.shading.textures import ImageLike, PlainColor, PlainColorLike, plain_color

from .compositing import Painter
from .quads import quad_inputs
from .sprite_sheets import Filter, atlas, cell_count, one_of, rgba_image

_LATEST = 1e12  # seconds


@value_type
class Sprite(Value):
    """An image of radiance, with alpha, for `Sprites`. It is seen from both sides.

    image: a path, or an array of grey or RGB and perhaps alpha. uint8 and uint16 are sRGB codes.
    position: of its centre; or (n, 3), for many copies.
    size: its width and height in metres; or its height alone, to keep the image's shape.
    facing: "camera", to lie parallel to the film; "upright", to turn to the eye about `up`; or a
        fixed normal, with `up` as for a Rectangle.
    tint, opacity: factors on its colour and its alpha.
    columns, rows: of a sheet of frames, counted along the rows from the top left.
    frame, frame_rate: the frame at time 0, and how many pass in a second. They loop.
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
        pixels, places = rgba_image("image", image), finite_array("position", position)
        if places.ndim not in (1, 2) or places.shape[-1] != 3:
            raise ValueError(f"position must have shape (3,) or (n, 3), not {places.shape}")
        if (np.abs(places) > MAX_LENGTH).any():
            raise ValueError(f"position must be within {MAX_LENGTH:g} of the origin")
        columns = cell_count("columns", columns, pixels.shape[1])
        rows = cell_count("rows", rows, pixels.shape[0])
        width, height = lengths("size", size, 2)
        if np.ndim(size) == 0:
            width *= pixels.shape[1] / columns / (pixels.shape[0] / rows)
        self._set(
            image=pixels,
            position=places,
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


class Sprites(Painter):
    """Any number of sprites, hidden by what is in front of them. They are sorted by the depths of
    their centres, and blended from the back.

    alpha_test: if given, a texel is opaque where its alpha is at least this, and else is left out.
        They then write depth, and need no sorting.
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
    def _solid(self) -> float:
        return 2 if self.alpha_test is None else 0

    @cached_property
    def _batch(self) -> _Batch:
        return _Batch(self.sprites)

    def _inputs(self, view: View) -> dict[str, Any] | None:
        return self._batch.inputs(view, self.alpha_test or 0) if self.sprites else None


class _Batch:
    """Sprites as arrays, with a row for each copy."""

    def __init__(self, sprites: tuple[Sprite, ...]) -> None:
        counts = [sprite.position.size // 3 for sprite in sprites]

        def each(values: ArrayLike) -> np.ndarray:
            return np.repeat(values, counts, axis=0)

        self.centers = np.concatenate([sprite.position.reshape(-1, 3) for sprite in sprites])
        self.sizes = each([sprite.size for sprite in sprites])
        self.facings = each([s.facing if isinstance(s.facing, str) else "fixed" for s in sprites])
        ways = {way: _axes(*way) for way in {(sprite.facing, sprite.up) for sprite in sprites}}
        self.axes = each([ways[sprite.facing, sprite.up] for sprite in sprites])
        self.timing = each([(s.frame, s.frame_rate, s.columns * s.rows) for s in sprites]).T
        self.texels, sheets = atlas([sprite.image for sprite in sprites])
        self.sheets = each(sheets)
        # Half a texel of inset keeps a frame from its neighbours.
        self.looks = each(
            [
                (*rgb_of(s.tint), s.opacity, s.filter == "bilinear", 0.5, s.columns, s.rows)
                for s in sprites
            ]
        )

    def inputs(self, view: View, alpha_test: float) -> dict[str, Any]:
        first, rate, count = self.timing
        frames = (first + np.floor(np.clip(view.time, -_LATEST, _LATEST) * rate + 1e-9)) % count
        across, up = (self._turned(view) * self.sizes[..., None]).swapaxes(0, 1)
        return quad_inputs(view, self.centers, across, up) | {
            "texels": self.texels,
            "sheets": self.sheets,
            "looks": np.c_[self.looks, frames],
            "grid": [[0]],
            "alpha_test": alpha_test,
        }

    def _turned(self, view: View) -> Floats:
        """(n, 2, 3): unit vectors to the right and up."""
        viewpoint, axes, is_upright = view.viewpoint, self.axes.copy(), self.facings == "upright"
        # With the main view's up, a reflection in water is upside down.
        film = axes_facing(-viewpoint.to_film[2, :3], -view.main.from_film[:, 1])
        axes[self.facings == "camera"] = film[:2]
        toward = film[2] if viewpoint.is_parallel else viewpoint.eye - self.centers[is_upright]
        right = np.cross(axes[is_upright, 1], toward) + 1e-12 * film[0]  # even from straight above
        axes[is_upright, 0] = right / (np.linalg.norm(right, axis=1, keepdims=True) + 1e-300)
        return axes


def _axes(facing: str | Vector, up: Vector | None) -> Floats:
    """Right and up, as far as they are known before the view is."""
    if isinstance(facing, str):
        return np.array([np.zeros(3), unit(up or (0, 0, 1))])
    return axes_facing(facing, up)[:2]
