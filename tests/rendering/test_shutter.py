"""True motion blur, against closed forms."""

import pickle

import numpy as np
import pytest
from theory import assert_value, looking_down, render

import caustica as ca
from caustica.base.progress import Progress

pytestmark = [pytest.mark.core, pytest.mark.physics]

CAMERA = ca.Camera.orthographic((0, 0, 5), (0, 0, 0), 1, width=32, height=4)  # x from -4 to 4
X = (np.arange(32) + 0.5) / 4 - 4
FLOOR = ca.Object(ca.Rectangle((0, 0, 0), 100), ca.Diffuse(0.5))
BALL = ca.Sphere((0, 0, 0), 1)
EMITTER = ca.Emitter(1)


def edge_at(x):
    return ca.Scene(ca.Object(ca.Rectangle((x - 10, 0, 0), 20), EMITTER))


def coverage(frame):
    """The fraction of the time that an emitter covers each pixel."""
    return frame.xyz[..., 1] / render(edge_at(9), CAMERA, spp=64).xyz[..., 1].mean()


def ramp(start, end):
    return np.clip((end - X) / (end - start), 0, 1)


def sliding(**options):
    return render(edge_at(2), CAMERA, shutter=ca.Shutter(edge_at(-2), moments=8), **options)


@pytest.mark.parametrize(
    ("shutter", "spp", "start"),
    [
        (ca.Shutter(edge_at(-2)), None, -2),
        (ca.Shutter(edge_at(-2), share=0.5, moments=24), 100, 0),
        (
            ca.Shutter(camera=ca.Camera.orthographic((3, 0, 5), (3, 0, 0), 1, width=32, height=4)),
            32,
            -1,
        ),
    ],
)
def test_a_moving_edge_leaves_a_linear_ramp(shutter, spp, start):
    frame = render(edge_at(2), CAMERA, shutter=shutter, spp=spp)
    np.testing.assert_allclose(coverage(frame).mean(axis=0), ramp(start, 2), atol=0.03)


def test_a_rotating_blade_keeps_its_length_and_its_hub():
    blade = ca.Rectangle((0.6, 0, 0), (0.8, 0.2))
    start, end = (ca.Scene(ca.Object(blade.rotate((0, 0, 1), a), EMITTER)) for a in (-80, 80))
    camera = looking_down(2.4, size=24)
    seen = coverage(render(end, camera, shutter=ca.Shutter(start, moments=64), spp=1024))
    x, y, _ = np.moveaxis(camera.rays()[0], -1, 0)
    radius = np.hypot(x, y)
    swept = (radius > 0.5) & (radius < 0.9) & (np.abs(y) < x)
    assert_value(
        seen[swept].mean(), (2 * np.arcsin(0.1 / radius[swept])).mean() / np.radians(160), 0.04
    )
    assert not seen[(radius > 1.08) | (radius < 0.12)].any()


def test_an_orbiting_camera_sees_what_rotates_with_it_stand_still():
    def rotated(angle):
        x, y = np.cos(np.radians(angle)), np.sin(np.radians(angle))
        box = ca.Box((1, 0.5, 0), 1).rotate((0, 0, 1), angle)
        return ca.Scene(ca.Object(box, EMITTER)), ca.Camera(
            (5 * x, 5 * y, 1), (0, 0, 0), width=16, height=16
        )

    frame = render(*rotated(120), shutter=ca.Shutter(*rotated(0)), spp=16)
    np.testing.assert_allclose(coverage(frame), coverage(render(*rotated(0), spp=16)), atol=0.07)


@pytest.mark.parametrize(
    "shape",
    [
        lambda t: ca.Sphere((t, 0, 0), 1 + t),
        lambda t: ca.Prism((0, 0, 0), 1, 1).rotate((1, 2, 3), 100 * t).translate((t, 2 * t, 3 * t)),
        lambda t: ca.sdf.sphere(1).translate((0, t, 0)),
        lambda t: ca.Cylinder((0, 0, 0), (np.sin(t - 0.5), 0, np.cos(t - 0.5)), 0.3),
    ],
)
def test_steady_motion_is_followed_exactly(shape):
    start, between, end = (ca.Scene(ca.Object(shape(t), EMITTER)) for t in (0, 0.3, 1))
    found = ca.Shutter(start)._motion(end, CAMERA, 0)(0.3)[0]
    rays = ca.Camera((5, 4, 3), (0.2, 0.4, 0.5), fov_deg=20, width=16, height=16).rays()
    expected = ca.intersect(between, *rays).t
    assert np.isfinite(expected).any()
    np.testing.assert_allclose(ca.intersect(found, *rays).t, expected, rtol=1e-3)


def test_moving_lights_give_their_mean_irradiance():
    def ratio(start, end, still):
        camera = looking_down(0.01, size=8)
        blurred = render(
            ca.Scene(FLOOR, end), camera, shutter=ca.Shutter(ca.Scene(FLOOR, start)), spp=32
        )
        return (
            blurred.xyz[..., 1].mean() / render(ca.Scene(FLOOR, still), camera).xyz[..., 1].mean()
        )

    assert_value(ratio(*(ca.PointLight((x, 0, 1), 1) for x in (-1, 1, 0))), np.sqrt(0.5))
    assert_value(ratio(*(ca.Sun((x, 0, -1), 1) for x in (-1, 1, 0))), np.sqrt(8) / np.pi)


def test_waves_move_and_a_whole_period_evens_out_their_caustics():
    wave = ca.Wave(0.02, 1)
    floor = ca.Object(ca.Rectangle((0, 0, -2), 20), ca.Diffuse(0.5))
    scene = ca.Scene(ca.Water(waves=wave), floor, ca.Sun((0, 0, -1), 1))
    camera = ca.Camera.orthographic((0, 0, -1), (0, 0, -2), 1, width=8, height=8)
    period = np.sqrt(2 * np.pi / 9.81)
    options = {"spp": 64, "time": period, "photons": 200_000, "max_depth": 3}
    still, blurred = (
        render(scene, camera, shutter=shutter, **options).xyz[..., 1].mean(axis=0)
        for shutter in (None, ca.Shutter(time=0, moments=8))
    )
    assert still.std() > 0.2 * still.mean()
    assert_value(blurred, still.mean(), 0.12)


def test_the_error_bars_fit_the_spread_between_seeds():
    start, end = (
        ca.Scene(FLOOR, ca.Object(BALL.translate((x, 0, 1)), ca.Diffuse(0.1)), ca.Environment(1))
        for x in (-1, 1)
    )
    camera = looking_down(5, size=24)
    a, b = (render(end, camera, shutter=ca.Shutter(start), spp=32, seed=s) for s in (1, 2))
    assert 0.6 < np.sqrt(((a.rgb - b.rgb) ** 2).mean() / (a.stderr**2 + b.stderr**2).mean()) < 1.3


def test_radiance_spans_the_interval_and_geometric_aovs_show_its_end():
    options = {
        "spp": 16,
        "aovs": ["object_id", "direct", "indirect", "caustic"],
        "bands": [360, 780],
    }
    frame, still = sliding(**options), render(edge_at(2), CAMERA, **options)
    np.testing.assert_array_equal(frame["object_id"], still["object_id"])
    np.testing.assert_allclose(
        frame["direct"] + frame["indirect"] + frame["caustic"], frame.rgb, atol=1e-6
    )
    assert_value(frame.spectral.mean(), 0.5, 0.1)
    assert frame.stats.keys() == still.stats.keys()
    assert frame.stats["seconds"].keys() == still.stats["seconds"].keys()
    assert frame.stats["spp"] == 16
    assert frame.stats["rays"] >= 16 * 32 * 4
    assert frame.settings.keys() - still.settings.keys() == {"shutter"}


def test_the_seed_alone_decides_the_bytes():
    a, b, c = (sliding(spp=8, seed=s, threads=n).rgb for s, n in ((1, 1), (1, 3), (2, 1)))
    assert a.tobytes() == b.tobytes() != c.tobytes()


def test_it_can_be_refined_or_stopped_early():
    first = sliding(spp=8)
    assert sliding(spp=8, refine=first).stats["spp"] == 16
    with pytest.raises(ValueError, match="shutter"):
        ca.render(edge_at(2), CAMERA, refine=first)
    assert sliding(target_noise=0.2).noise <= 0.2
    assert sliding(time_limit=1e-6).stats["spp"] == 1


def test_progress_runs_once_from_start_to_end_and_can_be_interrupted(monkeypatch):
    seen = []

    def update(self, done):
        seen.append(done)
        if done > 0.5:
            raise KeyboardInterrupt

    monkeypatch.setattr(Progress, "update", update)
    with pytest.raises(KeyboardInterrupt):
        sliding(spp=8)
    assert seen == sorted(seen)
    assert seen[-1] <= 5 / 8


def test_it_is_a_value():
    shutter = ca.Shutter(edge_at(0), CAMERA, 1, 0.5)
    assert {pickle.loads(pickle.dumps(shutter))} == {shutter}
    assert "\n" not in repr(shutter)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scene": ca.Scene()}, "as many items"),
        ({"scene": ca.Scene(ca.Sun((0, 0, -1), 1))}, "from Sun to Object"),
        ({"scene": ca.Scene(ca.Object(BALL, ca.Emitter(2)))}, "item 0 .* material changes"),
        ({"scene": ca.Scene(ca.Object(ca.Box((0, 0, 0), 1), EMITTER))}, "shape changes"),
        ({"scene": ca.Scene(ca.Object(BALL.scale((1, 1, -1)), EMITTER))}, "mirrored"),
        ({"camera": CAMERA.resized(8)}, "8 × 1"),
        ({"camera": ca.Camera((0, 0, 5), (0, 0, 0), width=32, height=4)}, "same kind"),
        ({"scene": CAMERA}, "scene must be a Scene"),
        ({"share": 2}, "share"),
        ({"time": np.nan}, "time"),
        ({"moments": 1}, "moments"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ca.render(ca.Scene(ca.Object(BALL, EMITTER)), CAMERA, shutter=ca.Shutter(**options))
