"""`Diffuse(albedo, roughness)`, in every technique, against the paper's model in float64."""

import functools
import pickle

import numpy as np
import pytest
from theory import (
    assert_everywhere,
    assert_value,
    direction,
    icosphere,
    laser,
    looking_down,
    render,
)

import caustica as ca
from caustica import _core
from caustica.base.tables import struct

POLAR = (np.arange(360) + 0.5) / 4
HEMISPHERE = direction(POLAR[:, None], np.arange(180) * 2 + 1)
COSINE_WEIGHTS = np.sin(np.radians(2 * POLAR))[:, None] * np.ones(180)
COSINE_WEIGHTS *= np.pi / COSINE_WEIGHTS.sum()


def single_scattering(wo, wi, r):
    """Fujii's Oren-Nayar lobe."""
    s = (wo[..., :2] * wi[..., :2]).sum(axis=-1)
    t = np.where(s > 0, np.maximum(wo[..., 2], wi[..., 2]), 1)
    return (1 + r * s / t) / (np.pi + (np.pi / 2 - 2 / 3) * r)


@functools.cache
def losses(r):
    """By quadrature, where the core has a closed form."""
    lobes = (single_scattering(wo, HEMISPHERE, r) for wo in direction(POLAR))
    return np.array([1 - (lobe * COSINE_WEIGHTS).sum() for lobe in lobes])


def brdf(wo, wi, r):
    def loss(w):
        return np.interp(np.degrees(np.arccos(w[..., 2])), POLAR, losses(r))

    mean_loss = losses(r) @ COSINE_WEIGHTS.sum(axis=1) / np.pi
    return single_scattering(wo, wi, r) + loss(wo) * loss(wi) / (np.pi * mean_loss)


def core_call(function, r, wo, other):
    parameters = _core.BSDF_OREN_NAYAR, r, 1, struct("EnergyTable")
    wo = np.broadcast_to(wo, (len(other), 3))
    return function(parameters, *(np.ascontiguousarray(a, np.float32) for a in (wo, other)))


def floor(albedo, r, size=100):
    return ca.Object(ca.Rectangle((0, 0, 0), size), ca.Diffuse(albedo, r))


@pytest.mark.core
@pytest.mark.parametrize("r", [0.05, 0.5, 1])
def test_the_value_is_the_published_model_and_is_reciprocal(r):
    angles = np.random.default_rng(3).random((4, 2000))
    wo, wi = direction(89 * angles[0], 360 * angles[1]), direction(89 * angles[2], 360 * angles[3])
    forward, backward = (core_call(_core.bsdf_eval, r, a, b) for a, b in ((wo, wi), (wi, wo)))
    np.testing.assert_allclose(forward["value"], brdf(wo, wi, r), rtol=2e-3, atol=1e-4)
    np.testing.assert_allclose(forward["value"], backward["value"], rtol=1e-5)
    np.testing.assert_array_equal(forward["reverse_pdf"], backward["pdf"])
    assert not core_call(_core.bsdf_eval, r, wo, wi * (1, 1, -1))["value"].any()


@pytest.mark.core
@pytest.mark.parametrize("polar", [0, 30, 60, 80, 88])
@pytest.mark.parametrize("r", [0.3, 1])
def test_samples_keep_all_the_energy_and_stay_within_their_bound(r, polar):
    u = np.zeros((1 << 16, 6))
    u[:, :2] = _core.sample_2d(0, np.arange(len(u)), 0)
    samples = core_call(_core.bsdf_sample, r, direction(polar), u)
    assert samples["weight"].mean(dtype=float) == pytest.approx(1, abs=1e-3)
    assert (samples["weight"] <= samples["max_weight"] * (1 + 1e-5)).all()


@pytest.mark.physics
@pytest.mark.parametrize("albedo", [1, 0.4])
@pytest.mark.parametrize("r", [0.4, 1])
def test_under_a_uniform_sky_it_shows_its_albedo(r, albedo):
    scene = ca.Scene(ca.Object(ca.Sphere((0, 0, 0), 1), ca.Diffuse(albedo, r)), ca.Environment(1))
    assert_everywhere(render(scene, looking_down(1.4), spp=512), albedo, 0.003)


@pytest.mark.physics
def test_a_white_furnace_stays_white_with_shading_normals_and_many_bounces():
    white = ca.Diffuse(1, 1)
    balls = [ca.Object(icosphere(1).scale(0.3).translate((x, 0, 0.3)), white) for x in (-0.3, 0.3)]
    scene = ca.Scene(floor(1, 1), balls, ca.Environment(1))
    assert_everywhere(render(scene, looking_down(1.5, tilt_deg=50), spp=512), 1, 0.005)


@pytest.mark.physics
@pytest.mark.parametrize(("sun", "view"), [(0, 0), (60, 60), (60, -60), (75, 20)])
def test_next_event_estimation(sun, view):
    wi, wo = direction(sun, -90), direction(view, -90)
    scene = ca.Scene(floor(0.5, 0.8), ca.Sun(-wi, 2, diameter_deg=0))
    frame = render(scene, looking_down(1, tilt_deg=view), spp=64)
    assert_value(frame.rgb.mean(), 2 * 0.5 * brdf(wo, wi, 0.8) * wi[2], 0.003)


@pytest.mark.physics
@pytest.mark.parametrize("view", [50, -50])
def test_merging(view):
    """A mirror facing up and to +y throws a second sun on the floor, from its own side."""
    wall = ca.Object(ca.Rectangle((0, -1, 1), 2, (0, 1, 0)), ca.Mirror())
    scene = ca.Scene(floor(0.01, 1), wall, ca.Sun(-direction(55, 90), 1, diameter_deg=0))
    camera = looking_down(0.2, height=0.5, tilt_deg=view)
    caustic = render(scene, camera, spp=512, max_depth=3, aovs="caustic")["caustic"]
    wi = direction(55, -90)
    assert_value(caustic.mean(), 0.01 * brdf(direction(view, -90), wi, 1) * wi[2])


@pytest.mark.physics
@pytest.mark.parametrize("polar", [40, -60])
def test_light_tracing_to_a_sensor(polar):
    wo = direction(polar)
    sensor = ca.Sensor(2 * wo, 0.01, -wo, width=1, height=1)
    result = ca.irradiance(ca.Scene(floor(0.5, 1), laser(60)), sensor, photons=100_000)
    assert_value(result.total.mean(), 0.5 * brdf(wo, direction(60), 1) * wo[2] / 4, 0.005)


@pytest.mark.physics
def test_vertex_connection_between_two_rough_surfaces():
    """A laser's spot on the floor lights a ceiling."""
    at, to_ceiling = np.array([1.0, 0, 1]), direction(45)
    ceiling = ca.Object(ca.Rectangle(at, 0.2, (0, 0, -1)), ca.Diffuse(0.5, 0.7))
    camera = ca.Camera.orthographic(at - 0.1 * direction(30), at, 0.01, width=16, height=16)
    frame = render(ca.Scene(floor(0.5, 1), ceiling, laser(70)), camera, spp=256, max_depth=3)
    irradiance = 0.5 * brdf(to_ceiling, direction(70), 1) * to_ceiling[2] ** 2 / 2
    assert_value(frame.rgb.mean(), irradiance * 0.5 * brdf(direction(30), to_ceiling, 0.7))


@pytest.mark.physics
@pytest.mark.core
@pytest.mark.parametrize("albedo", [1, 0.5])
def test_particles_follow_the_brdf_and_are_absorbed_by_the_albedo_alone(albedo):
    photons = ca.trace_photons(ca.Scene(floor(albedo, 1), laser(75)), 100_000)
    assert_value(photons.is_escaped.mean(), albedo, 0.005 * (albedo < 1))
    reflected = brdf(direction(75), HEMISPHERE, 1) * COSINE_WEIGHTS
    expected = (reflected[..., None] * HEMISPHERE).sum(axis=(0, 1))
    mean = photons.direction[photons.is_escaped].mean(axis=0, dtype=float)
    assert expected[0] > 0.2  # back toward the laser; a Lambertian's would be 0
    np.testing.assert_allclose(mean, expected, atol=0.006)


def test_it_is_a_value_and_zero_is_lambertian():
    assert ca.Diffuse(0.5, 0) == ca.Diffuse(0.5) != ca.Diffuse(0.5, roughness=0.2)
    assert repr(ca.Diffuse(0.5, 0.2)) == "Diffuse(albedo=0.5, roughness=0.2)"
    assert pickle.loads(pickle.dumps(ca.Diffuse(0.5, 0.2))).roughness == 0.2
    for bad in (-0.1, 1.1, float("nan")):
        with pytest.raises(ValueError, match="roughness"):
            ca.Diffuse(0.5, bad)
