"""Objects and meshes as the core's rows."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..base.tables import Store, cumulative
from ..base.values import Floats
from ..geometry.mesh import Triangles, area_vectors, unit_rows, vertex_normals
from ..scene.portals import Threshold
from ..shading.materials import Emitter, Glass
from .layout import SLACK, Layout, own_space

# Rays are faster without instances, so copies are made in full up to this many faces in a scene.
_COPIED_FACES = 100_000
_SWELLING = Glass | Emitter | Threshold
_VAST = 64  # times the smallest object


def add_geometry(store: Store, layout: Layout, swell: Floats) -> tuple[NDArray[Any], Floats]:
    """Adds the meshes. Returns the objects' rows, still to be given their materials, lights and
    ranks; and roughly the area of each emitter."""
    rows = np.zeros(len(layout.ids), _core.dtypes["Object"])
    rows["shape"], rows["error_bound"], rows["light"] = layout.kinds, layout.slack, _core.NONE
    rows["portal"] = _core.NONE
    _tighten_vast_shapes(rows, layout)
    linear, center = _swollen(layout, swell)
    area = 4 * np.abs(np.linalg.det(linear)) / np.linalg.norm(linear, axis=1).min(axis=1)

    rows["mesh"] = rows["field"] = rows["water"] = _core.NONE
    rows["water"][list(layout.waters)] = range(len(layout.waters))
    for i, conics in layout.lenses.items():
        _swell_lens(rows[i], conics, layout.linear[i], linear[i])

    groups: defaultdict[tuple[int, type], list[int]] = defaultdict(list)
    for i, (mesh, item) in enumerate(zip(layout.triangles, layout.objects, strict=True)):
        if mesh is not None:
            role: type = type(item.material) if isinstance(item.material, _SWELLING) else object
            groups[id(mesh), role].append(i)
    budget = _COPIED_FACES
    for (_, role), users in groups.items():
        triangles = layout.triangles[users[0]]
        assert triangles is not None
        source = _Source(triangles, role)
        if (len(users) - 1) * len(triangles.faces) <= budget:
            budget -= (len(users) - 1) * len(triangles.faces)
            for i in users:
                rows["mesh"][i], area[i] = source.add(store, linear[i], center[i], swell[i])
                linear[i], center[i] = np.eye(3), 0
        else:
            stretch = np.linalg.norm(linear[users], axis=1)
            own_swell = min((swell[users].max(axis=1) / stretch.min(axis=1)).max(), 1e-3)
            rows["mesh"][users], own_area = source.add(
                store, np.eye(3), np.zeros(3), np.full(3, own_swell)
            )
            rows["shape"][users] = _core.SHAPE_INSTANCE
            area[users] = own_area * stretch.mean(axis=1) ** 2

    rows["axes"], rows["inverse"] = linear.transpose(0, 2, 1), np.linalg.inv(linear)
    rows["origin"] = center
    reach = layout.half + 8 * swell.max(axis=1, keepdims=True) + 2 * layout.slack
    rows["bounds"] = np.stack([layout.center - reach, layout.center + reach], axis=1)
    return rows, area


def _tighten_vast_shapes(rows: NDArray[Any], layout: Layout) -> None:
    """Rays leave a vast ground from no higher than the small things on it can bear."""
    ample = _VAST * layout.finest
    opaque = np.array([not isinstance(o.material, _SWELLING) for o in layout.objects], bool)
    rows["is_huge"] = vast = opaque & (layout.kinds < _core.SHAPE_LENS) & (layout.size > ample)
    least = SLACK * np.maximum(ample, layout.size[vast, None] * 2.0**-24)
    rows["error_bound"][vast] = np.minimum(layout.slack[vast], least)


def _swell_lens(row: NDArray[Any], conics: Floats, plain: Floats, swollen: Floats) -> None:
    """Each face keeps its shape, and moves out along the axis as far as the bounds did."""
    r, _, z = np.linalg.norm(swollen, axis=0) / np.linalg.norm(plain, axis=0)
    vertex, a, b = conics.T
    a, b = a * r * r / z, b * z
    a /= np.maximum(a * b, 1)  # a hemisphere cannot be cut any wider
    row["faces"] = np.column_stack([(vertex + np.array([1 - z, z - 1])) / z, a, b])


def _swollen(layout: Layout, swell: Floats) -> tuple[Floats, Floats]:
    """The affines, with exact solids grown and flat shapes moved forward."""
    inverse = np.linalg.inv(layout.linear)
    own = np.einsum("nij,nj->ni", np.abs(inverse), swell)  # in each shape's own space
    round_ones = layout.kinds == _core.SHAPE_SPHERE
    own[round_ones] = swell[round_ones].max(axis=1, keepdims=True) / layout.size[round_ones, None]
    is_solid = ~layout.is_flat & (layout.kinds != _core.SHAPE_MESH)
    linear = layout.linear * (1 + own * is_solid[:, None])[:, None, :]
    return linear, layout.center + layout.linear[:, :, 2] * (own[:, 2] * layout.is_flat)[:, None]


class _Source:
    """A mesh in its own space, as one kind of material needs it."""

    def __init__(self, mesh: Triangles, role: type) -> None:
        self.mesh, self.emits = mesh, issubclass(role, Emitter)
        vertices, self.faces = mesh.vertices, mesh.faces
        self.outward: NDArray[np.floating] | None = None
        if issubclass(role, Glass):
            self.faces, self.outward, vertices = mesh.solid
        elif issubclass(role, _SWELLING):
            self.outward = vertex_normals(vertices, self.faces)
        middle, unit = own_space(mesh)
        self.vertices = np.clip((vertices - middle) / unit, -2, 2)  # unused ones may be anywhere

    def add(self, store: Store, linear: Floats, offset: Floats, swell: Floats) -> tuple[int, float]:
        """Returns its row and, for an emitter, its area."""
        mesh, inverse = self.mesh, np.linalg.inv(linear)
        vertices = self.vertices @ linear.T + offset
        if self.outward is not None and swell.any():
            reach = np.linalg.norm(self.outward, axis=1, keepdims=True)
            vertices += unit_rows(self.outward @ inverse) * reach * swell
        faces = self.faces[:, ::-1] if np.linalg.det(linear) < 0 else self.faces
        first_normal = first_uv = cdf = _core.NONE
        if mesh.normals is not None:
            first_normal = store.extend("normals", unit_rows(mesh.normals @ inverse))
        if mesh.uv is not None:
            first_uv = store.extend("uvs", mesh.uv)
        area = 0.0
        if self.emits:
            areas = np.linalg.norm(area_vectors(vertices, faces), axis=1)
            cdf, area = store.extend("cdfs", cumulative(areas)), float(areas.sum())
        row = store.add(
            "meshes",
            first_vertex=store.extend("vertices", vertices),
            vertex_count=len(vertices),
            first_face=store.extend("faces", faces),
            face_count=len(faces),
            first_normal=first_normal,
            first_uv=first_uv,
            cdf=cdf,
            area=area,
        )
        return row, area
