"""`interact`: sliders and an orbit camera over a picture that refines."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..base.extras import require
from ..scene.camera import Camera
from ..scene.scene import Scene
from .arguments import sorted_arguments
from .viewer import Viewer

__all__ = ["Viewer", "interact"]


def interact(
    scene_or_function: Scene | Callable[..., Scene | tuple[Scene, Camera]],
    camera: Camera | None = None,
    **sliders: Any,
) -> Viewer:
    """A picture for Jupyter that refines in the background. Drag to orbit, and scroll to zoom.

    scene_or_function: a Scene; or a function of the sliders' values that returns a Scene, or a
        Scene and a Camera.
    camera: where the view starts. By default it is the function's, or one that frames the scene.
    sliders: for each of the function's parameters, a widget or one of ipywidgets' abbreviations,
        such as (1.0, 2.0), (0, 10, 2), a list of choices or True. Other names are options:
        `spp` (256), `time_limit` and `target_noise` say when to stop; `exposure` and `tonemap` are
        as for `Frame.show`; `width` and `height` are those of the automatic camera; and the rest go
        to `render`. `time=(0.0, 5.0)` is a slider that moves the waves.
    """
    require("anywidget", "notebook", "interact")
    return Viewer(*sorted_arguments(scene_or_function, sliders), camera)
