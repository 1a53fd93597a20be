"""A file's textures, and how they become images that just repeat, as the renderer's do."""

from __future__ import annotations

import dataclasses
from functools import cache
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..base.values import Floats, Vector
from ..geometry.mesh import unit_rows
from ..imaging.tone_mapping import srgb_decode
from ..shading.textures import NormalMap, Texture
from .geometry import Geometry

Wrap: TypeAlias = Literal["repeat", "mirror", "clamp"]
Pixels: TypeAlias = NDArray[np.float32]

_SHARP_SIDE = 512  # an image that is not to be smoothed is enlarged towards this
_MAX_MARGIN = 1024  # texels added to each side of a clamped image


@dataclasses.dataclass(frozen=True, eq=False)
class Map:
    """Some channels of an image, laid over a mesh. Coordinates have v upward."""

    texels: NDArray[Any]  # (height, width, 4) codes or floats, shared between maps
    channels: tuple[int, ...] = (0, 1, 2)
    srgb: bool = False
    uv: str = "uv0"
    transform: Floats = dataclasses.field(default_factory=lambda: np.eye(3))  # of (u, v, 1)
    wrap: tuple[Wrap, Wrap] = ("repeat", "repeat")
    sharp: bool = False
    levels: tuple[float, float] = (0, 1)  # added to the values, and multiplying them

    def values(self, texels: NDArray[Any] | None = None) -> Pixels:
        """The linear values of some of its texels, or of all."""
        chosen = (self.texels if texels is None else texels)[..., self.channels]
        if chosen.dtype.kind == "u":
            chosen = _decoding(np.iinfo(chosen.dtype).max, self.srgb)[chosen]
        result: Pixels = np.nan_to_num(chosen, copy=False) * self.levels[1] + self.levels[0]
        return result

    def at(self, uv: Floats) -> Pixels:
        """The nearest texel's values."""
        height, width, _ = self.texels.shape
        u, v = np.moveaxis(transformed(uv, self.transform), -1, 0)
        rows, columns = _texel(1 - v, height, self.wrap[1]), _texel(u, width, self.wrap[0])
        return self.values(self.texels[rows, columns])


@cache
def _decoding(largest: int, srgb: bool) -> Pixels:
    signal = np.linspace(0, 1, largest + 1)
    return (srgb_decode(signal) if srgb else signal).astype(np.float32)


def _texel(t: Floats, count: int, wrap: Wrap) -> NDArray[np.int64]:
    t = {"repeat": t % 1, "mirror": 1 - np.abs(t % 2 - 1), "clamp": t}[wrap]
    return np.array(np.clip(np.nan_to_num(t) * count, 0, count - 1), dtype=np.int64)


def transformed(uv: Floats, transform: Floats) -> Floats:
    return uv @ transform[:2, :2].T + transform[:2, 2]


class Tile(NamedTuple):
    """A map with its wrapping drawn in, as texels added at the left, right, bottom and top."""

    source: Map
    margins: tuple[tuple[int, int], ...]
    transform: Floats  # from the mesh's coordinates to the tile's
    is_exact: bool

    @property
    def key(self) -> tuple[object, ...]:
        m = self.source
        return id(m.texels), m.srgb, m.levels, m.wrap, m.sharp, self.margins

    def pixels(self) -> Pixels:
        pixels, (across, up) = self.source.values(), self.margins
        for axis, margin, wrap in zip((1, 0), (across, up[::-1]), self.source.wrap, strict=True):
            widths = [margin if i == axis else (0, 0) for i in range(3)]
            if any(margin):
                pixels = np.pad(pixels, widths, "edge" if wrap == "clamp" else "symmetric")
        times = min(_SHARP_SIDE // max(pixels.shape[:2]), 16) if self.source.sharp else 1
        return pixels.repeat(times, axis=0).repeat(times, axis=1) if times > 1 else pixels


def tile(source: Map, geometry: Geometry) -> Tile:
    uv = transformed(geometry.data[source.uv], source.transform)
    margins, fit, is_exact = [], np.eye(3), True
    for axis, (wrap, count) in enumerate(zip(source.wrap, source.texels.shape[1::-1], strict=True)):
        beyond = max(-uv[:, axis].min(), uv[:, axis].max() - 1, 0) * count  # in texels
        margin = (0, 0)
        if wrap == "mirror" and beyond > 1:
            margin = (0, count)
        elif wrap != "repeat":  # a power of two, so that meshes tend to share a tile
            is_exact &= beyond < _MAX_MARGIN
            margin = (1 << int(min(beyond + 0.5, _MAX_MARGIN - 1)).bit_length(),) * 2
        margins.append(margin)
        fit[axis, [axis, 2]] = np.array([count, margin[0]]) / (count + sum(margin))
    return Tile(source, tuple(margins), fit @ source.transform, is_exact)


class Textures:
    """Makes each distinct texture of a model once."""

    def __init__(self) -> None:
        self._colors: dict[object, tuple[Tile, Texture]] = {}  # a kept tile keeps its id unique
        self._normals: dict[object, tuple[Tile, NormalMap]] = {}

    def color(self, image: Tile, factor: Vector, most: float) -> Texture:
        if (key := (image.key, factor, most)) not in self._colors:
            pixels = image.pixels() * np.array(factor, np.float32)
            self._colors[key] = image, Texture(np.clip(pixels, 0, most, out=pixels))
        return self._colors[key][1]

    def normals(self, image: Tile, strength: float, mesh: Tile) -> NormalMap | None:
        """For a mesh with the coordinates of another tile; None if they cannot be made to fit."""
        relative = np.eye(3)
        if image is not mesh:
            relative = image.transform @ np.linalg.pinv(mesh.transform)
        repeat = relative.diagonal()[:2].round(9)
        is_turned = np.abs(relative[[0, 1], [1, 0]]).max() > 1e-6
        if image.source.uv != mesh.source.uv or is_turned or repeat.min() <= 0:
            return None
        if (key := (image.key, strength, relative.round(9).tobytes())) not in self._normals:
            pixels = image.pixels()
            du, dv = relative[:2, 2] % 1 * pixels.shape[1::-1]
            pixels = np.roll(pixels, (round(dv), -round(du)), axis=(0, 1))
            if strength != 1:
                vectors = (2 * pixels.reshape(-1, 3) - 1) * np.array([strength, strength, 1])
                pixels = (0.5 + 0.5 * unit_rows(vectors)).astype(np.float32).reshape(pixels.shape)
            self._normals[key] = image, NormalMap(np.clip(pixels, 0, 1), repeat)
        return self._normals[key][1]


def painted(geometry: Geometry, factor: Vector) -> tuple[Geometry, Floats, Texture]:
    """Vertex colours as separate faces, their uv, and a texture with 2 x 2 texels for each.

    The fourth texel lies in the plane of the corners' three, so bilinear filtering is linear.
    """
    count = len(geometry.faces)
    side = int(np.ceil(np.sqrt(count)))
    a, b, c = geometry.data["color"][geometry.faces.T] * factor
    cells = np.zeros((side * side, 4, 3))
    cells[:count] = np.stack([a, b, c, b + c - a], axis=1).clip(0, 1)
    image = cells.reshape(side, side, 2, 2, 3).swapaxes(1, 2).reshape(2 * side, 2 * side, 3)
    row, column = np.divmod(np.arange(count), side)
    texels = 2 * np.column_stack([column, row])[:, None] + np.array([(0, 0), (1, 0), (0, 1)])
    data = {k: v[geometry.faces.ravel()] for k, v in geometry.data.items()}
    apart = Geometry(np.arange(3 * count).reshape(-1, 3), data)
    return apart, (texels.reshape(-1, 2) + 0.5) / (2 * side), Texture(image[::-1])
