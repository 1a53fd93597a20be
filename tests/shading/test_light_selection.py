"""Selection among many lights: the sum is right, and the noise does not grow with their number."""

import numpy as np
import pytest
from theory import assert_value, looking_down, render

import caustica as ca

pytestmark = [pytest.mark.physics, pytest.mark.core]

DOWN = (0, 0, -1)
FLOOR = ca.Object(ca.Rectangle((0, 0, 0), 1000), ca.Diffuse(1))


def irradiances(*items, spp=64):
    """Noisy estimates at the origin, each from that many light samples."""
    camera = looking_down(1e-4, height=0.01)
    frame = render(ca.Scene(FLOOR, items), camera, spp=spp, max_depth=2, integrator="path")
    return np.pi * frame.xyz[..., 1]


def from_points(places, intensities):
    return intensities @ (places[:, 2] / np.linalg.norm(places, axis=1) ** 3)


def test_the_near_ones_of_thousands_are_found():
    places = np.mgrid[-25:25, -25:25, 1:2].reshape(3, -1).T * (2, 2, 1) + (0.3, 0.6, 0)
    got = irradiances([ca.PointLight(p, 1) for p in places], spp=16)
    assert_value(got.mean(), from_points(places, np.ones(len(places))), 0.02)
    assert got.std() < 0.25 * got.mean()  # a uniform choice would give 6


def test_spots_and_beams_shine_only_within_their_bounds():
    rng = np.random.default_rng(0)
    places, angles = rng.uniform((-3, -3, 1), (3, 3, 3), (300, 3)), rng.uniform(1, 170, 300)
    axes = rng.normal(size=(300, 3))
    spots = [
        ca.SpotLight(p, a, 1, None, w, 0) for p, a, w in zip(places, axes, angles, strict=True)
    ]
    cosines = -np.sum(axes * places, 1) / np.linalg.norm([axes, places], axis=2).prod(axis=0)
    beams = [ca.Beam((0.05 * i, 0, 4), DOWN, 0.01, 1e-4 * np.pi) for i in range(-20, 20)]
    expected = from_points(places, cosines > np.cos(np.radians(angles / 2))) + 1
    assert_value(irradiances(spots, beams, ca.Sun(DOWN, 2)).mean(), expected + 2, 0.02)


@pytest.mark.parametrize("is_mesh", [False, True])
def test_hits_and_samples_of_many_panels_are_weighted_to_one(is_mesh):
    corners = [(-0.5, -0.5, 0), (-0.5, 0.5, 0), (0.5, 0.5, 0), (0.5, -0.5, 0)]
    tile = ca.Mesh(corners, [(0, 1, 2), (0, 2, 3)]) if is_mesh else ca.Rectangle((0, 0, 0), 1, DOWN)
    places = np.mgrid[-5:5, -5:5, 0:1].reshape(3, -1).T + np.array([0.5, 0.5, 0.7])
    ceiling = [ca.Object(tile.translate(p), ca.Emitter(1)) for p in places]
    sine = 5 / np.hypot(5, 0.7)
    assert_value(irradiances(ceiling).mean(), 4 * sine * np.arctan(sine))  # a square's form factor


@pytest.mark.parametrize("count", [1, 100])
def test_bright_enclosed_lights_do_not_starve_the_rest(count):
    places = np.random.default_rng(0).uniform(-0.4, 0.4, (count, 3)) + np.array([2, 0, 1])
    box = ca.Object(ca.Box((2, 0, 1), 1), ca.Diffuse(0))
    got = irradiances(box, [ca.PointLight(p, 1e6) for p in places], ca.PointLight((0, 0, 1), 1))
    assert_value(got.mean(), 1)
    assert got.std() < 0.05


def test_lights_that_coincide_add_up():
    assert_value(irradiances([ca.PointLight((0, 0, 2), 0.04)] * 100).mean(), 1)


def test_a_ray_in_a_thin_fog_gathers_from_all_lights():
    rng, sigma = np.random.default_rng(0), 1e-5
    places = rng.uniform((-5, -5, 1), (5, 5, 9), (200, 3))
    scene = ca.Scene(FLOOR, ca.Fog(sigma), [ca.PointLight(p, 1) for p in places])
    upward = ca.Camera.orthographic((0, 0, 0.5), (0, 0, 1), 1e-4, (0, 1, 0), 16, 16)
    got = render(scene, upward, max_depth=2, integrator="path").xyz[..., 1]
    miss = np.hypot(*places[:, :2].T)
    integrals = (np.pi / 2 + np.arctan((places[:, 2] - 0.5) / miss)) / miss  # of 1 / distance²
    assert_value(got.mean(), sigma / (4 * np.pi) * integrals.sum(), 0.02)
