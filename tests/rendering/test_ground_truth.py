"""The layers that look through glass and water, and the frame without caustics."""

import numpy as np
import pytest
from scenes import clear, floor
from theory import assert_value, fresnel, looking_down, render

import caustica as ca

pytestmark = pytest.mark.physics

BEHIND = [
    "behind_depth",
    "behind_position",
    "behind_normal",
    "behind_object_id",
    "flow",
    "water_length",
]
CAMERA = ca.Camera((0, -2, 2), (0, 0, 0), width=24, height=16)


@pytest.mark.core
def test_a_floor_behind_flat_water(tmp_path):
    frame = render(ca.Scene(clear(), floor(0.5, -1.5)), CAMERA, spp=1, aovs=BEHIND)
    eye, direction = CAMERA.rays()
    above = -2 / direction[..., 2:]
    refracted = direction / 1.333
    refracted[..., 2] = -np.sqrt(1 - (refracted[..., :2] ** 2).sum(axis=-1))
    below = -1.5 / refracted[..., 2:]
    seen = eye + above * direction + below * refracted
    np.testing.assert_allclose(frame["behind_position"], seen, atol=1e-4)
    np.testing.assert_allclose(frame["behind_depth"], (above + below)[..., 0], rtol=1e-5)
    np.testing.assert_allclose(frame["water_length"], below[..., 0], rtol=1e-5)
    assert (frame["behind_object_id"] == 1).all() and (frame["behind_normal"] == (0, 0, 1)).all()

    ahead, up = np.array([0, 1, -1]) / 2**0.5, np.array([0, 1, 1]) / 2**0.5
    focal, offset = 8 / np.tan(np.radians(20)), seen - eye
    column, row = (
        11.5 + focal * offset[..., 0] / (offset @ ahead),
        7.5 - focal * (offset @ up) / (offset @ ahead),
    )
    rows, columns = np.indices((16, 24))
    np.testing.assert_allclose(
        frame["flow"], np.stack([column - columns, row - rows], -1), atol=1e-3
    )

    back = ca.Frame.load(frame.save(tmp_path / "truth.exr"))
    for name in BEHIND:
        assert np.array_equal(back[name], frame[name]) and back[name].dtype == frame[name].dtype
        assert frame.show(layer=name).pixels.shape == (16, 24, 3)


def test_where_there_is_no_glass_nothing_changes():
    mirror = ca.Object(ca.Sphere((0, 0, 0), 0.5), ca.Mirror())
    frame = render(
        ca.Scene(mirror, floor(0.5, size=3)), CAMERA, spp=1, aovs=[*BEHIND, "depth", "object_id"]
    )
    assert np.array_equal(frame["behind_object_id"], frame["object_id"])
    np.testing.assert_allclose(frame["behind_depth"], frame["depth"], rtol=1e-5)
    assert not frame["flow"].any() and not frame["water_length"].any()


def test_the_sky_through_a_window_and_bottomless_water():
    window = ca.Object(ca.Box((0, 0, 0), (9, 9, 0.5)), ca.Glass())
    frame = render(ca.Scene(window), CAMERA, spp=1, aovs=BEHIND)
    assert np.isinf(frame["behind_depth"]).all() and np.abs(frame["flow"]).max() < 1e-3
    assert np.isinf(render(ca.Scene(ca.Water()), CAMERA, spp=1, aovs=BEHIND)["water_length"]).all()


@pytest.mark.parametrize(
    "camera",
    [
        CAMERA,
        looking_down(2, tilt_deg=30),
        ca.Camera.from_opencv(
            [[50, 3, 9], [0, 40, 5], [0, 0, 1]], (0.1, 0.2, 0.3), (1, 2, 3), 20, 12
        ),
    ],
    ids=["pinhole", "parallel", "opencv"],
)
def test_a_camera_projects_its_rays_onto_their_pixels(camera):
    origins, directions = camera.rays()
    pixels = np.stack(np.meshgrid(np.arange(camera.width), np.arange(camera.height)), -1)
    np.testing.assert_allclose(camera.project(origins + 3 * directions), pixels, atol=1e-9)
    assert np.isnan(camera.project(origins - directions)).all()


def test_without_caustics_a_floor_is_lit_as_under_calm_water():
    items = (
        floor(0.5),
        ca.Object(ca.Sphere((-0.3, 0, 0.3), 0.15), ca.Diffuse(0)),
        ca.Sun((0.5, 0, -1), 3),
    )
    wavy, calm = ca.Scene(clear(waves=ca.Wave(0.01, 0.4, 20)), items), ca.Scene(clear(), items)
    camera = ca.Camera.orthographic((0, 0, -0.5), (0, 0, -1), 1.2, width=48, height=48)
    options = {"spp": 512, "max_depth": 3}
    plain, expected = (
        render(wavy, camera, caustics=False, **options),
        render(calm, camera, **options),
    )
    lit = expected.rgb.mean(axis=(0, 2))
    assert lit.min() < 0.8 * lit.max()  # the shadow
    assert_value(plain.rgb.mean(axis=(0, 2)), lit, 0.02)
    assert render(wavy, camera, spp=16).rgb[:8].std() > 5 * plain.rgb[:8].std()


@pytest.mark.parametrize(
    "light",
    [
        ca.Sun((0, 0, -1), 1),
        ca.Object(ca.Disk((0, 0, 100), 3, (0, 0, -1)), ca.Emitter(1e4 / 9 / np.pi)),
    ],
    ids=["sun", "area"],
)
def test_without_caustics_a_lens_casts_a_pale_shadow(light):
    scene = ca.Scene(ca.Object(ca.Sphere((0, 0, 1.5), 1), ca.Glass(1.5)), floor(0.01, 0), light)
    frame = render(scene, looking_down(0.4, 0.4, size=32), spp=256, caustics=False, max_depth=4)
    assert_value(frame.rgb.mean(), (1 - fresnel(1, 1.5)) ** 2 * 0.01 / np.pi)
    with pytest.raises(ValueError, match="caustics=False"):
        ca.render(scene, CAMERA, caustics=False, integrator="path")
