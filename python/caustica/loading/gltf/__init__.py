"""The reader of glTF 2.0 and GLB files.

It parses the JSON itself, because trimesh drops lights and the material extensions for glass.
"""

from __future__ import annotations

import dataclasses
from pathlib import Path

import numpy as np

from ...base.values import Floats
from ...geometry.shapes import compose
from ...scene.scene import MAX_ITEMS, Object
from ..geometry import Geometry, concatenated
from ..model import Model
from ..parts import Part, PartBuilder
from ..pbr import PbrMaterial
from .document import Document
from .json_object import JsonObject
from .lights_and_cameras import daylight_efficacy, estimate_white_radiance, read_camera, read_light
from .materials import Materials
from .meshes import is_skinned, morph_weights, read_primitive, skin_matrices
from .nodes import NodeHierarchy, instance_matrices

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


def read_gltf(path: Path, to_world: Floats, lumens_per_watt: float | None) -> Model:
    """Reads a file. `to_world` is the 3 × 4 matrix from its axes and units to the scene's."""
    try:
        return _read_model(Document(path), to_world, lumens_per_watt)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"cannot read {path} as glTF: {error}") from None


def _check_extensions(root: JsonObject, notes: list[str]) -> None:
    """Raises for a required extension that is unsupported, and notes the optional ones."""
    for name in map(str, root.items("extensionsRequired")):
        if name in _COMPRESSIONS:
            raise ValueError(
                f"it needs {name}, and {_COMPRESSIONS[name]} is not supported; "
                "export it without compression"
            )
        if name not in _SUPPORTED:
            raise ValueError(f"it needs the extension {name:.80}, which is not supported")
    for name in map(str, root.items("extensionsUsed")):
        if name not in _SUPPORTED and name not in _COMPRESSIONS:  # these have a fallback
            notes.append(f"The extension {name:.80} is ignored.")


def _read_model(document: Document, to_world: Floats, lumens_per_watt: float | None) -> Model:
    builder, scale = PartBuilder(), float(np.abs(to_world).max())
    notes = builder.notes
    _check_extensions(document.root, notes)
    if document["animations"]:
        notes.append("Animations are left out.")
    tree = NodeHierarchy(document, notes)
    nodes = {i: (document["nodes"][i], compose(to_world, tree.world[i])) for i in tree.in_scene}
    visible = [pair for i, pair in nodes.items() if i not in tree.hidden]
    mesh_nodes = [(node, matrix) for node, matrix in visible if "mesh" in node]
    if not nodes:  # a file without nodes is a library of meshes
        mesh_nodes = [(JsonObject({"mesh": i}), to_world) for i in range(len(document["meshes"]))]

    defined = document.root.extension(_LIGHTS).children("lights")
    light_nodes = [(n.extension(_LIGHTS), m) for n, m in visible if n.has_extension(_LIGHTS)]
    watts_per_lumen = 1 / (lumens_per_watt or (daylight_efficacy() if light_nodes else 1))
    lights = [
        read_light(n.reference("light", defined), m, watts_per_lumen, scale, notes)
        for n, m in light_nodes
    ]
    white_radiance = watts_per_lumen
    if lights and mesh_nodes:
        centroid = np.mean([m[:, 3] for _, m in mesh_nodes], axis=0)
        white_radiance = estimate_white_radiance(lights, centroid, scale)

    materials = Materials(document, notes, watts_per_lumen, white_radiance)
    objects = _MeshInstancer(document, tree, materials, builder, to_world).objects(mesh_nodes)
    if materials.any_emits and not (light_nodes or lumens_per_watt):
        notes.append("With no lights to match, an emission of 1 cd/m² is taken as 1 W/(m² sr).")
    camera_nodes = [
        (n.reference("camera", document["cameras"]), m) for n, m in nodes.values() if "camera" in n
    ]
    if not (objects or lights or camera_nodes):
        raise ValueError(
            " ".join(["it has no triangles, lights or cameras.", *dict.fromkeys(notes)])
        )
    center = Model(objects).bounds.mean(axis=0) if camera_nodes else np.zeros(3)
    cameras = [read_camera(camera, matrix, scale, center) for camera, matrix in camera_nodes]
    return Model(objects, lights, cameras, notes)


@dataclasses.dataclass
class _MeshInstancer:
    """Builds each mesh once for each pose, and instances it at every node that uses it."""

    document: Document
    tree: NodeHierarchy
    materials: Materials
    builder: PartBuilder
    to_world: Floats

    def objects(self, nodes: list[tuple[JsonObject, Floats]]) -> list[Object]:
        document = self.document
        meshes = [node.reference("mesh", document["meshes"]) for node, _ in nodes]
        instances = [instance_matrices(document, node) for node, _ in nodes]
        count = sum(
            len(c) * len(m.items("primitives")) for c, m in zip(instances, meshes, strict=True)
        )
        if count > MAX_ITEMS:
            raise ValueError(f"it has {count:,} objects, and a scene may have {MAX_ITEMS:,}")
        built: dict[object, list[tuple[Part, bool]]] = {}
        objects = []
        for (node, matrix), mesh, matrices in zip(nodes, meshes, instances, strict=True):
            key = mesh, morph_weights(node, mesh), node.integer("skin") if "skin" in node else None
            if key not in built:
                built[key] = self._parts(node, mesh)
            name = node.text("name", "") or mesh.text("name", "") or None
            for local in matrices:
                for part, skinned in built[key]:  # a skinned mesh ignores its node's transform
                    parent = self.to_world if skinned else matrix
                    objects += part.instantiate(compose(parent, local), name)
        return objects

    def _parts(self, node: JsonObject, mesh: JsonObject) -> list[tuple[Part, bool]]:
        """A mesh's parts in the node's pose, each with whether it is skinned."""
        document, weights = self.document, morph_weights(node, mesh)
        skin = skin_matrices(document, node, self.tree.world) if "skin" in node else None
        groups: dict[object, tuple[PbrMaterial, bool, list[Geometry]]] = {}
        for primitive in mesh.children("primitives"):
            if geometry := read_primitive(document, primitive, weights, skin, self.builder.notes):
                pbr = self.materials.for_primitive(primitive)
                skinned = skin is not None and is_skinned(primitive)
                # A glass solid may be split over primitives, but must become one closed mesh.
                glass_key = pbr, skinned, *sorted(geometry.attributes)
                key = glass_key if pbr.transmission else primitive
                groups.setdefault(key, (pbr, skinned, []))[2].append(geometry)
        scale = float(np.abs(self.to_world).max())
        parts = []
        for pbr, skinned, pieces in groups.values():
            color, distance = pbr.attenuation
            scaled = dataclasses.replace(pbr, attenuation=(color, distance * scale))
            parts += [(part, skinned) for part in self.builder.build(concatenated(pieces), scaled)]
        return parts
