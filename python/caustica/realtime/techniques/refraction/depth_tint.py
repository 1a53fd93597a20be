"""The colour of water and glass, by the depth buffer."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from caustica.base.values import Floats, flag
from caustica.realtime.pipeline.gbuffer import GBuffer, Image
from caustica.realtime.pipeline.media import Media
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.colors import coefficient_rgb, rgb_of
from caustica.realtime.scene.lights import Lamp
from caustica.realtime.scene.water import Waves
from caustica.shading.materials import CoefficientLike, Glass
from caustica.shading.textures import PlainColorLike, plain_color

from .lookup import Passage

_CLIP_SLACK = 0.02  # metres above a water, within which a clipping plane counts as its surface


class DepthTint(Technique):
    """Beer and Lambert's law along the straight line from a surface to what it shows, or to the
    far side of its glass; and from the camera, if that is under water. Light that scatters
    forward counts as kept, so nothing is blurred.

    absorption, scattering: in 1/m, as for Glass; by default each material's own.
    color: the radiance that great depth fades to; by default, that of sunlight and skylight
        scattered once, with no shadows.
    downward: whether light also fades on its way down through water.
    """

    roles = ("depth tint",)
    order = 20

    absorption: CoefficientLike | None = None
    scattering: CoefficientLike | None = None
    color: PlainColorLike | None = None
    downward: bool = True

    def __post_init__(self) -> None:
        for name in ("absorption", "scattering"):
            if (value := getattr(self, name)) is not None:
                self._set(**{name: getattr(Glass(**{name: value}), name)})
        if self.color is not None:
            self._set(color=plain_color("color", self.color))
        self._set(downward=flag("downward", self.downward))

    def visibility(self, view: View, surfaces: GBuffer, lamp: Lamp) -> Image | None:
        return self._way_down(view, surfaces, lamp.packed)

    def ambient(self, view: View, surfaces: GBuffer, irradiance: Image) -> Image:
        kept = self._way_down(view, surfaces, np.zeros(0))
        return irradiance if kept is None else irradiance * kept

    def reflection(self, view: View, surfaces: GBuffer, radiance: Image) -> Image:
        """With nothing better to mirror, water's underside shows the sky's ground as its bed."""
        if not surfaces.is_clear or view.uses("reflection") != [self]:
            return radiance
        assert surfaces.reflected is not None
        for water, waves in view.world.waves.items():
            if (is_under := (surfaces.object == water) & (surfaces.is_front == 0)).any():
                medium, toward = Media.of(view).numbers[water] * is_under, -surfaces.reflected
                distance = (waves.water.level - waves.bottom) / np.maximum(toward[..., 2], 1e-6)
                kept, glow = self.along(view, medium, surfaces.position, toward, distance)
                radiance = radiance * kept + glow
        return radiance

    def refraction(self, view: View, surfaces: GBuffer, radiance: Image) -> Image:
        passage = Passage.of(view, surfaces)
        if passage.is_traced:
            return radiance
        medium = Media.of(view).numbers[surfaces.object] * surfaces.is_front
        kept, glow = self.along(view, medium, surfaces.position, surfaces.toward, passage.thickness)
        return radiance * kept + glow

    def overlay(self, view: View, color: Image) -> Image:
        for water, waves in view.world.waves.items():
            if (stretch := _submerged(view, water, waves)) is not None:
                medium = np.full(view.viewpoint.shape, Media.of(view).numbers[water])
                kept, glow = self.along(view, medium, stretch[0], view.opaque.toward, stretch[1])
                color = color * kept + glow
        return color

    def along(self, view: View, *stretches: NDArray[Any]) -> tuple[Image, Image]:
        """The share kept and the radiance added by stretches that lead away from the viewer: their
        media's numbers, their starts, the unit directions back, and their lengths."""
        kept, glow = view.run(
            "haze",
            stretches[0].shape,
            **dict(zip(("medium", "start", "toward", "distance"), stretches, strict=True)),
            media=Media.of(view).table,
            turbidities=self._turbidities(view),
            suns=np.array([lamp.packed for lamp in view.world.lamps if lamp.is_sun]),
            sky=view.world.mean_sky,
        )
        if self.color is not None:
            glow = (1 - kept) * rgb_of(plain_color("color", self.color), is_light=True).astype("f4")
        return kept, glow

    def _way_down(self, view: View, surfaces: GBuffer, lamps: NDArray[Any]) -> Image | None:
        kept = None
        for water in view.world.waves if self.downward else ():
            media = Media.of(view)
            part = view.run(
                "way_down",
                surfaces.shape,
                surfaces,
                id=water,
                water=media.table[media.numbers[water]],
                extinction=self._turbidities(view)[media.numbers[water], :3],
                lamps=lamps,
            )
            kept = part if kept is None else kept * part
        return kept

    def _turbidities(self, view: View) -> Floats:
        """Each medium's: see csrc/realtime/depth_tint.c."""

        def row(glass: Glass) -> list[float]:
            given: Any = self.absorption, self.scattering
            absorption = coefficient_rgb(glass.absorption if given[0] is None else given[0])
            scattering = coefficient_rgb(
                glass.scattering if given[1] is None else given[1], is_scattering=True
            )
            return [
                *absorption + (1 - glass.anisotropy) * scattering,
                *scattering,
                glass.anisotropy,
            ]

        def table() -> Floats:
            materials = Media.of(view).materials
            rows = {glass: row(glass) for glass in set(materials)}
            return np.array([np.zeros(7), *map(rows.get, materials)])

        return view.once(self, table)


def _submerged(view: View, water: int, waves: Waves) -> list[Image] | None:
    """Where the view's rays start in a water and how far they go in it; or None if none does."""
    viewpoint, media, top = view.viewpoint, Media.of(view), waves.water.level
    if view.clip is not None:
        top += waves.reach + _CLIP_SLACK
    elif not viewpoint.is_parallel:
        if not waves.holds(viewpoint.eye):
            return None
        top = waves.at(viewpoint.eye[None], view.time, view.threads)[0][0, 2]
    z, is_surface = view.opaque.z, np.zeros(viewpoint.shape, np.int32)
    for layer in reversed(view.clear):
        is_own = layer.object == water
        z = np.where(layer.mask if Passage.of(view, layer).is_traced else is_own, layer.z, z)
        z[is_own & (layer.is_front > 0)] = 0
        is_surface |= is_own
    stretch: list[Image] = view.run(
        "submerged",
        viewpoint.shape,
        z=z,
        is_surface=is_surface,
        water=media.table[media.numbers[water]],
        top=top,
        clip=np.zeros(4) if view.clip is None else view.clip,
        viewpoint=viewpoint.packed,
    )
    return stretch if stretch[1].any() else None
