"""A painted field as the solids that light sees.

Opaque paints share one surface. Each glass is a medium and each emitter a light, so those become
objects of their own. An emitter must be sampled by area, and so is made a mesh.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator

import numpy as np

from ..geometry.mesh import Mesh, area_vectors
from ..geometry.shapes import Shape
from ..shading.materials import Emitter, Glass, Material
from ._booleans import Territory, Union
from ._field import Field
from ._marched import Marched
from ._modifiers import Painted
from ._node import Task, run

_EMITTER_RESOLUTIONS = [32 << doublings for doublings in range(10)]
_MAX_EMITTER_FACES = 1_000_000


def _kind(material: Material) -> Material | None:
    return material if isinstance(material, Glass | Emitter) else None


def _paints(field: Field) -> list[Material]:
    nodes = field._nodes() if field._is_painted else []
    return list(
        dict.fromkeys(n._operation.material for n in nodes if isinstance(n._operation, Painted))
    )


def palette_of(field: Field, material: Material) -> dict[Material, int]:
    """The paints that show on a solid of this material, numbered from 1."""
    shown = [] if _kind(material) else [paint for paint in _paints(field) if not _kind(paint)]
    return {paint: number for number, paint in enumerate(shown, 1)}


def solids_of(shape: Marched, material: Material) -> Iterator[tuple[Shape, Material]]:
    """The larger first, so that the smaller fill their overlaps."""
    field = shape.field
    by_kind: dict[Material | None, Material] = {}
    for paint in (material, *_paints(field)):
        by_kind.setdefault(_kind(paint), paint)
    owns = (
        {kind: run(_only(field, material, kind, True)) for kind in by_kind}
        if len(by_kind) > 1
        else {_kind(material): field}
    )
    parts = [(kind, own) for kind, own in owns.items() if own and own._space.bounds is not None]
    for kind, own in sorted(parts, key=lambda part: -part[1]._space.half.prod()):
        solid = shape
        if len(parts) > 1:
            others = run(_only(field, material, kind, False))
            assert others is not None
            solid = copy.copy(shape)
            solid._set(
                field=Field(Territory(field._space.half.max() * 2.0**-15), field, own, others)
            )
        yield _emitter_mesh(solid.field) if isinstance(kind, Emitter) else solid, by_kind[kind]


def _only(
    field: Field, inherited: Material, kind: Material | None, wanted: bool
) -> Task[Field | None]:
    """Its parts of that kind; or, unless `wanted`, all the others. What is cut from a part, or
    intersected with it, has no say."""
    operation, operands = field._operation, field._operands
    if not field._is_painted:
        return field if (_kind(inherited) == kind) == wanted else None
    inherited = operation.material if isinstance(operation, Painted) else inherited
    if not isinstance(operation, Union):
        first = yield _only(operands[0], inherited, kind, wanted)
        return None if first is None else Field(operation, first, *operands[1:])
    kept = []
    for operand in operands:
        kept.append((yield _only(operand, inherited, kind, wanted)))
    kept = [part for part in kept if part is not None]
    return Field(operation, *kept) if len(kept) > 1 else kept[0] if kept else None


def _emitter_mesh(field: Field) -> Mesh:
    if field._space.is_endless:
        raise ValueError(
            "an Emitter must have an end; cut a piece out of the field, as field & sdf.box(size)"
        )
    before = 0.0
    for resolution in _EMITTER_RESOLUTIONS:
        mesh = field.to_mesh(resolution)
        area = np.linalg.norm(area_vectors(mesh.vertices, mesh.faces), axis=1).sum()
        if abs(area - before) < 0.01 * area:
            return mesh
        if len(mesh.faces) > _MAX_EMITTER_FACES:
            break
        before = area
    if area > 0:
        raise ValueError(
            f"{field!r} has too much detail to be an Emitter, as it would take millions of "
            "triangles; make objects of moved copies of one lamp, or of field.to_mesh()"
        )
    return mesh
