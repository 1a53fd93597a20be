"""`render`: a scene, a camera and some techniques to a Frame."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caustica.base import runtime
from caustica.base.values import instance, number, unknown_name
from caustica.rendering.frame import Frame
from caustica.scene.camera import Camera
from caustica.scene.scene import Scene
from caustica.spectra.color import RGB_TO_XYZ

from .pipeline.gbuffer import Image
from .pipeline.technique import Technique, checked
from .pipeline.view import BYTES_PER_PIXEL, History, View
from .pipeline.viewpoint import Viewpoint
from .scene.world import World
from .techniques.geometry.tessellation import Tessellation

Techniques = Technique | Iterable["Techniques"]

_COUNTS = ("draws", "triangles", "triangles_rasterised", "fragments")


class GameFrame(Frame):
    """A Frame that can be the `previous` of the next. It has no noise, so `stderr` is zero."""

    _history: History | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_history"}


def render(
    scene: Scene,
    camera: Camera,
    *techniques: Techniques,
    time: float = 0,
    previous: GameFrame | None = None,
    aovs: str | Iterable[str] = (),
    threads: int | None = None,
) -> GameFrame:
    """Draws `scene` the way a game would. With no techniques, that is unshadowed direct light.

    techniques: in any order; lists are flattened.
    time: in seconds, which moves the waves.
    previous: the frame before, for the techniques that reuse it. Its scene and camera may differ.
    aovs: extra layers: "depth", "position", "normal", "albedo", "object_id" and "overdraw", and any
        that the techniques offer.
    """
    start, chosen = perf_counter(), arranged(techniques, instance("scene", scene, Scene))
    if instance("camera", camera, Camera).aperture:
        raise ValueError("the real-time pipeline cannot draw depth of field; set aperture=0")
    size = f"an image of width {camera.width:,} and height {camera.height:,}"
    runtime.check_memory(size, camera.width * camera.height * BYTES_PER_PIXEL)
    names = [aovs] if isinstance(aovs, str) else [instance("a name in aovs", n, str) for n in aovs]
    viewpoint, world, time = Viewpoint.of(camera), World.of(scene), number("time", time)
    view = View(world, viewpoint, viewpoint, chosen, time, runtime.thread_count(threads))
    view.previous, view.wanted = _history_of(previous, viewpoint), dict.fromkeys(names, True)
    for technique in chosen:
        technique.check(view)
    built = perf_counter()
    draw: Callable[[View], Image] = View.draw
    for technique in view.uses("frame"):
        draw = functools.partial(_framed, technique, draw)
    rgb = view.through("post", draw(view))
    baking, drawn = view.counts.pop("bake_ns", 0) / 1e9, perf_counter()
    stats: dict[str, Any] = dict.fromkeys(_COUNTS, 0) | dict(view.counts)
    stats["overdraw"] = float(_overdraw(view).sum() / max((view.front("object") >= 0).sum(), 1))
    frame = GameFrame(
        rgb=rgb,
        xyz=rgb @ RGB_TO_XYZ.T.astype(np.float32),
        stderr=np.zeros_like(rgb),
        aovs={name: _layer(view, name) for name in names},
        stats=stats | {"threads": view.threads},
        settings={"techniques": list(map(repr, chosen)), "camera": repr(camera), "time": time},
    )
    seconds = {"scene": built - start, "bake": baking, "draw": drawn - built - baking}
    frame.stats["seconds"] = seconds | {"total": perf_counter() - start}
    frame._history = History(world, viewpoint, time, view.number, view.memory)
    return frame


def arranged(techniques: Iterable[Techniques], scene: Scene) -> tuple[Technique, ...]:
    """Flattened, checked and in order, with those that a scene cannot do without."""
    chosen = list(_flattened(techniques))
    roles: dict[str, Technique] = {}
    for technique in chosen:
        for role in technique.roles:
            if role in roles:
                first, second = type(roles[role]).__name__, type(technique).__name__
                both = (
                    f"{first} is given twice"
                    if first == second
                    else f"{first} and {second} both do {role}"
                )
                raise ValueError(f"{both}; choose one")
            roles[role] = technique
    if "tessellation" not in roles:
        chosen.append(Tessellation())
    if scene.portals and "portals" not in roles:
        from .techniques.reflection.texture_portals import TexturePortals

        chosen.append(TexturePortals())
    return tuple(sorted(chosen, key=lambda technique: technique.order))


def _flattened(techniques: Iterable[Techniques]) -> Iterable[Technique]:
    for item in techniques:
        if isinstance(item, list | tuple):
            yield from _flattened(item)
        elif isinstance(item, type) and issubclass(item, Technique):
            raise TypeError(
                f"techniques must be values: write {item.__name__}(), with the brackets"
            )
        else:
            yield instance("each technique", item, Technique)


def _history_of(previous: GameFrame | None, viewpoint: Viewpoint) -> History | None:
    if previous is None:
        return None
    history = getattr(instance("previous", previous, Frame), "_history", None)
    if not isinstance(history, History):
        raise ValueError(
            "previous must come straight from realtime.render, not from a file or render"
        )
    if history.viewpoint.shape != viewpoint.shape:
        sizes = (f"{each.width} × {each.height}" for each in (history.viewpoint, viewpoint))
        raise ValueError("previous is {}, but the camera is {}".format(*sizes))
    return history


def _framed(technique: Technique, draw: Callable[[View], Image], view: View) -> Image:
    return checked(technique, "frame", technique.frame(view, draw), [(*view.viewpoint.shape, 3)])


def _overdraw(view: View) -> NDArray[np.int32]:
    """The opaque fragments written at each pixel, and the clear ones blended."""
    assert view.opaque.raster is not None
    count = view.opaque.raster.count.copy()
    for layer in view.clear:
        count += layer.mask
    return count


def _layer(view: View, name: str) -> NDArray[Any]:
    """The first five are as `render` has them."""

    def depth() -> NDArray[Any]:
        height, width = view.viewpoint.shape
        steps = view.viewpoint.rays(np.arange(width) + 0.5, np.arange(height)[:, None] + 0.5)[1]
        distances: NDArray[Any] = view.front("z") * np.linalg.norm(steps, axis=-1)
        return distances.astype(np.float32)

    def albedo() -> NDArray[Any]:
        opaque = view.front("albedo") + view.front("specular")
        return np.asarray(opaque + view.front("clarity")[..., None])

    own: dict[str, Callable[[], NDArray[Any]]] = {
        "depth": depth,
        "position": lambda: view.front("position"),
        "normal": lambda: (
            view.front("normal")
            * (2 * view.front("is_front")[..., None] - np.float32(1)).astype("f4")
        ),
        "albedo": albedo,
        "object_id": lambda: view.front("object"),
        "overdraw": lambda: _overdraw(view),
    }
    if name not in own and name not in view.layers:
        offered = (known for known, is_asked in view.wanted.items() if not is_asked)
        error = unknown_name("name in aovs:", name, [*own, *view.layers, *offered])
        raise ValueError(f"{error}. A technique's layer needs that technique in the frame.")
    return own[name]() if name in own else view.layers[name]
