"""A render as a series of short ones, since a background thread cannot be interrupted."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from ..base.runtime import clock
from ..rendering.frame import Frame
from ..rendering.render import render
from ..scene.camera import Camera
from ..scene.orbit import shrunk
from ..scene.scene import Scene
from .arguments import Options

_FIRST_PIXELS = 80 * 45
_PREVIEW_SECONDS = 0.04  # for the work that grows with the number of pixels
_STEP_SECONDS = 0.3
_PHOTONS_PER_PREVIEW_PIXEL = 2  # the usual least number would take longer than the rest
_LEAST_SPP = 16  # from which the noise can be judged


class Previews:
    """Small, quick pictures, whose size follows the time that the last one took."""

    def __init__(self) -> None:
        self._pixels: float = _FIRST_PIXELS

    def take(self, scene: Scene, camera: Camera, settings: dict[str, Any]) -> Frame:
        shrink = math.ceil(math.sqrt(camera.width * camera.height / self._pixels))
        small = shrunk(camera, max(shrink, 2))
        pixels = small.width * small.height
        if settings.get("photons") != 0:
            settings = settings | {"photons": _PHOTONS_PER_PREVIEW_PIXEL * pixels}
        frame = render(scene, small, spp=2, progress=False, **settings)
        seconds = sum(frame.stats["seconds"][part] for part in ("camera", "photons", "photon_map"))
        self._pixels = max(
            pixels * min(_PREVIEW_SECONDS / max(seconds, 1e-6), 4), _FIRST_PIXELS / 2
        )
        return frame


def refinements(
    scene: Scene, camera: Camera, settings: dict[str, Any], options: Options
) -> Iterator[Frame]:
    """Frames at full size with more and more samples, up to the limits in `options`."""
    frame, taken, count, seconds = None, 0, 1, 0.0
    while True:
        step = dict(settings)
        if settings.get("photons"):  # which is the number for all the samples
            step["photons"] = math.ceil(settings["photons"] * count / options.spp)
        start = clock()
        frame = render(scene, camera, spp=count, refine=frame, progress=False, **step)
        elapsed = clock() - start
        taken, seconds = taken + count, seconds + elapsed
        yield frame
        is_clean = (
            options.target_noise and taken >= _LEAST_SPP and frame.noise <= options.target_noise
        )
        if is_clean or taken >= options.spp or seconds >= (options.time_limit or math.inf):
            return
        # A step of one sample overstates its error, and so would put a target off.
        fitting = max(int(count * _STEP_SECONDS / elapsed), 2 if options.target_noise else 1)
        count = min(1 << fitting.bit_length() - 1, taken, int(options.spp) - taken)
