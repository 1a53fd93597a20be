"""OBJ files as an object for each group and material; PLY and STL files as just one."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..base.values import Floats
from ..geometry.mesh_files import decoded, obj_lines, read_mesh
from ..scene.scene import Object
from .folder import Folder
from .geometry import Geometry
from .model import Model
from .mtl import GREY, Library, statement
from .parts import Builder

_LOSSES = {
    "v": "The vertex colours of an OBJ file are left out.",
    **dict.fromkeys(("p", "l"), "Points and lines are left out."),
    **dict.fromkeys(("curv", "surf"), "Free-form curves and surfaces are left out."),
}


class _Label(NamedTuple):
    object: str = ""
    group: str = ""
    material: str = ""


def _geometry(path: Path) -> Geometry:
    vertices, faces, normals, uv = read_mesh(path)
    data = {"position": vertices, "normal": normals, "uv0": uv}
    return Geometry(faces, {name: array for name, array in data.items() if array is not None})


def read_bare_mesh(path: Path, root: Floats) -> Model:
    geometry, builder = _geometry(path).select(), Builder()
    with path.open("rb") as file:
        if re.search(rb"(?i)property \w+ (diffuse_)?red|comment texturefile", file.read(4096)):
            builder.notes.append("The colours of a PLY file are left out.")
    try:
        parts = builder.parts(geometry, GREY)
        return _model([o for part in parts for o in part.placed(root, path.stem)], builder)
    except ValueError as error:
        raise ValueError(f"cannot read {path}: {error}") from None


def read_obj(path: Path, root: Floats) -> Model:
    geometry, builder = _geometry(path), Builder()
    groups, libraries = _scan(decoded(path.read_bytes()), builder.notes)
    try:
        library = Library(Folder(path), builder.notes)
        for names in libraries:
            library.add(names, path.with_suffix(".mtl").name)
        _join_glass(groups, library)
        objects = []
        for label, faces in groups.items():
            name = "/".join(dict.fromkeys(filter(None, label[:2]))) or label.material or path.stem
            for part in builder.parts(geometry.select(np.array(faces)), library[label.material]):
                objects += part.placed(root, name)
        return _model(objects, builder)
    except ValueError as error:
        raise ValueError(f"cannot read {path}: {error}") from None


def _model(objects: list[Object], builder: Builder) -> Model:
    if not objects:
        raise ValueError("it has no visible face with an area")
    return Model(objects, skipped=builder.notes)


def _scan(text: str, notes: list[str]) -> tuple[dict[_Label, list[int]], list[str]]:
    """The triangles under each label, numbered as `read_mesh` gives them; and the MTL files."""
    triangles: defaultdict[_Label, list[int]] = defaultdict(list)
    libraries, label, count = [], _Label(), 0
    whole_lines = text.split("\n")  # names keep their case, and may have a # in them
    for number, line in obj_lines(text.lower()):
        key, *words = line.split() or [""]
        if key == "f":
            triangles[label] += range(count, count + len(words) - 2)
            count += len(words) - 2
        elif key in ("o", "g", "usemtl", "mtllib"):
            _, name = statement(whole_lines[number - 1])
            if key == "mtllib":
                libraries.append(name)
            elif key == "usemtl":
                label = label._replace(material=name)
            elif key == "g":
                label = label._replace(group=" ".join(name.split()))
            else:
                label = _Label(name, "", label.material)
        elif key in _LOSSES and (key != "v" or len(words) >= 6) and _LOSSES[key] not in notes:
            notes.append(_LOSSES[key])
    return triangles, list(dict.fromkeys(libraries))


def _join_glass(groups: dict[_Label, list[int]], library: Library) -> None:
    """Groups may be just the sides of a solid, which must be one mesh to hold glass."""
    firsts: dict[tuple[str, str], _Label] = {}
    for label in list(groups):
        if library[label.material].transmission:
            first = firsts.setdefault((label.object, label.material), label)
            if first != label:
                groups[first] += groups.pop(label)
