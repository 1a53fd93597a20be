"""The reader of MTL files: Wavefront's Phong statements, and the later PBR extension."""

from __future__ import annotations

import dataclasses
import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base.values import Vector
from ..geometry.mesh_files import decode_text
from ..imaging.files import read_texels
from ..shading.materials import MAX_IOR
from ..spectra.color import XYZ_TO_RGB
from .folder import ModelFolder
from .pbr import BLACK, DEFAULT_IOR, GLASS_ALPHA, WHITE, PbrMaterial
from .textures import TextureMap

DEFAULT_MATERIAL = PbrMaterial(color=(0.6, 0.6, 0.6), specular=0)

# Wavefront's illumination models.
_MIRROR_ILLUMS = (3, 5, 8)
_REFRACTIVE_ILLUMS = (6, 7)
_TRANSPARENT_ILLUMS = (4, 9)
_MAPS = {  # the PbrMaterial field that each statement's texture multiplies
    "map_kd": "color", "map_ke": "emission", "map_d": "alpha", "map_pr": "roughness",
    "map_pm": "metallic", "norm": "normal", "map_kn": "normal", "map_bump": "normal",
    "bump": "normal",
}  # fmt: skip
_UNSUPPORTED = {
    "ps": "sheen", "map_ps": "sheen", "pc": "clear coat", "aniso": "anisotropy",
    "disp": "displacement", "decal": "decal", "map_ks": "specular map", "map_ns": "specular map",
    "refl": "reflection map", "map_refl": "reflection map", "map_tr": "map_Tr",
}  # fmt: skip
_OPTION = re.compile(
    r"-(?:(?P<numeric>[ost]|mm|bm|boost|texres)(?P<numbers>(?:\s+[-+]?\.?\d[\d.eE+-]*(?=\s)){1,3})"
    r"|(?P<name>blend[uv]|cc|clamp|imfchan|type|colorspace)\s+(?P<word>\S+))\s+",
    re.IGNORECASE,
)

_DEFAULT_ILLUM, _MAX_ILLUM = 2, 10  # 2 is the first model with a specular highlight
_DEFAULT_EXPONENT = 30  # Ns when none is given, for a GGX α of 0.25
_MAX_MAGNITUDE = 1e15  # of any number, so that products of two are finite in float32
# A `bump` image is a normal map if its mean blue is at least this, and exceeds red and green.
_NORMAL_MAP_MIN_BLUE, _NORMAL_MAP_BLUE_MARGIN = 0.7, 0.05
_MEAN_STRIDE = 4  # texels between the samples of that mean


def split_statement(line: str) -> tuple[str, str]:
    """A line's keyword, in lower case, and its arguments. Only a lone # starts a comment."""
    key, *rest = re.sub(r"(?:^|\s)#(?:\s.*)?$", "", line).split(None, 1) or [""]
    return key.lower(), "".join(rest).strip()


class _MtlBlock(NamedTuple):
    """The statements of one `newmtl` block. `number` and `color` clamp to [0, high]."""

    path: Path
    lines: dict[str, tuple[int, str]]  # the line number and arguments of each keyword

    def error(self, key: str, expected: str) -> ValueError:
        line, rest = self.lines[key]
        return ValueError(f"line {line} of {self.path.name} needs {expected}, not {rest!r:.60}")

    def numbers(self, key: str, counts: tuple[int, ...]) -> list[float]:
        words = self.lines[key][1].partition("#")[0].lower().split()
        try:
            values = [float(word) for word in words if word not in ("xyz", "-halo")]
        except ValueError:
            values = []
        if len(values) not in counts or not all(abs(value) < _MAX_MAGNITUDE for value in values):
            expected = " or ".join(map(str, counts))
            raise self.error(key, f"{expected} number{'s' * (expected != '1')} with decimal points")
        return (XYZ_TO_RGB @ np.resize(values, 3)).tolist() if "xyz" in words else values

    def number(self, key: str, default: float, high: float = 1) -> float:
        return min(max(self.numbers(key, (1, 3))[0], 0), high) if key in self.lines else default

    def color(self, key: str, default: Vector, high: float = 1) -> Vector:
        if key not in self.lines:
            return default
        r, g, b = np.resize(self.numbers(key, (1, 3)), 3).clip(0, high).tolist()
        return r, g, b


class MaterialLibrary:
    """The materials of one OBJ file, by name. Each is converted when it is first used."""

    def __init__(self, folder: ModelFolder, notes: list[str]) -> None:
        self._folder, self._notes = folder, notes
        self._blocks: dict[str, _MtlBlock] = {}
        self._materials = {"": DEFAULT_MATERIAL}
        self._images: dict[Path, NDArray[Any]] = {}
        self._found_all_files = True

    def add(self, names: str, fallback: str) -> None:
        """Reads the files of an `mtllib` statement: one name with spaces, or several without."""
        for name in [names] if self._folder.find(names) else names.split():
            # Renaming an OBJ and its MTL together leaves the old name in `mtllib`.
            path = self._folder.find(name) or self._folder.find(fallback)
            if path is None:
                self._notes.append(f"The material file {names!r} is not in the model's folder.")
                self._found_all_files = False
                continue
            if not self._folder.find(name):
                self._notes.append(f"{path.name!r} stands in for the missing file {names!r}.")
            lines: dict[str, tuple[int, str]] = {}
            for number, line in enumerate(decode_text(path.read_bytes()).split("\n"), 1):
                key, rest = split_statement(line)
                if key == "newmtl":
                    lines = {}
                    self._blocks.setdefault(rest, _MtlBlock(path, lines))
                elif rest.lower().startswith("spectral "):
                    self._notes.append("Colours from .rfl files are left out.")
                elif rest:
                    lines[key] = number, rest

    def __getitem__(self, name: str) -> PbrMaterial:
        if name not in self._materials:
            any_case = (m for known, m in self._blocks.items() if known.lower() == name.lower())
            block = self._blocks.get(name) or next(any_case, None)
            if block is None and self._found_all_files and name not in ("(null)", "None"):
                self._notes.append(f"The material {name!r} is not defined, so it is grey.")
            self._materials[name] = DEFAULT_MATERIAL if block is None else self._convert(block)
        return self._materials[name]

    def _convert(self, m: _MtlBlock) -> PbrMaterial:
        for key, feature in _UNSUPPORTED.items():
            if key in m.lines and not re.fullmatch(r"[0.\s]+", m.lines[key][1]):
                self._notes.append(f"MTL's {feature} is left out.")
        maps, normal_scale = {}, 1.0
        for key, field in _MAPS.items():
            if key in m.lines and field not in maps and (found := self._read_map(m, key)):
                maps[field] = found[0]
                normal_scale = found[1] if field == "normal" else normal_scale

        color, emission = m.color("kd", DEFAULT_MATERIAL.color), m.color("ke", BLACK, math.inf)
        # Some exporters write black for a colour that a map replaces.
        if "map_kd" in m.lines and not any(m.color("kd", BLACK)):
            color = WHITE if "color" in maps else DEFAULT_MATERIAL.color
        if "map_ke" in m.lines:  # without its map, the whole surface would emit
            emission = (emission if any(emission) else WHITE) if "emission" in maps else BLACK
        if max(m.color("ka", BLACK, math.inf)) > 1 and not any(emission):
            self._notes.append("An ambient colour above 1 makes no light; for a lamp, give Ke.")
        if max(m.color("kd", BLACK, math.inf)) > 1:
            self._notes.append("Diffuse colours above 1 are clipped.")
        illum = m.number("illum", _DEFAULT_ILLUM, _MAX_ILLUM)
        specular, ior = m.color("ks", BLACK), m.number("ni", 0, MAX_IOR)
        is_pbr = not m.lines.keys().isdisjoint(("pr", "pm", "map_pr", "map_pm"))
        # A Phong exponent n matches α = sqrt(2 / (n + 2)) (Walter et al. 2007). Roughness is √α.
        roughness = (2 / (m.number("ns", _DEFAULT_EXPONENT, math.inf) + 2)) ** 0.25
        pbr = PbrMaterial(
            color=color,
            emission=emission,
            alpha=m.number("d", 1 - m.number("tr", 0)),
            metallic=m.number("pm", float("metallic" in maps)),
            roughness=m.number("pr", 1 if "roughness" in maps else roughness),
            specular=float(is_pbr or (illum >= _DEFAULT_ILLUM and any(specular))),
            ior=ior if ior > 1 else DEFAULT_IOR,
            solid=None if ior > 1 else False,
            maps=maps,
            normal_scale=normal_scale,
        )
        if glass := _as_glass(m, pbr, illum, ior):
            return glass
        if illum in _MIRROR_ILLUMS and not is_pbr and max(specular) > max(pbr.color):
            roughness = roughness if "ns" in m.lines else 0
            pbr = dataclasses.replace(pbr, color=specular, metallic=1, roughness=roughness)
        return self._apply_dissolve(pbr)

    def _apply_dissolve(self, pbr: PbrMaterial) -> PbrMaterial:
        """Approximates the alpha blending of `d`, `Tr` and `map_d`."""
        if pbr.alpha == 0:  # exporters disagree on which end of d and Tr is opaque
            self._notes.append("Materials with d 0 or Tr 1 are taken to be opaque, not invisible.")
            pbr = dataclasses.replace(pbr, alpha=1)
        if pbr.alpha < 1:
            self._notes.append("Dissolved surfaces become glass if d is under 0.8, or else opaque.")
        return pbr.without_blending() if pbr.alpha < 1 or "alpha" in pbr.maps else pbr

    def _read_map(self, m: _MtlBlock, key: str) -> tuple[TextureMap, float] | None:
        """A texture statement's map and its bump multiplier (`-bm`), or None if it is unusable."""
        name, words, numbers = m.lines[key][1], {}, {}
        while match := _OPTION.match(name):
            name = name[match.end() :]
            if match["name"]:
                words[match["name"].lower()] = match["word"].lower()
                continue
            try:
                numbers[match["numeric"].lower()] = [float(n) for n in match["numbers"].split()]
            except ValueError:
                raise m.error(key, "numbers in its options") from None
        if (texels := self._read_image(name, m.path.parent)) is None:
            return None
        if any(numbers.get("t", ())):
            self._notes.append("MTL's turbulence is left out.")
        (su, sv, *_), (ou, ov, *_) = [*numbers.get("s", []), 1, 1], [*numbers.get("o", []), 0, 0]
        bias, gain, *_ = [*numbers.get("mm", [0]), 1]
        field, channels = _MAPS[key], (0, 1, 2)
        image = TextureMap(
            texels,
            channels,
            srgb=field in ("color", "emission") and words.get("colorspace") != "linear",
            transform=np.array([[su, 0, ou], [0, sv, ov], [0, 0, 1]], dtype=np.float64),
            wrap=("clamp", "clamp") if words.get("clamp") == "on" else ("repeat", "repeat"),
            gain=gain,
            bias=bias,
        )
        if field in ("alpha", "roughness", "metallic"):
            has_alpha = field == "alpha" and np.ptp(texels[..., 3]) > 0
            default = 3 if has_alpha else 1  # green is most of the luminance
            channel = {"r": 0, "g": 1, "b": 2, "m": 3}.get(words.get("imfchan", ""), default)
            image = dataclasses.replace(image, channels=(channel,))
        elif "bump" in key:  # specified as a height map, but Blender writes normal maps here
            samples = image.values(texels[::_MEAN_STRIDE, ::_MEAN_STRIDE])
            red, green, blue = samples.mean(axis=(0, 1), dtype=np.float64)
            if blue < max(max(red, green) + _NORMAL_MAP_BLUE_MARGIN, _NORMAL_MAP_MIN_BLUE):
                self._notes.append("Bump maps of height are left out.")
                return None
        return image, numbers.get("bm", [1])[0]

    def _read_image(self, name: str, start: Path) -> NDArray[Any] | None:
        path = self._folder.find(name, start)
        if path is None:
            self._notes.append(f"The image {name!r} is not in the model's folder.")
            return None
        if path not in self._images:
            try:
                self._images[path] = read_texels(path)
            except (OSError, ValueError):
                self._notes.append(f"The image {name!r} cannot be read.")
        return self._images.get(path)


def _as_glass(m: _MtlBlock, pbr: PbrMaterial, illum: float, ior: float) -> PbrMaterial | None:
    """The material as glass if its illumination model says so. `ior` is 0 if there is no Ni."""
    tint, is_dissolved = m.color("tf", WHITE), pbr.alpha < GLASS_ALPHA
    # Maya writes illum 4 and a white Tf for opaque materials.
    is_transparent = is_dissolved or tint != WHITE or (ior > 1 and not any(pbr.color))
    is_glass = illum in _REFRACTIVE_ILLUMS or (illum in _TRANSPARENT_ILLUMS and is_transparent)
    if "alpha" in pbr.maps or not is_glass:
        return None
    if "tf" not in m.lines and illum in _TRANSPARENT_ILLUMS and is_dissolved and pbr.alpha:
        tint = pbr.without_blending().color
    return dataclasses.replace(
        pbr,
        color=tint,
        transmission=1,
        metallic=0,
        roughness=m.number("pr", 0),
        solid=True if illum in _REFRACTIVE_ILLUMS and ior != 1 else pbr.solid,
        maps={name: image for name, image in pbr.maps.items() if name == "normal"},
    )
