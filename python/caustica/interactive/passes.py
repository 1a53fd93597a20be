"""Progressive rendering in short passes, since a background thread cannot be interrupted."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from ..base.runtime import clock
from ..rendering.api import render
from ..rendering.convergence import samples_missing
from ..rendering.frame import Frame
from ..scene.camera import Camera
from ..scene.orbit import downscaled
from ..scene.scene import Scene
from .arguments import Options

_PREVIEW_SECONDS = 0.04  # target tracing time of a preview, short enough to follow a drag
_PREVIEW_SPP = 2
_FIRST_PREVIEW_PIXELS = 80 * 45  # before any timing is known
_MIN_PREVIEW_PIXELS = _FIRST_PREVIEW_PIXELS / 2  # keeps a slow scene recognisable
_MAX_PREVIEW_GROWTH = 4  # factor in pixels between previews, since short timings are unreliable
_MIN_PREVIEW_DOWNSCALE = 2  # the first pass at full size follows anyway
_PREVIEW_PHOTONS_PER_PIXEL = 2  # `render`'s default minimum would dominate a preview's time
_MIN_SECONDS = 1e-6  # guards the division by a measured time
_PASS_SECONDS = 0.3  # target time of a full-size pass, which is the latency of a change


def tracing_seconds(frame: Frame) -> float:
    """The part of a render's time that grows with its numbers of pixels and samples."""
    return float(sum(frame.stats["seconds"][part] for part in ("camera", "photons", "photon_map")))


class PreviewRenderer:
    """Renders low-resolution previews, sizing each from the time that the last one took."""

    def __init__(self) -> None:
        self._pixel_budget: float = _FIRST_PREVIEW_PIXELS

    def render(self, scene: Scene, camera: Camera, settings: dict[str, Any]) -> Frame:
        factor = math.ceil(math.sqrt(camera.width * camera.height / self._pixel_budget))
        small = downscaled(camera, max(factor, _MIN_PREVIEW_DOWNSCALE))
        pixels = small.width * small.height
        if settings.get("photons") != 0:
            settings = settings | {"photons": _PREVIEW_PHOTONS_PER_PIXEL * pixels}
        frame = render(scene, small, spp=_PREVIEW_SPP, progress=False, **settings)
        growth = _PREVIEW_SECONDS / max(tracing_seconds(frame), _MIN_SECONDS)
        self._pixel_budget = max(pixels * min(growth, _MAX_PREVIEW_GROWTH), _MIN_PREVIEW_PIXELS)
        return frame


def progressive_frames(
    scene: Scene, camera: Camera, settings: dict[str, Any], options: Options
) -> Iterator[Frame]:
    """The accumulated full-size frame after each pass, until a limit in `options` is reached."""
    frame, total_spp, pass_spp, seconds = None, 0, 1, 0.0
    while True:
        pass_settings = dict(settings)
        if settings.get("photons"):  # the user's count is for the whole render
            pass_settings["photons"] = math.ceil(settings["photons"] * pass_spp / options.spp)
        start = clock()
        frame = render(scene, camera, spp=pass_spp, refine=frame, progress=False, **pass_settings)
        elapsed = clock() - start
        total_spp, seconds = total_spp + pass_spp, seconds + elapsed
        yield frame
        target = options.target_noise
        has_converged = target and not samples_missing(frame, target)
        if has_converged or total_spp >= options.spp or seconds >= (options.time_limit or math.inf):
            return
        # A pass of one sample overstates its error, which would delay reaching a noise target.
        affordable = max(int(pass_spp * _PASS_SECONDS / elapsed), 2 if target else 1)
        power_of_two = 1 << affordable.bit_length() - 1
        pass_spp = min(power_of_two, total_spp, int(options.spp) - total_spp)
