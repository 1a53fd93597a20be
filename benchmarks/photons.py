"""Photons through waves onto a sensor, beside Embree alone; and the set-up of a later frame.

Everything is on one thread.
"""

import statistics

import numpy as np
from ceiling import FAR, Embree
from scenes import lumpy_ball
from timing import interleaved, seconds

import caustica as ca

PHOTONS, BATCHES, SIDE = 1 << 22, 16, 4.0
SUN = np.array([0.3, 0.2, -1]) / np.linalg.norm([0.3, 0.2, -1])
ANGLES = np.random.default_rng(3).uniform(0, 360, (8, 2))
SURFACES = {
    "one wave": [ca.Wave(0.005, 0.5)],
    "eight waves": [
        ca.Wave(0.012 * w**1.7, w, *a)
        for w, a in zip(np.geomspace(0.2, 1.1, 8), ANGLES, strict=True)
    ],
    "ocean": [ca.Ocean(3, 3000, shortest=0.2)],
}
FLOOR = ca.Object(ca.Rectangle((0, 0, -2), 20), ca.Diffuse(0))


def tessellated(water: ca.Water) -> tuple[np.ndarray, np.ndarray]:
    """In steps of 1 cm, a twentieth of the shortest wave, with the floor."""
    count = 601
    x, y = np.meshgrid(*[np.linspace(-3, 3, count)] * 2)
    corner = np.arange(count**2).reshape(count, count)[:-1, :-1].reshape(-1, 1, 1)
    faces = (corner + np.array([[0, 1, count + 1], [0, count + 1, count]])).reshape(-1, 3)
    floor = [(-10, -10, -2), (10, -10, -2), (10, 10, -2), (-10, 10, -2)]
    vertices = np.vstack([np.stack([x, y, water.height(x, y)], -1).reshape(-1, 3), floor])
    faces = np.vstack([faces, count**2 + np.array([[0, 1, 2], [0, 2, 3]])])
    return vertices, faces


def recorded_rays(scene: ca.Scene) -> list[np.ndarray]:
    """One batch's two segments, (n, 7) each. They are in Morton order, which suits Embree best."""
    index = np.arange(PHOTONS // BATCHES)
    cell = sum(((index[:, None] >> (2 * bit + np.arange(2))) & 1) << bit for bit in range(9))
    jitter = np.random.default_rng(0).random(cell.shape)
    origins = np.c_[((cell + jitter) / 512 - 0.5) * SIDE, np.zeros(len(index))] - 0.5 * SUN
    traced = ca.trace(scene, origins, SUN)
    starts = traced.vertices[:, :2] + np.array([[0, 0, 0], [0, 0, -2e-3]])  # clear of the facets
    return [
        np.c_[starts[:, i], traced.directions[:, i], np.full(len(index), FAR)] for i in range(2)
    ]


def compare(name: str) -> None:
    water = ca.Water(waves=SURFACES[name])
    scene, sensor = (
        ca.Scene(water, FLOOR, ca.Sun(SUN, 1)),
        ca.Sensor((0.4, 0.3, -2), SIDE, width=256, height=256),
    )
    embree = Embree(*tessellated(water))
    segments = [embree.packed(rays) for rays in recorded_rays(scene)]

    def alone(coherent: bool) -> None:
        for packets in segments * BATCHES:
            assert embree.cast(packets, coherent) == PHOTONS // BATCHES

    jobs = (
        lambda: ca.irradiance(scene, sensor, photons=PHOTONS, threads=1, progress=False),
        lambda: alone(True),
        lambda: alone(False),
    )
    ours, *theirs = interleaved(*jobs)
    rate, ceiling = PHOTONS / ours / 1e6, PHOTONS / min(theirs) / 1e6
    print(f"| {name} | {rate:.1f} | {ceiling:.1f} | {rate / ceiling:.2f} |")


def frame_set_up(name: str) -> None:
    """Set-up times of an animation, with a static mesh of a million triangles beside the water."""
    scene = ca.Scene(ca.Water(waves=SURFACES[name]), ca.Object(lumpy_ball(501), ca.Diffuse(0.5)))
    camera = ca.Camera((0, -4, 2), (0, 0, 0), width=8, height=8)
    first, *later = (
        ca.render(scene, camera, spp=1, time=i / 30).stats["seconds"]["scene"] for i in range(6)
    )
    print(f"| {name} | {first * 1e3:.0f} | {statistics.median(later) * 1e3:.1f} |")


def main() -> None:
    print("| Surface | M photons/s | Embree alone | Share of the ceiling |\n|---|---|---|---|")
    for name in SURFACES:
        compare(name)
    print("\n| Surface | First frame's set-up, ms | Each later one |\n|---|---|---|")
    for name in SURFACES:
        frame_set_up(name)
    lens = ca.Scene(ca.Object(ca.Lens((0, 0, 0), 0.05, -0.05, 0.005, 0.025), ca.Glass("N-BK7")))
    rays = np.random.default_rng(0).uniform(
        (-0.008, -0.008, -1, 400), (0.008, 0.008, -1, 700), (10**6, 4)
    )
    taken = seconds(lambda: ca.trace(lens, rays[:, :3], (0, 0, 1), rays[:, 3], threads=1))
    print(f"\nA million rays through a lens, each with its own wavelength: {taken:.2f} s.")


if __name__ == "__main__":
    main()
