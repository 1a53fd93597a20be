"""Example scenes of water: a pool, the sea from below, and a shore."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

import caustica as ca

Point = tuple[float, float, float]


def pool() -> tuple[ca.Scene, ca.Camera]:
    """A sunlit pool, whose caustics are seen through the rippled surface that focuses them."""
    steel = ca.Metal("aluminium", 0.05)

    def tiles(center: Point, size: tuple[float, float], normal: Point = (0, 0, 1)) -> ca.Object:
        pattern = ca.Checker((0.45, 0.66, 0.7), (0.33, 0.56, 0.68), (5 * size[0], 5 * size[1]))
        return ca.Object(ca.Rectangle(center, size, normal), ca.Diffuse(pattern))

    def slab(x: float, y: float) -> ca.Object:
        shade = 1 + 0.08 * np.sin(37 * x + 91 * y)
        stone = ca.Diffuse(shade * np.array([0.5, 0.4, 0.3]))
        return ca.Object(ca.Box((x, y, -0.02), (0.49, 0.49, 0.06)), stone)

    angles = np.random.default_rng(3).uniform(0, 360, (14, 2))
    ripples = [
        ca.Wave(0.012 * wavelength**1.7, wavelength, *pair)
        for wavelength, pair in zip(np.geomspace(0.3, 1.1, 14), angles, strict=True)
    ]
    grid = np.arange(-5.75, 6, 0.5)
    scene = ca.Scene(
        ca.Water(level=-0.12, waves=ripples, size=(5.1, 4.1)),
        tiles((0, 0, -1.6), (6, 4)),
        [tiles((0, 2.01 * side, -0.82), (6, 1.6), (0, -side, 0)) for side in (-1, 1)],
        [tiles((2.51 * side, 0, -0.82), (4, 1.6), (-side, 0, 0)) for side in (-1, 1)],
        [slab(x, y) for x in grid for y in grid if abs(x) > 2.5 or abs(y) > 2],
        [ca.Object(ca.Cylinder((x, 1.88, -1.3), (x, 1.88, 0.9), 0.025), steel) for x in (0.6, 1.1)],
        [
            ca.Object(ca.Cylinder((0.6, 1.88, z), (1.1, 1.88, z), 0.022), steel)
            for z in (-1.1, -0.8, -0.5, -0.2)
        ],
        ca.Object(ca.Sphere((-0.9, 0.55, -0.02), 0.22), ca.Plastic((0.85, 0.1, 0.03), 0.1)),
        ca.Sun((0.3, 0.45, -1), 2.9, ca.Spectrum.blackbody(5600)),
        ca.Environment((0.09, 0.15, 0.28)),
    )
    return scene, ca.Camera((-1.3, -2.2, 1.9), (0.2, 0.7, -0.45), fov_deg=36)


def shafts() -> tuple[ca.Scene, ca.Camera]:
    """Under a rippled sea: light shafts in the scattering water, and caustics on the bed."""
    rock, sea = ca.Diffuse((0.12, 0.11, 0.09)), ca.Ocean(2.5, 2000, direction_deg=70, shortest=0.4)
    scene = ca.Scene(
        ca.Water(waves=sea, absorption="IB", scattering=0.04, anisotropy=0.75),
        ca.Object(ca.Rectangle((0, 0, -5), 2000), ca.Diffuse((0.16, 0.13, 0.1)), name="bed"),
        [
            ca.Object(_boulder(seed).scale(size).translate((x, y, -5)), rock)
            for seed, (x, y, size) in enumerate([(-3, 6, 1.3), (-1.3, 5.2, 0.5), (4, 9, 1.7)])
        ],
        ca.daylight(elevation_deg=55, azimuth_deg=80, irradiance=9),
    )
    return scene, ca.Camera((0, 0, -3.4), (0, 10, -2.2), fov_deg=66)


def shore() -> tuple[ca.Scene, ca.Camera]:
    """An unbounded sea on a sloping beach, with foam along the shoreline and around the rocks."""
    waves = [ca.Ocean(wind=4, fetch=6000, direction_deg=-100), ca.Wave(0.05, 7, -85, 40, 1)]
    beach = ca.Rectangle((0, 0, 0), 400).rotate((1, 0.25, 0), -6)
    rock = ca.Plastic((0.1, 0.09, 0.08), 0.3)
    scene = ca.Scene(
        ca.Water(waves=waves, absorption="II", foam=ca.Foam(width=0.2, steepness=0.3)),
        ca.Object(beach, ca.Diffuse((0.55, 0.45, 0.3)), name="sand"),
        [
            ca.Object(_boulder(seed).scale(size).translate((x, y, -0.1 * y)), rock)
            for seed, (x, y, size) in enumerate([(2.2, 4.5, 1.1), (3.4, 3.2, 0.6), (-3, 9, 1.5)])
        ],
        ca.daylight(elevation_deg=50, azimuth_deg=200, irradiance=3.5),
    )
    return scene, ca.Camera((-0.5, -4, 2.6), (0.5, 6, 0.1), fov_deg=40)


def _boulder(seed: int) -> ca.Mesh:
    """A rock of radius about 1: a smooth intersection of random half-spaces, by a p-norm."""
    polar, azimuth = np.meshgrid(
        np.linspace(np.pi, 0, 41), np.linspace(0, 2 * np.pi, 81), indexing="ij"
    )
    directions = np.stack(
        [np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar)], -1
    ).reshape(-1, 3)
    rng = np.random.default_rng(seed)
    planes = rng.normal(size=(40, 3))
    planes *= rng.uniform(1, 1.3, (40, 1)) / np.linalg.norm(planes, axis=1, keepdims=True)
    radius = (np.maximum(directions @ planes.T, 0) ** 40).sum(axis=1, keepdims=True) ** (-1 / 40)
    return ca.Mesh((directions * radius).round(9), _grid(*polar.shape)).smooth()


def _grid(rows: int, columns: int) -> NDArray[np.intp]:
    """The faces of a grid of vertices whose columns run along +x and rows along +y."""
    corner = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1, 1)
    return np.reshape(corner + np.array([[0, 1, columns + 1], [0, columns + 1, columns]]), (-1, 3))
