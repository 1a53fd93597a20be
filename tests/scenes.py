"""Scenes and scene parts that tests of several layers share."""

import numpy as np
from theory import icosphere

import caustica as ca

SCENE = ca.Scene(
    ca.Object(ca.Rectangle((0, 0, 0), 4), ca.Diffuse(ca.Checker(0.7, (0.2, 0.3, 0.6)))),
    ca.Object(ca.Sphere((-0.5, 0, 0.4), 0.4), ca.Glass("N-SF11")),
    ca.Object(icosphere(2).scale(0.3).translate((0.5, 0.2, 0.3)), ca.Glass(1.5, 0.1, 1)),
    ca.Object(ca.Box((0.2, -0.6, 0.15), 0.3), ca.Metal("copper", 0.2)),
    ca.Object(ca.Cylinder((0, 0.8, 0), (0, 0.8, 0.5), 0.2), ca.Plastic((0.8, 0.1, 0.1))),
    ca.Object(icosphere(0).scale(0.1).translate((1, 1, 2)), ca.Emitter(50)),
    ca.Sun((0.5, 0.3, -1), 2, diameter_deg=0),
    ca.Environment(np.random.default_rng(0).random((8, 16, 3)) ** 4),
)
CAMERA = ca.Camera((0, -3, 2), (0, 0, 0.2), fov_deg=30, width=48, height=32)
LIGHT_LAYERS = ["direct", "indirect", "caustic"]


def clear(**options):
    """Water without dispersion or absorption."""
    return ca.Water(**{"ior": 1.333, "absorption": 0, **options})


def floor(albedo, z=-1, size=200):
    return ca.Object(ca.Rectangle((0, 0, z), size), ca.Diffuse(albedo), name="floor")
