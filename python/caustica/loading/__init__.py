"""`load`: models from glTF, OBJ, PLY and STL files, and scenes from Mitsuba's XML.

The readers (`gltf`, `obj`, `mtl`) produce a `Geometry` and a `PbrMaterial` for each mesh. `parts`
converts those to the renderer's meshes and materials. `mitsuba` describes shapes and materials that
the renderer has, so it makes them directly.
"""

from __future__ import annotations

import warnings
from collections.abc import Mapping

import numpy as np

from ..base.values import instance, length, number, unknown_name
from ..geometry.shapes import affine
from ..imaging.files import PathLike, as_path
from .gltf import read_gltf
from .mitsuba import read_mitsuba
from .model import LoadWarning, Model
from .obj import read_bare_mesh, read_obj

__all__ = ["LoadWarning", "Model", "load"]

_TO_Z_UP = {  # rotation matrices, by the file's up axis
    "x": ((0, 0, -1), (0, 1, 0), (1, 0, 0)),
    "y": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "z": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "-x": ((0, 0, 1), (0, 1, 0), (-1, 0, 0)),
    "-y": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "-z": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
}
_DEFAULT_UP = {".gltf": "y", ".glb": "y", ".obj": "y", ".ply": "z", ".stl": "z", ".xml": "y"}
_HINTS = {
    ".mtl": "; load the OBJ file that uses it",
    **dict.fromkeys((".csv", ".tsv", ".txt", ".spdx"), "; for a spectrum, use Spectrum.load"),
}


def load(
    path: PathLike,
    *,
    up: str | None = None,
    scale: float = 1,
    lumens_per_watt: float | None = None,
    parameters: Mapping[str, object] | None = None,
) -> Model:
    """Load the objects, lights and cameras of a glTF, GLB, OBJ, PLY, STL or Mitsuba XML file.

    Parameters
    ----------
    path : str or path-like
        The model file. Other files are read only from its folder or below.
    up : {"x", "y", "z", "-x", "-y", "-z"}, optional
        The file's axis that becomes +z. By default "z" for PLY and STL, and "y" for the others.
    scale : float, default 1
        Metres per file unit. Cameras, lights and absorption are scaled to give the same image.
    lumens_per_watt : float, optional
        The luminous efficacy that converts glTF's lux, candelas and nits to radiometric units. By
        default that of D65, about 199; or 1 if the file has no lights, so that an emission of 1 is
        white.
    parameters : mapping, optional
        Values for a Mitsuba scene's ``$name`` parameters, in place of its defaults.

    Returns
    -------
    Model

    Raises
    ------
    ValueError
        If the file is malformed, requires an unsupported extension, or refers outside its folder.
    OSError
        If the file, or a buffer or a Mitsuba scene's side file, cannot be read.

    Warns
    -----
    LoadWarning
        Once, if anything is left out or approximated. `Model.skipped` has the same list.
    """
    path = as_path(path)
    suffix = path.suffix.lower()
    if suffix not in _DEFAULT_UP:
        raise ValueError(
            f"cannot read {path}: a model must end in one of {', '.join(_DEFAULT_UP)}"
            + _HINTS.get(suffix, "")
        )
    axis = _DEFAULT_UP[suffix] if up is None else instance("up", up, str).lower().removeprefix("+")
    if axis not in _TO_Z_UP:
        raise unknown_name("up axis", axis, _TO_Z_UP)
    to_world = affine(np.multiply(_TO_Z_UP[axis], length("scale", scale)))
    if lumens_per_watt is not None:
        lumens_per_watt = number("lumens_per_watt", lumens_per_watt, 0, above=True)
    if parameters is not None and suffix != ".xml":
        raise ValueError(f"parameters are for a Mitsuba scene, which {path.name} is not")
    if not isinstance(parameters, Mapping | None):
        raise TypeError(f"parameters must be a dict, not {type(parameters).__name__}")

    with np.errstate(all="ignore"):  # scene values reject what overflows, with a clear error
        if suffix in (".gltf", ".glb"):
            model = read_gltf(path, to_world, lumens_per_watt)
        elif suffix == ".xml":
            model = read_mitsuba(path, to_world, {k: str(v) for k, v in (parameters or {}).items()})
        else:
            model = (read_obj if suffix == ".obj" else read_bare_mesh)(path, to_world)
    if model.skipped:
        message = "\n  ".join([f"{path} is not loaded exactly:", *model.skipped])
        warnings.warn(message, LoadWarning, stacklevel=2)
    return model
