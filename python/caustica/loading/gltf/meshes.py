"""The triangles of a glTF mesh, in the pose that the file gives it."""

from __future__ import annotations

import re
from collections.abc import Mapping

import numpy as np

from ...base.values import Floats
from ...geometry.mesh import unit_rows
from ..geometry import Geometry, Ints
from .document import Document
from .entry import Entry

_LIST, _STRIP = 4, 5  # points and lines come before these, and fans after
_MODES = {mode: mode for mode in range(7)}


def morph_weights(node: Entry, mesh: Entry) -> tuple[float, ...]:
    owner = node if "weights" in node else mesh
    return tuple(owner.numbers("weights", [0] * len(owner.items("weights"))).tolist())


def skin_matrices(document: Document, node: Entry, world: Mapping[int, Floats]) -> Floats:
    """(joints, 3, 4): from the mesh to the world, by way of each joint."""
    skin = node.pick("skin", document["skins"])
    joints = np.array([world[i] for i in skin.indices("joints", len(world))]).reshape(-1, 3, 4)
    if "inverseBindMatrices" not in skin:
        return joints
    inverse = document.array(skin, "inverseBindMatrices", "MAT4").reshape(-1, 4, 4)
    if len(inverse) < len(joints):
        raise ValueError(f"{skin.where} has more joints than inverseBindMatrices")
    matrices: Floats = joints @ inverse[: len(joints)].swapaxes(1, 2)
    return matrices


def is_skinned(primitive: Entry) -> bool:
    return "JOINTS_0" in primitive.child("attributes")


def read_primitive(
    document: Document,
    primitive: Entry,
    weights: tuple[float, ...],
    skin: Floats | None,
    notes: list[str],
) -> Geometry | None:
    """None if it has no triangles."""
    attributes, mode = primitive.child("attributes"), primitive.choice("mode", _MODES, _LIST)
    if mode < _LIST or "POSITION" not in attributes:
        notes.append("Points and lines are left out.")
        return None
    is_stored = "bufferView" in attributes.pick("POSITION", document["accessors"])
    if primitive.has_extension("KHR_draco_mesh_compression") and not is_stored:
        raise ValueError("its meshes are compressed with Draco; export it without compression")
    count = len(document.array(attributes, "POSITION", "VEC3"))
    order = np.arange(count)
    if "indices" in primitive:
        order = document.indices(primitive, "indices", "SCALAR", count).ravel()
    document.spend(3 * len(order), primitive.where)
    if mode == _LIST and len(order) % 3:
        raise ValueError(f"{primitive.where} has {len(order)} corners, which is not 3 a triangle")
    if len(order) < 3:
        return None
    used, order = np.unique(order, return_inverse=True)  # primitives may share one long list

    def attribute(owner: Entry, name: str, *types: str) -> Floats:
        values = document.array(owner, name, *types)
        if len(values) != count:
            raise ValueError(f"{owner.where}.{name} has {len(values)} values for {count} vertices")
        document.spend(len(used) * values.shape[1], owner.where)
        return values[used]

    def morphed(name: str, *types: str) -> Floats:
        values = attribute(attributes, name, *types)
        for weight, target in zip(weights, primitive.children("targets"), strict=False):
            if weight and name in target:
                change = attribute(target, name, *types)[:, : values.shape[1]]
                values[:, : change.shape[1]] += weight * change
        if name == "POSITION" and not np.isfinite(values).all():
            raise ValueError(f"{attributes.where}.POSITION is not finite")
        return np.where(np.isfinite(values), values, 0)  # exporters give NaN to faces without area

    data = {"position": morphed("POSITION", "VEC3")}
    if "NORMAL" in attributes:
        data["normal"] = morphed("NORMAL", "VEC3")
    if "COLOR_0" in attributes:
        colors = morphed("COLOR_0", "VEC3", "VEC4").clip(0, 1)
        data["color"] = colors[:, :3]
        if colors[:, 3:].min(initial=1) < 1:
            data["alpha"] = colors[:, 3:]
    for name in attributes.fields:
        if match := re.fullmatch(r"TEXCOORD_(\d+)", name):  # v runs down from the top
            data[f"uv{match[1]}"] = morphed(name, "VEC2") * (1, -1) + (0, 1)

    if skin is not None and is_skinned(primitive):
        blend = np.zeros((len(used), 3, 4))
        for name in filter(re.compile(r"JOINTS_\d+").fullmatch, attributes.fields):
            joints = attribute(attributes, name, "VEC4")
            shares = attribute(attributes, name.replace("JOINTS", "WEIGHTS"), "VEC4")
            joints[shares == 0] = 0
            if not ((joints >= 0) & (joints < len(skin))).all():
                raise ValueError(f"{attributes.where}.{name} has a joint that its skin lacks")
            for joint, share in zip(joints.T.astype(np.int64), shares.T, strict=True):
                blend += share[:, None, None] * skin[joint]
        _deform(data, blend)
    return Geometry(_faces(order, mode), data)


def _deform(data: dict[str, Floats], affines: Floats) -> None:
    """Moves each vertex by its own affine."""
    linear = affines[..., :3]
    data["position"] = np.einsum("nij,nj->ni", linear, data["position"]) + affines[..., 3]
    if "normal" in data:  # cofactors: the inverse transpose, but for its scale
        cofactors = np.cross(linear[:, [1, 2, 0]], linear[:, [2, 0, 1]])
        data["normal"] = unit_rows(np.einsum("nij,nj->ni", cofactors, data["normal"]))


def _faces(order: Ints, mode: int) -> Ints:
    if mode == _LIST:
        return order.reshape(-1, 3)
    i = np.arange(len(order) - 2)
    corners = [i, i + 1 + i % 2, i + 2 - i % 2] if mode == _STRIP else [i + 1, i + 2, 0 * i]
    faces = order[np.column_stack(corners)]
    proper: Ints = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]  # repeats join strips
    return proper
