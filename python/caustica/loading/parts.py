"""Conversion of a file's mesh and PBR material to parts that each have one renderer material.

The notes become `Model.skipped`, which is part of a model's digest. Rewording one makes the stored
sweeps that use such a model stale.
"""

from __future__ import annotations

import dataclasses
import math
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from ..base.values import MAX_STRENGTH, MIN_LENGTH, Floats, Vector
from ..geometry.mesh import Mesh, normalize_rows, vertex_normals
from ..scene.scene import Object
from ..shading.materials import MAX_IOR, Diffuse, Emitter, Glass, Material, Mirror, Plastic
from ..shading.textures import NormalMap, Texture
from ..spectra.color import rgb_to_spectrum
from ..spectra.dispersion import Abbe
from ..spectra.spectrum import Spectrum
from .geometry import Geometry, boundary_edges, mean_chord, thin_shell
from .pbr import WHITE, MaterialKind, PbrMaterial, sample_material, split_by_kind
from .textures import TextureCache, bake_vertex_colors, pad_map, transform_uv

Tint: TypeAlias = tuple[Vector, float]  # an RGB transmittance, and the path length that gives it

_SHELL_THICKNESS = 1e-3  # of thin glass, relative to its size, so that it hardly displaces a ray
_DECAL_OFFSET = _SHELL_THICKNESS / 4  # of opaque faces above solid glass, relative to its size
_MIN_TRANSMITTANCE = 1e-6  # keeps the absorption coefficient finite
_MAX_AMPLITUDE = 0.99  # Fresnel amplitude reflectance; 1 would need an infinite index
_PURE_BLEND = 0.1  # a blend weight this near to 0 or 1 is rounded without a note
_UNIFORM_COLOR_RANGE = 1 / 512  # half an 8-bit step: vertex colours that vary less are constant
_ABBE_TIMES_DISPERSION = 20  # by the definition in KHR_materials_dispersion


class Part(NamedTuple):
    """A mesh in its own space with a renderer material, which may be instanced many times."""

    mesh: Mesh
    material: Material
    #: For glass only. The surface tint's length is in mesh units, and so scales with an instance;
    #: the volume tint's is in metres.
    tints: tuple[Tint, Tint] | None = None

    def instantiate(self, matrix: Floats, name: str | None) -> list[Object]:
        """The object under a 3 × 4 affine matrix, or no object if that leaves it no area."""
        if not np.isfinite(matrix).all():
            raise ValueError("a transform is not finite")
        mesh, material = self.mesh, self.material
        _, middle_scale, min_scale = np.linalg.svd(matrix[:, :3], compute_uv=False)
        if middle_scale < MIN_LENGTH:
            return []
        if min_scale < MIN_LENGTH:  # an instance's matrix must be invertible, so bake this one
            mesh = Mesh(mesh.vertices @ matrix[:, :3].T + matrix[:, 3], mesh.faces, uv=mesh.uv)
        else:
            mesh = mesh._transformed(matrix)
        if self.tints and isinstance(material, Glass):
            (color, length), volume_tint = self.tints
            length = float(f"{length * middle_scale:.6g}")  # so that instances share a material
            absorption = _absorption((color, length), volume_tint)
            material = Glass(
                material.ior, material.roughness, absorption, normal_map=material.normal_map
            )
        return [Object(mesh, material, name)]


@lru_cache(maxsize=256)
def _absorption(*tints: Tint) -> float | Spectrum:
    """The absorption coefficient in 1/m that gives all the tints together, by Beer-Lambert.

    The law is inverted for each wavelength, not each channel, so that a tint renders as given.
    """
    if all(min(color) == max(color) for color, _ in tints):
        return sum(math.log(1 / max(c[0], _MIN_TRANSMITTANCE)) / length for c, length in tints)
    spectra = [(rgb_to_spectrum(color), length) for color, length in tints]
    total = sum(np.log(1 / s.values.clip(_MIN_TRANSMITTANCE, 1)) / length for s, length in spectra)
    return Spectrum(spectra[0][0].wavelength_nm, total)


class PartBuilder:
    """Builds the parts of one model, and collects notes on what is approximated."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        self._textures = TextureCache()

    def build(self, geometry: Geometry, pbr: PbrMaterial) -> list[Part]:
        """The parts for one mesh and its material."""
        if not geometry.areas.any():
            return []
        maps = {name: m for name, m in pbr.maps.items() if m.uv_set in geometry.attributes}
        if len(maps) < len(pbr.maps):
            self.notes.append("Textures are left out on meshes with no texture coordinates.")
        pbr = dataclasses.replace(pbr, maps=maps)
        pieces = split_by_kind(pbr, geometry)
        if len(pieces) > 1:
            self.notes.append("Meshes are cut up where a texture makes holes or changes material.")
        pieces = {k: g for k, g in pieces.items() if k != MaterialKind.HOLE and g.areas.any()}
        glass = pieces.get(MaterialKind.GLASS) if pbr.solid and len(pieces) > 1 else None
        if glass and glass.areas.sum() > geometry.areas.sum() / 2:
            # A solid must stay closed. The other pieces lie over it, like a label on a bottle.
            pieces = {kind: _as_decal(piece, geometry) for kind, piece in pieces.items()}
            pieces[MaterialKind.GLASS] = geometry
        return [part for kind, piece in pieces.items() for part in self._convert(kind, piece, pbr)]

    def _convert(self, kind: MaterialKind, geometry: Geometry, pbr: PbrMaterial) -> list[Part]:
        if kind == MaterialKind.EMITTER:
            return self._emitters(geometry, pbr)
        samples = sample_material(pbr, geometry)
        if samples.mean("emission").any():
            self.notes.append("Faint emission is left out, because an emitter reflects nothing.")
        for name, word in (("metallic", "metal"), ("transmission", "glass")):
            if _PURE_BLEND < samples.mean(name)[0] < 1 - _PURE_BLEND:
                self.notes.append(f"A surface that is partly {word} becomes all {word} or none.")
        if "roughness" in pbr.maps and pbr.roughness:
            self.notes.append("Roughness textures are replaced by their mean.")
        ggx_alpha = min(float(samples.mean("roughness")[0]), 1) ** 2
        if kind == MaterialKind.GLASS:
            return [self._glass(geometry, pbr, ggx_alpha, _rgb(samples.mean("color").clip(0, 1)))]

        mesh, color, normal_map = self._textured_mesh(geometry, pbr, "color")
        if kind == MaterialKind.METAL:
            return [Part(mesh, Mirror(color, ggx_alpha, normal_map=normal_map))]
        if pbr.specular == 0 or pbr.ior == 1:
            return [Part(mesh, Diffuse(color, normal_map=normal_map))]
        ior = pbr.ior
        if pbr.specular != 1:  # solve for the index whose F0 is `specular` times the original's
            amplitude = min((ior - 1) / (ior + 1) * math.sqrt(pbr.specular), _MAX_AMPLITUDE)
            ior = min((1 + amplitude) / (1 - amplitude), MAX_IOR)
        return [Part(mesh, Plastic(color, ggx_alpha, ior, normal_map=normal_map))]

    def _emitters(self, geometry: Geometry, pbr: PbrMaterial) -> list[Part]:
        """An Emitter is one-sided, so a two-sided open surface becomes two parts."""
        if any(pbr.color):
            self.notes.append("Emitting surfaces reflect no light.")
        radiance = max(pbr.emission)
        maps = {name: m for name, m in pbr.maps.items() if name == "emission"}
        pbr = dataclasses.replace(pbr, emission=_rgb(np.divide(pbr.emission, radiance)), maps=maps)
        needs_back = pbr.two_sided and len(boundary_edges(geometry))
        sides = [geometry, geometry.flipped()] if needs_back else [geometry]
        textured = (self._textured_mesh(side, pbr, "emission") for side in sides)
        return [Part(mesh, Emitter(radiance, color)) for mesh, color, _ in textured]

    def _glass(self, geometry: Geometry, pbr: PbrMaterial, ggx_alpha: float, color: Vector) -> Part:
        """Glass has no surface colour, so `color` becomes absorption over a typical path length."""
        extent = np.ptp(geometry.positions, axis=0).max()
        length = float(_SHELL_THICKNESS * min(extent, math.sqrt(geometry.areas.sum())))
        volume_tint = pbr.attenuation
        is_solid = not len(boundary_edges(geometry)) if pbr.solid is None else pbr.solid
        if is_solid:
            length = max(mean_chord(geometry), length)
            if color != WHITE:
                self.notes.append("The surface colour of solid glass becomes absorption within it.")
        else:
            geometry, volume_tint = thin_shell(geometry, length), (WHITE, 1)
            self.notes.append("Thin glass is given a wall a thousandth of its size thick.")
        if "color" in pbr.maps or "color" in geometry.attributes:
            self.notes.append("Colours that vary over glass are replaced by their mean.")
        mesh, _, normal_map = self._textured_mesh(geometry, pbr, None)
        ior = Abbe(pbr.ior, _ABBE_TIMES_DISPERSION / pbr.dispersion) if pbr.dispersion else pbr.ior
        glass = Glass(ior, ggx_alpha, normal_map=normal_map)
        return Part(mesh, glass, ((color, length), volume_tint))

    def _textured_mesh(
        self, geometry: Geometry, pbr: PbrMaterial, field: str | None
    ) -> tuple[Mesh, Vector | Texture, NormalMap | None]:
        """The mesh with a single uv set, the colour or texture of `field`, and the normal map."""
        factor: Vector = getattr(pbr, field) if field else WHITE
        padded = {n: pad_map(m, geometry) for n, m in pbr.maps.items() if n in (field, "normal")}
        uv, texture, normal_map = geometry.attributes.get("uv0"), None, None
        if field == "color" and field in geometry.attributes:
            colors = geometry.attributes[field]
            varies = np.ptp(colors, axis=0).max() > _UNIFORM_COLOR_RANGE
            if varies and not padded:
                geometry, uv, texture = bake_vertex_colors(geometry, factor)
            elif varies:
                self.notes.append("Vertex colours on textured meshes are replaced by their mean.")
            factor = _rgb(colors.mean(axis=0).clip(0, 1) * factor)
        if padded:
            primary = padded.get(field or "") or padded["normal"]
            uv = transform_uv(geometry.attributes[primary.source.uv_set], primary.transform)
            if not all(image.is_exact for image in padded.values()):
                self.notes.append("Clamped textures repeat, far beyond their edges.")
            if field in padded:
                maximum = 1 if field == "color" else MAX_STRENGTH
                texture = self._textures.color(primary, factor, maximum)
            if "normal" in padded:
                normal_map = self._textures.normal_map(padded["normal"], pbr.normal_scale, primary)
                if normal_map is None:
                    self.notes.append("Normal maps laid out unlike the colour's are left out.")
        faces, attributes = geometry
        mesh = Mesh(attributes["position"], faces, attributes.get("normal"), uv)
        return mesh, texture or factor, normal_map


def _as_decal(piece: Geometry, solid: Geometry) -> Geometry:
    """Offsets a piece of a glass solid's surface along its normals, so that it is lit from air."""
    points, normals = piece.positions, piece.attributes.get("normal")
    outward = vertex_normals(points, piece.faces) if normals is None else normalize_rows(normals)
    offset = _DECAL_OFFSET * np.ptp(solid.positions, axis=0).max()
    return Geometry(piece.faces, {**piece.attributes, "position": points + offset * outward})


def _rgb(values: Floats) -> Vector:
    r, g, b = values.tolist()
    return r, g, b
