"""A file's material in the terms of glTF, and which of our kinds it is at each face."""

from __future__ import annotations

import dataclasses
import enum
from functools import cache
from typing import NamedTuple

import numpy as np

from ..base.values import Floats, Vector
from .geometry import Geometry, Ints, joined
from .maps import Map

WHITE: Vector = (1.0, 1.0, 1.0)
BLACK: Vector = (0.0, 0.0, 0.0)
SEE_THROUGH = 0.8  # a blended surface with less alpha than this is glass

_LEVELS = 6  # times that a face may be quartered along the edge between two kinds
_EXTRA_FACES = 100_000
_BATCH = 1 << 16  # faces judged at once


class Kind(enum.IntEnum):
    COATED = 0
    METAL = 1
    GLASS = 2
    EMITTER = 3
    HOLE = 4


@dataclasses.dataclass(frozen=True, eq=False)
class Surface:
    """Each of `maps` multiplies the field of its name; "normal" is scaled by `bumpiness`."""

    color: Vector = WHITE
    alpha: float = 1
    metallic: float = 0
    roughness: float = 1  # perceptual: the root of GGX's alpha
    transmission: float = 0
    emission: Vector = BLACK  # W/(m² sr)
    maps: dict[str, Map] = dataclasses.field(default_factory=dict)
    bumpiness: float = 1
    cutoff: float = 0  # there is a hole wherever alpha is less
    ior: float = 1.5
    gloss: float = 1  # multiplies the coat's reflectance
    dispersion: float = 0  # 20 over the Abbe number
    solid: bool | None = False  # whether glass fills the mesh; None is "if it is closed"
    attenuation: tuple[Vector, float] = (WHITE, 1)  # what is left of white after this many metres
    two_sided: bool = False  # for emission
    ambient: float = 1  # the radiance of a white surface nearby, which emission is judged against

    def blended(self) -> Surface:
        """The nearest thing to mixing it with what lies behind, in proportion to alpha."""
        alphas = self.alpha * (self.maps["alpha"].values() if "alpha" in self.maps else np.ones(1))
        if alphas.max() >= SEE_THROUGH or not alphas.any():
            return dataclasses.replace(self, cutoff=0.5)
        if self.transmission >= 0.5:
            return self
        alpha, maps = float(alphas.mean()), dict(self.maps)
        color = np.array(self.color)
        if "color" in maps:
            color *= maps.pop("color").values().mean(axis=(0, 1), dtype=np.float64)
        r, g, b = (1 - alpha + alpha * color).tolist()
        maps.pop("transmission", None)
        return dataclasses.replace(  # roughness would blur what is meant to show through
            self, color=(r, g, b), transmission=1, metallic=0, roughness=0, maps=maps
        )


class Samples(NamedTuple):
    """The same few points on each of some faces."""

    surface: Surface
    geometry: Geometry
    points: int

    def __call__(self, name: str) -> Floats:
        """A field's values, in a shape that broadcasts to (faces, points, channels)."""
        values: Floats = np.array(getattr(self.surface, name), dtype=np.float64).reshape(1, 1, -1)
        faces, data = self.geometry
        if values.any() and (image := self.surface.maps.get(name)):
            values = values * image.at(_spread(self.points) @ data[image.uv][faces])
        if name in data:
            values = values * (_spread(self.points) @ data[name][faces])
        return values

    def mean(self, name: str) -> Floats:
        """Over the area."""
        values = self(name).mean(axis=1)
        return values[0] if len(values) == 1 else np.average(values, 0, self.geometry.areas)

    def kinds(self) -> Ints:
        """In a shape that broadcasts to (faces, points)."""
        kind = np.where(self("transmission") >= 0.5, Kind.GLASS, Kind.COATED)
        kind = np.where(self("metallic") >= 0.5, Kind.METAL, kind)
        if any(self.surface.emission):  # an emitter reflects nothing, so the greater part wins
            reflected = np.maximum(self("color").max(axis=2), 0.04) * self.surface.ambient
            shines = self("emission").max(axis=2) >= reflected / 2
            kind = np.where(shines[..., None], Kind.EMITTER, kind)
        if self.surface.cutoff:
            kind = np.where(self("alpha") < self.surface.cutoff, Kind.HOLE, kind)
        return kind[..., 0]


def sampled(surface: Surface, geometry: Geometry) -> Samples:
    """With more points on each face where there are few faces."""
    return Samples(surface, geometry, int(np.clip(2**15 // len(geometry.faces), 6, 256)))


@cache
def _spread(count: int) -> Floats:
    """Weights of a triangle's corners, for points that cover it evenly: a golden-ratio lattice."""
    along, across = (
        np.sqrt((np.arange(count) + 0.5) / count),
        (np.arange(count) * 0.618034 + 0.5) % 1,
    )
    return np.column_stack([1 - along, along * across, along * (1 - across)])


def divided(surface: Surface, geometry: Geometry) -> dict[Kind, Geometry]:
    """The faces of each kind. Those that maps make several kinds are cut smaller."""
    uniform = Samples(surface, geometry._replace(faces=geometry.faces[:2]), 2).kinds()
    if uniform.size == 1:
        return {Kind(uniform.item()): geometry}
    pieces: dict[Kind, list[Geometry]] = {}
    rest, budget = geometry, _EXTRA_FACES
    for level in range(_LEVELS + 1):
        count = sampled(surface, rest).points
        votes = np.concatenate(
            [
                _votes(Samples(surface, rest._replace(faces=rest.faces[i : i + _BATCH]), count))
                for i in range(0, len(rest.faces), _BATCH)
            ]
        )
        mixed = votes.max(axis=1) < count
        budget -= 3 * int(mixed.sum())
        mixed &= level < _LEVELS and budget >= 0
        for kind in Kind:
            if (chosen := ~mixed & (votes.argmax(axis=1) == kind)).any():
                pieces.setdefault(kind, []).append(rest.select(chosen))
        if not mixed.any():
            break
        rest = rest.select(mixed).quartered()
    return {k: joined(pieces[k]) if len(pieces) > 1 else geometry for k in sorted(pieces)}


def _votes(samples: Samples) -> Ints:
    """(faces, kinds): how many of its points are of each."""
    votes: Ints = (samples.kinds()[..., None] == np.arange(len(Kind))).sum(axis=1)
    return votes
