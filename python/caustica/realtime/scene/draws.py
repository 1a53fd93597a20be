"""A scene's objects as models in places."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from caustica import _core
from caustica.base.values import Floats, Value
from caustica.compile.layout import placed
from caustica.geometry.lens import Faces
from caustica.geometry.mesh import Mesh, Triangles
from caustica.geometry.shapes import Transformed, affine, compose
from caustica.scene.portals import Portal, Threshold
from caustica.scene.scene import Object
from caustica.scene.water import Water
from caustica.sdf import Marched
from caustica.sdf._probe import CORNERS
from caustica.shading.materials import Glass, Material

from .cache import kept_with
from .models import NOTHING, Model, model, tessellated

SEGMENTS = 48
_OPEN = (_core.SHAPE_RECTANGLE, _core.SHAPE_DISK, _core.SHAPE_TUBE)


class Draw(NamedTuple):
    """One model in one place.

    id: its object's, in the scene. A field of several materials has a draw for each.
    kind: a field's model is only its proxy, or NOTHING if it has no end. A water's is made for each
        frame, in the world's coordinates.
    base: what the model was made from: a unit shape of the core, or the value.
    matrix: (3, 4), from the model to the world.
    bounds: (2, 3), about it in the world; infinite where it has no end.
    """

    id: int
    kind: Literal["shape", "mesh", "field", "water"]
    base: int | Value
    model: Model
    matrix: Floats
    bounds: Floats
    material: Material

    @property
    def is_clear(self) -> bool:
        return isinstance(self.material, Glass)

    @property
    def is_open_shape(self) -> bool:
        """An exact shape with no inside."""
        return self.kind == "shape" and self.base in _OPEN

    @property
    def vertices(self) -> Floats:
        """In the world."""
        vertices: Floats = self.model.vertices @ self.matrix[:, :3].T + self.matrix[:, 3]
        return vertices

    @property
    def faces(self) -> np.ndarray:
        """Anticlockwise from the front, in the world."""
        return self.model.faces[:, :: -1 if np.linalg.det(self.matrix[:, :3]) < 0 else 1]

    @property
    def marched(self) -> Object:
        """A field, for the renderer's own marcher."""
        assert isinstance(self.base, Marched)
        return Object(Transformed(self.base, self.matrix), self.material)


def corners_of(bounds: Floats) -> Floats:
    """(..., 8, 3), of boxes (..., 2, 3)."""
    return np.where(CORNERS, bounds[..., None, 1, :], bounds[..., None, 0, :])


def draws_of(objects: Sequence[Object | Water | Portal]) -> Iterator[Draw]:
    plain = [Object(o.shape, Threshold(0)) if isinstance(o, Portal) else o for o in objects]
    models: dict[tuple[int, bool], tuple[Model, Floats, Floats]] = {}
    for i, item, base, matrix, _ in placed(plain):
        if isinstance(item, Water):
            yield Draw(
                i, "water", item, NOTHING, affine(np.eye(3)), _water_bounds(item), item.material
            )
            continue
        key = base if isinstance(base, int) else id(base), isinstance(item.material, Glass)
        if key not in models:
            models[key] = _model_of(base, key[1])
        own, box, inner = models[key]
        matrix = compose(matrix, inner)
        bounds = np.array([[-np.inf] * 3, [np.inf] * 3])
        if np.isfinite(box).all():
            corners = corners_of(box) @ matrix[:, :3].T + matrix[:, 3]
            bounds = np.array([corners.min(axis=0), corners.max(axis=0)])
        kind: Literal["shape", "mesh", "field"] = (
            "field"
            if isinstance(base, Marched)
            else "mesh"
            if isinstance(base, Triangles)
            else "shape"
        )
        if not np.isnan(box).any():  # an empty field
            yield Draw(i, kind, base, own, matrix, bounds, item.material)


def _model_of(base: int | Value, is_clear: bool) -> tuple[Model, Floats, Floats]:
    """With its own bounds, and the affine from it to the shape. Meshes are centred, for float32."""
    same = affine(np.eye(3))
    if isinstance(base, Triangles):
        middle, kept = base.bounds.mean(axis=0), kept_with(base)
        if is_clear not in kept:
            faces = base.solid.faces if is_clear else base.faces
            kept[is_clear] = model(base.vertices - middle, faces, base.normals, base.uv)
        return kept[is_clear], base.bounds - middle, affine(np.eye(3), middle)
    if isinstance(base, Marched):
        box = base.field.bounds
        if isinstance(base.proxy, Mesh):
            return model(base.proxy.vertices, base.proxy.faces), box, same
        if not np.isfinite(box).all():
            return NOTHING, box, same
        cube = tessellated(_core.SHAPE_BOX, 4)
        return (
            model(box.mean(axis=0) + 0.501 * cube.vertices * np.ptp(box, axis=0), cube.faces),
            box,
            same,
        )
    assert isinstance(base, int | Faces)
    half = np.array([1.0, 1, base not in (_core.SHAPE_RECTANGLE, _core.SHAPE_DISK)])
    return tessellated(base, SEGMENTS), np.array([-half, half]), same


def _water_bounds(water: Water) -> Floats:
    half, reach = np.divide(water.size or np.inf, 2), sum(wave._reach for wave in water.waves)
    bottom = water.level - (water.depth or np.inf) if water.size else water.level - reach
    return np.array(
        [[*(water.center - half), bottom], [*(water.center + half), water.level + reach]]
    )
