"""The G-buffer: what is at each pixel of one layer, before any light."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from caustica.compile import Compiled
from caustica.rendering.aovs import hit_colors

from ..scene.world import World
from .shaders import run

if TYPE_CHECKING:
    from .raster import Raster

Image: TypeAlias = NDArray[np.float32]


@dataclass(eq=False, repr=False)
class GBuffer:
    """Arrays of (height, width) or (height, width, 3), in the world's coordinates. Where there is
    nothing, `object` and `material` are −1, `z` is infinite, and all but `toward` are zero.

    object, material: the scene's id, and a row of the world's finishes.
    z: the depth along the view's axis; for points that rays found, the distance along those.
    normal, true_normal: unit, and turned to the viewer's side; the first is for shading.
    toward: the unit direction to the viewer. is_front: 1 if that is the outside.
    uv, along_u, along_v: texture coordinates, and the metres moved for each unit of them.
    specular, grazing, ior: the reflectance head on, and 1 if that rises at a slant; or else the
        index beyond the surface over that before it, if it is not 0.
    clarity: 1 for glass and water, and 0 for what is opaque.
    reflected, reflectance: the mirror direction, or zero on a matt surface; and its weight. Both
        are set when the layer is lit.
    raster, weights: where it came from, and the weights of each triangle's second and third
        corners; None for points that rays found.
    """

    object: NDArray[np.int32]
    material: NDArray[np.int32]
    z: Image
    position: Image
    true_normal: Image
    toward: Image
    is_front: NDArray[np.int32]
    uv: Image
    along_u: Image
    along_v: Image
    normal: Image
    albedo: Image
    specular: Image
    emission: Image
    grazing: Image
    roughness: Image
    ior: Image
    clarity: Image
    reflected: Image | None = None
    reflectance: Image | None = None
    raster: Raster | None = None
    weights: Image | None = None
    is_clear: bool = False  # whether it is a layer of glass and water

    @property
    def shape(self) -> tuple[int, int]:
        height, width = self.object.shape
        return height, width

    @property
    def mask(self) -> NDArray[np.bool_]:
        """Where there is something."""
        return self.object >= 0

    def reshaped(self, shape: tuple[int, ...]) -> GBuffer:
        axes = self.object.ndim
        arrays: dict[str, Any] = {
            name: array.reshape(shape + array.shape[axes:])
            for name, array in vars(self).items()
            if isinstance(array, np.ndarray)
        }
        return replace(self, **arrays)

    def __repr__(self) -> str:
        size = " x ".join(map(str, self.object.shape[::-1]))
        return f"<GBuffer {size}{', clear' * self.is_clear}>"


PAINTED = ("normal", "albedo", "specular", "emission", "grazing", "roughness", "ior", "clarity")
GEOMETRY = (
    "object",
    "material",
    "z",
    "position",
    "true_normal",
    "toward",
    "is_front",
    "uv",
    "along_u",
    "along_v",
)


def painted(world: World, threads: int, *, textured: bool = True, **arrays: Any) -> GBuffer:
    """From the arrays of GEOMETRY, and `shape_normal`."""
    finishes = world.finishes
    tables: dict[str, Any] = {"finishes": finishes.table, "texels": finishes.texels}
    tables["textures"] = finishes.textures if textured else finishes.textures[:0]
    outputs = run("paint", arrays["object"].shape, arrays | tables, threads)
    geometry = {name: arrays[name] for name in GEOMETRY}
    return GBuffer(**geometry, **dict(zip(PAINTED, outputs, strict=True)))


def surfaces_hit(
    world: World, tables: Compiled, hits: NDArray[Any], directions: NDArray[Any], threads: int
) -> GBuffer:
    """From the core's hits, (height, width), of rays along unit `directions`."""
    finishes, is_hit = world.finishes, hits["object"] >= 0
    rows = np.array([-1, *(finishes.rows.get(m, -1) for m in tables.materials)], np.int32)
    material = rows[np.where(is_hit, hits["material"], 0)]
    is_front = np.einsum("...i,...i", hits["normal"], directions) < 0
    side = np.where(is_front, np.float32(1), np.float32(-1))[..., None]
    surfaces = painted(
        world,
        threads,
        textured=False,
        object=hits["object"].copy(),
        material=material,
        z=hits["t"].astype(np.float32),
        position=np.where(is_hit[..., None], hits["position"], 0).astype(np.float32),
        true_normal=hits["normal"] * side,
        shape_normal=hits["shading"] * side,
        toward=np.negative(directions, dtype=np.float32),
        is_front=is_front.astype(np.int32),
        uv=np.zeros((*hits.shape, 2), np.float32),
        along_u=np.zeros((*hits.shape, 3), np.float32),
        along_v=np.zeros((*hits.shape, 3), np.float32),
    )
    if (textured := np.append(finishes.is_textured, False)[material]).any():
        colors = hit_colors(tables, hits[textured])
        surfaces.albedo[textured] *= colors
        surfaces.specular[textured] *= colors
        surfaces.emission[textured] *= colors
    return surfaces
