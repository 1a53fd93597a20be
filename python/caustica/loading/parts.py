"""A file's triangles and material, as meshes that each have one of our materials."""

from __future__ import annotations

import dataclasses
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..base.values import MAX_STRENGTH, MIN_LENGTH, Floats, Vector
from ..geometry.mesh import Mesh, unit_rows, vertex_normals
from ..scene.scene import Object
from ..shading.materials import MAX_IOR, Diffuse, Emitter, Glass, Material, Mirror, Plastic
from ..shading.textures import NormalMap, Texture
from ..spectra.color import rgb_to_spectrum
from ..spectra.dispersion import Abbe
from ..spectra.spectrum import Spectrum
from .geometry import Geometry, border, mean_chord, wall
from .maps import Textures, painted, tile, transformed
from .surface import WHITE, Kind, Surface, divided, sampled

_WALL = 1e-3  # the thickness of thin glass, over its size
_DARKEST = 1e-6  # stands in for a transmittance of 0


class Part(NamedTuple):
    mesh: Mesh
    material: Material
    #: For glass: colours that white light turns into, over a length of the mesh and over metres.
    tints: tuple[tuple[Vector, float], tuple[Vector, float]] | None = None

    def placed(self, matrix: Floats, name: str | None) -> list[Object]:
        """The object under a 3 x 4 affine; none if that leaves it no area."""
        if not np.isfinite(matrix).all():
            raise ValueError("a transform is not finite")
        mesh, material = self.mesh, self.material
        stretch = np.linalg.svd(matrix[:, :3], compute_uv=False)
        if stretch[1] < MIN_LENGTH:
            return []
        if stretch[2] < MIN_LENGTH:  # flattened, which an instance cannot be
            mesh = Mesh(mesh.vertices @ matrix[:, :3].T + matrix[:, 3], mesh.faces, uv=mesh.uv)
        else:
            mesh = mesh._moved(matrix)
        if self.tints and isinstance(material, Glass):
            (color, depth), volume = self.tints
            depth = float(
                f"{depth * stretch[1]:.6g}"
            )  # rounded, so that instances share a material
            material = _tinted(material, (color, depth), volume)
        return [Object(mesh, material, name)]


def _tinted(glass: Glass, *tints: tuple[Vector, float]) -> Glass:
    return Glass(glass.ior, glass.roughness, _absorption(*tints), normal_map=glass.normal_map)


@lru_cache(maxsize=256)
def _absorption(*tints: tuple[Vector, float]) -> float | Spectrum:
    """Beer's law, by wavelength and not by channel, so that each colour comes out as given."""
    if all(min(color) == max(color) for color, _ in tints):
        return sum(math.log(1 / max(color[0], _DARKEST)) / depth for color, depth in tints)
    spectra = [(rgb_to_spectrum(color), depth) for color, depth in tints]
    total = sum(np.log(1 / s.values.clip(_DARKEST, 1)) / depth for s, depth in spectra)
    return Spectrum(spectra[0][0].wavelength_nm, total)


class Builder:
    """Makes the parts of one model, and notes what they lose."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        self._textures = Textures()

    def parts(self, geometry: Geometry, surface: Surface) -> list[Part]:
        if not geometry.areas.any():
            return []
        maps = {name: m for name, m in surface.maps.items() if m.uv in geometry.data}
        if len(maps) < len(surface.maps):
            self.notes.append("Textures are left out on meshes with no texture coordinates.")
        surface = dataclasses.replace(surface, maps=maps)
        pieces = divided(surface, geometry)
        if len(pieces) > 1:
            self.notes.append("Meshes are cut up where a texture makes holes or changes material.")
        pieces = {k: piece for k, piece in pieces.items() if k != Kind.HOLE and piece.areas.any()}
        glass = pieces.get(Kind.GLASS) if surface.solid and len(pieces) > 1 else None
        if glass and glass.areas.sum() > geometry.areas.sum() / 2:  # it stays whole, under the rest
            pieces = {k: _lifted(piece, geometry) for k, piece in pieces.items()}
            pieces[Kind.GLASS] = geometry
        return [
            part for kind, piece in pieces.items() for part in self._parts(kind, piece, surface)
        ]

    def _parts(self, kind: Kind, geometry: Geometry, surface: Surface) -> list[Part]:
        if kind == Kind.EMITTER:
            return self._emitters(geometry, surface)
        samples = sampled(surface, geometry)
        if samples.mean("emission").any():
            self.notes.append("Faint emission is left out, because an emitter reflects nothing.")
        for name, word in (("metallic", "metal"), ("transmission", "glass")):
            if 0.1 < samples.mean(name)[0] < 0.9:
                self.notes.append(f"A surface that is partly {word} becomes all {word} or none.")
        if "roughness" in surface.maps and surface.roughness:
            self.notes.append("Roughness textures are replaced by their mean.")
        alpha = min(float(samples.mean("roughness")[0]), 1) ** 2
        if kind == Kind.GLASS:
            return [
                self._glass(geometry, surface, alpha, _triple(samples.mean("color").clip(0, 1)))
            ]

        mesh, color, normal_map = self._dressed(geometry, surface, "color")
        if kind == Kind.METAL:
            return [Part(mesh, Mirror(color, alpha, normal_map=normal_map))]
        if surface.gloss == 0 or surface.ior == 1:
            return [Part(mesh, Diffuse(color, normal_map=normal_map))]
        ior = surface.ior
        if surface.gloss != 1:  # the index that has the scaled reflectance head on
            amplitude = min((ior - 1) / (ior + 1) * math.sqrt(surface.gloss), 0.99)
            ior = min((1 + amplitude) / (1 - amplitude), MAX_IOR)
        return [Part(mesh, Plastic(color, alpha, ior, normal_map=normal_map))]

    def _emitters(self, geometry: Geometry, surface: Surface) -> list[Part]:
        if any(surface.color):
            self.notes.append("Emitting surfaces reflect no light.")
        radiance = max(surface.emission)
        hue = _triple(np.divide(surface.emission, radiance))
        maps = {name: m for name, m in surface.maps.items() if name == "emission"}
        surface = dataclasses.replace(surface, emission=hue, maps=maps)
        is_sheet = surface.two_sided and len(border(geometry))
        sides = [geometry, geometry.reversed()] if is_sheet else [geometry]
        dressed = (self._dressed(side, surface, "emission") for side in sides)
        return [Part(mesh, Emitter(radiance, color)) for mesh, color, _ in dressed]

    def _glass(self, geometry: Geometry, surface: Surface, alpha: float, color: Vector) -> Part:
        size = min(np.ptp(geometry.data["position"], axis=0).max(), math.sqrt(geometry.areas.sum()))
        depth, volume = float(_WALL * size), surface.attenuation
        if not len(border(geometry)) if surface.solid is None else surface.solid:
            depth = max(mean_chord(geometry), depth)
            if color != WHITE:
                self.notes.append("The surface colour of solid glass becomes absorption within it.")
        else:
            geometry, volume = wall(geometry, depth), (WHITE, 1)
            self.notes.append("Thin glass is given a wall a thousandth of its size thick.")
        if "color" in surface.maps or "color" in geometry.data:
            self.notes.append("Colours that vary over glass are replaced by their mean.")
        mesh, _, normal_map = self._dressed(geometry, surface, None)
        ior = Abbe(surface.ior, 20 / surface.dispersion) if surface.dispersion else surface.ior
        return Part(mesh, Glass(ior, alpha, normal_map=normal_map), ((color, depth), volume))

    def _dressed(
        self, geometry: Geometry, surface: Surface, field: str | None
    ) -> tuple[Mesh, Vector | Texture, NormalMap | None]:
        """The mesh with its one set of uv, the colour in `field`, and the normal map."""
        factor: Vector = getattr(surface, field) if field else WHITE
        tiles = {n: tile(m, geometry) for n, m in surface.maps.items() if n in (field, "normal")}
        uv, texture, normal_map = geometry.data.get("uv0"), None, None
        if field == "color" and field in geometry.data:
            colors = geometry.data[field]
            varies = np.ptp(colors, axis=0).max() > 1 / 512
            if varies and not tiles:
                geometry, uv, texture = painted(geometry, factor)
            elif varies:
                self.notes.append("Vertex colours on textured meshes are replaced by their mean.")
            factor = _triple(colors.mean(axis=0).clip(0, 1) * factor)
        if tiles:
            main = tiles.get(field or "") or tiles["normal"]
            uv = transformed(geometry.data[main.source.uv], main.transform)
            if not all(image.is_exact for image in tiles.values()):
                self.notes.append("Clamped textures repeat, far beyond their edges.")
            if field in tiles:
                texture = self._textures.color(
                    main, factor, 1 if field == "color" else MAX_STRENGTH
                )
            if "normal" in tiles:
                normal_map = self._textures.normals(tiles["normal"], surface.bumpiness, main)
                if normal_map is None:
                    self.notes.append("Normal maps laid out unlike the colour's are left out.")
        mesh = Mesh(geometry.data["position"], geometry.faces, geometry.data.get("normal"), uv)
        return mesh, texture or factor, normal_map


def _lifted(piece: Geometry, whole: Geometry) -> Geometry:
    """Just clear of the glass, so that it is lit through air."""
    points = piece.data["position"]
    normals = piece.data.get("normal")
    outward = vertex_normals(points, piece.faces) if normals is None else unit_rows(normals)
    gap = _WALL * np.ptp(whole.data["position"], axis=0).max() / 4
    return Geometry(piece.faces, {**piece.data, "position": points + gap * outward})


def _triple(values: Floats) -> Vector:
    r, g, b = values.tolist()
    return r, g, b
