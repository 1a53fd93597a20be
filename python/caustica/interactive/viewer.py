"""The widgets of `interact`, and what they do."""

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
from ..imaging.preview import auto_exposure, encoded
from ..rendering.frame import Frame
from ..rendering.framing import framing_camera
from ..scene.camera import Camera
from ..scene.orbit import orbited, panned, zoomed
from ..scene.scene import Scene
from .arguments import Options, widen
from .passes import Previews, refinements
from .summary import light_count
from .worker import Worker

_FIRST_WAIT = 2  # seconds that `interact` waits for its first picture
_QUIET = 0.2  # seconds without a change before the first pass at full size, which may be long
_LEAST_SHOWN = 256  # pixels on the longer side
_WHEEL = 500  # pixels of scrolling that double the distance
_HINT = "drag to orbit, shift-drag to pan, scroll to zoom, double-click to reset"


class Viewer:
    """What `interact` returns. Jupyter shows it.

    Attributes:
        frame: the Frame on show, which is a small one just after a change; None before the first.
        sliders: the widgets by name. Setting a `.value` is like moving one.
        error: the exception that the widget shows, or None.
        widget: the whole display, to place among other widgets.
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
        self._camera = self._home = None if camera is None else instance("camera", camera, Camera)
        self._keeps_camera = camera is not None
        self._build, self._options, self.sliders = build, options, sliders
        self.frame: Frame | None = None
        self.error: BaseException | None = None
        self._scene: Scene | None = None
        self._values: dict[str, Any] = {}  # those that it was built from
        self._progress = ""
        self._needs_exposure = options.exposure is None
        self._lock = threading.RLock()  # over the camera and the drawing
        self._has_drawn = threading.Event()
        self._previews = Previews()
        self._worker = Worker(self._steps, lambda: self._say("paused: click the picture to go on"))

        self._canvas, self._status = Canvas(), widgets.HTML()
        self._exposure = widgets.FloatSlider(description="exposure", step=0.25)
        widen(self._exposure)
        self._set_exposure(options.exposure or 0)
        shown = [x for x in sliders.values() if isinstance(x, widgets.DOMWidget)]  # not `fixed`
        self.widget = widgets.VBox([*shown, self._exposure, self._canvas, self._status])
        for slider in sliders.values():
            slider.observe(self._on_slider, "value")
        self._exposure.observe(lambda _: self._draw(), "value")
        self._canvas.on_msg(self._on_pointer)
        self._worker.restart()
        self._has_drawn.wait(_FIRST_WAIT)

    @property
    def camera(self) -> Camera | None:
        """The view as it has been moved, to pass to `render`. It can be set."""
        return self._camera

    @camera.setter
    def camera(self, camera: Camera) -> None:
        with self._lock:
            self._camera = instance("camera", camera, Camera)
        self._worker.restart()

    def wait(self, timeout: float | None = None) -> Frame:
        """The finished frame. Raises `error`, or TimeoutError after `timeout` seconds."""
        timeout = None if timeout is None else number("timeout", timeout, 0, threading.TIMEOUT_MAX)
        self._worker.resume()
        if not self._worker.join(timeout):
            raise TimeoutError("the picture is still refining")
        if self.error is not None:
            raise self.error
        if self.frame is None:
            raise RuntimeError("the viewer was closed before its first picture")
        return self.frame

    def close(self) -> None:
        """Stops the rendering and removes the widgets. `frame` and `camera` stay."""
        self._worker.close()
        self._worker.join(_FIRST_WAIT)
        for slider in self.sliders.values():
            with contextlib.suppress(ValueError):  # closed twice
                slider.unobserve(self._on_slider, "value")
        for widget in (self.widget, self._canvas, self._status, self._exposure):
            widget.close()

    def __repr__(self) -> str:
        return f"<Viewer of {self.frame!r}>"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """With a still, for where widgets do not run."""
        bundle = self.widget._repr_mimebundle_(**options) if self.widget.comm else {}
        if self.frame is not None:
            still = self.frame.show(self._exposure.value, self._options.tonemap)
            bundle["image/png"] = still._repr_png_()
        return {**bundle, "text/plain": repr(self)}

    def _on_slider(self, _: object) -> None:
        self._worker.restart()

    def _on_pointer(self, _: object, moves: dict[str, float], buffers: object) -> None:
        with self._lock, contextlib.suppress(ValueError):  # a move beyond the world's edge
            if (camera := self._camera) is None:
                return
            if "orbit_x" in moves:
                camera = orbited(camera, math.pi * moves["orbit_x"], math.pi * moves["orbit_y"])
            if "pan_x" in moves:
                camera = panned(camera, moves["pan_x"], moves["pan_y"])
            if "wheel" in moves:
                camera = zoomed(camera, 2 ** min(moves["wheel"] / _WHEEL, 4))
            camera = (self._home or camera) if "reset" in moves else camera
            if camera != self._camera:
                self.camera = camera
        self._worker.resume()

    def _steps(self) -> Iterator[bool]:
        """The worker's job."""
        try:
            values = {name: slider.get_interact_value() for name, slider in self.sliders.items()}
            scene, camera = self._built(values)
            settings = self._options.for_render | {x: values[x] for x in {"time"} & set(values)}
            self.error = None
            self._show(self._previews.take(scene, camera, settings), camera, "preview")
            self._worker.outdated.wait(_QUIET)
            yield False
            for frame in refinements(scene, camera, settings, self._options):
                self._show(frame, camera, f"{frame.stats['spp']} spp")
                yield True
            self._say(f"done; {_HINT}" if light_count(scene) else "done; the scene has no lights")
        except GeneratorExit:  # the worker has dropped these steps
            raise
        except BaseException as error:  # even SystemExit, which would end the thread unseen
            self.error, self._status.value = error, _error_html(error)
            self._has_drawn.set()

    def _built(self, values: dict[str, Any]) -> tuple[Scene, Camera]:
        """The function's camera replaces the user's only when it changes."""
        if self._scene is None or any(values[name] is not self._values[name] for name in values):
            result = self._build(values)
            scene, camera = (
                result if isinstance(result, tuple) and len(result) == 2 else (result, None)
            )
            if not (isinstance(scene, Scene) and isinstance(camera, Camera | None)):
                raise TypeError(
                    f"the function must return a Scene or (Scene, Camera), not {result!r:.60}"
                )
            if camera is None and self._camera is None:
                camera = framing_camera(scene, self._options.width, self._options.height)
            if camera not in (None, self._home) and not self._keeps_camera:
                with self._lock:
                    self._camera = self._home = camera
            self._scene, self._values = scene, values
        assert self._camera is not None
        return self._scene, self._camera

    def _show(self, frame: Frame, camera: Camera, progress: str) -> None:
        with self._lock:
            self.frame, self._progress = frame, progress
            if self._needs_exposure and frame.rgb.any():  # once, so that a brighter light shows
                self._needs_exposure = False
                self._set_exposure(auto_exposure(frame.rgb))
            zoom = math.ceil(_LEAST_SHOWN / max(camera.width, camera.height))
            self._canvas.size = zoom * camera.width, zoom * camera.height
            self._draw()
        self._say("refining")
        self._has_drawn.set()

    def _draw(self) -> None:
        with self._lock:
            if self.frame is not None:
                shown = self.frame.show(self._exposure.value, self._options.tonemap)
                self._canvas.jpeg = encoded(shown.pixels, "jpg")

    def _say(self, state: str) -> None:
        self._status.value = f"<small>{self._progress}, {state}</small>"

    def _set_exposure(self, stops: float) -> None:
        with self._exposure.hold_trait_notifications():
            self._exposure.min, self._exposure.max = max(stops - 8, -100), min(stops + 8, 100)
            self._exposure.value = stops


def _error_html(error: BaseException) -> str:
    """The message, then the traceback without the viewer's own calls."""
    here = Path(__file__).parent
    calls = [
        x for x in traceback.extract_tb(error.__traceback__) if Path(x.filename).parent != here
    ]
    text = "".join([*traceback.format_exception_only(error), *traceback.format_list(calls)])
    return f'<pre style="color: #c33; line-height: 1.3; white-space: pre-wrap">{escape(text)}</pre>'
