"""The core's camera interface: `sample_importance` is the adjoint of `generate_ray`."""

import numpy as np
import pytest

import caustica as ca
from caustica import _core
from caustica.backends.host import camera_row
from caustica.base.tables import struct

pytestmark = pytest.mark.core

EYE, TARGET = np.array([1.0, -3, 2]), np.array([0.2, 0.1, 0.3])
SKEWED = [[50, 3, 17], [0, 40, 9], [0, 0, 1]]
CAMERAS = {
    "pinhole": ca.Camera(EYE, TARGET, fov_deg=70, width=40, height=30),
    "thin lens": ca.Camera(EYE, TARGET, width=40, height=30, aperture=0.3, focus_distance=2),
    "orthographic": ca.Camera.orthographic(EYE, TARGET, 2, width=40, height=30),
    "skewed": ca.Camera.from_opencv(SKEWED, (0.3, -0.2, 1), (1, 2, 3), 40, 30),
}


def uniform(columns, seed=0):
    return np.random.default_rng(seed).uniform(0.001, 0.999, (500, columns)).astype(np.float32)


def connect(row, points, u=None):
    points = np.ascontiguousarray(points, np.float32).reshape(-1, 3)
    return _core.sample_importance(row, points, uniform(2)[: len(points)] if u is None else u)


@pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
def test_a_point_on_a_ray_connects_back_along_it(camera):
    row, u = camera_row(camera, np.zeros(3)), uniform(2)
    film, distance = uniform(2, seed=1) * np.float32([40, 30]), 1 + 9 * uniform(1, seed=2)
    rays = _core.generate_rays(row, film, u)
    samples = connect(row, rays["origin"] + distance * rays["direction"], u)
    np.testing.assert_allclose(samples["film"], film, atol=1e-3)
    np.testing.assert_allclose(samples["direction"], -rays["direction"], atol=1e-5)
    np.testing.assert_allclose(samples["distance"], distance[:, 0], rtol=1e-5)
    assert (samples["weight"] > 0).all()
    assert not connect(row, rays["origin"] - distance * rays["direction"], u)["weight"].any()


def test_a_pinhole_weights_by_one_over_the_area_of_a_pixel_across_the_ray():
    """A pixel subtends cos³θ / f², with the focal length f in pixels."""
    points = TARGET + uniform(3) - 0.5
    distance = np.linalg.norm(points - EYE, axis=1)
    cosine = (points - EYE) @ (TARGET - EYE) / (distance * np.linalg.norm(TARGET - EYE))
    focal_length = 15 / np.tan(np.radians(35))
    row = camera_row(CAMERAS["pinhole"], np.zeros(3))
    expected = focal_length**2 / (cosine**3 * distance**2)
    np.testing.assert_allclose(connect(row, points)["weight"], expected, rtol=1e-5)
    assert connect(row, TARGET + np.array([0, 0, 50]))["weight"] == 0  # out of view


def test_an_orthographic_pixel_has_one_area_at_any_distance():
    row = camera_row(CAMERAS["orthographic"], np.zeros(3))
    np.testing.assert_allclose(connect(row, TARGET + uniform(3) - 0.5)["weight"], 15**2, rtol=1e-5)


def test_an_irradiance_meter_follows_the_inverse_square_law():
    row = struct(
        "Camera",
        kind=_core.CAMERA_IRRADIANCE_METER,
        origin_dx=(1e-4, 0, 0),
        origin_dy=(0, 1e-4, 0),
        direction=(0, 0, 1),
        tangent_x=(1, 0, 0),
        tangent_y=(0, 1, 0),
        width=3,
        height=2,
    )
    above, below = connect(row, [(3, 0, 4), (3, 0, -4)])["weight"]
    assert np.pi * above / 6 == pytest.approx(0.8 / 25, rel=1e-3)  # over its six pixels
    assert below == 0
    rays = _core.generate_rays(row, 0 * uniform(2), u := uniform(2))
    np.testing.assert_allclose(rays["direction"][:, 2] ** 2, 1 - u[:, 0], atol=1e-5)
