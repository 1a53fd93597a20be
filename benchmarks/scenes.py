"""Scenes that the peers can render too: grey, but for dispersion, and made of meshes and water."""

from pathlib import Path

import numpy as np

import caustica as ca
from caustica.gallery.glass import _brilliant

# The Cornell box in millimetres, y up, as measured by Cornell's Program of Computer Graphics.
_ROOM = {
    "floor": [(552.8, 0, 0), (0, 0, 0), (0, 0, 559.2), (549.6, 0, 559.2)],
    "ceiling": [(556, 548.8, 0), (556, 548.8, 559.2), (0, 548.8, 559.2), (0, 548.8, 0)],
    "back": [(549.6, 0, 559.2), (0, 0, 559.2), (0, 548.8, 559.2), (556, 548.8, 559.2)],
    "green": [(0, 0, 559.2), (0, 0, 0), (0, 548.8, 0), (0, 548.8, 559.2)],
    "red": [(552.8, 0, 0), (549.6, 0, 559.2), (556, 548.8, 559.2), (556, 548.8, 0)],
    "light": [(343, 548, 227), (343, 548, 332), (213, 548, 332), (213, 548, 227)],
}
_BLOCKS = {
    165: [(130, 65), (82, 225), (240, 272), (290, 114)],
    330: [(423, 247), (265, 296), (314, 456), (472, 406)],
}


def _quads(quads: list[list[tuple[float, float, float]]]) -> ca.Mesh:
    faces = 4 * np.arange(len(quads))[:, None, None] + [[0, 1, 2], [0, 2, 3]]
    return ca.Mesh(np.reshape(quads, (-1, 3)) / 1000, faces.reshape(-1, 3))


def cornell_camera(size: int) -> ca.Camera:
    fov_deg = np.degrees(2 * np.arctan(12.5 / 35))
    return ca.Camera((0.278, 0.273, -0.8), (0.278, 0.273, 0), (0, 1, 0), fov_deg, size, size)


def cornell(
    white: object = 0.73, green: object = 0.3, red: object = 0.2, light: ca.Emitter | None = None
) -> tuple[ca.Scene, ca.Camera]:
    """32 triangles; grey unless colours are given."""
    plain = [_ROOM[name] for name in ("floor", "ceiling", "back")]
    for height, outline in _BLOCKS.items():
        plain.append([(x, height, z) for x, z in outline])
        for (x0, z0), (x1, z1) in zip(outline, outline[1:] + outline[:1], strict=True):
            plain.append([(x0, 0, z0), (x1, 0, z1), (x1, height, z1), (x0, height, z0)])
    scene = ca.Scene(
        ca.Object(_quads(plain), ca.Diffuse(white)),
        ca.Object(_quads([_ROOM["green"]]), ca.Diffuse(green)),
        ca.Object(_quads([_ROOM["red"]]), ca.Diffuse(red)),
        ca.Object(_quads([_ROOM["light"]]), light or ca.Emitter(15)),
    )
    return scene, cornell_camera(256)


def lumpy_ball(rings: int) -> ca.Mesh:
    """A closed mesh of about 4 rings² triangles, with a radius near 1."""
    polar, around = np.meshgrid(
        np.linspace(0, np.pi, rings + 1), np.arange(2 * rings) * np.pi / rings, indexing="ij"
    )
    x, y, z = np.sin(polar) * np.cos(around), np.sin(polar) * np.sin(around), np.cos(polar)
    radius = (
        1 + 0.12 * np.sin(5 * x) * np.sin(6 * y + 1) * np.sin(4 * z + 2) + 0.01 * np.sin(25 * z)
    )
    index = np.arange(polar.size).reshape(polar.shape)
    a, b = index[:-1], index[1:]
    c, d = np.roll(b, -1, axis=1), np.roll(a, -1, axis=1)
    faces = np.concatenate([np.stack([a, b, c], -1)[:-1], np.stack([a, c, d], -1)[1:]])
    return ca.Mesh((radius * np.array([x, y, z])).reshape(3, -1).T, faces.reshape(-1, 3))


def overcast_sky() -> np.ndarray:
    """A grey 1024 x 512 map with a veiled sun, some 15 degrees across."""
    polar, around = np.meshgrid(
        (np.arange(512) + 0.5) * np.pi / 512, (np.arange(1024) + 0.5) * np.pi / 512, indexing="ij"
    )
    cosine = np.cos(polar) * np.cos(0.9) + np.sin(polar) * np.sin(0.9) * np.cos(around - 2.2)
    return (0.3 + 0.2 * np.cos(polar) + 40 * np.exp(120 * (cosine - 1))).astype(np.float32)


def floor(height: float, half: float) -> ca.Object:
    corners = [
        (-half, -half, height),
        (half, -half, height),
        (half, half, height),
        (-half, half, height),
    ]
    return ca.Object(ca.Mesh(corners, [(0, 1, 2), (0, 2, 3)]), ca.Diffuse(0.5))


def glass() -> tuple[ca.Scene, ca.Camera]:
    """A million triangles of glass over a floor, under an environment map."""
    scene = ca.Scene(
        ca.Object(lumpy_ball(501), ca.Glass(1.5)), floor(-1.15, 8), ca.Environment(overcast_sky())
    )
    return scene, ca.Camera((0, -4.2, 1.8), (0, 0, -0.2), width=256, height=256)


def _panel(center: tuple, across: tuple, up: tuple) -> ca.Mesh:
    """It faces along across × up, which are half its edges."""
    corners = np.add(center, np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) @ [across, up])
    return ca.Mesh(corners, [(0, 1, 2), (0, 2, 3)])


def _basin(scattering: float) -> ca.Scene:
    """5 × 4 m and 1.5 m deep, with 14 ripples."""
    angles = np.random.default_rng(3).uniform(0, 360, (14, 2))
    ripples = [
        ca.Wave(0.012 * length**1.7, length, *pair)
        for length, pair in zip(np.geomspace(0.3, 1.1, 14), angles, strict=True)
    ]
    tiles = [_panel((0, 0, -1.5), (2.5, 0, 0), (0, 2, 0))]
    for side in (-1, 1):
        tiles.append(_panel((0, 2 * side, -0.7), (2.5, 0, 0), (0, 0, 0.8)))
        tiles.append(_panel((2.5 * side, 0, -0.7), (0, 2, 0), (0, 0, 0.8)))
        tiles.append(_panel((0, 2.25 * side, 0.1), (3, 0, 0), (0, 0.25, 0)))
        tiles.append(_panel((2.75 * side, 0, 0.1), (0.25, 0, 0), (0, 2, 0)))
    return ca.Scene(
        ca.Water(0, ripples, 1.333, 0.1, scattering, (5.1, 4.1), anisotropy=0.75),
        [ca.Object(tile, ca.Diffuse(0.5)) for tile in tiles],
        ca.Sun((0.3, 0.45, -1), 3),
        ca.Environment(0.15),
    )


def pool() -> tuple[ca.Scene, ca.Camera]:
    return _basin(0), ca.Camera((-1, -2.2, 2.2), (0.1, 0.2, -0.5), width=256, height=192)


def underwater() -> tuple[ca.Scene, ca.Camera]:
    return _basin(0.15), ca.Camera((-1.5, -1.8, -0.6), (0.5, 2, -1), (0, 0, 1), 60, 256, 192)


def prism() -> tuple[ca.Scene, ca.Camera]:
    """A white beam through dense flint, onto a screen."""
    outline = [(-0.035, -0.0202), (0.035, -0.0202), (0, 0.0404)]
    corners = [(x, y, z) for z in (0.001, 0.06) for x, y in outline]
    faces = [(0, 2, 1), (3, 4, 5)]
    for a, b in [(0, 1), (1, 2), (2, 0)]:
        faces += [(a, b, b + 3), (a, b + 3, a + 3)]
    scene = ca.Scene(
        ca.Object(ca.Mesh(corners, faces), ca.Glass(ca.Cauchy(1.7376, 0.0162))),
        ca.Object(_panel((0.24, -0.16, 0.05), (0.05, 0.05, 0), (0, 0, 0.05)), ca.Diffuse(0.7)),
        floor(0, 1),
        ca.Beam((-0.254, -0.148, 0.03), (0.84, 0.545, 0), radius=0.006, power=0.004),
        ca.Environment(0.05),
    )
    return scene, ca.Camera((-0.1, -0.2, 0.12), (0.2, -0.12, 0.03), (0, 0, 1), 28, 256, 192)


def diamond() -> tuple[ca.Scene, ca.Camera]:
    """A brilliant on its side, under a small lamp."""
    stone = _brilliant().scale(0.026).rotate((1, 0, 0), 40.75).rotate((0, 0, 1), -35)
    scene = ca.Scene(
        ca.Object(stone.translate((0, 0, 1e-4)), ca.Glass(ca.Cauchy(2.385, 0.0117))),
        floor(0, 1),
        ca.Object(_panel((-0.4, 0, 0.4), (0, 0.02, 0), (0.014, 0, 0.014)), ca.Emitter(500)),
        ca.Environment(0.05),
    )
    return scene, ca.Camera((0.01, -0.2, 0.17), (0.01, 0, 0), (0, 0, 1), 28, 256, 192)


def measured_cornell(samples: Path) -> tuple[ca.Scene, ca.Camera]:
    """With Cornell's own geometry and spectra, but a light that reflects nothing."""
    folder = samples / "cornell"
    nm, *albedos = np.loadtxt(folder / "reflectance.csv", delimiter=",", skiprows=1).T
    white, green, red = (ca.Diffuse(ca.Spectrum(nm, albedo)) for albedo in albedos)
    nm, emission, _ = np.loadtxt(folder / "light.csv", delimiter=",", skiprows=1).T
    materials = [white] * 18  # for each quad of the file
    materials[3], materials[6], materials[7] = ca.Emitter(15, ca.Spectrum(nm, emission)), green, red
    mesh = ca.Mesh.load(folder / "geometry.obj").scale(1e-3)
    parts = (ca.Mesh(mesh.vertices, pair) for pair in mesh.faces.reshape(-1, 2, 3))
    scene = ca.Scene(map(ca.Object, parts, materials))
    return scene, cornell_camera(64)


def glass_spot(samples: Path) -> tuple[ca.Scene, ca.Camera]:
    """Keenan Crane's cow on a grey floor, under a sunset in Venice."""
    spot = ca.Mesh.load(samples / "spot/spot_triangulated.obj").rotate((1, 0, 0), 90)
    scene = ca.Scene(
        ca.Object(spot, ca.Glass(1.5)), floor(-0.74, 2), ca.Environment(samples / "env/venice.hdr")
    )
    return scene, ca.Camera((2.2, 2.2, 1), (0, -0.1, 0), width=64, height=64)


SCENES = {make.__name__: make for make in (cornell, glass, pool, underwater, prism, diamond)}
MAX_DEPTH = dict.fromkeys(SCENES, 16) | {"cornell": 8, "diamond": 32}
SAMPLE_SCENES = {"cornell": measured_cornell, "spot": glass_spot}
DISPERSIVE = {"prism", "diamond"}
