"""Where every object is, as arrays over all of them, about an origin that keeps float32 exact."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .. import _core
from ..base.values import Floats, Value
from ..geometry.lens import Faces
from ..geometry.mesh import Triangles
from ..geometry.shapes import Shape, affine
from ..scene.portals import Portal, Threshold
from ..scene.scene import Object
from ..scene.water import Water
from ..sdf import Marched
from ..sdf._solids import solids_of
from ..shading.materials import Material
from .portals import Opening, openings_of

_FLAT = (_core.SHAPE_RECTANGLE, _core.SHAPE_DISK)
_KINDS: dict[type, int] = {
    Triangles: _core.SHAPE_MESH,
    Faces: _core.SHAPE_LENS,
    Marched: _core.SHAPE_FIELD,
}
_MAX_REACH = 1e10
_MIN_SIZE = 1e-10

# Of a point's distance from the origin: eight float32 steps, above the error of any hit.
SLACK = 2.0**-20


class Layout:
    """The objects that have a surface.

    ids: each one's index in the scene, where a portal or a painted field may have several.
    kinds, triangles: its unit shape, and its mesh or None. A mesh's own space is centred on its
        bounds, with a half size of at most 1 (see `own_space`).
    lenses, waters, fields, openings: by place here, the faces of each lens, and each of the others.
    linear, center: the affine from its own space to the world, less `origin`.
    half: the half size of its bounds about `center`.
    finest: the size of the smallest object, or the least side of any water.
    slack: a bound on the rounding error of its points, by axis.
    """

    def __init__(self, items: Sequence[Object | Water | Portal]) -> None:
        parts = list(placed(items))
        self.ids = np.array([p.id for p in parts], dtype=np.int32)
        self.objects = [p.item for p in parts]
        self.triangles = [p.base if isinstance(p.base, Triangles) else None for p in parts]
        self.lenses = {i: p.base.conics for i, p in enumerate(parts) if isinstance(p.base, Faces)}
        self.fields = {i: p.base for i, p in enumerate(parts) if isinstance(p.base, Marched)}
        self.openings = {i: p.opening for i, p in enumerate(parts) if p.opening}
        self.waters = {i: item for i, item in enumerate(self.objects) if isinstance(item, Water)}
        kinds = [p.base if isinstance(p.base, int) else _KINDS[type(p.base)] for p in parts]
        self.kinds = np.array(kinds, dtype=np.int32)
        self.is_flat = np.isin(self.kinds, _FLAT)

        matrices = np.array([p.matrix for p in parts]).reshape(-1, 3, 4)
        self.linear, center = matrices[:, :, :3], matrices[:, :, 3]
        own_half = np.where(self.is_flat[:, None], [1.0, 1, 0], 1)
        spaces: dict[int, tuple[Floats, float]] = {}
        for i, mesh in enumerate(self.triangles):
            if mesh is not None:
                middle, unit = spaces.get(id(mesh)) or spaces.setdefault(id(mesh), own_space(mesh))
                center[i] += self.linear[i] @ middle
                self.linear[i] *= unit
                own_half[i] = (mesh.bounds[1] - middle) / unit
        for i, shape in self.fields.items():
            center[i] += self.linear[i] @ shape.field._space.center
            self.linear[i] *= shape.field._space.half
        self.half = np.einsum("nij,nj->ni", np.abs(self.linear), own_half)
        round_ones = self.kinds == _core.SHAPE_SPHERE
        self.half[round_ones] = np.linalg.norm(self.linear[round_ones], axis=2)
        self._check_range(center)
        self._widen_waters(center)

        self.size = self.half.max(axis=1)
        self.finest = min(
            self.size.min(initial=np.inf), self.half[list(self.waters)].min(initial=np.inf)
        )
        anchors, weights = center.copy(), 1 / self.size
        for i, water in self.waters.items():
            anchors[i], weights[i] = (
                (*water.center, water.level),
                weights[i] * (1 if water.size else 1e-12),
            )
        self.origin = _weighted_median(anchors, weights)
        self.center = center - self.origin
        self.slack = SLACK * (np.abs(self.center) + self.half + self.size[:, None] / 1024)

    def _widen_waters(self, center: Floats) -> None:
        """Where water has no end, its box here goes just past everything else."""
        low, high = (
            (center - self.half).min(axis=0, initial=np.inf),
            (center + self.half).max(axis=0, initial=-np.inf),
        )
        for i, water in self.waters.items():
            start, end = center[i] - self.half[i], center[i] + self.half[i]
            if water.size is None:
                start[:2], end[:2] = low[:2], high[:2]
            if water.size is None or water.depth is None:
                start[2] = low[2] - (water.level - low[2]) / 16
            center[i], self.half[i] = (start + end) / 2, (end - start) / 2
            self.linear[i] = np.diag(self.half[i])

    def _check_range(self, center: Floats) -> None:
        thinnest = np.linalg.norm(self.linear, axis=1).min(axis=1)
        bad = ((np.abs(center) + self.half).max(axis=1) > _MAX_REACH) | (thinnest < _MIN_SIZE)
        if bad.any():
            raise ValueError(
                f"object {self.ids[bad][0]} is out of range: shapes must be larger than "
                f"{_MIN_SIZE:g} m, and lie within {_MAX_REACH:g} m of the origin"
            )


class _Placed(NamedTuple):
    id: int
    item: Object | Water
    base: int | Value
    matrix: Floats
    opening: Opening | None = None


def placed(items: Sequence[Object | Water | Portal]) -> Iterator[_Placed]:
    doors = {(item.shape, item.exit) for item in items if isinstance(item, Portal)}
    solids: dict[tuple[Marched, Material], list[tuple[Shape, Material]]] = {}
    for i, item in enumerate(items):
        if isinstance(item, Water):
            yield _Placed(i, item, *_water_placement(item))
        elif isinstance(item, Portal):
            for opening in openings_of(item, doors):
                yield _Placed(
                    i, Object(opening.shape, Threshold(0)), *opening.shape._placement(), opening
                )
        else:
            base, matrix = item.shape._placement()
            if not isinstance(base, Marched):
                if _has_extent(base):
                    yield _Placed(i, item, base, matrix)
                continue
            if (base, item.material) not in solids:
                solids[base, item.material] = list(solids_of(base, item.material))
            for shape, material in solids[base, item.material]:
                if _has_extent(own := shape._placement()[0]):
                    yield _Placed(i, Object(shape, material, priority=item.priority), own, matrix)


def _water_placement(item: Water) -> tuple[int, Floats]:
    reach = sum(wave._reach for wave in item.waves)
    width, breadth = item.size or (max(8 * reach, 1),) * 2
    depth = item.depth if item.size and item.depth else min(width, breadth) / 4
    half = np.array([width, breadth, depth + reach]) / 2
    return _core.SHAPE_WATER, affine(np.diag(half), (*item.center, item.level + reach - half[2]))


def _has_extent(base: int | Value) -> bool:
    if not isinstance(base, Triangles):
        return True
    return len(base.faces) > 0 and bool((base.bounds[1] > base.bounds[0]).any())


def own_space(mesh: Triangles) -> tuple[Floats, float]:
    """The origin and the unit of length of a mesh's own space, in its vertices' coordinates."""
    low, high = mesh.bounds
    return (low + high) / 2, float((high - low).max()) / 2


def _weighted_median(points: Floats, weights: Floats) -> Floats:
    """By axis. Weighted toward the small objects, which need the precision."""
    if not len(points):
        return np.zeros(3)
    order = np.argsort(points, axis=0, kind="stable")
    middle = (np.cumsum(weights[order], axis=0) < weights.sum() / 2).sum(axis=0)
    return points[order[middle, range(3)], range(3)]
