"""Random numbers, colours, materials and shapes."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np

import caustica as ca
from caustica import sdf

from ..scenes import lumpy_ball

# "grey" has white lights and no dispersion. "white" also absorbs nothing.
Palette: TypeAlias = Literal["coloured", "grey", "white"]

_T = TypeVar("_T")
_NM = np.arange(360.0, 831, 10)


def toward(elevation_deg: float, azimuth_deg: float) -> np.ndarray:
    elevation, azimuth = np.radians([elevation_deg, azimuth_deg])
    level = np.cos(elevation)
    return np.array([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)])


class Draws:
    """One stream of random choices. The palette changes colours, and never the stream."""

    def __init__(self, seed: Sequence[int], palette: Palette = "coloured") -> None:
        self.rng, self.palette = np.random.default_rng(seed), palette

    def uniform(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def log_uniform(self, low: float, high: float) -> float:
        return float(low * (high / low) ** self.rng.random())

    def count(self, most: int) -> int:
        return round(self.log_uniform(1, most))

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def pick(self, *options: _T) -> _T:
        return options[self.rng.integers(len(options))]

    def direction(self, lowest_deg: float = -90, highest_deg: float = 90) -> np.ndarray:
        """A unit vector with an elevation between these."""
        return toward(self.uniform(lowest_deg, highest_deg), self.uniform(0, 360))

    def _by_palette(self, coloured: Any, grey: Any, white: Any) -> Any:
        return {"coloured": coloured, "grey": grey, "white": white}[self.palette]

    def _bump(self, floor: float, peak: float) -> ca.Spectrum:
        offset = (_NM - self.uniform(450, 650)) / self.log_uniform(20, 200)
        return ca.Spectrum(_NM, floor + (peak - floor) * np.exp(-(offset**2)))

    def albedo(self) -> Any:
        grey = self.uniform(0.2, 0.85)
        coloured = self.pick(grey, tuple(self.rng.uniform(0.1, 0.85, 3)), self._bump(0.1, 0.9))
        return self._by_palette(coloured, grey, 1.0)

    def light_color(self) -> Any:
        rgb, hot = tuple(self.rng.uniform(0.3, 1, 3)), self.uniform(2500, 9000)
        line = ca.Spectrum.line(self.uniform(450, 640))
        color = self.pick(None, None, None, rgb, rgb, ca.Spectrum.blackbody(hot), line)
        return self._by_palette(color, None, None)

    def absorption(self, most: float) -> Any:
        """In 1/m."""
        grey = self.uniform(0.1, 1) * most
        coloured = self.pick(grey, tuple(self.rng.uniform(0.1, 1, 3) * most), self._bump(most, 0))
        return self._by_palette(coloured, grey, 0)

    def ior(self, name: str) -> Any:
        """That of a glass of the catalogue, with or without its dispersion."""
        constant = round(float(ca.optics.ior(name, 587.56)), 3)
        return self._by_palette(self.pick(name, constant), constant, constant)

    def roughness(self) -> float:
        return self.pick(0, self.log_uniform(0.003, 0.8))

    def matte(self, has_uv: bool = False) -> ca.Material:
        albedo, checked = self.albedo(), ca.Checker(self.albedo(), self.albedo(), self.count(100))
        albedo = checked if self.chance(0.2) and has_uv else albedo
        oren_nayar, plastic = ca.Diffuse(albedo, self.uniform(0, 1)), self.roughness()
        return self.pick(*[ca.Diffuse(albedo)] * 3, oren_nayar, ca.Plastic(albedo, plastic))

    def mirror(self) -> ca.Material:
        mirror = ca.Mirror(self.albedo(), self.roughness())
        metal = ca.Metal(self.pick("gold", "silver", "copper", "aluminium"), self.roughness())
        return self._by_palette(self.pick(mirror, metal), mirror, mirror)

    def glass(self, radius: float) -> ca.Material:
        """For a solid of about this radius: clear, frosted, tinted, turbid or a cloud."""
        ior = self.ior(self.pick("N-BK7", "N-BK7", "N-SF11", "water", "diamond"))
        turbid = {
            "scattering": self.log_uniform(0.1, 20) / radius,
            "anisotropy": self.pick(0, 0.924, self.uniform(-0.5, 0.9)),
        }
        return self.pick(
            *[ca.Glass(ior)] * 3,
            ca.Glass(ior, self.log_uniform(0.003, 0.5)),
            ca.Glass(ior, absorption=self.absorption(1 / radius)),
            ca.Glass(ior, **turbid),
            ca.Glass(1, **turbid),
        )

    def material(self, radius: float, has_uv: bool = False) -> ca.Material:
        return self.pick(self.matte(has_uv), self.mirror(), *[self.glass(radius)] * 2)

    def analytic_solid(self) -> ca.Shape:
        """This and the next two lie within about 1 m of the origin."""
        origin, half = (0, 0, 0), self.uniform(0.3, 0.8)
        return self.pick(
            ca.Sphere(origin, 1),
            ca.Sphere(origin, 1).scale(self.rng.uniform(0.4, 1, 3)),
            ca.Box(origin, self.rng.uniform(0.5, 1.15, 3)),
            ca.Box(origin, (1.4, 1.4, self.log_uniform(1e-3, 0.3))),
            ca.Cylinder((0, 0, -half), (0, 0, half), self.uniform(0.1, 0.6)),
            ca.Prism(origin, 1.2, 1.2),
            ca.Lens(origin, self.uniform(1.5, 4), self.pick(None, -2.0), 0.6, 1.8),
        )

    def mesh(self, most_rings: int = 60) -> ca.Mesh:
        """It has about 4 rings² triangles."""
        rings = round(self.log_uniform(3, most_rings))
        mesh = lumpy_ball(rings, tuple(self.rng.uniform(0, 6, 3)))
        mesh = ca.Mesh(0.88 * mesh.vertices, mesh.faces)
        return mesh.smooth() if self.chance(0.5) else mesh

    def field(self) -> ca.Shape:
        blob = sdf.union(sdf.sphere(0.6), sdf.capsule(0.25, 1.4), smooth=0.2)
        return self.pick(
            sdf.torus(0.7, self.uniform(0.1, 0.3)),
            sdf.rounded_box((1.1, 1.1, 1.1), 0.15) - sdf.sphere(0.65),
            sdf.rounded_box((0.9, 0.5, 1.4), 0.1).twist(self.uniform(10, 90)),
            blob,
        )

    def turned(self, shape: ca.Shape) -> ca.Shape:
        return shape.rotate(self.direction(), self.uniform(0, 360))
