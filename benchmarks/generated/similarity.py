"""Scaling, turning and moving a whole scene, so that its picture stays the same."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import caustica as ca


@dataclass(frozen=True)
class Similarity:
    """Scales, then turns about `axis`, then moves by `offset`.

    Water cannot turn, and fog and environment maps turn only about z: see `may_turn`, `may_tilt`.
    """

    scale: float = 1
    axis: Any = (0, 0, 1)
    angle_deg: float = 0
    offset: Any = (0, 0, 0)

    def direction(self, v: Any) -> np.ndarray:
        """By Rodrigues' formula."""
        axis, v, angle = np.array(self.axis), np.array(v), np.radians(self.angle_deg)
        along = axis * (axis @ v)
        return along + (v - along) * np.cos(angle) + np.cross(axis, v) * np.sin(angle)

    def point(self, p: Any) -> np.ndarray:
        return self.scale * self.direction(p) + self.offset

    def shape(self, shape: ca.Shape) -> ca.Shape:
        return shape.scale(self.scale).rotate(self.axis, self.angle_deg).translate(self.offset)

    def camera(self, camera: ca.Camera) -> ca.Camera:
        view = self.point(camera.eye), self.point(camera.target)
        rest = {"up": self.direction(camera.up), "width": camera.width, "height": camera.height}
        if camera.extent:
            return ca.Camera.orthographic(*view, self.scale * camera.extent, **rest)
        aperture = self.scale * camera.aperture
        return ca.Camera(*view, fov_deg=camera.fov_deg, aperture=aperture, **rest)

    def scene(self, scene: ca.Scene) -> ca.Scene:
        return ca.Scene(map(self._item, scene))

    def _item(self, item: Any) -> Any:
        area = self.scale**2
        match item:
            case ca.Object():
                is_glass = isinstance(item.material, ca.Glass)
                material = self._medium(item.material) if is_glass else item.material
                return replace(item, shape=self.shape(item.shape), material=material)
            case ca.Portal(exit=None):
                return ca.Portal(self.shape(item.shape), self.scale * self.direction(item.offset))
            case ca.Portal():
                return ca.Portal.pair(self.shape(item.shape), self.shape(item.exit))[0]
            case ca.Water():
                return self._medium(
                    item,
                    level=self._height(item.level),
                    waves=[self._waves(waves) for waves in item.waves],
                    size=item.size and self.scale * np.array(item.size),
                    depth=item.depth and self.scale * item.depth,
                    center=self._center(item),
                )
            case ca.Fog():
                return self._medium(item, top=self._height(item.top))
            case ca.Sun():
                return replace(item, direction=self.direction(item.direction))
            case ca.Environment():
                return replace(item, rotation_deg=item.rotation_deg + self.angle_deg)
            case ca.Beam():
                ray = self.point(item.origin), self.direction(item.direction)
                return ca.Beam(*ray, self.scale * item.radius, area * item.power, item.color)
            case ca.SpotLight():
                item = replace(item, direction=self.direction(item.direction))
        return replace(item, position=self.point(item.position), intensity=area * item.intensity)

    def _height(self, z: float) -> float:
        return self.scale * z + self.offset[2]

    def _center(self, item: Any) -> np.ndarray:
        return self.point((*item.center, 0))[:2]

    def _medium(self, medium: Any, **changes: Any) -> Any:
        for name in ("absorption", "scattering"):
            old = getattr(medium, name)
            if isinstance(old, ca.Spectrum):
                changes[name] = ca.Spectrum(old.wavelength_nm, old.values / self.scale)
            else:
                changes[name] = np.divide(old, self.scale)
        return replace(medium, **changes)

    def _waves(self, waves: Any) -> Any:
        """The same surface at time 0."""
        if isinstance(waves, ca.HeightField):
            heights, size = self.scale * waves.heights, self.scale * np.array(waves.size)
            return replace(waves, heights=heights, size=size, center=self._center(waves))
        lengths = {name: self.scale * getattr(waves, name) for name in ("amplitude", "wavelength")}
        if isinstance(waves, ca.Ripple):
            width = self.scale * waves.width
            return replace(waves, center=self._center(waves), width=width, **lengths)
        angle = np.radians(waves.direction_deg)
        cycles = np.dot((np.cos(angle), np.sin(angle), 0), self.offset) / lengths["wavelength"]
        return replace(waves, phase_deg=(waves.phase_deg - 360 * cycles) % 360, **lengths)


def may_turn(scene: ca.Scene) -> bool:
    return not any(isinstance(item, ca.Water) for item in scene)


def may_tilt(scene: ca.Scene) -> bool:
    has_map = any(isinstance(getattr(light, "radiance", 0), ca.Texture) for light in scene.lights)
    return may_turn(scene) and not scene.fog and not has_map
