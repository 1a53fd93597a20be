"""glTF 2.0 and GLB files.

trimesh drops lights and the extensions for glass, so the JSON is read here.
"""

from __future__ import annotations

import dataclasses
from pathlib import Path

import numpy as np

from ...base.values import Floats
from ...geometry.shapes import compose
from ...scene.scene import MAX_ITEMS, Object
from ..geometry import Geometry, joined
from ..model import Model
from ..parts import Builder, Part
from ..surface import Surface
from . import rig
from .document import Document
from .entry import Entry
from .materials import Materials
from .meshes import is_skinned, morph_weights, read_primitive, skin_matrices
from .nodes import Nodes, instances

_LIGHTS = "KHR_lights_punctual"
_SUPPORTED = {
    _LIGHTS, "KHR_materials_dispersion", "KHR_materials_emissive_strength", "KHR_materials_ior",
    "KHR_materials_pbrSpecularGlossiness", "KHR_materials_specular", "KHR_materials_transmission",
    "KHR_materials_unlit", "KHR_materials_volume", "KHR_mesh_quantization", "KHR_node_visibility",
    "KHR_texture_transform", "KHR_xmp_json_ld", "EXT_mesh_gpu_instancing", "EXT_texture_webp",
}  # fmt: skip
_COMPRESSIONS = {
    "KHR_draco_mesh_compression": "Draco",
    "EXT_meshopt_compression": "meshopt",
    "KHR_meshopt_compression": "meshopt",
    "KHR_texture_basisu": "KTX2",
}


def read_gltf(path: Path, root: Floats, lumens_per_watt: float | None) -> Model:
    """`root` is the affine from the file's axes and units to ours."""
    try:
        return _model(Document(path), root, lumens_per_watt)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"cannot read {path} as glTF: {error}") from None


def _check_extensions(top: Entry, notes: list[str]) -> None:
    for name in map(str, top.items("extensionsRequired")):
        if name in _COMPRESSIONS:
            raise ValueError(
                f"it needs {name}, and {_COMPRESSIONS[name]} is not supported; "
                "export it without compression"
            )
        if name not in _SUPPORTED:
            raise ValueError(f"it needs the extension {name:.80}, which is not supported")
    for name in map(str, top.items("extensionsUsed")):
        if name not in _SUPPORTED and name not in _COMPRESSIONS:  # those have a plain copy too
            notes.append(f"The extension {name:.80} is ignored.")


def _model(document: Document, root: Floats, lumens_per_watt: float | None) -> Model:
    builder, scale = Builder(), float(np.abs(root).max())
    notes = builder.notes
    _check_extensions(document.root, notes)
    if document["animations"]:
        notes.append("Animations are left out.")
    tree = Nodes(document, notes)
    everything = [(document["nodes"][i], compose(root, tree.world[i])) for i in tree.shown]
    visible = [pair for i, pair in zip(tree.shown, everything, strict=True) if i not in tree.hidden]
    solid = [(node, matrix) for node, matrix in visible if "mesh" in node]
    if not everything:  # a library of meshes
        solid = [(Entry({"mesh": i}), root) for i in range(len(document["meshes"]))]

    defined = document.root.extension(_LIGHTS).children("lights")
    lamps = [(n.extension(_LIGHTS), matrix) for n, matrix in visible if n.has_extension(_LIGHTS)]
    watts = 1 / (lumens_per_watt or (rig.daylight_efficacy() if lamps else 1))
    lights = [rig.read_light(n.pick("light", defined), m, watts, scale, notes) for n, m in lamps]
    ambient = watts
    if lights and solid:
        ambient = rig.white_level(lights, np.mean([m[:, 3] for _, m in solid], axis=0), scale)

    materials = Materials(document, notes, watts, ambient)
    objects = _Meshes(document, tree, materials, builder, root).objects(solid)
    if materials.any_emits and not (lamps or lumens_per_watt):
        notes.append("With no lights to match, an emission of 1 cd/m² is taken as 1 W/(m² sr).")
    lenses = [(n.pick("camera", document["cameras"]), m) for n, m in everything if "camera" in n]
    if not (objects or lights or lenses):
        raise ValueError(
            " ".join(["it has no triangles, lights or cameras.", *dict.fromkeys(notes)])
        )
    middle = Model(objects).bounds.mean(axis=0) if lenses else np.zeros(3)
    cameras = [rig.read_camera(lens, matrix, scale, middle) for lens, matrix in lenses]
    return Model(objects, lights, cameras, notes)


@dataclasses.dataclass
class _Meshes:
    """Builds each mesh once for each pose, however many nodes show it."""

    document: Document
    tree: Nodes
    materials: Materials
    builder: Builder
    root: Floats

    def objects(self, nodes: list[tuple[Entry, Floats]]) -> list[Object]:
        document = self.document
        meshes = [node.pick("mesh", document["meshes"]) for node, _ in nodes]
        copies = [instances(document, node) for node, _ in nodes]
        count = sum(
            len(c) * len(m.items("primitives")) for c, m in zip(copies, meshes, strict=True)
        )
        if count > MAX_ITEMS:
            raise ValueError(f"it has {count:,} objects, and a scene may have {MAX_ITEMS:,}")
        built: dict[object, list[tuple[Part, bool]]] = {}
        objects = []
        for (node, matrix), mesh, places in zip(nodes, meshes, copies, strict=True):
            key = mesh, morph_weights(node, mesh), node.integer("skin") if "skin" in node else None
            if key not in built:
                built[key] = self._parts(node, mesh)
            name = node.text("name", "") or mesh.text("name", "") or None
            for place in places:
                for part, skinned in built[key]:  # joints place a skin, and its node does not
                    objects += part.placed(compose(self.root if skinned else matrix, place), name)
        return objects

    def _parts(self, node: Entry, mesh: Entry) -> list[tuple[Part, bool]]:
        """Each with whether it is skinned."""
        document, weights = self.document, morph_weights(node, mesh)
        skin = skin_matrices(document, node, self.tree.world) if "skin" in node else None
        groups: dict[object, tuple[Surface, bool, list[Geometry]]] = {}
        for primitive in mesh.children("primitives"):
            if geometry := read_primitive(document, primitive, weights, skin, self.builder.notes):
                surface, skinned = (
                    self.materials.of(primitive),
                    skin is not None and is_skinned(primitive),
                )
                # A large solid may come in several primitives, and must be one mesh to hold glass.
                key = (
                    (surface, skinned, *sorted(geometry.data))
                    if surface.transmission
                    else primitive
                )
                groups.setdefault(key, (surface, skinned, []))[2].append(geometry)
        scale = float(np.abs(self.root).max())
        parts = []
        for surface, skinned, pieces in groups.values():
            color, distance = surface.attenuation
            scaled = dataclasses.replace(surface, attenuation=(color, distance * scale))
            parts += [(part, skinned) for part in self.builder.parts(joined(pieces), scaled)]
        return parts
