"""Level of detail, and the culling of draw calls and of lights."""

import pickle

import numpy as np
import pytest
from theory import looking_down

import caustica as ca
from caustica import realtime as rt

pytestmark = pytest.mark.core

GREY = ca.Diffuse(0.5)
SUN = ca.Sun((1, 2, -3), 3)


def along_y(distance, size=64, x=0):
    return ca.Camera((x, -distance, 0), (x, 0, 0), fov_deg=20, width=size, height=size)


def ids(scene, camera, *techniques, **options):
    return rt.render(scene, camera, *techniques, aovs="object_id", **options)["object_id"]


def ball_mesh():
    """A mesh of 9,216 triangles, within 0.001 of the unit sphere."""
    tilt, azimuth = np.meshgrid(np.linspace(0, np.pi, 49), np.linspace(0, 2 * np.pi, 97))
    points = np.dstack(
        [np.sin(tilt) * np.cos(azimuth), np.sin(tilt) * np.sin(azimuth), np.cos(tilt)]
    )
    corners = np.arange(49 * 97).reshape(97, 49)[:-1, :-1].reshape(-1, 1, 1)
    faces = corners + np.array([[0, 1, 50], [0, 50, 49]])
    return ca.Mesh(points.reshape(-1, 3), faces.reshape(-1, 3), points.reshape(-1, 3))


BALLS = pytest.mark.parametrize(
    "ball", [ca.Sphere((0, 0, 0), 1), ball_mesh()], ids=["exact", "mesh"]
)


class Samples(rt.Technique):
    """Several passes a frame, at another size and with jitter that changes from frame to frame."""

    def frame(self, view, draw):
        height, width = view.viewpoint.shape
        fine = view.viewpoint.resized(2 * width, 2 * height)
        large = draw(view.but(viewpoint=fine)).reshape(height, 2, width, 2, 3).mean(axis=(1, 3))
        jittered = view.viewpoint.shifted(*np.random.default_rng(view.number).uniform(-0.5, 0.5, 2))
        half = np.indices((height, width)).sum(axis=0) % 2 == 0
        return (
            large
            + draw(view.but(viewpoint=jittered))
            + draw(view.but(sample=(0.1, 0.9), where=half))
        )


class Floor(rt.Technique):
    """Adds the view in a mirror at z = 0."""

    in_subviews = False

    def overlay(self, view, color):
        mirrored = view.viewpoint.moved(np.eye(3, 4) * [[1], [1], [-1]])
        return color + view.subview(mirrored, clip=np.array([0.0, 0, 1, 0])).draw()


def clutter(seed):
    rng = np.random.default_rng(seed)
    shapes = [
        ca.Box((0, 0, 0), 1),
        ca.Prism((0, 0, 0), 1, 1),
        ca.Cylinder((0, 0, -1), (0, 0, 1), 0.3),
    ]
    objects = [
        ca.Object(
            shapes[n % 3]
            .scale(rng.uniform(0.2, 0.8, 3))
            .rotate(rng.normal(size=3), rng.uniform(0, 360))
            .translate(rng.uniform((-8, -8, -2), (8, 8, 3))),
            ca.Glass() if n % 20 == 0 else ca.Diffuse(rng.uniform(0.2, 1, 3)),
        )
        for n in range(60)
    ]
    wall = ca.Object(ca.Box((rng.uniform(-1, 1), -2, 1), (4, 0.2, 5)), GREY)
    eye = rng.uniform((-1, -7, 1), (1, -5, 2))
    camera = ca.Camera(eye, (0, 0, 1), fov_deg=50, width=91, height=61)
    if seed % 2:
        camera = ca.Camera.orthographic(eye, (0, 0, 1), 6, width=91, height=61)
    return ca.Scene(objects, wall, SUN, ca.Environment(0.3)), camera


@BALLS
def test_level_of_detail_leaves_near_objects_alone(ball):
    scene, camera = ca.Scene(ca.Object(ball, GREY), SUN), along_y(2)
    coarse = rt.render(scene, camera, rt.LevelOfDetail(0.5))
    np.testing.assert_array_equal(coarse.rgb, rt.render(scene, camera).rgb)


@BALLS
@pytest.mark.parametrize("error", [2, 5])
def test_level_of_detail_keeps_the_silhouette_within_its_error(ball, error):
    scene, distances, triangles = ca.Scene(ca.Object(ball, GREY)), (12, 24, 48), []
    for distance in distances:
        frame = rt.render(scene, along_y(distance), rt.LevelOfDetail(error), aovs="object_id")
        radius = 32 / np.tan(np.radians(10)) / np.sqrt(distance**2 - 1)
        outside = np.hypot(*np.indices((64, 64)) - 31.5) - radius
        assert (frame["object_id"][outside < -error] == 0).all()
        assert (frame["object_id"][outside > 0] == -1).all()
        triangles.append(frame.stats["triangles"])
    assert triangles == sorted(triangles, reverse=True)
    assert triangles[-1] < triangles[0] < rt.render(scene, along_y(8)).stats["triangles"]


def test_level_of_detail_pops_between_levels():
    """A hexagon is allowed once a pixel is as wide as its gap to the circle."""
    scene, gap = ca.Scene(ca.Object(ca.Disk((0, 0, 0), 1), GREY)), 1 - np.cos(np.pi / 6)
    areas = []
    for pixel in gap / 4 * np.array([0.999, 1.001]):
        shown = ids(scene, looking_down(64 * pixel, size=64), rt.LevelOfDetail(4)) == 0
        areas.append(shown.sum() * pixel**2)
    np.testing.assert_allclose(areas, [6 * np.sin(np.pi / 6), 3 * np.sin(np.pi / 3)], rtol=0.02)


def test_other_passes_have_the_main_views_detail():
    class CloseUp(rt.Technique):
        def post(self, view, color):
            near = view.subview(rt.Viewpoint.of(along_y(2)))
            view.counts["close_up"] = len(near.draws[0].model.faces)
            return color

    scene = ca.Scene(ca.Object(ca.Sphere((0, 0, 0), 1), GREY))
    stats = rt.render(scene, along_y(60), rt.LevelOfDetail(), CloseUp()).stats
    assert stats["close_up"] == stats["triangles"] < 100


@pytest.mark.parametrize("seed", range(4))
def test_frustum_culling_never_changes_a_frame(seed):
    scene, camera = clutter(seed)
    whole, culled = (rt.render(scene, camera, Floor(), more) for more in ([], rt.FrustumCulling()))
    np.testing.assert_array_equal(culled.rgb, whole.rgb)
    assert culled.stats["triangles"] < 0.7 * whole.stats["triangles"]


def test_frustum_culling_counts_what_is_aside_behind_or_clipped():
    """The mirrored view loses the last box as well, and the unbounded sea stays in both."""
    positions = (0, 0, 1), (9, 0, 1), (0, -30, 1), (0, 0, -1)
    scene = ca.Scene([ca.Object(ca.Box(p, 1), GREY) for p in positions], ca.Water(level=0.1))
    stats = rt.render(scene, along_y(20, 8), rt.FrustumCulling(), Floor()).stats
    assert stats["frustum_culled"] == 2 + 3


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("sampling", [[], Samples()], ids=["plain", "samples"])
def test_occlusion_culling_never_changes_a_still_frame(seed, sampling):
    (scene, camera), culled = clutter(seed), None
    first = rt.render(scene, camera, sampling)
    whole = rt.render(scene, camera, sampling, previous=first)
    for _ in range(2):
        culled = rt.render(scene, camera, sampling, rt.OcclusionCulling(), previous=culled)
    np.testing.assert_array_equal(culled.rgb, whole.rgb)
    assert culled.stats["triangles"] < whole.stats["triangles"]


def behind_a_wall(x=0):
    wall = ca.Object(ca.Rectangle((x, -10, 0), 2, (0, -1, 0)), GREY)
    return ca.Scene(ca.Object(ca.Sphere((0, 0, 0), 0.5), GREY), wall)


def test_occlusion_culling_follows_the_camera():
    scene, culling = behind_a_wall(), rt.OcclusionCulling()
    first = rt.render(scene, along_y(20), culling)
    nearer = rt.render(scene, along_y(17), culling, previous=first, aovs="occluder_depth")
    assert (first.stats["occlusion_culled"], nearer.stats["occlusion_culled"]) == (0, 1)
    assert nearer["occluder_depth"][32, 32] == pytest.approx(7)
    aside = ids(scene, along_y(20, x=2), culling, previous=first) == 0
    assert aside.any()
    np.testing.assert_array_equal(aside, ids(scene, along_y(20, x=2)) == 0)


def test_occlusion_culling_shows_an_object_a_frame_late():
    camera, frames = along_y(20), [None]
    for x in (0, 5, 5):
        options = {"previous": frames[-1], "aovs": "object_id"}
        frames.append(rt.render(behind_a_wall(x), camera, rt.OcclusionCulling(), **options))
    assert [frame["object_id"][32, 32] for frame in frames[1:]] == [1, -1, 0]


def many_lights(intensity, height):
    """A white floor under 200 lights, and each one's irradiance at each pixel."""
    positions = np.random.default_rng(0).uniform((-10, -10, height), (10, 10, 2 * height), (200, 3))
    floor = ca.Object(ca.Rectangle((0, 0, 0), 2000), ca.Diffuse(1))
    scene = ca.Scene(floor, [ca.PointLight(position, intensity) for position in positions])
    camera = looking_down(20, size=30)
    points = ca.intersect(scene, *camera.rays()).position
    distances = np.linalg.norm(points[..., None, :] - positions, axis=-1)
    return scene, camera, intensity * positions[:, 2] / distances**3


def test_many_lights_match_the_traced_direct_light():
    scene, camera, each = many_lights(1, 2)
    drawn, traced = rt.render(scene, camera), ca.render(scene, camera, spp=256, max_depth=2)
    np.testing.assert_allclose(drawn.rgb[..., 1], each.sum(axis=-1) / np.pi, rtol=1e-4)
    blocks = (
        frame.rgb[..., 1].reshape(3, 10, 3, 10).mean(axis=(1, 3)) for frame in (drawn, traced)
    )
    np.testing.assert_allclose(*blocks, rtol=0.02)


def test_light_culling_loses_at_most_its_cutoff_of_each_light():
    scene, camera, each = many_lights(1, 0.5)
    frame = rt.render(scene, camera, rt.LightCulling(0.05, tile=4))
    loss = each.sum(axis=-1) - np.pi * frame.rgb[..., 1]
    assert (loss > 0).all()
    assert (loss <= np.minimum(each, 0.05).sum(axis=-1)).all()
    assert frame.stats["tile_lamps_culled"] > 3 * frame.stats["tile_lamps"]
    one_tile = rt.render(scene, camera, rt.LightCulling(0.05, tile=1024))
    np.testing.assert_array_equal(frame.rgb, one_tile.rgb)


def test_light_culling_loses_many_faint_lights_but_not_a_faint_sun():
    scene, camera, each = many_lights(0.24, 5)
    assert each.max() < 0.01 < 0.1 < each.sum(axis=-1).min()
    frame = rt.render(ca.Scene(scene, ca.Sun((0, 0, -1), 0.001)), camera, rt.LightCulling(0.01))
    np.testing.assert_allclose(frame.rgb, 0.001 / np.pi, rtol=1e-4)


ALL = [rt.LevelOfDetail(), rt.FrustumCulling(), rt.OcclusionCulling(), rt.LightCulling()]


def test_they_do_nothing_to_an_empty_scene():
    scene, camera = ca.Scene(ca.Environment(0.5)), along_y(1, size=1)
    frame = rt.render(scene, camera, ALL, previous=rt.render(scene, camera, ALL))
    np.testing.assert_allclose(frame.rgb, 0.5)


@pytest.mark.parametrize("technique", ALL, ids=repr)
def test_each_is_a_value_that_is_given_once(technique):
    with pytest.raises(ValueError, match="given twice"):
        rt.render(ca.Scene(), along_y(1), technique, copy := pickle.loads(pickle.dumps(technique)))
    assert {copy} == {technique}


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (rt.LevelOfDetail, "error", -1),
        (rt.OcclusionCulling, "cell", 0),
        (rt.LightCulling, "cutoff", np.nan),
        (rt.LightCulling, "tile", 1),
    ],
)
def test_bad_arguments_are_named(kind, name, value):
    with pytest.raises(ValueError, match=name):
        kind(**{name: value})
