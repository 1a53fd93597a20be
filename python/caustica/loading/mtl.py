"""The materials of MTL files: Wavefront's own statements, and the later PBR ones."""

from __future__ import annotations

import dataclasses
import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base.values import Vector
from ..geometry.mesh_files import decoded
from ..imaging.files import read_texels
from ..shading.materials import MAX_IOR
from ..spectra.color import XYZ_TO_RGB
from .folder import Folder
from .maps import Map
from .surface import BLACK, SEE_THROUGH, WHITE, Surface

GREY = Surface(color=(0.6, 0.6, 0.6), gloss=0)

_MIRRORS, _REFRACTING, _CLEAR = (3, 5, 8), (6, 7), (4, 9)  # values of illum
_MAPS = {  # by statement: the field that it multiplies
    "map_kd": "color", "map_ke": "emission", "map_d": "alpha", "map_pr": "roughness",
    "map_pm": "metallic", "norm": "normal", "map_kn": "normal", "map_bump": "normal",
    "bump": "normal",
}  # fmt: skip
_LACKING = {
    "ps": "sheen", "map_ps": "sheen", "pc": "clear coat", "aniso": "anisotropy",
    "disp": "displacement", "decal": "decal", "map_ks": "specular map", "map_ns": "specular map",
    "refl": "reflection map", "map_refl": "reflection map", "map_tr": "map_Tr",
}  # fmt: skip
_OPTION = re.compile(
    r"-(?:(?P<numeric>[ost]|mm|bm|boost|texres)(?P<numbers>(?:\s+[-+]?\.?\d[\d.eE+-]*(?=\s)){1,3})"
    r"|(?P<name>blend[uv]|cc|clamp|imfchan|type|colorspace)\s+(?P<word>\S+))\s+",
    re.IGNORECASE,
)


def statement(line: str) -> tuple[str, str]:
    """The keyword in lower case, and the rest. A # with no space after it may be part of a name."""
    key, *rest = re.sub(r"(?:^|\s)#(?:\s.*)?$", "", line).split(None, 1) or [""]
    return key.lower(), "".join(rest).strip()


class _Material(NamedTuple):
    path: Path
    lines: dict[str, tuple[int, str]]  # by keyword: the line's number, and the rest of it

    def error(self, key: str, need: str) -> ValueError:
        line, rest = self.lines[key]
        return ValueError(f"line {line} of {self.path.name} needs {need}, not {rest!r:.60}")

    def numbers(self, key: str, counts: tuple[int, ...]) -> list[float]:
        words = self.lines[key][1].partition("#")[0].lower().split()
        try:
            values = [float(word) for word in words if word not in ("xyz", "-halo")]
        except ValueError:
            values = []
        if len(values) not in counts or not all(abs(value) < 1e15 for value in values):
            need = " or ".join(map(str, counts))
            raise self.error(key, f"{need} number{'s' * (need != '1')} with decimal points")
        return (XYZ_TO_RGB @ np.resize(values, 3)).tolist() if "xyz" in words else values

    def number(self, key: str, default: float, high: float = 1) -> float:
        return min(max(self.numbers(key, (1, 3))[0], 0), high) if key in self.lines else default

    def color(self, key: str, default: Vector, high: float = 1) -> Vector:
        if key not in self.lines:
            return default
        r, g, b = np.resize(self.numbers(key, (1, 3)), 3).clip(0, high).tolist()
        return r, g, b


class Library:
    """The materials of one OBJ file, by name. Each is converted when it is first used."""

    def __init__(self, folder: Folder, notes: list[str]) -> None:
        self._folder, self._notes = folder, notes
        self._materials: dict[str, _Material] = {}
        self._surfaces = {"": GREY}
        self._images: dict[Path, NDArray[Any]] = {}
        self._is_whole = True

    def add(self, names: str, namesake: str) -> None:
        """From an mtllib statement, which has one name with spaces in it or several without."""
        for name in [names] if self._folder.find(names) else names.split():
            # Renaming a pair of files leaves the old name in the OBJ.
            path = self._folder.find(name) or self._folder.find(namesake)
            if path is None:
                self._notes.append(f"The material file {names!r} is not in the model's folder.")
                self._is_whole = False
                continue
            if not self._folder.find(name):
                self._notes.append(f"{path.name!r} stands in for the missing file {names!r}.")
            lines: dict[str, tuple[int, str]] = {}
            for number, line in enumerate(decoded(path.read_bytes()).split("\n"), 1):
                key, rest = statement(line)
                if key == "newmtl":
                    lines = {}
                    self._materials.setdefault(rest, _Material(path, lines))
                elif rest.lower().startswith("spectral "):
                    self._notes.append("Colours from .rfl files are left out.")
                elif rest:
                    lines[key] = number, rest

    def __getitem__(self, name: str) -> Surface:
        if name not in self._surfaces:
            alike = (m for known, m in self._materials.items() if known.lower() == name.lower())
            material = self._materials.get(name) or next(alike, None)
            if material is None and self._is_whole and name not in ("(null)", "None"):
                self._notes.append(f"The material {name!r} is not defined, so it is grey.")
            self._surfaces[name] = GREY if material is None else self._surface(material)
        return self._surfaces[name]

    def _surface(self, m: _Material) -> Surface:
        for key, feature in _LACKING.items():
            if key in m.lines and not re.fullmatch(r"[0.\s]+", m.lines[key][1]):
                self._notes.append(f"MTL's {feature} is left out.")
        maps, bumpiness = {}, 1.0
        for key, field in _MAPS.items():
            if key in m.lines and field not in maps and (found := self._map(m, key)):
                maps[field] = found[0]
                bumpiness = found[1] if field == "normal" else bumpiness

        color, emission = m.color("kd", GREY.color), m.color("ke", BLACK, math.inf)
        # Some programs write black for a colour that a map replaces.
        if "map_kd" in m.lines and not any(m.color("kd", BLACK)):
            color = WHITE if "color" in maps else GREY.color
        if "map_ke" in m.lines:  # without its map, the whole surface would shine
            emission = (emission if any(emission) else WHITE) if "emission" in maps else BLACK
        if max(m.color("ka", BLACK, math.inf)) > 1 and not any(emission):
            self._notes.append("An ambient colour above 1 makes no light; for a lamp, give Ke.")
        if max(m.color("kd", BLACK, math.inf)) > 1:
            self._notes.append("Diffuse colours above 1 are clipped.")
        illum, specular, ior = (
            m.number("illum", 2, 10),
            m.color("ks", BLACK),
            m.number("ni", 0, MAX_IOR),
        )
        is_pbr = not m.lines.keys().isdisjoint(("pr", "pm", "map_pr", "map_pm"))
        # Walter et al. (2007) match GGX's alpha to an exponent n as sqrt(2 / (n + 2)).
        roughness = (2 / (m.number("ns", 30, math.inf) + 2)) ** 0.25
        surface = Surface(
            color=color,
            emission=emission,
            alpha=m.number("d", 1 - m.number("tr", 0)),
            metallic=m.number("pm", float("metallic" in maps)),
            roughness=m.number("pr", 1 if "roughness" in maps else roughness),
            gloss=float(is_pbr or (illum >= 2 and any(specular))),
            ior=ior if ior > 1 else 1.5,
            solid=None if ior > 1 else False,
            maps=maps,
            bumpiness=bumpiness,
        )
        if glass := _glass(m, surface, illum, ior):
            return glass
        if illum in _MIRRORS and not is_pbr and max(specular) > max(surface.color):
            roughness = roughness if "ns" in m.lines else 0
            surface = dataclasses.replace(surface, color=specular, metallic=1, roughness=roughness)
        return self._dissolved(surface)

    def _dissolved(self, surface: Surface) -> Surface:
        if surface.alpha == 0:  # programs disagree on which end of d and Tr is opaque
            self._notes.append("Materials with d 0 or Tr 1 are taken to be opaque, not invisible.")
            surface = dataclasses.replace(surface, alpha=1)
        if surface.alpha < 1:
            self._notes.append("Dissolved surfaces become glass if d is under 0.8, or else opaque.")
        return surface.blended() if surface.alpha < 1 or "alpha" in surface.maps else surface

    def _map(self, m: _Material, key: str) -> tuple[Map, float] | None:
        """The map of a statement, and its bump multiplier."""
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
        if (texels := self._image(name, m.path.parent)) is None:
            return None
        if any(numbers.get("t", ())):
            self._notes.append("MTL's turbulence is left out.")
        (su, sv, *_), (ou, ov, *_) = [*numbers.get("s", []), 1, 1], [*numbers.get("o", []), 0, 0]
        given = numbers.get("mm", [0])
        field, channels = _MAPS[key], (0, 1, 2)
        image = Map(
            texels,
            channels,
            srgb=field in ("color", "emission") and words.get("colorspace") != "linear",
            transform=np.array([[su, 0, ou], [0, sv, ov], [0, 0, 1]], dtype=np.float64),
            wrap=("clamp", "clamp") if words.get("clamp") == "on" else ("repeat", "repeat"),
            levels=(given[0], [*given, 1][1]),
        )
        if field in ("alpha", "roughness", "metallic"):
            has_alpha = field == "alpha" and np.ptp(texels[..., 3]) > 0
            usual = 3 if has_alpha else 1  # green is most of the luminance
            channel = {"r": 0, "g": 1, "b": 2, "m": 3}.get(words.get("imfchan", ""), usual)
            image = dataclasses.replace(image, channels=(channel,))
        elif "bump" in key:  # by the standard a height, but Blender puts normal maps here
            red, green, blue = image.values(texels[::4, ::4]).mean(axis=(0, 1), dtype=np.float64)
            if blue < max(red + 0.05, green + 0.05, 0.7):
                self._notes.append("Bump maps of height are left out.")
                return None
        return image, numbers.get("bm", [1])[0]

    def _image(self, name: str, start: Path) -> NDArray[Any] | None:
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


def _glass(m: _Material, surface: Surface, illum: float, ior: float) -> Surface | None:
    """What the transparent values of illum make of a surface. `ior` is 0 if there is no Ni."""
    tint, is_faint = m.color("tf", WHITE), surface.alpha < SEE_THROUGH
    # Maya writes illum 4 and a white Tf for what is opaque.
    is_clear = is_faint or tint != WHITE or (ior > 1 and not any(surface.color))
    if "alpha" in surface.maps or not (illum in _REFRACTING or (illum in _CLEAR and is_clear)):
        return None
    if "tf" not in m.lines and illum in _CLEAR and is_faint and surface.alpha:
        tint = surface.blended().color
    return dataclasses.replace(
        surface,
        color=tint,
        transmission=1,
        metallic=0,
        roughness=m.number("pr", 0),
        solid=True if illum in _REFRACTING and ior != 1 else surface.solid,
        maps={name: image for name, image in surface.maps.items() if name == "normal"},
    )
