"""Water: its surface against formulas, and its light against closed forms."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import clear, floor
from scipy import integrate, optimize
from theory import (
    assert_everywhere,
    assert_same_image,
    assert_value,
    fresnel,
    looking_down,
    pool_radiance,
    render,
)

import caustica as ca
from caustica import _core

pytestmark = pytest.mark.physics

G, TENSION = 9.80665, 0.0728 / 998.2
SKY = ca.Environment(1.0)


def omega(wavelength, depth=np.inf):
    k = 2 * np.pi / wavelength
    return np.sqrt((G * k + TENSION * k**3) * np.tanh(k * depth))


def phase(wave, x, y, time=0, depth=np.inf):
    heading = np.radians(wave.direction_deg)
    along = 2 * np.pi / wave.wavelength * (x * np.cos(heading) + y * np.sin(heading))
    return along - omega(wave.wavelength, depth) * time + np.radians(wave.phase_deg)


def gerstner(waves, u, v, time=0):
    """The position of the surface particle whose rest position is (u, v)."""
    x, y, z = u, v, 0
    for w in waves:
        angle, heading = phase(w, u, v, time), np.radians(w.direction_deg)
        displacement = w.steepness * w.amplitude * np.sin(angle)
        x, y, z = (
            x - displacement * np.cos(heading),
            y - displacement * np.sin(heading),
            z + w.amplitude * np.cos(angle),
        )
    return x, y, z


POINTS = np.random.default_rng(0).uniform(-3, 3, (2, 2000))


@pytest.mark.parametrize("depth", [None, 0.15])
@pytest.mark.parametrize(("far", "time"), [(0, 0), (0, 1.7), (5400, -3), (0, 1e5)])
def test_sinusoids_follow_the_dispersion_relation(depth, far, time):
    waves = [ca.Wave(0.02, 0.6), ca.Wave(0.05, 3, 110, 40), ca.Wave(1e-4, 0.02, -30)]
    x, y = POINTS + far
    expected = 2 + sum(w.amplitude * np.cos(phase(w, x, y, time, depth or np.inf)) for w in waves)
    tolerance = 1e-5 if abs(time) < 10 else 1e-2  # the surface tension has three digits
    found = ca.Water(2, waves, depth=depth).height(x, y, time)
    np.testing.assert_allclose(found, expected, atol=tolerance + 2e-5 * bool(time))


@pytest.mark.parametrize(
    "waves",
    [
        [ca.Wave(0.05, 1, 20, steepness=1)],
        [ca.Wave(0.155, 1, steepness=1)],
        [ca.Wave(0.06, 1, 0, 10, 1), ca.Wave(0.04, 0.7, 50, 0, 0.8), ca.Wave(0.01, 0.3, 170, 0, 1)],
    ],
    ids=["one", "nearly a cusp", "three"],
)
def test_gerstner_waves(waves):
    x, y, z = gerstner(waves, *POINTS, time=0.4)
    np.testing.assert_allclose(ca.Water(waves=waves).height(x, y, 0.4), z, atol=5e-5)


def test_a_steady_ripple_spreads_at_the_phase_velocity():
    water, r = ca.Water(waves=ca.Ripple((1, 2), 0.004, 0.1, width=50)), np.linspace(1, 1.1, 2001)
    now, later = (water.height(1 + 0.6 * r, 2 + 0.8 * r, time) for time in (0, 0.05))
    moved = (r[later.argmax()] - r[now.argmax()]) % 0.1
    assert moved == pytest.approx(0.05 * omega(0.1) * 0.1 / (2 * np.pi), abs=2e-4)
    assert water.height(1, 2) == pytest.approx(0.004, rel=1e-3)
    assert water.height(1 + 4 * r, 2).max() == pytest.approx(now.max() / 2, rel=0.03)


def test_a_packet_spreads_at_the_group_velocity():
    water, r = ca.Water(waves=ca.Ripple((0, 0), 0.01, 0.3, radius=2)), np.linspace(0.1, 9, 9001)
    centroids = [np.average(r, weights=r * water.height(r, 0, time) ** 2) for time in (0, 10)]
    speed = (omega(0.2999) - omega(0.3001)) / (2 * np.pi * (1 / 0.2999 - 1 / 0.3001))
    np.testing.assert_allclose(centroids, [2, 2 + 10 * speed], atol=2e-3)
    assert water.height(2, 0) == pytest.approx(0.01, rel=1e-3)


def test_an_array_spans_a_pool_and_sloshes():
    x, y = np.meshgrid(np.linspace(-1, 3, 41), np.linspace(-1, 1, 17))
    mode = 0.02 * np.cos(3 * np.pi * (x + 1) / 4) * np.cos(np.pi * (y + 1) / 2)
    water = ca.Water(waves=mode, size=(4, 2), depth=0.5, center=(1, 0))
    np.testing.assert_allclose(water.height(x, y), mode, atol=1e-6)
    slosh = np.cos(omega(2 / np.hypot(3 / 4, 1 / 2), 0.5) * 0.3)
    np.testing.assert_allclose(water.height(x, y, 0.3), mode * slosh, atol=1e-6)
    frozen = ca.Water(waves=ca.HeightField(mode, (4, 2), (1, 0), frozen=True))
    np.testing.assert_allclose(frozen.height(x, y, 0.3), mode, atol=1e-6)


def test_a_periodic_height_field_is_smooth_between_its_samples():
    field = ca.HeightField(
        np.cos(np.arange(16) * np.pi / 8) * np.full((2, 1), 0.01), 1, periodic=True
    )
    x = np.linspace(-3, 3, 999)
    hits = ca.intersect(ca.Scene(ca.Water(waves=field)), np.c_[x, x, 1 + 0 * x], (0, 0, -1))
    np.testing.assert_allclose(hits.position[:, 2], -0.01 * np.cos(2 * np.pi * x), atol=3e-6)
    slope = -hits.normal[:, 0] / hits.normal[:, 2]
    np.testing.assert_allclose(slope, 0.02 * np.pi * np.sin(2 * np.pi * x), atol=1e-4)


def jonswap(w, wind, fetch, depth):
    alpha, peak = 0.076 * (wind**2 / (fetch * G)) ** 0.22, 22 * (G**2 / (wind * fetch)) ** (1 / 3)
    gain = 3.3 ** np.exp(-((w - peak) ** 2) / (2 * ((0.07 if w < peak else 0.09) * peak) ** 2))
    deep = alpha * G**2 / w**5 * np.exp(-1.25 * (peak / w) ** 4) * gain
    if depth is None:
        return deep
    kh = min(depth * optimize.brentq(lambda k: G * k * np.tanh(k * depth) - w * w, 0, 1e4), 50)
    return deep * np.tanh(kh) ** 2 / (1 + 2 * kh / np.sinh(2 * kh))


@pytest.mark.parametrize(
    ("wind", "fetch", "depth", "choppiness"),
    [(8, 20e3, None, 0), (8, 20e3, None, 1), (2, 100, None, 0.5), (15, 1e5, 6, 0.8)],
)
def test_an_oceans_variance_is_the_integral_of_its_spectrum(wind, fetch, depth, choppiness):
    ocean = ca.Ocean(wind, fetch, depth, choppiness, seed=5)
    expected = integrate.quad(
        jonswap, 0.1, 100, (wind, fetch, depth), points=range(1, 20), limit=200
    )[0]
    x, y = np.random.default_rng(1).uniform(-60, 60, (2, 400_000)) * ocean.peak_wavelength
    for time in (0, 7.3):
        heights = ca.Water(waves=ocean).height(x, y, time)
        assert_value(heights.var(), expected)
        assert abs(heights.mean()) < 0.01 * heights.std()
    assert ocean.significant_height == pytest.approx(4 * expected**0.5, rel=0.005)
    assert ocean.spectrum(1.3) == pytest.approx(jonswap(1.3, wind, fetch, depth), rel=1e-6)


def test_an_ocean_runs_downwind_sharpens_its_crests_and_follows_its_seed():
    x, y = np.random.default_rng(1).uniform(-300, 300, (2, 100_000))
    water = ca.Water(waves=ca.Ocean(direction_deg=90, choppiness=1))
    now = water.height(x, y)
    downwind, upwind = (
        np.corrcoef(now, water.height(x, y + heading, 0.3))[0, 1] for heading in (1, -1)
    )
    assert downwind > 0.8 > 0.5 > upwind
    second_difference = water.height(x, y + 0.02) + water.height(x, y - 0.02) - 2 * now
    assert np.mean(second_difference**3) < -0.3 * second_difference.std() ** 3
    other = ca.Water(waves=ca.Ocean(direction_deg=90, choppiness=1, seed=1)).height(x, y)
    assert abs(np.corrcoef(now, other)[0, 1]) < 0.2


SURFACES = {
    "sines": [ca.Wave(0.1, 2, 10), ca.Wave(0.02, 0.3, 100), ca.Wave(0.003, 0.07, 200)],
    "gerstner": [ca.Wave(0.1, 1.5, 10, 0, 1), ca.Wave(0.03, 0.5, 60, 0, 1)],
    "ripples": [ca.Ripple((0, 0), 0.03, 0.3), ca.Ripple((1, 0), 0.02, 0.2, radius=1)],
    "ocean": [ca.Ocean(4, 3000), ca.Wave(0.1, 9)],
}


@pytest.mark.core
@pytest.mark.parametrize("name", SURFACES)
def test_rays_hit_the_first_crossing_of_the_height_field(name):
    """From above, below and between the crests, steep and grazing."""
    water, rng = ca.Water(waves=SURFACES[name]), np.random.default_rng(2)
    origins = rng.uniform(-1, 1, (300, 3)) * (2, 2, 0.3)
    directions = rng.normal(size=(300, 3)) * np.where(rng.random((300, 1)) < 0.5, (1, 1, 0.03), 1)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    hits = ca.intersect(ca.Scene(water), origins, directions, time=0.5)

    t = np.linspace(0, 4, 2001)
    x, y, z = np.moveaxis(origins[:, None] + t[:, None] * directions[:, None], -1, 0)
    gap = z - water.height(x, y, 0.5)
    crossed = gap * np.sign(gap[:, :1]) < -1e-4
    assert crossed.any(axis=1).sum() > 60
    assert (hits.t <= np.where(crossed.any(axis=1), t[crossed.argmax(axis=1)], np.inf)).all()
    x, y, z = hits.position[hits.t < 4].T
    np.testing.assert_allclose(z, water.height(x, y, 0.5), atol=1e-4)
    slope = (water.height(x + 1e-3, y, 0.5) - water.height(x - 1e-3, y, 0.5)) / 2e-3
    normal = hits.normal[hits.t < 4]
    np.testing.assert_allclose(-normal[:, 0] / normal[:, 2], slope, atol=0.02)


@pytest.mark.parametrize("name", SURFACES)
@pytest.mark.parametrize("far", [0, 5e3, 1e6])
def test_the_surface_is_watertight(name, far):
    scene = ca.Scene(ca.Water(waves=[*SURFACES[name][:1]]))
    directions = np.random.default_rng(0).uniform((-1, -1, 0.02), 1, (30_000, 3))
    for side in (1, -1):
        hits = ca.intersect(scene, (far, far, -22 * side), side * directions)
        assert (hits.object == 0).all() and ((hits.normal * directions).sum(axis=1) > 0).all()


@pytest.mark.core
@given(st.tuples(*[st.floats(-1, 1)] * 3).filter(lambda d: np.abs(d).max() > 1e-3))
def test_a_tank_is_closed(direction):
    tank = ca.Scene(ca.Water(waves=SURFACES["sines"], size=(3, 2), depth=1, center=(5, 0)))
    inside = np.array([5.3, 0.2, -0.4])
    out = ca.intersect(tank, inside, direction)
    assert out.object == 0 and out.normal @ direction > 0
    back = ca.intersect(
        tank, inside + 9 * np.divide(direction, np.linalg.norm(direction)), np.negative(direction)
    )
    assert back.t <= 9 - out.t + 1e-4 and back.normal @ direction > 0


@pytest.mark.parametrize("bounds", [{}, {"size": 200, "depth": 1}, {"size": 200}], ids=str)
@pytest.mark.parametrize(("sun", "view"), [(0, 5), (40, 20)])
def test_a_pool_seen_from_the_air(bounds, sun, view):
    light = ca.Sun((np.sin(np.radians(sun)), 0, -np.cos(np.radians(sun))), 1, diameter_deg=0)
    frame = render(
        ca.Scene(clear(**bounds), floor(0.5), light),
        looking_down(1, size=48, tilt_deg=view),
        spp=128,
    )
    assert_everywhere(frame, pool_radiance(0.5, 1.333, sun, view))


def test_a_huge_floor_adds_no_variance():
    sun, camera = ca.Sun((0.643, 0, -0.766), 1), looking_down(1, size=48, at=(3, 4), tilt_deg=20)
    small, vast = (
        render(ca.Scene(clear(), floor(0.5, size=s), sun), camera, spp=128) for s in (40, 1e4)
    )
    assert_everywhere(vast, pool_radiance(0.5, 1.333, 40, 20))
    assert vast.rgb.std() < 1.5 * small.rgb.std()


def from_below(scene, zenith_deg, spp=4096):
    angle = np.radians(zenith_deg)
    target = np.sin(angle), 0, np.cos(angle) - 1
    return render(scene, ca.Camera((0, 0, -1), target, fov_deg=1e-4, width=8, height=8), spp=spp)


def test_snells_window():
    scene, critical = ca.Scene(clear(), floor(0, -2), SKY), np.degrees(np.arcsin(1 / 1.333))
    assert_everywhere(from_below(scene, 0), 1.333**2 * (1 - fresnel(1, 1.333)))
    assert from_below(scene, critical - 1e-3).rgb.mean() > 0.01
    assert not from_below(scene, critical + 1e-3).rgb.any()


def test_snells_window_has_a_red_rim():
    """At this angle only wavelengths above 600 nm are transmitted."""
    angle = np.degrees(np.arcsin(1 / ca.optics.ior("water", 600)))
    red, green, blue = from_below(ca.Scene(ca.Water(absorption=0), SKY), angle).rgb.mean(
        axis=(0, 1)
    )
    assert red > 0.01 and red > 20 * max(green, blue)


@pytest.mark.core
@pytest.mark.parametrize("name", SURFACES)
def test_waves_pass_a_white_furnace_test(name):
    """Out to the horizon, where waves occlude and reflect each other."""
    scene = ca.Scene(clear(waves=SURFACES[name]), floor(1, size=1e9), SKY)
    frame = render(
        scene, ca.Camera((0, -3, 0.6), (0, 9, 0), fov_deg=12, width=24, height=24), spp=64
    )
    assert_everywhere(frame, 1, 0.003)
    assert frame.rgb.min() > 0.5


def test_the_sea_reaches_the_horizon():
    camera = ca.Camera((0, 0, 30), (1, 0, 30), fov_deg=1, width=4, height=400)
    frame = render(ca.Scene(ca.Water(waves=ca.Ocean()), SKY), camera, spp=4, aovs="object_id")
    assert (frame["object_id"][:200] == -1).all() and (frame["object_id"][200:] == 0).all()


def test_a_camera_half_under_water():
    camera = ca.Camera.orthographic((0, 0, 0), (1, 0, 0), 1, width=8, height=8)
    wall = ca.Object(ca.Rectangle((2, 0, 0), 9, (-1, 0, 0)), ca.Emitter(1))
    frame = render(ca.Scene(clear(absorption=0.5), wall), camera, spp=256)
    assert_value([frame.rgb[:4].mean(), frame.rgb[4:].mean()], [1, np.exp(-1)])


def test_a_point_light_under_water_lights_a_ceiling():
    ceiling = ca.Object(ca.Rectangle((0, 0, 1), 50), ca.Diffuse(1))
    scene = ca.Scene(clear(), ceiling, ca.PointLight((0, 0, -1), 1))
    camera = ca.Camera.orthographic((0, 0, 0.5), (0, 0, 1), 0.02, width=16, height=16)
    expected = (1 - fresnel(1, 1.333)) / (1 + 1.333) ** 2 / np.pi
    assert_everywhere(render(scene, camera, spp=256, max_depth=3), expected)


def test_a_still_pool_equals_a_glass_box_with_objects_across_its_surface():
    items = (
        floor(0.6, size=6),
        ca.Object(ca.Sphere((0.3, 0, 0), 0.4), ca.Glass(1.7)),
        ca.Object(ca.Cylinder((-0.6, 0, -1), (-0.4, 0, 0.7), 0.1), ca.Diffuse(0.3)),
        ca.Sun((0.3, 0.2, -1), 3),
        ca.Environment(0.2),
    )
    camera = ca.Camera((1, -4, 2), (0, 0, -0.4), width=48, height=48)
    box = ca.Object(ca.Box((0, 0, -0.5), (2, 2, 1)), ca.Glass(1.333, absorption=0.2))
    frames = [
        render(ca.Scene(w, items), camera, spp=256)
        for w in (clear(size=2, depth=1, absorption=0.2), box)
    ]
    assert_same_image(*frames, count=2)


def test_still_water_covers_a_floor_at_its_level():
    frame = render(
        ca.Scene(clear(), floor(0.5, z=0), SKY),
        looking_down(3, tilt_deg=40),
        spp=1,
        aovs="object_id",
    )
    assert (frame["object_id"] == 0).all()


def test_changing_the_time_recompiles_only_the_water(monkeypatch):
    scene, camera = ca.Scene(ca.Water(waves=ca.Wave(0.02, 0.6)), floor(0.5), SKY), looking_down(1)
    first = render(scene, camera, spp=1, aovs="position")
    monkeypatch.setattr(_core, "Scene", None)
    monkeypatch.setattr(ca.compile.compiler, "add_materials", None)
    x, y, z = np.moveaxis(
        render(scene, camera, spp=1, time=0.2, aovs="position")["position"], -1, 0
    )
    np.testing.assert_allclose(z, 0.02 * np.cos(phase(ca.Wave(0.02, 0.6), x, y, 0.2)), atol=1e-5)
    assert np.array_equal(render(scene, camera, spp=1).rgb, first.rgb)


@pytest.mark.parametrize(
    ("name", "nm", "per_metre"),
    [
        ("pure", 420, 0.00454),
        ("pure", 600, 0.2224),
        ("pure", 975, 44.9),
        ("pure", 1069.1, 14.8),
        ("Jerlov III", 488, 0.0818),
    ],
)
def test_measured_absorption(name, nm, per_metre):
    scene = ca.Scene(ca.Water(ior=1, absorption=name), floor(0, -0.01 / per_metre))
    transmittance = ca.trace(scene, (0, 0, 1), (0, 0, -1), nm).throughput
    assert -np.log(transmittance) == pytest.approx(0.01, rel=2e-3)


def test_jerlov_types_keep_the_shape_of_pure_water_and_increase_in_scattering():
    nm = np.arange(400, 750)
    for name in ca.WATER_TYPES[1:]:
        excess = ca.seawater.absorption(name)(nm) - ca.seawater.absorption("pure")(nm)
        assert excess.min() >= 0 and np.abs(np.diff(excess)).max() < 0.01
    scattering = [ca.seawater.scattering(name)(510) for name in ca.WATER_TYPES]
    assert scattering == sorted(scattering) and scattering[-1] == pytest.approx(3.4889)
    assert ca.Water.jerlov("jerlov 3c") == ca.Water(absorption="3C", scattering="3C")


def test_foam_lines_a_shore_and_is_a_material():
    beach = ca.Object(ca.Rectangle((0, 0, 0), 99).rotate((0, 1, 0), 20), ca.Diffuse(0))
    scene = ca.Scene(clear(foam=ca.Foam(width=0.3, albedo=0.6)), beach, ca.Sun((0, 0.5, -1), np.pi))
    camera = ca.Camera.orthographic((1, 0, 5), (1, 0, 0), 2, width=96, height=96)
    frame = render(scene, camera, spp=16, aovs="foam")
    cover = frame["foam"].mean(axis=0)  # from the shore outward; the depth is 0.3 by column 40
    assert cover[0] > 0.7 and cover[3] > cover[15] > 0 and not cover[41:].any()
    assert_value(frame.rgb.mean(), 0.6 * 1.25**-0.5 * cover.mean(), 0.02)


@pytest.mark.parametrize(("amplitude", "breaks"), [(0.07, False), (0.12, True)])
def test_foam_caps_steep_crests(amplitude, breaks):
    scene = ca.Scene(ca.Water(waves=ca.Wave(amplitude, 2, steepness=1), foam=True))
    frame = render(scene, looking_down(4, size=64), spp=1, aovs=["foam", "position"])
    strain = frame["position"][..., 2] * np.pi
    assert frame["foam"].any() == breaks
    assert not frame["foam"][strain < 0.249].any()
    assert (frame["foam"][strain > 0.351] > 0.8).all()


def test_foam_conserves_energy():
    water = clear(waves=ca.Wave(0.12, 2), foam=ca.Foam(albedo=1))
    frame = render(ca.Scene(water, floor(1, size=1e5), SKY), looking_down(4), spp=64)
    assert_everywhere(frame, 1, 0.003)


def test_water_is_a_value():
    water = ca.Water.jerlov(
        "II", waves=[*SURFACES["ocean"], *SURFACES["ripples"]], foam=True, depth=9
    )
    copy = pickle.loads(pickle.dumps(water))
    assert copy == water and hash(copy) == hash(water) and "Ocean(wind=4" in repr(water)
    assert copy.height(1, 2, 3) == water.height(1, 2, 3)
    assert water.waves[0].depth == 9
    assert ca.Scene(floor(1), water).object_id("water") == 1


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: ca.Water(absorption=-1), "absorption must be from 0"),
        (lambda: ca.Water(scattering=(0, -1, 0)), "scattering must be from 0"),
        (lambda: ca.Fog(-0.1), "scattering must be from 0"),
        (lambda: ca.Water(absorption="IV"), "absorption: unknown water type"),
        (lambda: ca.Wave(0.2, 1, steepness=1), "fold over"),
        (lambda: ca.Wave(0.01, 1, steepness=2), "fold over"),
        (lambda: ca.Water(waves=[ca.Wave(0.1, 1, steepness=1)] * 2), "fold over"),
        (lambda: ca.Ocean(choppiness=5), "fold over"),
        (lambda: ca.Wave(20, 0.6), "metres"),
        (lambda: ca.Water(waves=ca.Wave(0.3, 9), depth=0.2), "deeper than the depth"),
        (
            lambda: ca.Water(waves=[[0, 0], [0, np.nan]], size=1),
            r"heights must be finite.*\[1, 1\]",
        ),
        (lambda: ca.Water(waves=np.zeros((4, 4))), "needs a size"),
        (lambda: ca.Water(waves=[0.1]), "waves must be Wave"),
        (lambda: ca.Water().height(np.nan, 0), "x must be finite"),
        (lambda: ca.Scene(ca.Wave(0.1, 1)), r"Water\(waves"),
        (lambda: ca.trace(ca.Scene(ca.Water()), (0, 0, 1), (0, 0, -1), 1500), "data for 182-1129"),
        (lambda: ca.trace(ca.Scene(ca.Water()), (0, 0, 1), (0, 0, -1), 300), "data for 360-1129"),
    ],
)
def test_invalid_arguments_are_explained(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build()
