"""Example scenes of dispersion and caustics in glass."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

import caustica as ca


def prism() -> tuple[ca.Scene, ca.Camera]:
    """A white beam dispersed by a dense flint prism. It grazes the table, which shows its path."""
    scene = ca.Scene(
        ca.Object(ca.Rectangle((0, 0, 0), 4), ca.Diffuse(0.5), name="table"),
        ca.Object(ca.Prism((0, 0, 0.03), side=0.07, height=0.06), ca.Glass("N-SF11")),
        # A stack of thin beams makes a vertical light sheet.
        [
            ca.Beam((-0.254, -0.148, z), (0.84, 0.545, -0.075), radius=0.0015, power=4e-4)
            for z in np.arange(0.002, 0.075, 0.001)
        ],
        ca.Object(ca.Rectangle((-0.5, 0.3, 0.3), 0.3, (0.5, -0.3, -0.3)), ca.Emitter(1.2)),
        ca.Environment((0.01, 0.013, 0.022)),
    )
    return scene, ca.Camera((0.3, -0.42, 0.22), (0.075, -0.045, 0.012), fov_deg=24)


def still_life() -> tuple[ca.Scene, ca.Camera]:
    """A diamond's fire, a ring's cardioid caustic and two ball lenses, under a spot light."""
    diamond = _brilliant().scale(0.026).rotate((1, 0, 0), 40.75).rotate((0, 0, 1), -35)
    ring = ca.Cylinder((0.065, -0.02, 0), (0.065, -0.02, 0.02), 0.038, caps=False)
    scene = ca.Scene(
        ca.Object(ca.Rectangle((0, 0, 0), 100), ca.Diffuse(0.3), name="table"),
        ca.Object(ca.Sphere((-0.09, 0.04, 0.028), 0.028), ca.Glass("N-BK7")),
        ca.Object(ca.Sphere((0.03, 0.065, 0.02), 0.02), ca.Glass(1.5, absorption=(70, 18, 4))),
        ca.Object(ring, ca.Metal("gold")),
        ca.Object(diamond.translate((-0.045, -0.025, 0)), ca.Glass("diamond")),
        ca.SpotLight((-0.7, -0.1, 0.5), (0.7, 0.11, -0.5), 3, angle_deg=17, softness=0.8),
        ca.Object(ca.Rectangle((0.3, -0.5, 0.6), 0.25, (-0.3, 0.5, -0.6)), ca.Emitter(1.5)),
        ca.Environment((0.01, 0.014, 0.028)),
    )
    return scene, ca.Camera((0, -0.3, 0.25), (0, 0.012, 0), fov_deg=23)


def _brilliant() -> ca.Mesh:
    """A round brilliant of radius 1 with Tolkowsky's angles, and its culet at the origin."""

    def ring(count: int, radius: float, height: float, phase: float = 0) -> NDArray[np.float64]:
        angle = 2 * np.pi * (np.arange(count) + phase) / count
        return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), 0 * angle + height])

    # The index of each ring's first vertex, and of the two vertices on the axis.
    girdle, table, star, pavilion = 0, 16, 24, 32
    culet, top = 40, 41
    crown = [ring(8, 0.53, 1.185), ring(8, 0.76, 1.067, 0.5)]
    axis = [(0, 0, 0), (0, 0, 1.185)]
    vertices = np.vstack([ring(16, 1, 0.862), *crown, ring(8, 0.25, 0.199, 0.5), axis])
    faces = []
    for i in range(8):
        j, previous = (i + 1) % 8, (i - 1) % 8
        a, b, c = girdle + 2 * i, girdle + 2 * i + 1, girdle + 2 * j
        faces += [(top, table + i, table + j), (table + i, star + i, table + j)]
        faces += [
            (table + i, a, star + i),
            (table + i, star + previous, a),
            (a, b, star + i),
            (b, c, star + i),
        ]
        faces += [
            (a, pavilion + i, b),
            (b, pavilion + i, c),
            (a, culet, pavilion + i),
            (a, pavilion + previous, culet),
        ]
    return ca.Mesh(vertices, faces)
