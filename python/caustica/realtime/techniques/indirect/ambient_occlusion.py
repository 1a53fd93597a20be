"""The sampling kernel and the blur that the ambient occlusion techniques share."""

from __future__ import annotations

from typing import Any

import numpy as np

from caustica.base.values import integer, length
from caustica.realtime.pipeline.gbuffer import GBuffer
from caustica.realtime.pipeline.prepass import visible_points
from caustica.realtime.pipeline.shaders import Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View

_DEFAULT_RADIUS = 0.2  # of the image's height at the median depth, so it follows the scene's scale


class AmbientOcclusion(Technique):
    """Base class of the techniques that sample cosine-distributed directions about each normal.

    The directions are interleaved over tiles of 4 × 4 pixels, which a blur of radius 2 averages.
    """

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
        depths = visible_points(view).depths
        depth = np.median(depths) if len(depths) else 1
        return _DEFAULT_RADIUS * view.main.height * float(view.main.pixel_width(depth))

    def _kernel(self) -> Image:
        """(16, samples, 4): directions about +z and step jitters in [0, 1), for each tile pixel.

        Each pixel's directions are a rotated Fibonacci spiral.
        """
        tile = np.array([0, 8, 2, 10, 12, 4, 14, 6, 3, 11, 1, 9, 15, 7, 13, 5])[:, None]  # Bayer
        sample, golden = np.arange(self.samples), (np.sqrt(5) - 1) / 2
        area = (sample + (tile + 0.5) / 16) / self.samples
        angle = 2 * np.pi * (golden * sample + (7 * tile % 16) / 16)
        jitter = (np.sqrt(2) * sample + golden * tile) % 1
        disk = np.sqrt(area) * [np.cos(angle), np.sin(angle)]
        return np.stack([*disk, np.sqrt(1 - area), jitter], axis=-1, dtype=np.float32)

    def _screen_inputs(self, view: View, surfaces: GBuffer) -> dict[str, Any]:
        """Inputs of the shaders that march through the depth buffer."""
        inputs = {"viewpoint": view.viewpoint.packed, "kernel": self._kernel()}
        maps = {"depths": surfaces.z, "positions": surfaces.position}
        return inputs | maps | {"radius": self._radius(view)}

    def _blurred(self, view: View, surfaces: GBuffer, image: Image) -> Image:
        """A separable bilateral blur of a scalar or RGB image, guided by positions and normals."""
        if not self.blur or surfaces.raster is None:
            return image
        shader = "blur_colors" if image.ndim == 3 else "blur_scalars"
        maps = {"positions": surfaces.position, "normals": surfaces.normal}
        for step in ((1, 0), (0, 1)):
            inputs = maps | {"image": image, "step": step, "radius": self.blur}
            image = view.run(shader, surfaces.shape, **inputs)
        return image

    def _blur_and_publish(self, view: View, surfaces: GBuffer, visibility: Image) -> Image:
        """Blurs the unoccluded fraction, and publishes it as the AOV "occlusion"."""
        visibility = self._blurred(view, surfaces, visibility)
        if not surfaces.is_clear:
            view.publish("occlusion", visibility)
        return visibility


def has_ambient_light(view: View) -> bool:
    return any("ambient light" in technique.roles for technique in view.techniques)
