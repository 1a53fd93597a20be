"""`interact`: a progressive viewer for Jupyter, with sliders and an orbit camera."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..base.extras import require
from ..scene.camera import Camera
from ..scene.scene import Scene
from .arguments import parse_arguments
from .viewer import Viewer

__all__ = ["Viewer", "interact"]


def interact(
    scene_or_function: Scene | Callable[..., Scene | tuple[Scene, Camera]],
    camera: Camera | None = None,
    **sliders: Any,
) -> Viewer:
    """Show a scene in Jupyter, rendering progressively in a background thread.

    Drag to orbit, shift-drag to pan, scroll to zoom and double-click to reset. Any change restarts
    the render. Needs the ``notebook`` extra.

    Parameters
    ----------
    scene_or_function : Scene or callable
        A scene, or a function of the sliders' values that returns ``Scene`` or ``(Scene, Camera)``.
    camera : Camera, optional
        The initial view. By default it is the function's camera, or one that frames the scene.
    **sliders
        For each parameter of the function, a widget or an ipywidgets abbreviation such as
        ``(1.0, 2.0)``, ``(0, 10, 2)``, a list of choices or ``True``. Other keywords are options:

        - ``spp`` (256), ``time_limit`` (seconds) and ``target_noise`` say when to stop refining.
        - ``exposure`` (stops; automatic) and ``tonemap`` ("filmic") are as for `Frame.show`.
        - ``width`` (640) and ``height`` (360) size the automatic camera, in pixels.
        - ``time=(0.0, 5.0)`` adds a slider, in seconds, that animates the waves.
        - The rest go to `render`, which here takes no ``refine``, ``client``, ``progress`` or
          ``keep_on_device``.

    Returns
    -------
    Viewer
        Jupyter displays it when it is the last expression of a cell.

    Raises
    ------
    TypeError
        If the sliders do not match the function's parameters.
    ValueError
        If a slider or an option is invalid. Errors in the function are shown in the widget instead.
    """
    require("anywidget", "notebook", "interact")
    return Viewer(*parse_arguments(scene_or_function, sliders), camera)
