"""`distribution="beckmann"`, in every technique, against Walter et al. (2007) in float64.

tests/shading/test_samplers.py has its chi-square and reciprocity tests.
"""

import numpy as np
import pytest
from scipy import special
from theory import assert_everywhere, assert_value, direction, fresnel, laser, looking_down, render

import caustica as ca
from caustica import _core
from caustica.base.tables import struct
from caustica.compile import energy_tables

BECKMANN = {"distribution": "beckmann"}


def smith_lambda(w, alpha):
    a = np.abs(w[..., 2]) / (alpha * np.maximum(np.hypot(w[..., 0], w[..., 1]), 1e-9))
    return (np.exp(-a * a) / (a * np.sqrt(np.pi)) - special.erfc(a)) / 2


def brdf(wo, wi, alpha):
    """Single scattering, with height-correlated masking and no Fresnel term."""
    h = wo + wi
    cos2 = h[..., 2] ** 2 / (h * h).sum(axis=-1)
    density = np.exp((1 - 1 / cos2) / alpha**2) / (np.pi * alpha**2 * cos2**2)
    masking = 1 / (1 + smith_lambda(wo, alpha) + smith_lambda(wi, alpha))
    return density * masking / (4 * wo[..., 2] * wi[..., 2])


def rows(vectors, count):
    return np.ascontiguousarray(np.broadcast_to(vectors, (count, 3)), np.float32)


@pytest.mark.core
@pytest.mark.parametrize("alpha", [0.05, 0.3, 1])
def test_single_scattering_is_the_papers(alpha):
    angles = np.random.default_rng(1).random((2, 2, 2000)) * [[89], [360]]
    wo, wi = (direction(*pair) for pair in angles)
    lobe = _core.BSDF_BECKMANN_MIRROR, alpha, 1, struct("EnergyTable")
    values = _core.bsdf_eval(lobe, rows(wo, 2000), rows(wi, 2000))["value"]
    np.testing.assert_allclose(values, brdf(wo, wi, alpha), rtol=1e-3, atol=1e-12)


@pytest.mark.core
def test_the_reverse_pdf_is_that_of_the_reversed_path():
    table = energy_tables.for_glass(energy_tables.BECKMANN, 0.4, 1.5)
    u = np.random.default_rng(2).random((500, 6), np.float32)
    wo = rows(direction(50), 500)
    samples = _core.bsdf_sample((_core.BSDF_BECKMANN_DIELECTRIC, 0.4, 1.5, table), wo, u)
    for side, eta in ((1, 1.5), (-1, 1 / 1.5)):
        on_side, flip = samples["wi"][:, 2] * side > 0, np.float32([1, 1, side])
        lobe = _core.BSDF_BECKMANN_DIELECTRIC, 0.4, eta, table
        back = _core.bsdf_eval(lobe, samples["wi"][on_side] * flip, wo[on_side] * flip)
        assert_value(samples["eval"]["reverse_pdf"][on_side], back["pdf"], 0.01)


@pytest.mark.core
@pytest.mark.parametrize("alpha", [1e-4, 0.01, 0.05, 1])
def test_samples_are_finite_and_bounded_at_the_extremes(alpha):
    lobe = _core.BSDF_BECKMANN_MIRROR, alpha, 1
    table = energy_tables.for_mirror(energy_tables.BECKMANN, alpha)
    u = np.random.default_rng(3).random((20_000, 6), np.float32)
    u[:4, :2] = np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * np.nextafter(np.float32(1), 0)
    for wo in ((0, 0, 1), direction(90 - 40 * alpha), (1, 0, 1e-7)):
        samples = _core.bsdf_sample((*lobe, table), rows(wo, len(u)), u)
        assert_value(np.linalg.norm(samples["wi"], axis=1), 1, 1e-4)
        assert np.isfinite(samples["eval"]["pdf"]).all() and (samples["eval"]["pdf"] > 0).all()
        assert samples["weight"].max() < 10


@pytest.mark.physics
@pytest.mark.parametrize(
    "material",
    [
        ca.Mirror(1, 0.02, **BECKMANN),
        ca.Mirror(1, 0.9, **BECKMANN),
        ca.Glass(1.5, 0.5, **BECKMANN),
        ca.Plastic(1, 0.3, **BECKMANN),
    ],
    ids=repr,
)
def test_white_furnace(material):
    scene = ca.Scene(ca.Object(ca.Sphere((0, 0, 0), 1), material), ca.Environment(1))
    assert_everywhere(render(scene, looking_down(2), spp=256), 1, 0.005)


# At this roughness and these angles, under 1e-6 of the light scatters twice.
ALPHA = 0.15


def floor(material=None):
    return ca.Object(ca.Rectangle((0, 0, 0), 10), material or ca.Mirror(1, ALPHA, **BECKMANN))


@pytest.mark.physics
@pytest.mark.parametrize(
    ("material", "eta", "tint"),
    [
        (ca.Metal.from_nk(0.4, 2.5, ALPHA, tint=0.3, **BECKMANN), 0.4 + 2.5j, 0.3),
        (ca.Glass(1.5, ALPHA, **BECKMANN), 1.5, 1),
        (ca.Plastic(0, ALPHA, **BECKMANN), 1.5, 1),
    ],
    ids=["metal", "glass", "plastic"],
)
def test_next_event_estimation(material, eta, tint):
    wi, wo = direction(20, 90), direction(44, -90)
    scene = ca.Scene(floor(material), ca.Sun(-wi, 2, diameter_deg=0))
    frame = render(scene, looking_down(1, tilt_deg=44), spp=256)
    reflectance = tint * fresnel(np.cos(np.radians(32)), eta)
    assert_value(frame.rgb.mean(), 2 * reflectance * brdf(wo, wi, ALPHA) * wi[2])


@pytest.mark.physics
def test_light_paths_arrive_at_it():
    """A mirror throws a second sun on the floor, from its own side."""
    wall = ca.Object(ca.Rectangle((0, 1, 1), 2, (0, -1, 0)), ca.Mirror())
    scene = ca.Scene(floor(), wall, ca.Sun(-direction(45, -90), 1, diameter_deg=0))
    frame = render(scene, looking_down(0.2, height=0.5, tilt_deg=30), spp=1024, max_depth=3)
    wi = direction(45, 90)
    assert_value(frame.rgb.mean(), brdf(direction(30, -90), wi, ALPHA) * wi[2], 0.02)


@pytest.mark.physics
def test_light_paths_leave_it_for_a_sensor():
    wo = direction(-25)
    sensor = ca.Sensor(2 * wo, 0.1, -wo, width=1, height=1)
    result = ca.irradiance(ca.Scene(floor(), laser(40)), sensor, photons=1_000_000)
    assert_value(result.total.mean(), brdf(wo, direction(40), ALPHA) * wo[2] / 4, 0.03)


@pytest.mark.physics
def test_particles_leave_with_gaussian_slopes():
    photons = ca.trace_photons(ca.Scene(floor(), laser(0)), 20_000)
    h = photons.direction + np.array([0, 0, 1])
    assert photons.is_escaped.all()
    assert_value(((h[:, :2] / h[:, 2:]) ** 2).sum(axis=1).mean(), ALPHA**2)


def test_the_distribution_is_checked_and_ggx_is_the_default():
    assert ca.Mirror(1, 0.1) == ca.Mirror(1, 0.1, distribution="GGX") != floor().material
    assert "distribution" not in repr(ca.Glass()) and "beckmann" in repr(floor().material)
    with pytest.raises(ValueError, match=r"unknown distribution 'beckman'.*'beckmann'"):
        ca.Plastic(0.5, distribution="beckman")
    with pytest.raises(TypeError, match="distribution"):
        ca.Metal("gold", distribution=None)
