"""What a model file holds."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from ..base.values import Floats, Value, instance, integer, value_type
from ..geometry.mesh import Mesh
from ..scene.camera import MAX_SIDE, Camera
from ..scene.scene import Object, Scene
from ..shading.lights import Light
from . import studio

_EXACT_VERTICES = 5_000_000  # in all instances together


class LoadWarning(UserWarning):
    """Part of a model file was left out or approximated."""


@value_type
class Model(Value):
    """Meshes, lights and cameras. It iterates over the first two, so `Scene(model, lamp)` works.

    `skipped` says what the file has that was left out or approximated.
    """

    objects: tuple[Object, ...]
    lights: tuple[Light, ...]
    cameras: tuple[Camera, ...]
    skipped: tuple[str, ...]

    def __init__(
        self,
        objects: Iterable[Object],
        lights: Iterable[Light] = (),
        cameras: Iterable[Camera] = (),
        skipped: Iterable[str] = (),
    ) -> None:
        self._set(
            objects=tuple(instance("each object", item, Object) for item in objects),
            lights=tuple(instance("each light", item, Light) for item in lights),
            cameras=tuple(instance("each camera", item, Camera) for item in cameras),
            skipped=tuple(dict.fromkeys(skipped)),
        )
        for item in self.objects:
            instance("each object's shape", item.shape, Mesh)

    @cached_property
    def bounds(self) -> Floats:
        """(2, 3): the lowest and highest coordinates of the objects, or zeros if there are none.

        With over 5 million vertices, counting each instance, it may be a little wide.
        """
        ends = [end for points in self._points() for end in (points.min(0), points.max(0))]
        box = np.array([np.min(ends, axis=0), np.max(ends, axis=0)]) if ends else np.zeros((2, 3))
        box.flags.writeable = False
        return box

    def _points(self) -> Iterator[Floats]:
        """Each object's vertices or, if there are too many, the corners of a box round them."""
        placed = [instance("shape", item.shape, Mesh)._placement() for item in self.objects]
        exact = sum(len(mesh.vertices) for mesh, _ in placed) <= _EXACT_VERTICES
        for mesh, matrix in placed:
            own = mesh.vertices if exact else np.array(list(itertools.product(*mesh.bounds.T)))
            yield (matrix[:, :3] @ own.T + matrix[:, 3:]).T

    def view(self, width: int = 640, height: int = 360) -> tuple[Scene, Camera]:
        """A scene and a camera that show the model: `render(*model.view())`.

        The camera is the file's first, with its vertical field of view, or else one that frames the
        model. The lights are the file's, or else those of a studio.
        """
        width, height = integer("width", width, 1, MAX_SIDE), integer("height", height, 1, MAX_SIDE)
        if self.cameras:
            camera = self.cameras[0].resized(width, height)
        else:
            points = np.concatenate([*self._points()] or [self.bounds])
            camera = studio.framing(self.objects, points, width, height)
        return Scene(self.objects, self.lights or studio.lighting(camera)), camera

    def __iter__(self) -> Iterator[Object | Light]:
        return iter((*self.objects, *self.lights))

    def __repr__(self) -> str:
        counts = [
            f"{len(items):,} {name if len(items) != 1 else name.removesuffix('s')}"
            for name, items in self._fields().items()
            if items or name == "objects"
        ]
        size = " x ".join(f"{side:.3g}" for side in self.bounds[1] - self.bounds[0])
        return f"Model({', '.join(counts)}, {size} m)"
