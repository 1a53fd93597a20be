"""The materials and textures of a glTF file."""

from __future__ import annotations

import dataclasses
import math
import re
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...imaging.files import read_texels
from ...shading.materials import MAX_IOR
from ..maps import Map, Wrap
from ..surface import BLACK, WHITE, Surface
from .document import Document
from .entry import Entry

_WRAPS: dict[int, Wrap] = {10497: "repeat", 33648: "mirror", 33071: "clamp"}
_NEAREST = 9728
_SIGNATURES = {"png": rb"\x89PNG", "jpg": rb"\xff\xd8\xff", "webp": rb"(?s)RIFF....WEBP"}
_FLIP = np.array([[1.0, 0, 0], [0, -1, 1], [0, 0, 1]])  # between v downward and v upward
_RGB, _RED, _GREEN, _BLUE, _ALPHA = (0, 1, 2), (0,), (1,), (2,), (3,)
_MAX_DISPERSION = 20  # an Abbe number of 1, below which red light would have an index under 1


class Materials:
    """Converts each material when it is first used. `watts` are those in the file's lumen."""

    def __init__(self, document: Document, notes: list[str], watts: float, ambient: float) -> None:
        self._document, self._notes, self._watts, self._ambient = document, notes, watts, ambient
        self._default = Entry({})
        self._surfaces: dict[Entry, Surface] = {}
        self._images: dict[object, NDArray[Any] | None] = {}

    @property
    def any_emits(self) -> bool:
        return any(any(surface.emission) for surface in self._surfaces.values())

    def of(self, primitive: Entry) -> Surface:
        material = self._default
        if "material" in primitive:
            material = primitive.pick("material", self._document["materials"])
        if material not in self._surfaces:
            self._surfaces[material] = self._covering(material, self._surface(material))
        return self._surfaces[material]

    def _surface(self, material: Entry) -> Surface:
        pbr = material.child("pbrMetallicRoughness")
        clear, volume, specular, boost = (
            material.extension(f"KHR_materials_{name}")
            for name in ("transmission", "volume", "specular", "emissive_strength")
        )
        base, prefix = pbr, "baseColor"
        metallic, roughness = pbr.fraction("metallicFactor", 1), pbr.fraction("roughnessFactor", 1)
        gloss = specular.fraction("specularFactor", 1)
        tint = specular.color("specularColorFactor", high=1e3)
        if min(tint) < max(tint) or any(key.endswith("Texture") for key in specular.fields):
            self._notes.append("Specular colours and textures are left out.")
        if material.has_extension("KHR_materials_pbrSpecularGlossiness"):
            self._notes.append("Specular-glossiness materials are approximated.")
            base, prefix = material.extension("KHR_materials_pbrSpecularGlossiness"), "diffuse"
            pbr, metallic, roughness = self._default, 0, 1 - base.fraction("glossinessFactor", 1)
            if "specularGlossinessTexture" in base:
                roughness = max(roughness, 0.5)
        if material.has_extension("KHR_materials_unlit"):
            self._notes.append("Unlit materials become diffuse.")
            metallic = gloss = 0

        strength = boost.number("emissiveStrength", 1, 0) * self._watts
        r, g, b = (strength * c for c in material.color("emissiveFactor", BLACK, math.inf))
        transmission = clear.fraction("transmissionFactor", 0)
        is_opaque = material.text("alphaMode", "OPAQUE") == "OPAQUE"
        sources = {  # each field's texture, and whether it has any effect
            "color": (base, f"{prefix}Texture", _RGB, True),
            "alpha": (base, f"{prefix}Texture", _ALPHA, not is_opaque),
            "metallic": (pbr, "metallicRoughnessTexture", _BLUE, metallic),
            "roughness": (pbr, "metallicRoughnessTexture", _GREEN, roughness),
            "transmission": (clear, "transmissionTexture", _RED, transmission),
            "emission": (material, "emissiveTexture", _RGB, r or g or b),
            "normal": (material, "normalTexture", _RGB, True),
        }
        maps = {}
        for field, (owner, key, channels, matters) in sources.items():
            if matters and key in owner:
                if image := self._map(owner.child(key), channels, field in ("color", "emission")):
                    maps[field] = image
                elif field == "emission":  # or the whole surface would shine
                    r = g = b = 0

        # An index of 0 stands for an infinite one.
        ior = material.extension("KHR_materials_ior").number("ior", 1.5, 0) or math.inf
        dispersion = material.extension("KHR_materials_dispersion").number("dispersion", 0, 0)
        if not 1 <= ior <= MAX_IOR or dispersion > _MAX_DISPERSION:
            self._notes.append("Extreme indices of refraction and dispersions are clipped.")
        distance = volume.number("attenuationDistance", 0, 0)  # by default, without end
        surface = Surface(
            color=base.color(f"{prefix}Factor", (1, 1, 1, 1)),
            alpha=float(base.numbers(f"{prefix}Factor", (1, 1, 1, 1))[3].clip(0, 1)),
            metallic=metallic,
            roughness=roughness,
            transmission=transmission,
            emission=(r, g, b),
            maps=maps,
            bumpiness=material.child("normalTexture").number("scale", 1),
            ior=min(max(ior, 1), MAX_IOR),
            gloss=gloss * max(tint),
            dispersion=min(dispersion, _MAX_DISPERSION) if 1 < ior < math.inf else 0,
            solid=volume.number("thicknessFactor", 0, 0) > 0,
            attenuation=(volume.color("attenuationColor"), distance) if distance else (WHITE, 1),
            two_sided=material.flag("doubleSided"),
            ambient=self._ambient,
        )
        if prefix == "diffuse" and not {"diffuseTexture", "specularGlossinessTexture"} & {
            *base.fields
        }:
            shine = base.color("specularFactor")
            if max(shine) > max(*surface.color, 0.3):  # no dielectric reflects so much
                return dataclasses.replace(surface, color=shine, metallic=1)
        return surface

    def _covering(self, material: Entry, surface: Surface) -> Surface:
        mode = material.choice("alphaMode", {m: m for m in ("OPAQUE", "MASK", "BLEND")}, "OPAQUE")
        if mode == "MASK":
            return dataclasses.replace(surface, cutoff=material.number("alphaCutoff", 0.5, 0))
        if mode == "OPAQUE":
            return surface
        if surface.alpha < 1 or (
            "alpha" in surface.maps and surface.maps["alpha"].values().min() < 1
        ):
            self._notes.append("Blended surfaces become glass, or else opaque with holes.")
        return surface.blended()

    def _map(self, info: Entry, channels: tuple[int, ...], srgb: bool) -> Map | None:
        document = self._document
        texture = info.pick("index", document["textures"])
        owner = texture if "source" in texture else texture.extension("EXT_texture_webp")
        if "source" not in owner:
            self._notes.append("Textures with no PNG, JPEG or WebP image are left out.")
            return None
        if (texels := self._image(owner.pick("source", document["images"]))) is None:
            return None
        sampler = self._default
        if "sampler" in texture:
            sampler = texture.pick("sampler", document["samplers"])
        move = info.extension("KHR_texture_transform")
        (su, sv), (du, dv) = move.numbers("scale", (1, 1)), move.numbers("offset", (0, 0))
        cos, sin = math.cos(angle := move.number("rotation", 0)), math.sin(angle)
        # Anticlockwise as the image is seen, with v downward.
        transform = np.array([[cos * su, sin * sv, du], [-sin * su, cos * sv, dv], [0, 0, 1]])
        return Map(
            texels,
            channels,
            srgb,
            uv=f"uv{move.integer('texCoord', info.integer('texCoord', 0))}",
            transform=_FLIP @ transform @ _FLIP,
            wrap=(sampler.choice("wrapS", _WRAPS, 10497), sampler.choice("wrapT", _WRAPS, 10497)),
            sharp=sampler.integer("magFilter", 0) == _NEAREST,
        )

    def _image(self, image: Entry) -> NDArray[Any] | None:
        key = image.text("uri") if "uri" in image else image.integer("bufferView")
        if key not in self._images:
            is_named = isinstance(key, str) and not key.lower().startswith("data:")
            name = repr(key) if is_named else image.where
            try:
                data = self._document.fetch(image) if "uri" in image else self._document.view(image)
            except FileNotFoundError:
                if not is_named:
                    raise
                self._notes.append(f"The image {name} is not in the model's folder.")
                self._images[key] = None
            else:
                self._images[key] = _decoded(data)
                if self._images[key] is None:
                    self._notes.append(f"The image {name} cannot be read.")
        return self._images[key]


def _decoded(data: memoryview) -> NDArray[Any] | None:
    suffix = next((s for s, start in _SIGNATURES.items() if re.match(start, data)), None)
    if suffix is None:
        return None
    with tempfile.TemporaryDirectory() as folder:  # OpenImageIO's bindings read only files
        path = Path(folder, f"image.{suffix}")
        path.write_bytes(data)
        try:
            return read_texels(path)
        except ValueError:
            return None
