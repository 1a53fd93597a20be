"""Reflections, portals and parallax as games draw them, against traced rays.

Most scenes are matt and under an even sky of 1, so with `Ambient` a surface shows its albedo.
"""

import pickle

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from theory import fresnel

import caustica as ca
from caustica import realtime as rt

pytestmark = pytest.mark.core

RED, GREEN, BLUE = (0.8, 0.1, 0.1), (0.1, 0.8, 0.1), (0.1, 0.1, 0.8)
SKY = ca.Environment(1)
SIZE = {"width": 64, "height": 48}
CAMERA = ca.Camera((0.3, -4, 1.5), (0, 0, 0.1), **SIZE)
PARALLEL = ca.Camera.orthographic((0.3, -4, 1.5), (0, 0, 0.1), 3, **SIZE)
FLOOR = ca.Object(ca.Rectangle((0, 0, 0), 8), ca.Mirror(), name="floor")
SHARP = rt.PlanarReflection(resolution=1)


def block(center, color=RED, size=0.7, name=None):
    return ca.Object(ca.Box(center, size), ca.Diffuse(color), name=name)


def drawn(scene, camera, *techniques, **options):
    return rt.render(scene, camera, rt.Ambient(), *techniques, **options)


def colors_of(scene, hits):
    """The albedo of what rays meet, or the sky."""
    albedos = [getattr(getattr(o, "material", None), "albedo", 0) for o in scene.objects]
    return np.array([np.broadcast_to(a, 3) for a in (*albedos, 1)], float)[hits.object]


def bounced(scene, camera):
    """The camera's hits, the hits of their mirror rays, and the cosines between."""
    origins, directions = camera.rays()
    first = ca.intersect(scene, origins, directions)
    cosines = (directions * first.normal).sum(axis=-1, keepdims=True)
    onward = directions - 2 * cosines * first.normal
    starts = np.nan_to_num(first.position) + 1e-4 * onward
    return first, ca.intersect(scene, starts, onward), np.abs(cosines)


def wrong(picture, expected, tolerance=2e-3):
    return np.abs(picture - expected).max(axis=-1) > tolerance


def is_even(values, reach):
    """Where all within so many pixels are the same."""
    patches = sliding_window_view(np.pad(values, reach, "edge"), (2 * reach + 1,) * 2)
    return np.ptp(patches, axis=(2, 3)) == 0


def mirror_errors(scene, camera, frame):
    """Of the pixels of object 0, a perfect mirror: which are wrong, and what they should show."""
    first, second, _ = bounced(scene, camera)
    on = first.object == 0
    return wrong(frame.rgb, colors_of(scene, second))[on], second.object[on]


# Planar reflection

BLOCKS = ca.Scene(
    FLOOR,
    block((-0.7, 0, 0.6), name="near"),
    block((0.9, 3, 0.6), GREEN),
    block((0, -1, -0.6), BLUE),  # under the mirror
    SKY,
)


@pytest.mark.parametrize("camera", [CAMERA, PARALLEL])
def test_planar_reflection_is_exact_in_a_flat_mirror(camera):
    errors, shown = mirror_errors(BLOCKS, camera, drawn(BLOCKS, camera, SHARP))
    assert (shown == 1).sum() > 50
    assert not errors.any()


def test_planar_reflection_matches_a_render_of_a_tilted_metal():
    metal = ca.Object(ca.Disk((0, 0, 0), 3, (0.1, -0.1, 1)), ca.Metal("silver"))
    ball = ca.Object(ca.Sphere((0, 0, 0.9), 0.6), ca.Diffuse(0.7))
    scene = ca.Scene(metal, ball, ca.Sun((0, 1, 0.05), 3, diameter_deg=0))
    truth = ca.render(scene, CAMERA, spp=16, max_depth=3, integrator="path")
    first, second, _ = bounced(scene, CAMERA)
    image = (first.object == 0) & (second.object == 1) & (second.normal[..., 1] < -0.6)
    assert image.sum() > 40
    measured = rt.render(scene, CAMERA, SHARP).rgb[image].mean()
    assert measured == pytest.approx(truth.rgb[image].mean(), rel=0.03)


@pytest.mark.parametrize("side", [1, -1])
def test_still_water_reflects_by_fresnel_from_above_and_below(side):
    water = ca.Water(level=0.2, ior=1.33, absorption=0)
    scene = ca.Scene(water, block((0, 0, 0.2 + 0.6 * side)), block((1, 0, 0.2 - side), GREEN))
    camera = ca.Camera((0.3, -4, 0.2 + 1.5 * side), (0, 0, 0.2), **SIZE)
    tint = np.array([0.5, 1, 0.25])
    without, frame = (
        rt.render(scene, camera, rt.Ambient(1), more)
        for more in ([], rt.PlanarReflection(resolution=1, tint=tint))
    )
    first, second, cosines = bounced(scene, camera)
    on, hit = first.object == scene.objects.index(water), second.object >= 0
    expected = fresnel(cosines, 1.33**side) * tint * colors_of(scene, second) * hit[..., None]
    assert (on & hit).sum() > 50
    np.testing.assert_allclose((frame.rgb - without.rgb)[on], expected[on], atol=1e-3)


def test_mirrors_in_one_plane_share_a_pass_and_the_largest_planes_come_first():
    tiles = [ca.Object(ca.Box((x, 0, -0.05), (1, 4, 0.1)), ca.Mirror()) for x in (-0.5, 0.5)]
    small = ca.Object(ca.Rectangle((1, 2.5, 0.5), 0.5, (0, -1, 0)), ca.Mirror())
    scene = ca.Scene(tiles, small, block((-0.5, 0, 0.6)), SKY)
    camera = ca.Camera((0, -1.9, 1.5), (0, 0, 0.3), fov_deg=70, **SIZE)
    assert drawn(scene, camera, SHARP).stats["reflection_passes"] == 2
    frame = drawn(scene, camera, rt.PlanarReflection(resolution=1, planes=1))
    errors, shown = mirror_errors(scene, camera, frame)
    assert frame.stats["reflection_passes"] == 1
    assert (shown == 3).any()
    assert not errors[shown == 3].any()


def test_a_small_texture_blurs_edges_and_keeps_the_mean():
    frames = [drawn(BLOCKS, CAMERA, rt.PlanarReflection(resolution=r)) for r in (0.5, 0.25)]
    half, quarter = (mirror_errors(BLOCKS, CAMERA, frame)[0].mean() for frame in frames)
    assert 0.02 < half < quarter < 0.4
    first, second, _ = bounced(BLOCKS, CAMERA)
    on = first.object == 0
    assert frames[0].rgb[on].mean() == pytest.approx(colors_of(BLOCKS, second)[on].mean(), rel=0.02)


@pytest.mark.parametrize(("options", "lost"), [({"without": "near"}, 1), ({"max_distance": 5}, 2)])
def test_dropped_objects_lose_their_reflections_alone(options, lost):
    frame = drawn(BLOCKS, CAMERA, rt.PlanarReflection(resolution=1, **options))
    errors, shown = mirror_errors(BLOCKS, CAMERA, frame)
    assert errors.any()
    np.testing.assert_array_equal(errors, shown == lost)


def test_a_stale_reflection_shows_where_things_were():
    scenes = [ca.Scene(FLOOR, block((x, 0, 0.6)), SKY) for x in (-1, 0, 0.5, 1)]
    technique, frame = rt.PlanarReflection(resolution=1, every=3), None
    for scene, remembered in zip(scenes, (0, 0, 0, 3), strict=True):
        frame = drawn(scene, CAMERA, technique, previous=frame)
        on = ca.intersect(scene, *CAMERA.rays()).object == 0
        first, second, _ = bounced(scenes[remembered], CAMERA)
        assert not wrong(frame.rgb, colors_of(scene, second))[on & (first.object == 0)].any()
        assert frame.stats.get("reflection_passes", 0) == (scene is scenes[remembered])


def test_waves_bend_the_reflection_rightly_only_at_the_assumed_distance():
    wall = ca.Object(ca.Rectangle((0, 3, 2), (3, 4), (0, -1, 0)), ca.Diffuse(RED))
    scene = ca.Scene(ca.Water(waves=ca.Wave(0.004, 0.5, 20)), wall, SKY)
    camera = ca.Camera((0, -3, 2), (0, 0, 0), fov_deg=30, **SIZE)
    first, second, _ = bounced(scene, camera)
    on = first.object == scene.objects.index(next(o for o in scene.objects if o is not wall))

    def misplaced(distortion):
        technique = rt.PlanarReflection(resolution=1, distortion=distortion)
        green = drawn(scene, camera, technique, aovs="planar_reflection")["planar_reflection"][
            ..., 1
        ]
        return ((green < 0.55) != (second.object == scene.objects.index(wall)))[on].sum()

    assert 0 < misplaced(1) < misplaced(0) / 2


# Cube map

BALL = ca.Object(ca.Sphere((0, 0, 0), 1), ca.Mirror())


def sky_of(radiance):
    """From a function of the direction's z."""
    z = np.cos(np.pi * (np.arange(128) + 0.5) / 128)
    return ca.Environment(np.broadcast_to(radiance(z)[:, None, None], (128, 4, 3)))


def test_a_cube_map_is_right_for_the_sky():
    polar, around = np.meshgrid(
        np.linspace(0, np.pi, 32), np.arange(64) * np.pi / 32, indexing="ij"
    )
    image = 1.2 + np.dstack([*(np.sin(polar) * f(around) for f in (np.cos, np.sin)), np.cos(polar)])
    scene = ca.Scene(BALL, ca.Environment(image))
    camera = ca.Camera.orthographic((2, -4, 1), (0, 0, 0), 1.3, width=12, height=12)
    truth = ca.render(scene, camera, spp=1024)
    frame = rt.render(scene, camera, rt.CubeMap(size=32, blur=0))
    np.testing.assert_allclose(frame.rgb, truth.rgb, atol=0.03)


@pytest.mark.parametrize(("roughness", "blur"), [(0.25, 0), (0, 0.25), (0.3, 0.4), (1, 0)])
def test_roughness_and_blur_choose_a_ggx_lobe(roughness, blur):
    """Under a sky of 1 + z, a lobe about the zenith gives 1 + its mean cosine."""
    scene = ca.Scene(ca.Object(FLOOR.shape, ca.Mirror(1, roughness)), sky_of(lambda z: 1 + z))
    camera = ca.Camera.orthographic((0, 0, 1), (0, 0, 0), 1, up=(0, 1, 0), width=1, height=1)
    a2, half = roughness**2 + blur**2, np.linspace(0, np.pi / 4, 1000)
    density = np.sin(2 * half) / (1 + (a2 - 1) * np.cos(half) ** 2) ** 2
    cosine = np.average(np.cos(2 * half), weights=density * np.cos(2 * half))
    frame = rt.render(scene, camera, rt.CubeMap(size=32, blur=blur))
    np.testing.assert_allclose(frame.rgb, 1 + cosine, atol=0.025)


def test_a_cube_map_shows_a_near_object_as_the_probe_sees_it():
    scene, probe = ca.Scene(FLOOR, block((0, 0, 0.6)), SKY), (0.3, -2, 0.1)
    frame = drawn(scene, CAMERA, rt.CubeMap(probe, size=64, blur=0))
    first, second, _ = bounced(scene, CAMERA)
    from_probe = ca.intersect(scene, probe, CAMERA.rays()[1] * (1, 1, -1)).object == 1
    on, is_red, truly = first.object == 0, frame.rgb[..., 1] < 0.55, second.object == 1
    assert (is_red != from_probe)[on].sum() < 0.15 * from_probe[on].sum()
    assert (is_red != truly)[on].sum() > 0.7 * truly[on].sum() > 30


def test_a_cube_map_is_baked_once():
    scene, technique = ca.Scene(BALL, SKY), rt.CubeMap(size=8)
    first, second = (rt.render(scene, camera, technique) for camera in (CAMERA, PARALLEL))
    assert first.stats["seconds"]["bake"] > 0 == second.stats["seconds"]["bake"]


# Screen-space reflection

POSTER = ca.Object(ca.Rectangle((0, 0.5, 0.5), (1.5, 0.8), (0, -1, 0)), ca.Diffuse(RED))


@pytest.mark.parametrize("camera", [CAMERA, PARALLEL])
def test_screen_space_reflection_is_right_for_what_is_on_screen(camera):
    scene, camera = ca.Scene(FLOOR, POSTER, SKY), camera.resized(128)
    frame = drawn(scene, camera, rt.ScreenSpaceReflection(steps=256, thickness=0.02))
    first, second, _ = bounced(scene, camera)
    inner = (first.object == 0) & is_even(second.object, 1)  # outlines are known to a pixel
    assert (second.object[inner] == 1).sum() > 400
    assert not wrong(frame.rgb, colors_of(scene, second))[inner].any()


def test_screen_space_reflection_loses_what_is_off_screen_and_falls_back():
    scene = ca.Scene(FLOOR, POSTER, SKY)
    camera = ca.Camera((0, -2, 1.5), (0, -0.4, 0), fov_deg=20, **SIZE)
    assert (ca.intersect(scene, *camera.rays()).object == 0).all()
    frame = drawn(scene, camera, rt.ScreenSpaceReflection(), aovs="screen_reflection")
    errors, shown = mirror_errors(scene, camera, frame)
    assert errors.mean() > 0.3
    np.testing.assert_array_equal(errors, shown == 1)
    assert not frame["screen_reflection"].any()
    cube = rt.CubeMap((0, -0.4, 0.01), size=64, blur=0)
    errors, _ = mirror_errors(scene, camera, drawn(scene, camera, rt.ScreenSpaceReflection(), cube))
    assert not errors.reshape(48, 64)[24, 32]


def test_few_steps_need_refinement_and_thickness_smears():
    scene = ca.Scene(FLOOR, POSTER, SKY)

    def errors(**options):
        frame = drawn(scene, CAMERA, rt.ScreenSpaceReflection(**options))
        return mirror_errors(scene, CAMERA, frame)

    assert errors(steps=6, refinement=0, thickness=1e-3)[0].sum() > errors(steps=256)[0].sum()
    thick, shown = errors(steps=256, thickness=100)
    assert thick[shown < 0].sum() > errors(steps=256)[0][shown < 0].sum() + 20


# Portals


def door(center, normal=(0, -1, 0), zoom=1):
    return ca.Rectangle(center, (1.6 * zoom, 2 * zoom), normal)


def assert_as_traced(scene, camera, *techniques):
    hits = ca.intersect(scene, *camera.rays())
    expected = colors_of(scene, hits)
    assert ((hits.portals > 0) & (hits.object >= 0)).sum() > 30
    assert not wrong(drawn(scene, camera, *techniques).rgb, expected).any()


@pytest.mark.parametrize("camera", [CAMERA, PARALLEL])
@pytest.mark.parametrize("zoom", [1, 2.5])
def test_doors_flush_with_walls_turn_and_zoom_as_traced(camera, zoom):
    way = np.array([0.6, 0.8, 0])
    exit = np.array([50, 0, 0.2])
    scene = ca.Scene(
        ca.Object(door((0, 0, 0.2), zoom=1.3), ca.Diffuse(BLUE)),
        ca.Object(door(exit, way, 1.3 * zoom), ca.Diffuse(BLUE)),
        block(exit + zoom * (way - (0, 0, 0.3)), size=0.6 * zoom),
        block(exit - 2 * zoom * way, GREEN),  # between the moved camera and the exit
        ca.Portal.pair(door((0, 0, 0.2)), door(exit, way, zoom)),
        SKY,
    )
    assert_as_traced(scene, camera)


@pytest.mark.parametrize("side", [1, -1])
def test_a_window_has_two_sides(side):
    blocks = block((50, 1, 0)), block((50, -1, 0), GREEN)
    scene = ca.Scene(blocks, ca.Portal(door((0, 0, 0), (0, side, 0)), (50, 0, 0)), SKY)
    assert_as_traced(scene, CAMERA)


def test_the_back_of_a_door_is_black():
    scene = ca.Scene(ca.Portal.pair(door((0, 0, 0), (0, 1, 0)), door((50, 0, 0))), SKY)
    assert not drawn(scene, CAMERA).rgb[20:28, 28:36].any()


CORRIDOR = ca.Scene(block((0.5, -1, -0.5), size=0.3), ca.Portal(door((0, 0, 0)), (0, -2, 0)), SKY)
ALONG = ca.Camera((0.1, -1.9, 0.15), (0, 0, 0), fov_deg=60, **SIZE)


@pytest.mark.parametrize(("options", "limit"), [({"limit": 0}, 0), ({}, 4), ({"passes": 2}, 2)])
def test_a_portal_is_as_traced_down_to_its_limit_and_no_further(options, limit):
    hits = ca.intersect(CORRIDOR, *ALONG.rays())
    frame, within = drawn(CORRIDOR, ALONG, rt.TexturePortals(**options)), hits.portals <= limit
    assert (hits.portals == limit).any()
    assert (hits.portals == limit + 1).any()
    assert not wrong(frame.rgb, colors_of(CORRIDOR, hits))[within].any()
    assert not frame.rgb[~within].any()


def test_a_small_portal_texture_is_wrong_only_at_edges():
    scene = ca.Scene(block((50, 1, 0)), ca.Portal(door((0, 0, 0)), (50, 0, 0)), SKY)
    expected = colors_of(scene, ca.intersect(scene, *CAMERA.rays()))
    errors = wrong(drawn(scene, CAMERA, rt.TexturePortals(resolution=0.5)).rgb, expected)
    assert errors.any()
    assert not errors[is_even(expected[..., 1], 3)].any()


def test_portals_that_see_each_other_keep_to_their_passes():
    windows = [
        ca.Portal(ca.Rectangle((x, 0, 0), (0.5, 4), (0, -1, 0)), (-x, -1, 0))
        for x in (-0.5, 0, 0.5)
    ]
    frame = drawn(ca.Scene(windows, SKY), ALONG, rt.TexturePortals(limit=64, passes=20))
    assert 3 < frame.stats["portal_passes"] <= 20


def test_light_does_not_come_through_a_texture_portal():
    floor = ca.Object(ca.Rectangle((0, -1, -1), 2), ca.Diffuse(0.5))
    lamp = ca.SpotLight((50, 1, 1), (0, -1, -1), 20, angle_deg=30)
    scene = ca.Scene(floor, ca.Portal(door((0, 0, 0)), (50, 0, 0)), lamp)
    camera = ca.Camera((0, -2, 1), (0, -1, -1), fov_deg=5, width=4, height=4)
    assert ca.render(scene, camera, spp=4).rgb.mean() > 0.1
    assert not rt.render(scene, camera).rgb.any()


def test_a_portal_is_seen_in_a_mirror_and_a_mirror_through_a_portal():
    window = ca.Portal(ca.Rectangle((0, 0, 1.1), 2, (0, -1, 0)), (50, 0, 0))
    far = ca.Object(ca.Rectangle((50, 4, 0), 8), ca.Mirror())
    scene = ca.Scene(FLOOR, far, block((50, 1.8, 0.8), size=1.2), window, SKY)
    first, second, _ = bounced(scene, CAMERA)
    errors = wrong(drawn(scene, CAMERA, SHARP).rgb, colors_of(scene, second))
    for mirror in (0, 1):
        image = (first.object == mirror) & (second.object == 2)
        assert image.sum() > 10
        assert not errors[image].any()


# Parallax occlusion

DEPTH = 0.2
PLATE = ca.Rectangle((0, 0, 0), 2)
ABOVE = ca.Camera((0.9, -1.2, 2), (0, 0, 0), fov_deg=18, **SIZE)


def hills(u, v):
    return 0.5 + 0.25 * (np.cos(4 * np.pi * u) + np.sin(4 * np.pi * v))


def grooves(u, v):
    """Two, whose walls are at 45° if they are 0.5 deep."""
    return np.abs(4 * u % 2 - 1) + 0 * v


def height_map(relief, count=128):
    centers = (np.arange(count) + 0.5) / count
    return relief(centers, centers[::-1, None])


def displaced(relief, depth=DEPTH, count=97):
    """The plate, truly carved."""
    u, v = np.meshgrid(*[np.linspace(0, 1, count)] * 2)
    vertices = np.dstack([2 * u - 1, 2 * v - 1, depth * (relief(u, v) - 1)]).reshape(-1, 3)
    corners = np.arange(count**2).reshape(count, count)[:-1, :-1].reshape(-1, 1, 1)
    faces = corners + np.array([[0, 1, count + 1], [0, count + 1, count]])
    return ca.Mesh(vertices, faces.reshape(-1, 3), uv=np.dstack([u, v]).reshape(-1, 2))


def plate(shape, material=None):
    return ca.Object(shape, material or ca.Diffuse(0.5), name="plate")


def test_parallax_matches_a_displaced_mesh():
    paint = ca.Diffuse(ca.Texture(np.random.default_rng(1).uniform(0, 1, (8, 8, 3))))
    layers = ["albedo", "normal", "position"]
    truth = ca.render(ca.Scene(plate(displaced(hills), paint)), ABOVE, spp=1, aovs=layers)
    tile = height_map(lambda u, v: hills(u / 2, v / 2))
    technique = rt.ParallaxOcclusion("plate", tile, DEPTH, repeat=2)
    scene = ca.Scene(plate(PLATE, paint))
    frame = rt.render(scene, ABOVE, technique, aovs=[*layers, "parallax_depth"])
    np.testing.assert_allclose(frame["parallax_depth"], -truth["position"][..., 2], atol=1e-3)
    np.testing.assert_allclose(frame["albedo"], truth["albedo"], atol=0.02)
    np.testing.assert_allclose(frame["normal"], truth["normal"], atol=0.03)  # the mesh has facets
    assert (
        wrong(rt.render(scene, ABOVE, aovs="albedo")["albedo"], truth["albedo"], 0.02).mean() > 0.8
    )


def test_parallax_shadows_itself_as_the_mesh_does():
    way = np.array([1, 0.2, -0.25])
    carved = ca.Scene(plate(displaced(grooves, count=5)))
    camera = ca.Camera((0.5, -0.5, 3), (0.5, 0, 0), fov_deg=12, **SIZE)
    hits = ca.intersect(carved, *camera.rays())
    is_facing = hits.normal @ way < 0
    is_blocked = ca.intersect(carved, hits.position + 1e-4 * hits.normal, -way).object == 0
    assert (is_facing & is_blocked).mean() > 0.05
    for shadows in (False, True):
        technique = rt.ParallaxOcclusion("plate", height_map(grooves), DEPTH, shadows=shadows)
        frame = rt.render(ca.Scene(plate(PLATE), ca.Sun(way, 1)), camera, technique)
        is_lit = is_facing & ~(is_blocked & shadows)
        assert ((frame.rgb[..., 0] > 0) != is_lit).mean() < 2 / SIZE["width"]


def test_parallax_keeps_the_flat_outline():
    camera = ca.Camera((0, -4, 0.8), (0, 0, 0), fov_deg=20, **SIZE)
    flat, carved = (
        ca.intersect(ca.Scene(plate(shape)), *camera.rays()).object
        for shape in (PLATE, displaced(grooves, count=5))
    )
    technique = rt.ParallaxOcclusion("plate", height_map(grooves), DEPTH)
    frame = rt.render(ca.Scene(plate(PLATE)), camera, technique, aovs="object_id")
    np.testing.assert_array_equal(frame["object_id"], flat)
    assert (flat != carved).sum() > 0.2 * (flat == 0).sum()


def test_a_parallax_groove_does_not_reflect_itself():
    """A right-angled groove sends a ray back by two bounces; with one it goes to the horizon."""
    sky, mirror = sky_of(lambda z: 1 + z), ca.Mirror(0.9)
    camera = ca.Camera.orthographic((0.25, 0, 3), (0.25, 0, 0), 0.2, (0, 1, 0), 4, 4)
    truth = ca.render(ca.Scene(plate(displaced(grooves, 0.5, 5), mirror), sky), camera, spp=64)
    technique = rt.ParallaxOcclusion("plate", height_map(grooves), 0.5)
    frame = rt.render(ca.Scene(plate(PLATE, mirror), sky), camera, technique, SHARP)
    assert truth.rgb.mean() == pytest.approx(0.9**2 * 2, rel=0.03)
    assert frame.rgb.mean() == pytest.approx(0.9 * 1, rel=0.03)


@pytest.mark.parametrize("side", [1, -1])
def test_a_height_map_stands_in_for_waves(side):
    heights = height_map(lambda u, v: 0.5 + 0.5 * np.cos(2 * np.pi * u) + 0 * v)
    camera = ca.Camera.orthographic((0, 0, 3 * side), (0, 0, 0), 1, (0, 1, 0), 16, 16)
    scene = ca.Scene(ca.Water(size=4, name="sea"))
    technique = rt.ParallaxOcclusion("sea", heights, 0.02)
    frame = rt.render(scene, camera, technique, aovs=["normal", "position"])
    slope = -frame["normal"][..., 0] / frame["normal"][..., 2]
    expected = -0.02 * np.pi * np.sin(2 * np.pi * frame["position"][..., 0])
    np.testing.assert_allclose(slope, expected, atol=1e-4)


# All of them


def everything():
    return [
        rt.PlanarReflection(every=2),
        rt.CubeMap(size=8),
        rt.ScreenSpaceReflection(),
        rt.TexturePortals(resolution=0.5),
    ]


@pytest.mark.parametrize("size", [(1, 1), (33, 20)])
def test_together_they_are_the_same_at_any_thread_count(size):
    ball = ca.Object(ca.sdf.sphere(0.4).translate((1, -1, 0.5)), ca.Glass())
    water = ca.Water(level=0.1, waves=ca.Wave(0.02, 1), size=3)
    items = FLOOR, ball, water, ca.Portal(door((0, 1, 1)), (0, -2, 0)), SKY, ca.Sun((1, 1, -1), 1)
    techniques = [*everything(), rt.ParallaxOcclusion("floor", height_map(hills), shadows=True)]
    assert pickle.loads(pickle.dumps(techniques)) == techniques
    assert len(set(techniques)) == 5
    one, three = (
        drawn(ca.Scene(items), CAMERA.resized(*size), techniques, threads=n) for n in (1, 3)
    )
    assert np.isfinite(one.rgb).all()
    np.testing.assert_array_equal(one.rgb, three.rgb)


@pytest.mark.parametrize("items", [[], [block((0, 0, 0)), SKY]])
def test_with_nothing_to_act_on_they_do_nothing(items):
    scene = ca.Scene(items)
    frame = drawn(scene, CAMERA, everything(), rt.ParallaxOcclusion([], [[0]], shadows=True))
    np.testing.assert_array_equal(frame.rgb, drawn(scene, CAMERA).rgb)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rt.PlanarReflection(resolution=0), "resolution"),
        (lambda: rt.PlanarReflection(tint=2), "tint"),
        (lambda: rt.PlanarReflection(every=0), "every"),
        (lambda: rt.PlanarReflection(without=[1]), "without"),
        (lambda: rt.PlanarReflection("flor"), "Did you mean 'floor'"),
        (lambda: rt.PlanarReflection("ball"), "'ball': it is not water"),
        (lambda: rt.PlanarReflection("plate"), "no mirror reflection"),
        (lambda: [rt.PlanarReflection(), SHARP], "given twice"),
        (lambda: rt.CubeMap((0, 0)), "position"),
        (lambda: rt.CubeMap(size=4), "size"),
        (lambda: rt.ScreenSpaceReflection(thickness=0), "thickness"),
        (lambda: rt.TexturePortals(limit=-1), "limit"),
        (lambda: rt.ParallaxOcclusion("plate", [0, 1]), "2-D"),
        (lambda: rt.ParallaxOcclusion("plate", [[2]]), "from 0 to 1"),
        (lambda: rt.ParallaxOcclusion("ball", [[1]]), "needs uv"),
        (lambda: [rt.ParallaxOcclusion("plate", [[1]])] * 2, "twice for 'plate'"),
    ],
)
def test_mistakes_are_named(make, message):
    scene = ca.Scene(FLOOR, plate(PLATE), ca.Object(ca.sdf.sphere(1), ca.Mirror(), name="ball"))
    with pytest.raises((TypeError, ValueError), match=message):
        rt.render(scene, CAMERA, make())


def test_an_emitter_shows_once_in_a_planar_mirror():
    lamp = ca.Object(ca.Box((0, 0, 0.8), 0.5), ca.Emitter(3))
    scene = ca.Scene([FLOOR, lamp])
    first, second, _ = bounced(scene, CAMERA)
    on_floor = (first.object == 0) & is_even(second.object, 1)
    picture = rt.render(scene, CAMERA, SHARP).rgb[..., 1]
    assert (second.object[on_floor] == 1).any()
    np.testing.assert_allclose(picture[on_floor], 3 * (second.object[on_floor] == 1), atol=0.01)


def test_shiny_things_do_not_see_themselves_in_the_default_cube_map():
    balls = [ca.Object(ca.Sphere((x, 0, 0), 0.5), ca.Mirror(0.5)) for x in (-0.6, 0.6)]
    frame = drawn(ca.Scene(balls, SKY), CAMERA, rt.CubeMap(size=16), aovs="object_id")
    np.testing.assert_allclose(frame.rgb[frame["object_id"] >= 0], 0.5, atol=2e-3)
