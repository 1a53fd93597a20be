"""Tables that grow as a scene is compiled."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .values import Floats

# Each table's C type, as in csrc/scene/tables.h.
_TYPES = {
    "meshes": "Mesh",
    "faces": "Face",
    "vertices": "Vec3",
    "normals": "Vec3",
    "uvs": "Vec2",
    "fields": "Field",
    "instructions": "Instruction",
    "splines": "Spline",
    "samples": "float",
    "portals": "Portal",
    "routes": "Route",
    "objects": "Object",
    "paints": "int32_t",
    "materials": "Material",
    "energy_tables": "EnergyTable",
    "textures": "Texture",
    "texels": "Vec3",
    "lights": "Light",
    "cdfs": "float",
    "spectra": "SpectrumRow",
    "responses": "float",
    "waters": "Water",
    "sinusoids": "Sinusoid",
    "ripples": "Ripple",
    "grids": "HeightGrid",
    "heights": "float",
}
ALL_TABLES = tuple(_TYPES)
GEOMETRY_TABLES, OPTICS_TABLES = ALL_TABLES[:11], ALL_TABLES[11:21]

FAR = 1e18  # the core's infinity


def struct(c_type: str, **fields: object) -> NDArray[Any]:
    """One row, zero but for `fields`."""
    row = np.zeros(1, _core.dtypes[c_type])
    for name, value in fields.items():
        row[name] = value
    return row


def cumulative(weights: Floats) -> Floats:
    """Cdfs along the last axis, from 0 to exactly 1; even where the weights are all zero."""
    weights = np.where(weights.any(axis=-1, keepdims=True), weights, 1)
    sums = np.cumsum(weights, axis=-1, dtype=np.float64)
    return np.concatenate([np.zeros_like(sums[..., :1]), sums / sums[..., -1:]], axis=-1)


class Store:
    def __init__(self) -> None:
        self._parts: defaultdict[str, list[NDArray[Any]]] = defaultdict(list)
        self.count: Counter[str] = Counter()

    def extend(self, table: str, rows: ArrayLike) -> int:
        """Appends rows, and returns the index of the first."""
        part = np.asarray(rows, dtype=_core.dtypes[_TYPES[table]].base)
        self._parts[table].append(part)
        self.count[table] += len(part)
        return self.count[table] - len(part)

    def add(self, table: str, **fields: object) -> int:
        return self.extend(table, struct(_TYPES[table], **fields))

    def tables(self, names: Iterable[str]) -> dict[str, NDArray[Any]]:
        """Takes them out of the store, to keep the peak of memory low."""
        tables = {}
        for table in names:
            parts, dtype = self._parts.pop(table, []), _core.dtypes[_TYPES[table]]
            if len(parts) == 1:
                tables[table] = np.ascontiguousarray(parts[0])
            else:
                tables[table] = np.empty(self.count[table], dtype)
                if parts:
                    np.concatenate(parts, out=tables[table])
        return tables
