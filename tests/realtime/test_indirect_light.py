"""Global illumination and subsurface scattering, against theory and the path tracer."""

import pickle

import numpy as np
import pytest
from theory import looking_down, region_means

import caustica as ca
from caustica import realtime as rt

pytestmark = pytest.mark.core

MAPS = rt.LightMaps(texels=1500, samples=128, bounces=8)
PATCHES = rt.Radiosity(patches=1000, rays=256)
CONES = rt.VoxelConeTracing(resolution=16)
BAKES, ALL = [MAPS, PATCHES], [MAPS, PATCHES, CONES]
GREY = ca.Diffuse(0.5)
FLOOR = ca.Object(ca.Rectangle((0, 0, 0), 2), GREY, name="floor")
SKY = ca.Environment(1)


def each(techniques):
    return pytest.mark.parametrize("technique", techniques, ids=lambda t: type(t).__name__)


def ambient(scene, camera, *techniques):
    return rt.render(scene, camera, *techniques, aovs="ambient")["ambient"]


def under_ball(positions, center, radius):
    """The irradiance on level ground from a sky of radiance 1, less what a black ball hides."""
    offsets = np.subtract(center, positions)
    return np.pi * (1 - radius**2 * offsets[..., 2] / np.linalg.norm(offsets, axis=-1) ** 3)


def ball(center, radius=0.25):
    return ca.Object(ca.Sphere(center, radius), ca.Diffuse(0), name="ball")


@pytest.fixture(scope="module")
def box():
    """A room with a red wall and a green one, and its true indirect light."""
    walls = [((-1, 0, 0), (0.6, 0.2, 0.2)), ((1, 0, 0), (0.2, 0.6, 0.2))]
    walls += [(position, 0.5) for position in [(0, 1, 0), (0, 0, 1), (0, 0, -1)]]
    scene = ca.Scene(
        [ca.Object(ca.Rectangle(p, 2, np.negative(p)), ca.Diffuse(color)) for p, color in walls],
        ca.PointLight((0, 0, 0.2), 1),
    )
    camera = ca.Camera((0, -2.5, 0), (0, 0, 0), fov_deg=60, width=24, height=24)
    return scene, camera, ca.render(scene, camera, spp=256, aovs="indirect")["indirect"]


def indirect_radiance(scene, camera, technique):
    return rt.render(scene, camera, technique).rgb - rt.render(scene, camera).rgb


@each(ALL)
@pytest.mark.parametrize("normal", [(0, 0, 1), (0.3, -0.5, 1)])
def test_open_sky_is_exact_even_on_a_vast_ground(technique, normal):
    scene = ca.Scene(ca.Object(ca.Rectangle((0, 0, 0), 2000, normal), GREY), SKY)
    np.testing.assert_allclose(rt.render(scene, looking_down(3), technique).rgb, 0.5, rtol=1e-4)


@each(BAKES)
def test_bakes_match_the_path_tracer_in_a_diffuse_room(box, technique):
    scene, camera, truth = box
    light = indirect_radiance(scene, camera, technique)
    np.testing.assert_allclose(region_means(light, 3), region_means(truth, 3), rtol=0.04)


def test_cones_bleed_colour_of_about_the_right_size(box):
    scene, camera, truth = box
    light = indirect_radiance(scene, camera, rt.VoxelConeTracing(16, bounces=5))
    np.testing.assert_allclose(light.mean(axis=(0, 1)), truth.mean(axis=(0, 1)), rtol=0.25)
    for side in (np.s_[8:16, 7:10], np.s_[8:16, 14:17]):  # of the back wall
        tint, true_tint = ((x[side][..., 0] - x[side][..., 1]).mean() for x in (light, truth))
        assert 0.5 < tint / true_tint < 2


@pytest.mark.parametrize(
    ("technique", "gain"),
    [
        (rt.Radiosity(patches=300, rays=16), 0.8 / (1 - 0.8)),
        (rt.Radiosity(patches=300, rays=16, bounces=2), 0.8 + 0.8**2),
        (rt.LightMaps(texels=300, samples=16, bounces=2), 0.8 + 0.8**2),
        (rt.LightMaps(texels=300, samples=16, bounces=0), 0),
    ],
)
def test_an_integrating_sphere_sums_its_bounces(technique, gain):
    scene = ca.Scene(
        ca.Object(ca.Sphere((0, 0, 0), 1), ca.Diffuse(0.8)), ca.PointLight((0, 0, 0), 1)
    )
    camera = ca.Camera((0, 0, 0.1), (1, 1, 1), fov_deg=120, width=16, height=16)
    np.testing.assert_allclose(ambient(scene, camera, technique), gain, rtol=0.005)


def test_radiosity_has_the_form_factor_of_parallel_plates():
    roof = ca.Object(ca.Rectangle((0, 0, 2), 2), ca.Diffuse(0))
    light = ambient(ca.Scene(FLOOR, roof, SKY), looking_down(2, height=1), PATCHES)
    form_factor = 2 / np.pi * (np.log(4 / 3) / 2 + 2 * 2**0.5 * np.arctan(0.5**0.5) - np.pi / 2)
    np.testing.assert_allclose(1 - light.mean() / np.pi, form_factor, rtol=0.01)


@each(BAKES)
def test_an_emitter_is_not_counted_twice(technique):
    emitter = ca.Object(ca.Rectangle((0, 0, 1), 1, (0, 0, -1)), ca.Emitter(5))
    assert not ambient(ca.Scene(FLOOR, emitter), looking_down(1, height=0.5), technique).any()


@pytest.mark.parametrize("kind", [rt.LightMaps, rt.Radiosity])
@pytest.mark.parametrize(("size", "errors"), [(0.1, (0, 0.04)), (1.1, (0.2, 1))])
def test_coarse_texels_lose_the_occlusion_of_a_ball(kind, size, errors):
    scene = ca.Scene(FLOOR, ball((0, 0, 0.4)), SKY)
    frame = rt.render(scene, looking_down(1, height=0.1), kind(size), aovs=["ambient", "position"])
    error = frame["ambient"][..., 0] - under_ball(frame["position"], (0, 0, 0.4), 0.25)
    assert errors[0] <= np.abs(error).max() / np.pi < errors[1]


def test_a_vast_ground_keeps_its_texels_near_the_objects():
    scene = ca.Scene(ca.Object(ca.Rectangle((0, 0, 0), 2000), GREY), ball((0, 0, 0.4)), SKY)
    frame = rt.render(scene, looking_down(2, height=0.1), MAPS, aovs=["ambient", "position"])
    truth = under_ball(frame["position"], (0, 0, 0.4), 0.25)
    np.testing.assert_allclose(frame["ambient"][..., 0], truth, atol=0.04 * np.pi)


@pytest.mark.parametrize(
    ("fine", "coarse", "bound"),
    [
        (rt.LightMaps(0.1, samples=16, bounces=1), rt.LightMaps(0.7, samples=16, bounces=1), 0.01),
        (rt.VoxelConeTracing(32, bounces=1), rt.VoxelConeTracing(4, bounces=1), 0.1),
    ],
)
def test_light_leaks_through_a_thin_wall_when_coarse(fine, coarse, bound):
    scene = ca.Scene(
        ca.Object(ca.Box((0, 0, 0.5), (2, 1, 1)), GREY),
        ca.Object(ca.Box((0.11, 0, 0.5), (0.12, 1, 1)), GREY),
        ca.PointLight((-0.3, 0, 0.5), 1),
    )
    dark, lit = (looking_down(0.2, height=0.5, at=(x, 0)) for x in (0.3, -0.3))
    assert not ca.render(scene, dark, spp=1).rgb.any()
    leaks = [ambient(scene, dark, t).mean() / ambient(scene, lit, t).mean() for t in (fine, coarse)]
    assert leaks[0] < bound
    assert leaks[1] > 0.25


def test_a_stale_light_map_keeps_the_occlusion_where_the_ball_was():
    then, now = (ca.Scene(FLOOR, ball((x, 0, 0.4)), SKY) for x in (-0.5, 0.5))
    stale = rt.LightMaps(0.1, bounces=0, baked_for=then)
    frame = rt.render(now, looking_down(1.6, height=0.1), stale, aovs=["ambient", "position"])
    old, new = (under_ball(frame["position"], (x, 0, 0.4), 0.25) for x in (-0.5, 0.5))
    np.testing.assert_allclose(frame["ambient"][..., 0], old, atol=0.04 * np.pi)
    assert np.abs(frame["ambient"][..., 0] - new).max() > 0.3 * np.pi


def test_an_object_that_moves_takes_its_light_map_along():
    plate, roof = ca.Rectangle((0, 0, 0), 1), ball((0, 0, 0.4))
    moved = plate.rotate((0, 0, 1), 90).translate((5, 0, 0))
    then, now = (ca.Scene(ca.Object(shape, GREY), roof, SKY) for shape in (plate, moved))
    camera, stale = looking_down(0.8, at=(5, 0)), rt.LightMaps(0.08, bounces=0, baked_for=then)
    frame = rt.render(now, camera, stale, aovs=["ambient", "position"])
    truth = under_ball(frame["position"], (5, 0, 0.4), 0.25)
    np.testing.assert_allclose(frame["ambient"][..., 0], truth, atol=0.04 * np.pi)


def test_a_dynamic_object_is_lit_by_probes_and_casts_no_occlusion():
    ground = ca.Object(ca.Rectangle((0, 0, 0), 2000), GREY)
    crate = ca.Object(ca.Box((0, 0, 0.5), 1), GREY, name="crate")
    camera = ca.Camera((3, -3, 2), (0, 0, 0.5), fov_deg=25, width=16, height=16)
    maps = rt.LightMaps(texels=500, samples=8, bounces=1, dynamic="crate")
    frame = rt.render(ca.Scene(ground, crate, SKY), camera, maps, aovs=["ambient", "normal"])
    truth = np.pi * np.where(frame["normal"][..., 2] > 0.5, 1, (1 + 0.5) / 2)
    np.testing.assert_allclose(frame["ambient"][..., 0], truth, rtol=0.02)


@each(BAKES)
@pytest.mark.parametrize(
    "shape", [ca.Sphere((0, 0, 0), 1), ca.sdf.sphere(1)], ids=["shape", "field"]
)
def test_texels_are_found_whatever_model_is_drawn(technique, shape):
    """Under the upper half of a sky, a slope gets (1 + cos tilt) / 2."""
    half_sky = ca.Environment(np.repeat([1.0, 0], 32)[:, None, None] * np.ones((1, 2, 3)))
    scene = ca.Scene(ca.Object(shape, GREY), half_sky)
    camera, layers = looking_down(1.3, tilt_deg=70), ["ambient", "position"]
    frame = rt.render(scene, camera, technique, rt.Tessellation(16), aovs=layers)
    truth = np.pi * (1 + frame["position"][..., 2]) / 2
    np.testing.assert_allclose(frame["ambient"][..., 0], truth, atol=0.05 * np.pi)


def test_radiosity_misses_specular_transport():
    mirror = ca.Object(ca.Rectangle((0, 0, 1), 0.5, (0, 0, -1)), ca.Mirror())
    spot = ca.SpotLight((-0.5, 0, 0.01), (0.5, 0, 1), 1, angle_deg=15)
    scene, camera = (
        ca.Scene(FLOOR, mirror, spot),
        looking_down(0.2, height=0.5, at=(0.5, 0), size=4),
    )
    truth = 1 / (1 + 1.99**2) * 1.99 / np.hypot(1, 1.99)  # from the light's image
    traced = ca.render(scene, camera, spp=16, photons=20_000).rgb
    np.testing.assert_allclose(traced.mean(), 0.5 / np.pi * truth, rtol=0.15)
    assert 0 < ambient(scene, camera, PATCHES).max() < 0.2 * truth


def test_light_maps_see_the_sky_in_a_mirror():
    black = ca.Object(FLOOR.shape, ca.Diffuse(0))
    mirror = ca.Object(ca.Rectangle((1, 0, 1), 2, (-1, 0, 0)), ca.Mirror())
    light = ambient(ca.Scene(black, mirror, SKY), looking_down(1.8), MAPS)
    np.testing.assert_allclose(light, np.pi, rtol=1e-3)


@pytest.mark.parametrize(("glossy", "expected"), [(True, 0), (False, 1)])
def test_the_glossy_cone_finds_what_a_mirror_faces(glossy, expected):
    roof = ca.Object(ca.Rectangle((-0.5, 0, 0.5), (1, 2)), ca.Diffuse(0))
    scene = ca.Scene(ca.Object(FLOOR.shape, ca.Mirror()), roof, SKY)
    image = rt.render(scene, looking_down(1.6, height=0.2), rt.VoxelConeTracing(16, glossy=glossy))
    np.testing.assert_allclose(image.rgb[:, :5], expected, atol=0.01)
    np.testing.assert_allclose(image.rgb[:, -5:], 1, atol=0.01)


RADII = (0.03, 0.02, 0.015)
SKIN = rt.SubsurfaceScattering("floor", RADII, samples=41)
BEAM = ca.Beam((0, 0, 1), (0, 0, -1), 0.1, 1)


def test_subsurface_scattering_preserves_uniform_light_and_other_objects():
    tile = ca.Object(ca.Rectangle((0, 0, 0.001), 0.3), GREY)
    scene, camera = ca.Scene(FLOOR, tile, BEAM, ca.Sun((0, 1, -1), 1)), looking_down(0.6, size=32)
    np.testing.assert_allclose(
        rt.render(scene, camera, SKIN).rgb, rt.render(scene, camera).rgb, rtol=1e-5
    )


def test_subsurface_scattering_conserves_energy():
    scene, camera = ca.Scene(FLOOR, BEAM), looking_down(0.6, size=64)
    blurred, sharp = rt.render(scene, camera, SKIN).rgb, rt.render(scene, camera).rgb
    assert np.count_nonzero(blurred) > 2 * np.count_nonzero(sharp)
    np.testing.assert_allclose(blurred.sum(axis=(0, 1)), sharp.sum(axis=(0, 1)), rtol=1e-3)


@pytest.mark.parametrize("distance", [0.6, 1.5])
@pytest.mark.parametrize("up", [(0, 1, 0), (1, 0, 0)])
def test_an_edge_spreads_by_the_radius_at_any_distance(distance, up):
    scene = ca.Scene(FLOOR, ca.Beam((50, 0, 1), (0, 0, -1), 50, 1))
    camera = ca.Camera((0, 0, distance), (0, 0, 0), up, fov_deg=30, width=128, height=128)
    frame, line = rt.render(scene, camera, SKIN, aovs="position"), np.s_[:, 64] if up[0] else 64
    x, slope = frame["position"][line][:, 0], np.diff(frame.rgb[line], axis=0)
    variance = ((x[1:] + x[:-1]) / 2) ** 2 @ slope / slope.sum(axis=0)
    np.testing.assert_allclose(np.sqrt(variance), RADII, rtol=0.04)


def test_scattering_does_not_jump_a_step_in_depth():
    square = np.array([(0, -1, 0), (1, -1, 0), (1, 1, 0), (0, 1, 0)])
    faces = [(0, 1, 2), (0, 2, 3), (4, 5, 6), (4, 6, 7)]
    steps = ca.Object(ca.Mesh(np.vstack([square, square - (1, 0, 1)]), faces), GREY, name="floor")
    scene = ca.Scene(steps, ca.Beam((50, 0, 1), (0, 0, -1), 50, 1))
    image = rt.render(scene, looking_down(0.2), SKIN).rgb
    assert image[:, 8:].all()
    assert not image[:, :8].any()


def test_scattering_brings_no_light_through_from_behind():
    wax = ca.Object(ca.Box((0, 0, 0), (1, 1, 0.02)), ca.Glass(1.001, scattering=200), name="wax")
    scene, camera = ca.Scene(wax, ca.Sun((0.5, 0, 1), 1)), looking_down(0.2, size=4)
    assert ca.render(scene, camera, spp=16, photons=5000).rgb.mean() > 0.02
    assert not rt.render(scene, camera, rt.SubsurfaceScattering("wax", 0.02)).rgb.any()


def test_scattering_glass_has_the_albedo_of_a_half_space():
    medium = ca.Glass(1.001, absorption=20, scattering=180)
    scene = ca.Scene(ca.Object(ca.Box((0, 0, -1), 2), medium), SKY)
    drawn = rt.render(
        scene, looking_down(0.5, tilt_deg=50), rt.Ambient(), rt.SubsurfaceScattering()
    )
    truth = ca.render(scene, looking_down(0.2, size=8, tilt_deg=50), spp=64).rgb
    np.testing.assert_allclose(drawn.rgb.mean(), truth.mean(), rtol=0.06)


SMALL = [
    rt.LightMaps(texels=100, samples=4, bounces=1),
    rt.Radiosity(patches=100, rays=4),
    rt.VoxelConeTracing(4),
    rt.SubsurfaceScattering(),
]


@each(SMALL)
@pytest.mark.parametrize("items", [[], [SKY], [FLOOR], [ca.Water(), SKY]])
def test_nothing_to_act_on_changes_nothing(technique, items):
    scene, camera = ca.Scene(items), looking_down(1, size=1)
    np.testing.assert_allclose(
        rt.render(scene, camera, technique).rgb, rt.render(scene, camera).rgb
    )


@each(ALL)
def test_ray_hits_get_indirect_light(technique):
    class Traced(rt.Technique):
        def post(self, view, color):
            return view.shade(view.cast(np.add(view.opaque.position, (0, 0, 1)), (0, 0, -1)))

    image = rt.render(ca.Scene(FLOOR, SKY), looking_down(1), technique, Traced()).rgb
    np.testing.assert_allclose(image, 0.5, rtol=1e-4)


@each(SMALL)
def test_threads_and_pickling_change_nothing(box, technique):
    scene, camera, _ = box
    copy = pickle.loads(pickle.dumps(technique))
    assert copy == technique
    one = rt.render(ca.Scene(scene), camera, technique, threads=1)
    np.testing.assert_array_equal(one.rgb, rt.render(ca.Scene(scene), camera, copy, threads=3).rgb)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rt.LightMaps(texel_size=0), "texel_size"),
        (lambda: rt.LightMaps(dynamic=3), "dynamic"),
        (lambda: rt.LightMaps(dynamic="flor"), "floor"),
        (lambda: rt.LightMaps(baked_for=ca.Scene()), "baked_for must have the same objects"),
        (lambda: rt.Radiosity(rays=0), "rays"),
        (lambda: rt.VoxelConeTracing(resolution=48), "power of two"),
        (lambda: rt.SubsurfaceScattering(radius=(1, 2)), "radius"),
        (lambda: rt.SubsurfaceScattering("lens"), "'lens' is neither"),
        (lambda: [MAPS, CONES], "both do ambient light"),
        (lambda: [PATCHES, rt.Ambient()], "both do ambient light"),
    ],
)
def test_bad_arguments_are_named(make, message):
    scene = ca.Scene(FLOOR, ca.Object(ca.Sphere((0, 0, 1), 0.2), ca.Glass(), name="lens"))
    with pytest.raises((TypeError, ValueError), match=message):
        rt.render(scene, looking_down(1), make())


@pytest.mark.parametrize("is_one_box", [True, False])
def test_cones_keep_most_of_the_sky_out_of_a_sealed_room(is_one_box):
    slabs = [ca.Box(side * axis, 2.2 - 2 * axis) for axis in np.eye(3) for side in (-1, 1)]
    walls = [ca.Box((0, 0, 0), 2)] if is_one_box else slabs
    scene = ca.Scene([ca.Object(wall, ca.Diffuse(0.5)) for wall in walls], SKY)
    camera = ca.Camera((-0.7, -0.7, 0), (1, 1, 0), fov_deg=70, width=24, height=16)
    cones, unshaded = (
        rt.render(scene, camera, t).rgb for t in (rt.VoxelConeTracing(), rt.Ambient())
    )
    assert 0 < cones.mean() < 0.1 * unshaded.mean()
