"""Where the nodes of a glTF file are, and which of them its scene shows."""

from __future__ import annotations

import numpy as np

from ...base.values import Floats
from ...geometry.mesh import unit_rows
from ...geometry.shapes import compose
from .document import Document
from .entry import Entry

_IDENTITY = tuple(np.eye(4).ravel().tolist())
_TRS = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}


class Nodes:
    """world: each node's 3 x 4 affine, before the change of axes. shown: the scene's, in order."""

    def __init__(self, document: Document, notes: list[str]) -> None:
        nodes = document["nodes"]
        children = [node.indices("children", len(nodes)) for node in nodes]
        # The standard allows only trees. Shared nodes could multiply without bound.
        parents: dict[int, int] = {}
        for parent, indices in enumerate(children):
            for child in indices:
                if child in parents:
                    raise ValueError(f"nodes[{child}] is a child twice, but nodes must form trees")
                parents[child] = parent
        roots = [i for i in range(len(nodes)) if i not in parents]
        self.world: dict[int, Floats] = {}
        for i in _descent(roots, children):
            local = _local(nodes[i])
            self.world[i] = compose(self.world[parents[i]], local) if i in parents else local
        if len(self.world) < len(nodes):
            lost = next(i for i in range(len(nodes)) if i not in self.world)
            raise ValueError(f"nodes[{lost}] descends from a cycle, but nodes must form trees")

        if scenes := document["scenes"]:
            scene = document.root.pick("scene", scenes) if "scene" in document.root else scenes[0]
            roots = scene.indices("nodes", len(nodes))
            if len(scenes) > 1:
                notes.append(f"Only the default of its {len(scenes)} scenes is loaded.")
        hidden = {
            i
            for i, node in enumerate(nodes)
            if not node.extension("KHR_node_visibility").flag("visible", True)
        }
        self.shown = _descent(roots, children)
        self.hidden = set(_descent(sorted(hidden), children))


def _descent(roots: list[int], children: list[list[int]]) -> list[int]:
    """Depth first, each node once."""
    seen: dict[int, None] = {}
    stack = roots[::-1]
    while stack:
        if (node := stack.pop()) not in seen:
            seen[node] = None
            stack += children[node][::-1]
    return list(seen)


def _local(node: Entry) -> Floats:
    if "matrix" in node:
        return node.numbers("matrix", _IDENTITY).reshape(4, 4).T[:3]  # stored by column
    matrix: Floats = _affines(*(node.numbers(key, usual)[None] for key, usual in _TRS.items()))[0]
    return matrix


def _affines(translation: Floats, rotation: Floats, scale: Floats) -> Floats:
    """(n, 3, 4): scaled, then turned by quaternions (x, y, z, w), then moved."""
    x, y, z, w = unit_rows(rotation).T
    turn = np.array([[0 * x, -z, y], [z, 0 * x, -x], [-y, x, 0 * x]]).transpose(2, 0, 1)
    linear = np.eye(3) + 2 * w[:, None, None] * turn + 2 * turn @ turn
    return np.concatenate([linear * scale[:, None], translation[..., None]], axis=2)


def instances(document: Document, node: Entry) -> Floats:
    """(n, 3, 4): where a node has copies of its mesh, in its own space."""
    attributes = node.extension("EXT_mesh_gpu_instancing").child("attributes")
    given = {
        key: document.array(attributes, key.upper(), f"VEC{len(usual)}")
        for key, usual in _TRS.items()
        if key.upper() in attributes
    }
    if not given:
        return np.eye(3, 4)[None]
    count, *others = {len(values) for values in given.values()}
    if others:
        raise ValueError(f"the accessors of {attributes.where} differ in length")
    document.spend(12 * count, node.where)
    return _affines(*(given.get(key, np.tile(usual, (count, 1))) for key, usual in _TRS.items()))
