"""The reader of OBJ files, and of PLY and STL files, which have no groups or materials."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..base.values import Floats
from ..geometry.mesh_files import decode_text, obj_lines, read_mesh
from ..scene.scene import Object
from .folder import ModelFolder
from .geometry import Geometry
from .model import Model
from .mtl import DEFAULT_MATERIAL, MaterialLibrary, split_statement
from .parts import PartBuilder

_UNSUPPORTED = {
    "v": "The vertex colours of an OBJ file are left out.",
    **dict.fromkeys(("p", "l"), "Points and lines are left out."),
    **dict.fromkeys(("curv", "surf"), "Free-form curves and surfaces are left out."),
}
_PLY_HEADER_BYTES = 4096  # searched for colour properties; headers are usually far shorter
_COLORED_VERTEX_WORDS = 6  # v x y z r g b


class _Group(NamedTuple):
    """The names from the current `o`, `g` and `usemtl` statements."""

    object: str = ""
    group: str = ""
    material: str = ""


def _read_geometry(path: Path) -> Geometry:
    vertices, faces, normals, uv = read_mesh(path)
    attributes = {"position": vertices, "normal": normals, "uv0": uv}
    return Geometry(faces, {name: array for name, array in attributes.items() if array is not None})


def read_bare_mesh(path: Path, to_world: Floats) -> Model:
    """A PLY or STL file as one grey object, under the 3 × 4 matrix `to_world`."""
    geometry, builder = _read_geometry(path).select(), PartBuilder()
    with path.open("rb") as file:
        header = file.read(_PLY_HEADER_BYTES)
    if re.search(rb"(?i)property \w+ (diffuse_)?red|comment texturefile", header):
        builder.notes.append("The colours of a PLY file are left out.")
    try:
        parts = builder.build(geometry, DEFAULT_MATERIAL)
        return _model([o for part in parts for o in part.instantiate(to_world, path.stem)], builder)
    except ValueError as error:
        raise ValueError(f"cannot read {path}: {error}") from None


def read_obj(path: Path, to_world: Floats) -> Model:
    """An OBJ file as an object for each group and material, under the 3 × 4 matrix `to_world`."""
    geometry, builder = _read_geometry(path), PartBuilder()
    groups, libraries = _scan_groups(decode_text(path.read_bytes()), builder.notes)
    try:
        library = MaterialLibrary(ModelFolder(path), builder.notes)
        for names in libraries:
            library.add(names, path.with_suffix(".mtl").name)
        _merge_glass_groups(groups, library)
        objects = []
        for group, faces in groups.items():
            name = "/".join(dict.fromkeys(filter(None, group[:2]))) or group.material or path.stem
            for part in builder.build(geometry.select(np.array(faces)), library[group.material]):
                objects += part.instantiate(to_world, name)
        return _model(objects, builder)
    except ValueError as error:
        raise ValueError(f"cannot read {path}: {error}") from None


def _model(objects: list[Object], builder: PartBuilder) -> Model:
    if not objects:
        raise ValueError("it has no visible face with an area")
    return Model(objects, skipped=builder.notes)


def _scan_groups(text: str, notes: list[str]) -> tuple[dict[_Group, list[int]], list[str]]:
    """Each group's triangles, as indices into `read_mesh`'s faces, and the `mtllib` arguments."""
    triangles: defaultdict[_Group, list[int]] = defaultdict(list)
    libraries, group, count = [], _Group(), 0
    original_lines = text.split("\n")  # names keep their case, and may contain #
    for number, line in obj_lines(text.lower()):
        key, *words = line.split() or [""]
        if key == "f":
            triangles[group] += range(count, count + len(words) - 2)
            count += len(words) - 2
        elif key in ("o", "g", "usemtl", "mtllib"):
            _, name = split_statement(original_lines[number - 1])
            if key == "mtllib":
                libraries.append(name)
            elif key == "usemtl":
                group = group._replace(material=name)
            elif key == "g":
                group = group._replace(group=" ".join(name.split()))
            else:
                group = _Group(name, "", group.material)
        elif key == "v" and len(words) < _COLORED_VERTEX_WORDS:
            continue
        elif key in _UNSUPPORTED and _UNSUPPORTED[key] not in notes:
            notes.append(_UNSUPPORTED[key])
    return triangles, list(dict.fromkeys(libraries))


def _merge_glass_groups(groups: dict[_Group, list[int]], library: MaterialLibrary) -> None:
    """Merges an object's groups of the same glass, since a solid must be one closed mesh."""
    first_groups: dict[tuple[str, str], _Group] = {}
    for group in list(groups):
        if library[group.material].transmission:
            first = first_groups.setdefault((group.object, group.material), group)
            if first != group:
                groups[first] += groups.pop(group)
