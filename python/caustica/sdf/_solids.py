"""Splits a painted field into the objects that the renderer needs.

Opaque paints share one surface. Each glass bounds a medium and each emitter is a light, so those
become separate objects. An emitter is meshed, because it must be sampled by area.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator

import numpy as np

from ..geometry.mesh import Mesh, area_vectors
from ..geometry.shapes import Shape
from ..shading.materials import Emitter, Glass, Material
from ._booleans import Territory, Union
from ._field import Field, Marched
from ._node import Task, run

# Adjacent solids overlap by this fraction of the half size, twice the hit tolerance, so that a ray
# finds no gap between them.
_SOLID_OVERLAP = 2.0**-15

# An emitter is meshed at doubling resolutions until its area, and so its power, changes by less
# than the tolerance, or until the mesh is too large to refine again.
_EMITTER_RESOLUTIONS = [32 << doublings for doublings in range(10)]
_EMITTER_AREA_TOLERANCE = 0.01
_MAX_EMITTER_FACES = 1_000_000


def _solid_key(material: Material) -> Material | None:
    """Identifies the solid that a material belongs to. All opaque ones share None."""
    return material if isinstance(material, Glass | Emitter) else None


def _paints(field: Field) -> list[Material]:
    paints = (node._operation.paint for node in (field._nodes() if field._is_painted else []))
    return list(dict.fromkeys(paint for paint in paints if paint is not None))


def palette_of(field: Field, material: Material) -> dict[Material, int]:
    """The paints that are visible on a solid of this material, numbered from 1."""
    if _solid_key(material):
        return {}
    opaque = [paint for paint in _paints(field) if not _solid_key(paint)]
    return {paint: number for number, paint in enumerate(opaque, 1)}


def solids_of(shape: Marched, material: Material) -> Iterator[tuple[Shape, Material]]:
    """The solids and their materials, largest first: the smaller take priority in an overlap."""
    field = shape.field
    materials: dict[Material | None, Material] = {}
    for paint in (material, *_paints(field)):
        materials.setdefault(_solid_key(paint), paint)
    selections = (
        {key: run(_select(field, material, key, invert=False)) for key in materials}
        if len(materials) > 1
        else {_solid_key(material): field}
    )
    parts = [(key, own) for key, own in selections.items() if own and own._space.bounds is not None]
    for key, own in sorted(parts, key=lambda part: -part[1]._space.half.prod()):
        solid = shape
        if len(parts) > 1:
            others = run(_select(field, material, key, invert=True))
            assert others is not None
            overlap = field._space.half.max() * _SOLID_OVERLAP
            solid = copy.copy(shape)
            solid._set(field=Field(Territory(overlap), field, own, others))
        yield _emitter_mesh(solid.field) if isinstance(key, Emitter) else solid, materials[key]


def _select(
    field: Field, inherited: Material, key: Material | None, *, invert: bool
) -> Task[Field | None]:
    """The parts that belong to one solid, or with `invert` all the others; None if there are none.

    In a difference or an intersection, only the first operand's material counts.
    """
    operation, operands = field._operation, field._operands
    if not field._is_painted:
        return field if (_solid_key(inherited) == key) != invert else None
    inherited = operation.paint or inherited
    if not isinstance(operation, Union):
        first = yield _select(operands[0], inherited, key, invert=invert)
        return None if first is None else Field(operation, first, *operands[1:])
    parts = []
    for operand in operands:
        if (part := (yield _select(operand, inherited, key, invert=invert))) is not None:
            parts.append(part)
    return Field(operation, *parts) if len(parts) > 1 else parts[0] if parts else None


def _emitter_mesh(field: Field) -> Mesh:
    if field._space.is_infinite:
        raise ValueError("an Emitter must be finite; clip the field, as in field & sdf.box(size)")
    previous_area = 0.0
    for resolution in _EMITTER_RESOLUTIONS:
        mesh = field.to_mesh(resolution)
        area = np.linalg.norm(area_vectors(mesh.vertices, mesh.faces), axis=1).sum()
        if abs(area - previous_area) < _EMITTER_AREA_TOLERANCE * area:
            return mesh
        if len(mesh.faces) > _MAX_EMITTER_FACES:
            break
        previous_area = area
    if area > 0:
        raise ValueError(
            f"{field!r} has too much detail to be an Emitter, as it would take millions of "
            "triangles; use objects that are transformed copies of one part, or field.to_mesh()"
        )
    return mesh
