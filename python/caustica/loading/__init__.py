"""Models from glTF, OBJ, PLY and STL files."""

from __future__ import annotations

import warnings

import numpy as np

from ..base.values import instance, length, number, unknown_name
from ..geometry.shapes import affine
from ..imaging.files import PathLike, as_path
from .gltf import read_gltf
from .model import LoadWarning, Model
from .obj import read_bare_mesh, read_obj

__all__ = ["LoadWarning", "Model", "load"]

_TO_Z_UP = {  # rotations, by the file's up axis
    "x": ((0, 0, -1), (0, 1, 0), (1, 0, 0)),
    "y": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "z": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "-x": ((0, 0, 1), (0, 1, 0), (-1, 0, 0)),
    "-y": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "-z": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
}
_USUAL_UP = {".gltf": "y", ".glb": "y", ".obj": "y", ".ply": "z", ".stl": "z"}
_HINTS = {
    ".mtl": "; load the OBJ file that uses it",
    **dict.fromkeys((".csv", ".tsv", ".txt"), "; for a spectrum, use Spectrum.load"),
}


def load(
    path: PathLike, *, up: str | None = None, scale: float = 1, lumens_per_watt: float | None = None
) -> Model:
    """The objects, lights and cameras of a glTF, GLB, OBJ, PLY or STL file.

    up: the file's axis that becomes +z, such as "y" or "-z". By default "y" for glTF and OBJ, and
        "z" for PLY and STL.
    scale: metres in one of the file's units.
    lumens_per_watt: divides glTF's lux, candelas and nits. By default that of D65, about 199; or 1
        in a file with no lights, so that an emission of 1 is white.

    What could not be represented is in the model's `skipped`, and in one `LoadWarning`.
    """
    path = as_path(path)
    suffix = path.suffix.lower()
    if suffix not in _USUAL_UP:
        raise ValueError(
            f"cannot read {path}: a model must end in one of {', '.join(_USUAL_UP)}"
            + _HINTS.get(suffix, "")
        )
    axis = _USUAL_UP[suffix] if up is None else instance("up", up, str).lower().removeprefix("+")
    if axis not in _TO_Z_UP:
        raise unknown_name("up axis", axis, _TO_Z_UP)
    root = affine(np.multiply(_TO_Z_UP[axis], length("scale", scale)))
    if lumens_per_watt is not None:
        lumens_per_watt = number("lumens_per_watt", lumens_per_watt, 0, above=True)

    with np.errstate(all="ignore"):  # whatever overflows is refused when it becomes a value
        if suffix in (".gltf", ".glb"):
            model = read_gltf(path, root, lumens_per_watt)
        else:
            model = (read_obj if suffix == ".obj" else read_bare_mesh)(path, root)
    if model.skipped:
        message = "\n  ".join([f"{path} is not loaded exactly:", *model.skipped])
        warnings.warn(message, LoadWarning, stacklevel=2)
    return model
