"""Example scenes of signed distance fields and portals."""

from __future__ import annotations

import caustica as ca
from caustica import sdf


def sculpture() -> tuple[ca.Scene, ca.Camera]:
    """A twisted blade and a ring of dense flint glass, blended into one field, and its caustic."""
    blade = sdf.ellipsoid((0.27, 0.035, 0.42)).twist(170).translate((0, 0, 0.43))
    ring = sdf.torus(0.25, 0.055).translate((0, 0, 0.11))
    foot = sdf.ellipsoid((0.13, 0.13, 0.07))
    solid = sdf.union(blade, ring, foot, smooth=0.05) - sdf.plane()
    scene = ca.Scene(
        ca.Object(solid.rotate((0, 0, 1), 35), ca.Glass("N-SF11")),
        ca.Object(ca.Rectangle((0, 0, 0), 60), ca.Diffuse(0.25)),
        ca.SpotLight((-3, 1, 2.8), (3.3, -1.1, -2.6), 90, angle_deg=27, softness=0.7),
        ca.Object(ca.Rectangle((1.5, 2, 2), (1, 2), (-1.5, -2, -1.6)), ca.Emitter(3)),
        ca.Environment((0.02, 0.03, 0.06)),
    )
    return scene, ca.Camera((0.4, -2.6, 1.7), (0.4, 0, 0.27), fov_deg=23)


def orchard() -> tuple[ca.Scene, ca.Camera]:
    """One tree, repeated to the horizon with a random offset, rotation and scale for each copy."""
    trunk = sdf.capsule(0.06, 0.8).translate((0, 0, 0.3))
    crown_spheres = [(0, 0, 1.05, 0.36), (0.3, 0.05, 0.82, 0.24), (-0.2, 0.2, 0.85, 0.22)]
    crown = sdf.union(
        [sdf.sphere(r).translate(center) for *center, r in crown_spheres], smooth=0.15
    )
    tree = sdf.union(trunk, crown.paint(ca.Diffuse((0.2, 0.36, 0.06))), smooth=0.05)
    trees = tree.repeat((2.8, 2.8, 0), offset=0.35, rotation_deg=180, scale=(0.6, 1.1))
    scene = ca.Scene(
        ca.Object(trees, ca.Diffuse((0.2, 0.1, 0.05))),
        ca.Object(sdf.plane(), ca.Diffuse((0.45, 0.34, 0.18))),
        ca.daylight(elevation_deg=22, azimuth_deg=195, irradiance=4.5),
    )
    return scene, ca.Camera((0.4, -1, 2.7), (4, 9, 1), fov_deg=32)


def portals() -> tuple[ca.Scene, ca.Camera]:
    """A pair of portals side by side, angled inward so that each is visible through the other."""
    rim = sdf.torus(1, 0.045).rotate((1, 0, 0), 90)
    openings, frames = [], []
    for side, color in ((-1, (0.9, 0.3, 0.02)), (1, (0.03, 0.3, 0.9))):
        opening, frame = (
            shape.scale((0.7, 1, 1)).rotate((0, 0, 1), -52 * side).translate((0.75 * side, 0, 1))
            for shape in (ca.Disk((0, 0, 0), 1, (0, -1, 0)), rim)
        )
        openings.append(opening)
        frames.append(ca.Object(frame, ca.Plastic(color)))
    scene = ca.Scene(
        ca.Portal.pair(openings[0], openings[1]),
        frames,
        ca.Object(ca.Rectangle((0, 0, 0), 400), ca.Diffuse(ca.Checker(0.45, 0.25, 800))),
        ca.Object(ca.Sphere((-0.25, -0.7, 0.22), 0.22), ca.Glass("N-BK7")),
        ca.Object(sdf.menger(0.36, 2).translate((0.4, -0.9, 0.18)), ca.Diffuse((0.7, 0.08, 0.05))),
        ca.daylight(elevation_deg=35, azimuth_deg=215, irradiance=3),
    )
    return scene, ca.Camera((0.3, -4.6, 1.4), (0, 0, 0.8), fov_deg=33)
