"""`Model`: the contents of a model file."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from ..base.values import Floats, Value, flag, instance, integer, limited, unknown_name, value_type
from ..compile.layout import Layout
from ..geometry.mesh import Mesh
from ..rendering.default_lighting import studio_lights
from ..rendering.framing import model_camera
from ..scene.camera import MAX_SIDE, Camera
from ..scene.scene import MAX_ITEMS, Object, Scene
from ..shading.lights import Light
from .cameras import FOV_AXES, resized_along

# Over all instances. With more, bounds come from each mesh's box, to limit time and memory.
_MAX_EXACT_VERTICES = 5_000_000


def check_item_count(count: int) -> None:
    """Readers call this as soon as they have a lower bound, before they build anything."""
    if count > MAX_ITEMS:
        raise ValueError(
            f"the model has {count:,} objects and lights, and a scene may have {MAX_ITEMS:,}"
        )


def _checked_items(name: str, items: Iterable[object], kind: type) -> tuple[object, ...]:
    return tuple(instance(f"each {name}", x, kind) for x in limited(f"{name}s", items, MAX_ITEMS))


class LoadWarning(UserWarning):
    """Issued by `load` when part of a model file is left out or approximated."""


@value_type
class Model(Value):
    """The objects, lights and cameras of a model file, as returned by `load`.

    It is immutable, and iterates over its objects and lights, so ``Scene(model, light)`` works.

    Parameters
    ----------
    objects : iterable of Object
    lights : iterable of Light, optional
    cameras : iterable of Camera, optional
    skipped : iterable of str, optional
        A sentence for each feature of the file that was left out or approximated.
    fov_axis : {"y", "x", "diagonal", "smaller", "larger"}, default "y"
        The axis of the picture along which `view` keeps the first camera's field of view.
    is_self_lit : bool, default False
        Whether its emitting objects are its lighting, so that `view` adds none.

    Attributes
    ----------
    objects, lights, cameras, skipped : tuple
        The parameters, with repeats removed from `skipped`.
    bounds : (2, 3) ndarray
        The objects' bounding box, in metres.
    """

    objects: tuple[Object, ...]
    lights: tuple[Light, ...]
    cameras: tuple[Camera, ...]
    skipped: tuple[str, ...]
    fov_axis: str = "y"
    is_self_lit: bool = False

    def __init__(
        self,
        objects: Iterable[Object],
        lights: Iterable[Light] = (),
        cameras: Iterable[Camera] = (),
        skipped: Iterable[str] = (),
        *,
        fov_axis: str = "y",
        is_self_lit: bool = False,
    ) -> None:
        if instance("fov_axis", fov_axis, str) not in FOV_AXES:
            raise unknown_name("fov_axis", fov_axis, FOV_AXES)
        self._set(
            objects=_checked_items("object", objects, Object),
            lights=_checked_items("light", lights, Light),
            cameras=_checked_items("camera", cameras, Camera),
            skipped=tuple(dict.fromkeys(skipped)),
            fov_axis=fov_axis,
            is_self_lit=flag("is_self_lit", is_self_lit),
        )
        check_item_count(len(self.objects) + len(self.lights))

    @cached_property
    def bounds(self) -> Floats:
        """The objects' minimum and maximum coordinates in metres, (2, 3); zeros if there are none.

        With over 5 million vertices, counting each instance, the box is conservative.
        """
        extremes = [p for points in self._world_points() for p in (points.min(0), points.max(0))]
        box = (
            np.array([np.min(extremes, axis=0), np.max(extremes, axis=0)])
            if extremes
            else np.zeros((2, 3))
        )
        box.flags.writeable = False
        return box

    def _world_points(self) -> Iterator[Floats]:
        """Each mesh's vertices, unless there are too many; or else an object's box's corners."""
        if others := [item for item in self.objects if not isinstance(item.shape, Mesh)]:
            layout = Layout(others)
            corners = layout.half[:, None] * list(itertools.product((-1, 1), repeat=3))
            yield (layout.origin + layout.center[:, None] + corners).reshape(-1, 3)
        instances = [o.shape._placement() for o in self.objects if isinstance(o.shape, Mesh)]
        exact = sum(len(mesh.vertices) for mesh, _ in instances) <= _MAX_EXACT_VERTICES
        for mesh, matrix in instances:
            local = mesh.vertices if exact else np.array(list(itertools.product(*mesh.bounds.T)))
            yield (matrix[:, :3] @ local.T + matrix[:, 3:]).T

    def view(self, width: int = 640, height: int = 360) -> tuple[Scene, Camera]:
        """Make a scene and a camera that show the model, as in ``render(*model.view())``.

        Parameters
        ----------
        width, height : int, default 640 and 360
            The image size in pixels.

        Returns
        -------
        scene : Scene
            The objects with the file's lights, or with studio lighting if it has none.
        camera : Camera
            The file's first camera with its field of view, or one that frames the model.
        """
        width, height = integer("width", width, 1, MAX_SIDE), integer("height", height, 1, MAX_SIDE)
        if self.cameras:
            camera = resized_along(self.cameras[0], self.fov_axis, width, height)
        else:
            points = np.concatenate([*self._world_points()] or [self.bounds])
            camera = model_camera(self.objects, points, width, height)
        is_lit = self.lights or self.is_self_lit
        return Scene(self.objects, self.lights if is_lit else studio_lights(camera)), camera

    def __iter__(self) -> Iterator[Object | Light]:
        return iter((*self.objects, *self.lights))

    def __repr__(self) -> str:
        counts = [
            f"{len(items):,} {name if len(items) != 1 else name.removesuffix('s')}"
            for name, items in self._fields().items()
            if isinstance(items, tuple) and (items or name == "objects")
        ]
        size = " x ".join(f"{side:.3g}" for side in self.bounds[1] - self.bounds[0])
        return f"Model({', '.join(counts)}, {size} m)"
