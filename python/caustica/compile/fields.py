"""Compiles signed distance fields to the core's tables of fields, instructions and splines."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

from .. import _core
from ..base.tables import TableBuilder
from ..geometry.mesh import Mesh
from ..sdf import Marched
from ..sdf._solids import palette_of
from ..sdf._splines import Spline
from ..shading.materials import Material
from .layout import Layout


def palettes_of(layout: Layout) -> dict[int, dict[Material, int]]:
    """The palette of each object that is a field, by its index. Instances share one."""
    shared: dict[tuple[int, type], dict[Material, int]] = {}
    palettes = {}
    for i, shape in layout.fields.items():
        material = layout.objects[i].material
        if (key := (id(shape), type(material))) not in shared:
            shared[key] = palette_of(shape.field, material)
        palettes[i] = shared[key]
    return palettes


def add_fields(builder: TableBuilder, layout: Layout, objects: NDArray[Any]) -> None:
    """Adds the fields and sets each object's `field` column. Instances share one row."""
    rows: dict[tuple[Marched, int], int] = {}
    splines: dict[Spline, int] = {}
    for i, palette in palettes_of(layout).items():
        shape = layout.fields[i]
        if (key := (shape, len(palette))) not in rows:
            tape = shape.field._tape(palette, far_field=shape.method != "segment")
            proxy = _add_proxy(builder, shape)
            rows[key] = tape.add_to(builder, splines, **shape._columns, proxy=proxy)
        objects["field"][i] = rows[key]


def _add_proxy(builder: TableBuilder, shape: Marched) -> int:
    """Adds the proxy mesh in field space. Returns its row, or NONE."""
    if not isinstance(shape.proxy, Mesh):
        return _core.NONE
    vertices, faces = shape.proxy.vertices - shape.field._space.center, shape.proxy.faces
    return builder.add(
        "meshes",
        first_vertex=builder.extend("vertices", vertices),
        vertex_count=len(vertices),
        first_face=builder.extend("faces", faces),
        face_count=len(faces),
        first_normal=_core.NONE,
        first_uv=_core.NONE,
        cdf=_core.NONE,
    )
