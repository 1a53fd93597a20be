"""What the kinds of ambient occlusion share."""

from __future__ import annotations

from typing import Any

import numpy as np

from caustica.base.values import integer, length
from caustica.realtime.pipeline.gbuffer import GBuffer, Image
from caustica.realtime.pipeline.prepass import seen
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View

_RADIUS = 0.2  # by default, of the picture's height at the median depth


class Occlusion(Technique):
    """Each pixel tries directions by the cosine to its normal. They differ over each 4 × 4 pixels,
    so a blur of 2 evens them out."""

    roles = ("ambient occlusion",)

    radius: float | None = None
    samples: int = 16
    blur: int = 2

    def __post_init__(self) -> None:
        self._set(
            radius=None if self.radius is None else length("radius", self.radius),
            samples=integer("samples", self.samples, 1, 4096),
            blur=integer("blur", self.blur, 0, 32),
        )

    def check(self, view: View) -> None:
        if not has_ambient_light(view):
            name = type(self).__name__
            raise ValueError(f"{name} darkens the ambient light, but there is none; add Ambient()")

    def _radius(self, view: View) -> float:
        if self.radius is not None:
            return self.radius
        depths = seen(view).depths
        depth = np.median(depths) if len(depths) else 1
        return _RADIUS * view.main.height * float(view.main.pixel_width(depth))

    def _kernel(self) -> Image:
        """(16, samples, 4): for each pixel of the tile, directions about +z, each with a number
        from 0 to 1 that staggers its steps. Each is a Fibonacci spiral, turned."""
        tile = np.array([0, 8, 2, 10, 12, 4, 14, 6, 3, 11, 1, 9, 15, 7, 13, 5])[:, None]  # Bayer's
        sample, golden = np.arange(self.samples), (np.sqrt(5) - 1) / 2
        area = (sample + (tile + 0.5) / 16) / self.samples
        angle = 2 * np.pi * (golden * sample + (7 * tile % 16) / 16)
        stagger = (np.sqrt(2) * sample + golden * tile) % 1
        across = np.sqrt(area) * [np.cos(angle), np.sin(angle)]
        return np.stack([*across, np.sqrt(1 - area), stagger], axis=-1, dtype=np.float32)

    def _screen(self, view: View, surfaces: GBuffer) -> dict[str, Any]:
        """The inputs of the shaders that search the z-buffer."""
        inputs = {"viewpoint": view.viewpoint.packed, "kernel": self._kernel()}
        maps = {"depths": surfaces.z, "positions": surfaces.position}
        return inputs | maps | {"radius": self._radius(view)}

    def _blurred(self, view: View, surfaces: GBuffer, picture: Image) -> Image:
        """Along each surface, but not from one to another. It has three channels or none."""
        if not self.blur or surfaces.raster is None:
            return picture
        shader = "blur_colors" if picture.ndim == 3 else "blur_shares"
        maps = {"positions": surfaces.position, "normals": surfaces.normal}
        for step in ((1, 0), (0, 1)):
            inputs = maps | {"picture": picture, "step": step, "reach": self.blur}
            picture = view.run(shader, surfaces.shape, **inputs)
        return picture

    def _finished(self, view: View, surfaces: GBuffer, openness: Image) -> Image:
        """Blurred, and offered as a layer."""
        openness = self._blurred(view, surfaces, openness)
        if not surfaces.is_clear:
            view.publish("occlusion", openness)
        return openness


def has_ambient_light(view: View) -> bool:
    return any("ambient light" in technique.roles for technique in view.techniques)
