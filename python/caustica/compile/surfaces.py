"""The part of a scene that takes long to build, kept for the next that has the same shapes."""

from __future__ import annotations

import hashlib
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..base import runtime
from ..base.digest import digest
from ..base.tables import GEOMETRY_TABLES, Store
from ..geometry.mesh import Triangles
from ..sdf import Marched
from ..shading.materials import Emitter, Glass
from .contact import find_contacts
from .fields import add_fields, palettes_of
from .geometry import add_geometry
from .layout import Layout
from .portals import add_portals

_KEPT = 4


class Surfaces:
    """Rows and the hierarchy. It refers to no mesh, so that it can be dropped when one is."""

    def __init__(self, layout: Layout, exact: bool) -> None:
        store, self.contacts = Store(), find_contacts(layout)
        is_portal = np.isin(np.arange(len(layout.ids)), list(layout.openings))[:, None]
        self.would_swell = (self.contacts.swell * ~is_portal).any()
        self.swell = self.contacts.swell * (is_portal | (not exact))
        self.objects, self.area = add_geometry(store, layout, self.swell)
        self.objects["priority"] = self.contacts.rank
        add_fields(store, layout, self.objects)
        blur = self.swell + 3 * layout.slack
        self.has_long_routes = add_portals(
            store, self.objects, layout.openings, layout.origin, blur
        )
        self.face_count, self.cdfs = store.count["faces"], store.tables(["cdfs"])["cdfs"]
        self._base: _core.Scene | dict[str, NDArray[Any]] = store.tables(GEOMETRY_TABLES)

    def core_with(self, tables: dict[str, NDArray[Any]]) -> _core.Scene:
        if isinstance(self._base, dict):
            self._base = _core.Scene(self._base | tables, runtime.poll())
            return self._base
        return self._base.with_tables(tables)


# By key, the latest last: each with weak references to its meshes and fields, by their ids.
_kept: dict[bytes, tuple[Surfaces, dict[int, weakref.ref[Triangles | Marched]]]] = {}


def surfaces_of(layout: Layout, exact: bool) -> Surfaces:
    """Only the latest that is made of any one mesh or field is kept, and only while that lives."""
    parts: dict[int, Triangles | Marched] = {
        id(part): part for part in (*layout.triangles, *layout.fields.values()) if part is not None
    }
    key = _key(layout, exact)
    if found := _kept.pop(key, None):
        _kept[key] = found
        return found[0]
    for age, (other, (_, theirs)) in enumerate(reversed(_kept.copy().items()), 1):
        if age >= _KEPT or (other[0] == key[0] and not theirs.keys().isdisjoint(parts)):
            _kept.pop(other, None)
    surfaces, drop = Surfaces(layout, exact), _kept.pop
    links = {i: weakref.ref(part, lambda _: drop(key, None)) for i, part in parts.items()}
    _kept[key] = surfaces, links
    return surfaces


def _key(layout: Layout, exact: bool) -> bytes:
    """Of all that Surfaces reads. Its first byte is `exact`."""
    roles = [
        (isinstance(o.material, Glass), isinstance(o.material, Emitter), o.priority, id(mesh))
        for o, mesh in zip(layout.objects, layout.triangles, strict=True)
    ]
    palettes = palettes_of(layout)
    others = (
        [(i, id(shape), len(palettes[i])) for i, shape in layout.fields.items()],
        [(i, water.size is None) for i, water in layout.waters.items()],
        digest(layout.lenses, layout.openings),
    )
    hashed = hashlib.sha256(repr(others).encode())
    for array in (layout.kinds, layout.linear, layout.center, layout.origin, roles):
        hashed.update(np.ascontiguousarray(array).tobytes())
    return bytes([exact]) + hashed.digest()
