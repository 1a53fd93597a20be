"""Caustics as an animated, tiling texture."""

from __future__ import annotations

import functools
import math

import numpy as np
from numpy.typing import ArrayLike

from caustica.base.values import MAX_STRENGTH, finite_array, instance, integer, length, number, unit
from caustica.geometry.waves import angular_frequency
from caustica.instruments.sensors import Sensor, irradiance
from caustica.realtime.pipeline.gbuffer import GBuffer, Image
from caustica.realtime.pipeline.media import Media
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.lights import Lamp
from caustica.scene.scene import Scene
from caustica.scene.water import Water
from caustica.shading import optics
from caustica.shading.lights import Sun
from caustica.spectra.dispersion import D_LINE_NM

from .looped_waves import Sinusoids

_WAVES_PER_TILE = 5
_WAVES_PER_PERIOD = 2
_SOUNDED = 20  # metres: the square of a sea in which its depth is sounded


class CausticTexture(Technique):
    """A looping picture lies on the water, and is projected along the refracted light onto what is
    below. It multiplies each lamp's light, as does the calm surface's transmission.

    frames: how many to bake, for each water and sun; or your own, (count, height, width) with or
        without three channels, where 1 is the light under calm water. Row 0 is at +y, and a corner
        is at the origin. They are cross-faded, and blurred with distance.
    period, tile: the seconds and the metres in which it repeats; by default, to suit the waves.
    depth: at which it is baked, and down to which it fades in; by default the floor's median.
    """

    roles = ("caustics",)

    frames: int | ArrayLike = 16
    period: float | None = None
    tile: float | None = None
    depth: float | None = None

    def __post_init__(self) -> None:
        self._set(
            frames=_checked_frames(self.frames),
            period=None if self.period is None else number("period", self.period, 1e-6, 1e9),
            tile=None if self.tile is None else length("tile", self.tile),
            depth=None if self.depth is None else length("depth", self.depth),
        )

    @classmethod
    def bake(
        cls,
        water: Water,
        sun: Sun,
        depth: float,
        *,
        frames: int = 16,
        period: float | None = None,
        tile: float | None = None,
        size: int = 128,
        photons: int = 20,
        threads: int | None = None,
    ) -> CausticTexture:
        """Traces photons to a level floor, through the nearest waves that tile and loop. The result
        is grey, and leaves absorption to DepthTint.

        size: texels along a side. photons: for each texel of each frame.
        """
        waves = Sinusoids.of(instance("water", water, Water))
        way, depth = unit(instance("sun", sun, Sun).direction), length("depth", depth)
        if way[2] >= 0:
            raise ValueError(f"sun must shine downward, not along {sun.direction}")
        frames, size = integer("frames", frames, 1, 1024), integer("size", size, 4, 2048)
        photons = integer("photons", photons, 1, 2000) * size**2
        period, tile = cls(frames, period, tile)._repeats(water, waves)
        ior = float(optics.ior(water.ior, D_LINE_NM))
        calm = -way[2] * (1 - optics.fresnel(-way[2], ior))
        if not (calm and len(waves.k)):
            return cls(np.ones((1, 1, 1)), period, tile, depth)
        down = optics.refract(way, (0, 0, 1), ior)
        middle = np.add((tile / 2, tile / 2, 0), down * depth / -down[2])
        sensor = Sensor(middle, tile, width=size, height=size)
        light = Sun(way, 1, diameter_deg=sun.diameter_deg)
        scenes = (
            Scene(Water(0, surface, ior, absorption=0), light)
            for surface in waves.looped(tile, period, frames, size, water.depth)
        )
        lit = functools.partial(irradiance, photons=photons, threads=threads, progress=False)
        return cls([lit(scene, sensor).total / calm for scene in scenes], period, tile, depth)

    def visibility(self, view: View, surfaces: GBuffer, lamp: Lamp) -> Image | None:
        factor = None
        for water, waves in view.world.waves.items():
            is_below = (
                lamp.direction[2] >= 0 if lamp.is_sun else lamp.position[2] <= waves.water.level
            )
            if is_below:
                continue
            # Lamps other than suns share the texture of a sun overhead.
            sun = (
                Sun(lamp.direction, 1, None, math.degrees(2 * lamp.size))
                if lamp.is_sun
                else Sun((0, 0, -1), 1)
            )
            key, media = (self, water, sun), Media.of(view)
            ready = view.baked(key, functools.partial(self._completed, view, waves.water, sun))
            part = view.run(
                "project_caustics",
                surfaces.shape,
                surfaces,
                id=water,
                water=media.table[media.numbers[water]],
                lamp=lamp.packed,
                texture=view.once((key, view.time), functools.partial(ready._levels, view.time)),
                tile=ready.tile,
                full_depth=ready.depth,
                viewpoint=view.viewpoint.packed,
            )
            factor = part if factor is None else factor * part
        return factor

    def _completed(self, view: View, water: Water, sun: Sun) -> CausticTexture:
        """With its frames, and nothing left to a default."""
        depth = self.depth or _sounded(view, water)
        period, tile = self._repeats(water, Sinusoids.of(water))
        if not isinstance(self.frames, int):
            return CausticTexture(self.frames, period, tile, depth)
        return _bake_once(
            water, sun, depth, frames=self.frames, period=period, tile=tile, threads=view.threads
        )

    def _repeats(self, water: Water, waves: Sinusoids) -> tuple[float, float]:
        wavelength = waves.wavelength
        seconds = 2 * math.pi / float(angular_frequency(2 * math.pi / wavelength, water.depth))
        return self.period or _WAVES_PER_PERIOD * seconds, self.tile or _WAVES_PER_TILE * wavelength

    def _levels(self, time: float) -> Image:
        """The picture at a time, and ever more blurred: mipmaps that keep their size."""
        assert isinstance(self.frames, np.ndarray)
        assert self.period is not None
        count = len(self.frames)
        before, share = divmod(time % self.period / self.period * count, 1)
        first, second = (np.atleast_3d(self.frames[(int(before) + i) % count]) for i in (0, 1))
        levels = [first + np.float32(share) * (second - first)]
        for power in range(max(first.shape[:2]).bit_length() - 1):
            level = levels[-1]
            for axis in (0, 1):
                level = (
                    2 * level + np.roll(level, 2**power, axis) + np.roll(level, -(2**power), axis)
                ) / 4
            levels.append(level)
        return np.repeat(levels, 3 // first.shape[2], axis=-1)


_bake_once = functools.lru_cache(4)(CausticTexture.bake)  # for scenes in which other things move


def _checked_frames(frames: int | ArrayLike) -> int | Image:
    if np.isscalar(frames):
        return integer("frames", frames, 1, 1024)
    array = finite_array("frames", frames, np.float32)
    if array.ndim < 3 or array.shape[3:] not in ((), (3,)) or not array.size:
        raise ValueError(
            "frames must be a count, or have shape (count, height, width) or "
            f"(count, height, width, 3), not {array.shape}"
        )
    number("the least of frames", array.min(), 0)
    number("the greatest of frames", array.max(), high=MAX_STRENGTH)
    return array


def _sounded(view: View, water: Water) -> float:
    """The median depth of what lies under the waves, about the water's centre; or else 1 m."""
    steps = np.linspace(-0.45, 0.45, 9)
    places = np.stack(np.meshgrid(steps, steps), axis=-1) * (water.size or _SOUNDED) + water.center
    below = 1e-4 + max((wave._reach for wave in water.waves), default=0)
    hits = view.cast(np.dstack([places, np.full((9, 9), water.level - below)]), (0.0, 0, -1))
    depths = below + hits.z[hits.mask & (hits.true_normal[..., 2] > 0)]
    return float(np.median(depths)) if len(depths) else 1
