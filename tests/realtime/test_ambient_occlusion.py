"""Ambient occlusion, against closed forms."""

import pickle

import numpy as np
import pytest
from theory import looking_down

import caustica as ca
from caustica import realtime as rt
from caustica import sdf

pytestmark = pytest.mark.core

GREY, BLACK = ca.Diffuse(0.5), ca.Diffuse(0)
GROUND = ca.Object(ca.Rectangle((0, 0, 0), 2000), GREY)
SKY = ca.Environment(1)
KINDS = [rt.SSAO, rt.SSDO, rt.TracedOcclusion]
SCREEN_KINDS = KINDS[:2]
CAMERA = ca.Camera((0, -2.5, 2.5), (0, -0.2, 0), width=64, height=48)


def drawn(scene, camera, *techniques, **options):
    aovs = ["occlusion", "position", "object_id"]
    return rt.render(scene, camera, rt.Ambient(), techniques, aovs=aovs, **options)


def wall(material=GREY):
    """A wall along x, facing −y."""
    return ca.Object(ca.Rectangle((0, 0, 0), 100, (0, -1, 0)), material)


def occluded_by_wall(distance, radius):
    """By Nusselt's analogue, a segment of the unit disc."""
    a = np.minimum(abs(distance) / radius, 1)
    return (np.arccos(a) - a * np.sqrt(1 - a * a)) / np.pi


def near_wall(frame, within):
    x, y, _ = np.moveaxis(frame["position"], -1, 0)
    return (frame["object_id"] == 0) & (abs(x) < 0.7) & (abs(y) < within)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "shape",
    [GROUND.shape.rotate((1, 2, 0), 10), ca.Sphere((0, 0, 0), 1), sdf.sphere(1)],
    ids=["plane", "ball", "field"],
)
def test_nothing_convex_occludes_itself(kind, shape):
    frame = drawn(ca.Scene(ca.Object(shape, GREY), SKY), CAMERA, kind())
    np.testing.assert_allclose(frame["occlusion"], 1, rtol=1e-6)
    np.testing.assert_allclose(frame.rgb[frame["object_id"] == 0], 0.5, rtol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_glass_and_water_do_not_occlude(kind):
    glass = ca.Object(ca.Box((0, 0, 0.3), 0.5), ca.Glass())
    frame = drawn(ca.Scene(GROUND, glass, ca.Water(level=0.1), SKY), CAMERA, kind())
    np.testing.assert_allclose(frame["occlusion"], 1, rtol=1e-6)


def test_traced_occlusion_beside_a_wall():
    frame = drawn(ca.Scene(GROUND, wall(), SKY), CAMERA, rt.TracedOcclusion(0.5, 256, 0))
    on_ground = frame["object_id"] == 0
    expected = 1 - occluded_by_wall(frame["position"][on_ground, 1], 0.5)
    np.testing.assert_allclose(frame["occlusion"][on_ground], expected, atol=0.02)
    np.testing.assert_allclose(frame.rgb[on_ground, 1], 0.5 * expected, atol=0.01)


def test_traced_occlusion_under_a_ball():
    scene = ca.Scene(GROUND, ca.Object(ca.Sphere((0, 0, 0.6), 0.5), GREY), SKY)
    frame = drawn(scene, CAMERA.resized(32), rt.TracedOcclusion(100, 256, 0))
    on_ground = frame["object_id"] == 0
    distances = np.linalg.norm(frame["position"][on_ground] - (0, 0, 0.6), axis=-1)
    expected = 1 - 0.5**2 * 0.6 / distances**3
    np.testing.assert_allclose(frame["occlusion"][on_ground], expected, atol=0.02)


@pytest.mark.parametrize("kind", SCREEN_KINDS)
@pytest.mark.parametrize("camera", [CAMERA, looking_down(2.5, size=48, tilt_deg=45)])
def test_screen_space_occlusion_of_a_visible_wall_matches_traced(kind, camera):
    scene = ca.Scene(GROUND, wall(), SKY)
    truth = drawn(scene, camera, rt.TracedOcclusion(0.5))
    found, near = drawn(scene, camera, kind(0.5, steps=8))["occlusion"], near_wall(truth, 0.4)
    assert truth["occlusion"][near].mean() < 0.8
    assert abs(found - truth["occlusion"])[near].mean() < 0.03


@pytest.mark.parametrize("kind", SCREEN_KINDS)
@pytest.mark.parametrize("is_hidden", [False, True], ids=["off screen", "hidden"])
def test_screen_space_occlusion_misses_invisible_occluders(kind, is_hidden):
    block = ca.Object(ca.Box((0, 0.5, 0.5), (4, 1, 1)), GREY)
    cover = [ca.Object(ca.Rectangle((0, 1, 4), (4, 2)), GREY)] * is_hidden
    scene, camera = (
        ca.Scene(GROUND, block, cover, SKY),
        looking_down(1, at=(0, is_hidden / 4 - 0.5)),
    )
    truth = drawn(scene, camera, rt.TracedOcclusion(0.5))
    assert truth["occlusion"].min() < 0.65
    np.testing.assert_allclose(drawn(scene, camera, kind(0.5))["occlusion"], 1, rtol=1e-6)


def test_the_blur_averages_the_kernel_and_preserves_edges():
    plate = ca.Object(ca.Rectangle((0.9, -1.1, 1.1), 0.3), GREY)  # in the open, before the corner
    scene = ca.Scene(GROUND, wall(), plate, SKY)
    rough, smooth = (drawn(scene, CAMERA, rt.TracedOcclusion(0.5, 4, blur)) for blur in (0, 2))
    near = near_wall(rough, 0.4)
    expected = 1 - occluded_by_wall(rough["position"][near, 1], 0.5)
    before, after = (abs(f["occlusion"][near] - expected).mean() for f in (rough, smooth))
    assert after < before / 3
    np.testing.assert_allclose(smooth["occlusion"][smooth["object_id"] == 2], 1, rtol=1e-6)


def test_ssdo_casts_a_coloured_shadow_under_a_sky_of_two_colours():
    image = np.zeros((8, 64, 3))
    image[:, :32, 0] = image[:, 32:, 2] = 1  # red from +y, which the wall hides; blue from −y
    scene = ca.Scene(GROUND, wall(BLACK), ca.Environment(image))
    for others in ([], [rt.Ambient()]):
        frame = rt.render(
            scene, CAMERA, rt.SSDO(0.5, 64, steps=8), others, aovs=["position", "object_id"]
        )
        near = near_wall(frame, 0.4)
        red = 0.5 - occluded_by_wall(frame["position"][near, 1], 0.5).mean()
        np.testing.assert_allclose(frame.rgb[near].mean(axis=0) / 0.5, [red, 0, 0.5], atol=0.03)
    grey = drawn(scene, CAMERA, rt.SSAO(0.5)).rgb[near]
    np.testing.assert_allclose(grey[:, 0], grey[:, 2], rtol=1e-5)


def test_ssdo_bounces_the_light_of_a_wall():
    scene = ca.Scene(GROUND, wall(ca.Diffuse((0.8, 0, 0))), ca.Sun((0, 1, 0), 2))
    frame = drawn(scene, CAMERA, rt.SSDO(0.5, steps=8))
    near = near_wall(frame, 0.4)
    red = 0.5 * 0.8 * 2 / np.pi * occluded_by_wall(frame["position"][near, 1], 0.5).mean()
    np.testing.assert_allclose(frame.rgb[near].mean(axis=0), [red, 0, 0], rtol=0.1)
    assert not drawn(scene, CAMERA, rt.SSDO(0.5, bounce=0)).rgb[near].any()


@pytest.mark.parametrize("kind", KINDS)
def test_the_default_radius_follows_the_scale(kind):
    def occlusion(scale):
        shapes = GROUND.shape, ca.Sphere((0, 0, 0.5), 0.5)
        scene = ca.Scene([ca.Object(shape.scale(scale), GREY) for shape in shapes], SKY)
        camera = ca.Camera((0, -3 * scale, scale), (0, 0, 0), width=32, height=24)
        return drawn(scene, camera, kind())["occlusion"]

    large = occlusion(1)
    assert large.min() < 0.5
    np.testing.assert_allclose(occlusion(1 / 64), large, atol=0.01)


@pytest.mark.parametrize("kind", KINDS)
def test_ray_hits_are_occluded_only_by_traced_occlusion(kind):
    class Probe(rt.Technique):
        def post(self, view, color):
            found = view.cast(np.array([[(0, -0.1, 1.0)]]), (0, 0, -1.0))
            view.layers["probed"] = view.shade(found)
            return color

    scene, techniques = ca.Scene(GROUND, wall(), SKY), [rt.Ambient(), kind(0.5, 256), Probe()]
    probed = rt.render(scene, CAMERA.resized(1, 1), techniques, aovs="probed")["probed"]
    expected = 1 - occluded_by_wall(0.1, 0.5) * (kind is rt.TracedOcclusion)
    np.testing.assert_allclose(probed, 0.5 * expected, atol=0.01)


@pytest.mark.parametrize("kind", KINDS)
def test_an_empty_scene_and_threads(kind):
    assert (drawn(ca.Scene(), CAMERA.resized(3, 2), kind())["occlusion"] == 1).all()
    scene = ca.Scene(GROUND, wall(), SKY)
    np.testing.assert_array_equal(*(drawn(scene, CAMERA, kind(), threads=n).rgb for n in (1, 3)))
    assert pickle.loads(pickle.dumps(kind(0.3))) == kind(0.3)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (rt.SSAO, "radius", 0),
        (rt.SSAO, "steps", 0),
        (rt.SSDO, "bounce", -1),
        (rt.SSDO, "blur", -1),
        (rt.TracedOcclusion, "samples", 0),
    ],
)
def test_bad_arguments_are_named(kind, name, value):
    with pytest.raises(ValueError, match=name):
        kind(**{name: value})


def test_unsupported_combinations_are_rejected():
    for kind in (rt.SSAO, rt.TracedOcclusion):
        with pytest.raises(ValueError, match="there is none; add Ambient"):
            rt.render(ca.Scene(GROUND), CAMERA, kind())
    with pytest.raises(ValueError, match="both do ambient occlusion"):
        drawn(ca.Scene(GROUND), CAMERA, rt.SSAO(), rt.SSDO())
