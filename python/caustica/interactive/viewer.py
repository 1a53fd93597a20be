"""The viewer that `interact` returns: its widgets, event handlers and render loop."""

from __future__ import annotations

import contextlib
import math
import threading
import traceback
from collections.abc import Callable, Iterator
from html import escape
from pathlib import Path
from typing import Any

from ..base.extras import require
from ..base.values import instance, number
from ..imaging.preview import MAX_EXPOSURE, auto_exposure, encode_image
from ..rendering.frame import Frame
from ..rendering.framing import scene_camera
from ..scene.camera import Camera
from ..scene.orbit import orbited, panned, zoomed
from ..scene.scene import Scene
from .arguments import Options, set_slider_layout
from .passes import PreviewRenderer, progressive_frames
from .summary import light_count
from .worker import Worker

_BLOCKING_TIMEOUT = 2  # seconds that `interact` waits for its first frame, and `close` for a pass
_DEBOUNCE_SECONDS = 0.2  # idle time before the first full-size pass, which may be long
_MIN_DISPLAY_SIZE = 256  # pixels on the longer side; smaller images are magnified
_WHEEL_PIXELS_PER_DOUBLING = 500  # scrolling this far doubles the distance to the target
_MAX_ZOOM_DOUBLINGS = 4  # for one wheel message, so that a fast scroll cannot overflow
_EXPOSURE_STEP, _EXPOSURE_RANGE = 0.25, 8  # stops: the slider's step, and its range either way
_HINT = "drag to orbit, shift-drag to pan, scroll to zoom, double-click to reset"


class Viewer:
    """The progressive viewer that `interact` returns. Jupyter displays it.

    Attributes
    ----------
    frame : Frame or None
        The frame on display, which is a low-resolution preview just after a change. None until the
        first one is rendered.
    camera : Camera or None
        The current view. Setting it restarts the render.
    sliders : dict of str to widget
        The sliders by name. Setting a ``.value`` is the same as moving the slider.
    error : BaseException or None
        The exception on display, from the scene function or the render.
    widget : ipywidgets.VBox
        The whole display, to place among other widgets.
    """

    def __init__(
        self,
        build: Callable[[dict[str, Any]], object],
        sliders: dict[str, Any],
        options: Options,
        camera: Camera | None,
    ) -> None:
        from .canvas import Canvas

        widgets = require("ipywidgets", "notebook", "interact")
        self._camera = self._home_camera = (
            None if camera is None else instance("camera", camera, Camera)
        )
        self._has_user_camera = camera is not None
        self._build, self._options, self.sliders = build, options, sliders
        self.frame: Frame | None = None
        self.error: BaseException | None = None
        self._scene: Scene | None = None
        self._scene_values: dict[str, Any] = {}  # the slider values that built `_scene`
        self._progress = ""
        self._needs_exposure = options.exposure is None
        self._lock = threading.RLock()  # guards the camera and the canvas
        self._has_drawn = threading.Event()
        self._previews = PreviewRenderer()
        self._worker = Worker(
            self._render_steps, lambda: self._set_status("paused: click the image to resume")
        )

        self._canvas, self._status = Canvas(), widgets.HTML()
        self._exposure = widgets.FloatSlider(description="exposure", step=_EXPOSURE_STEP)
        set_slider_layout(self._exposure)
        self._set_exposure(options.exposure or 0)
        shown = [x for x in sliders.values() if isinstance(x, widgets.DOMWidget)]  # not `fixed`
        self.widget = widgets.VBox([*shown, self._exposure, self._canvas, self._status])
        for slider in sliders.values():
            slider.observe(self._on_slider, "value")
        self._exposure.observe(lambda _: self._draw(), "value")
        self._canvas.on_msg(self._on_pointer)
        self._worker.restart()
        self._has_drawn.wait(_BLOCKING_TIMEOUT)

    @property
    def camera(self) -> Camera | None:
        """The current view, to pass to `render`. None until the first scene is built."""
        return self._camera

    @camera.setter
    def camera(self, camera: Camera) -> None:
        with self._lock:
            self._camera = instance("camera", camera, Camera)
        self._worker.restart()

    def wait(self, timeout: float | None = None) -> Frame:
        """Resume rendering if it is paused, and block until it finishes.

        Parameters
        ----------
        timeout : float, optional
            The longest wait, in seconds. By default there is no limit.

        Returns
        -------
        Frame
            The finished frame.

        Raises
        ------
        TimeoutError
            If the render is still running after `timeout`.
        RuntimeError
            If the viewer was closed before its first frame.
        BaseException
            `error`, if the scene function or the render failed.
        """
        timeout = None if timeout is None else number("timeout", timeout, 0, threading.TIMEOUT_MAX)
        self._worker.resume()
        if not self._worker.join(timeout):
            raise TimeoutError("the image is still refining")
        if self.error is not None:
            raise self.error
        if self.frame is None:
            raise RuntimeError("the viewer was closed before its first frame")
        return self.frame

    def close(self) -> None:
        """Stop rendering and remove the widgets. `frame` and `camera` remain available."""
        self._worker.close()
        self._worker.join(_BLOCKING_TIMEOUT)
        for slider in self.sliders.values():
            with contextlib.suppress(ValueError):  # closed twice
                slider.unobserve(self._on_slider, "value")
        for widget in (self.widget, self._canvas, self._status, self._exposure):
            widget.close()

    def __repr__(self) -> str:
        return f"<Viewer of {self.frame!r}>"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """The widget, with a PNG fallback for front ends that cannot run widgets."""
        bundle = self.widget._repr_mimebundle_(**options) if self.widget.comm else {}
        if self.frame is not None:
            still = self.frame.show(self._exposure.value, self._options.tonemap)
            bundle["image/png"] = still._repr_png_()
        return {**bundle, "text/plain": repr(self)}

    def _on_slider(self, _: object) -> None:
        self._worker.restart()

    def _on_pointer(self, _: object, moves: dict[str, float], buffers: object) -> None:
        """Applies a message from the canvas. A drag of one image height orbits by π radians."""
        with self._lock, contextlib.suppress(ValueError):  # a move to coordinates out of range
            if (camera := self._camera) is None:
                return
            if "orbit_x" in moves:
                camera = orbited(camera, math.pi * moves["orbit_x"], math.pi * moves["orbit_y"])
            if "pan_x" in moves:
                camera = panned(camera, moves["pan_x"], moves["pan_y"])
            if "wheel" in moves:
                doublings = moves["wheel"] / _WHEEL_PIXELS_PER_DOUBLING
                camera = zoomed(camera, 2 ** min(doublings, _MAX_ZOOM_DOUBLINGS))
            camera = (self._home_camera or camera) if "reset" in moves else camera
            if camera != self._camera:
                self.camera = camera
        self._worker.resume()

    def _render_steps(self) -> Iterator[bool]:
        """The worker's job: a preview, then full-size passes. It may pause after any full pass."""
        try:
            values = {name: slider.get_interact_value() for name, slider in self.sliders.items()}
            scene, camera = self._scene_and_camera(values)
            settings = self._options.render_options | {x: values[x] for x in {"time"} & set(values)}
            self.error = None
            self._show(self._previews.render(scene, camera, settings), camera, "preview")
            self._worker.restart_requested.wait(_DEBOUNCE_SECONDS)
            yield False
            for frame in progressive_frames(scene, camera, settings, self._options):
                self._show(frame, camera, f"{frame.stats['spp']} spp")
                yield True
            self._set_status(
                f"done; {_HINT}" if light_count(scene) else "done; the scene has no lights"
            )
        except GeneratorExit:  # the worker has abandoned this job
            raise
        except BaseException as error:  # even SystemExit, which would end the thread silently
            self.error, self._status.value = error, _error_html(error)
            self._has_drawn.set()

    def _scene_and_camera(self, values: dict[str, Any]) -> tuple[Scene, Camera]:
        """Rebuilds the scene if a slider has changed.

        The function's camera replaces the orbited one only when it differs from its previous value.
        """
        if self._scene is None or any(
            values[name] is not self._scene_values[name] for name in values
        ):
            result = self._build(values)
            scene, camera = (
                result if isinstance(result, tuple) and len(result) == 2 else (result, None)
            )
            if not (isinstance(scene, Scene) and isinstance(camera, Camera | None)):
                raise TypeError(
                    f"the function must return a Scene or (Scene, Camera), not {result!r:.60}"
                )
            if camera is None and self._camera is None:
                camera = scene_camera(scene, self._options.width, self._options.height)
            if camera not in (None, self._home_camera) and not self._has_user_camera:
                with self._lock:
                    self._camera = self._home_camera = camera
            self._scene, self._scene_values = scene, values
        assert self._camera is not None
        return self._scene, self._camera

    def _show(self, frame: Frame, camera: Camera, progress: str) -> None:
        with self._lock:
            self.frame, self._progress = frame, progress
            # Exposure is chosen only once, so that a brighter light looks brighter.
            if self._needs_exposure and frame.rgb.any():
                self._needs_exposure = False
                self._set_exposure(auto_exposure(frame.rgb))
            zoom = math.ceil(_MIN_DISPLAY_SIZE / max(camera.width, camera.height))
            self._canvas.size = zoom * camera.width, zoom * camera.height
            self._draw()
        self._set_status("refining")
        self._has_drawn.set()

    def _draw(self) -> None:
        with self._lock:
            if self.frame is not None:
                shown = self.frame.show(self._exposure.value, self._options.tonemap)
                self._canvas.jpeg = encode_image(shown.pixels, "jpg")

    def _set_status(self, state: str) -> None:
        self._status.value = f"<small>{self._progress}, {state}</small>"

    def _set_exposure(self, stops: float) -> None:
        with self._exposure.hold_trait_notifications():
            self._exposure.min = max(stops - _EXPOSURE_RANGE, -MAX_EXPOSURE)
            self._exposure.max = min(stops + _EXPOSURE_RANGE, MAX_EXPOSURE)
            self._exposure.value = stops


def _error_html(error: BaseException) -> str:
    """The message, then the traceback without the frames of this package."""
    here = Path(__file__).parent
    calls = [
        x for x in traceback.extract_tb(error.__traceback__) if Path(x.filename).parent != here
    ]
    text = "".join([*traceback.format_exception_only(error), *traceback.format_list(calls)])
    return f'<pre style="color: #c33; line-height: 1.3; white-space: pre-wrap">{escape(text)}</pre>'
