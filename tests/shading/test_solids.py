"""Glass and water as people model them: in pieces, with holes, and very thin."""

import itertools

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation
from theory import assert_everywhere, assert_value, fresnel, looking_down, pool_radiance, render

import caustica as ca

pytestmark = pytest.mark.physics

SKY = ca.Environment(1.0)
SEEDS = range(3)


def square(center, side, z=0.0):
    corners = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * side / 2
    return ca.Mesh(np.add(corners, (*center, z)), [(0, 1, 2), (0, 2, 3)])


def rectangle(center, side, z=0.0):
    return ca.Rectangle((*center, z), side)


def tiles(make=square, count=20, overlap=0, step=0):
    """A surface over 20 m × 20 m, with its tiles in a chequer of two heights."""
    side = 20 / count
    return [
        make((np.array(ij) + 0.5) * side - 10, side + overlap, step * (sum(ij) % 2))
        for ij in itertools.product(range(count), repeat=2)
    ]


def floor(albedo, z):
    return ca.Object(ca.Rectangle((0, 0, z), 20), ca.Diffuse(albedo))


def box_mesh(center, size, as_soup=False):
    box = trimesh.creation.box(size)
    if as_soup:
        return ca.Mesh(box.triangles.reshape(-1, 3) + center, np.arange(36).reshape(12, 3))
    return ca.Mesh(box.vertices + center, box.faces)


def ball_arrays(subdivisions=3):
    ball = trimesh.creation.icosphere(subdivisions)
    return np.array(ball.vertices), np.array(ball.faces)


def rays_at_the_origin(rng, count, spread, distance=3):
    directions = Rotation.random(count, rng).apply((0, 0, 1))
    return rng.uniform(-spread, spread, (count, 3)) - distance * directions, directions


TILINGS = {
    "meshes": {},
    "rectangles": {"make": rectangle, "count": 8},
    "overlapping": {"overlap": 0.4},
    "overlapping at two heights": {"overlap": 0.4, "step": 1e-3},
}


@pytest.mark.parametrize("tiling", TILINGS)
def test_a_pool_of_tiles_has_the_radiance_of_theory(tiling):
    """It is shallow, since the formula is for an endless pool."""
    water = [ca.Object(tile, ca.Glass(1.333)) for tile in tiles(**TILINGS[tiling])]
    sun = ca.Sun((0, np.sin(np.radians(30)), -np.cos(np.radians(30))), 1.0)
    frame = render(ca.Scene(water, floor(0.6, -0.05), sun), looking_down(3, tilt_deg=20), spp=256)
    assert_value(frame.rgb[..., 1].mean(), pool_radiance(0.6, 1.333, 30, 20))


@pytest.mark.parametrize("tiling", TILINGS)
def test_a_ray_leaves_water_through_any_tile(tiling):
    """Down to a mirror and up again, it is refracted once each way and absorbed only between."""
    water = [ca.Object(tile, ca.Glass(1.4, absorption=0.3)) for tile in tiles(**TILINGS[tiling])]
    scene = ca.Scene(water, ca.Object(ca.Rectangle((0, 0, -2), 20), ca.Mirror(1)))
    origins = np.random.default_rng(0).uniform((-6, -6, 1), (2, 2, 1), (200, 3))
    direction = np.array([0.5, 0.3, -1]) / np.linalg.norm([0.5, 0.3, -1])
    rays = ca.trace(scene, origins, direction)
    cos_t = np.sqrt(1 - (1 - direction[2] ** 2) / 1.4**2)
    expected = (1 - fresnel(-direction[2], 1.4)) ** 2 * np.exp(-0.3 * 4 / cos_t)
    np.testing.assert_allclose(rays.direction, np.tile(direction * (1, 1, -1), (200, 1)), atol=1e-5)
    assert_value(rays.throughput, expected, 1e-3)


def test_tiles_of_one_mesh_may_overlap_on_the_same_vertices():
    cells = [square((x, y), 1) for x in (*range(-4, 2), *range(-1, 5)) for y in range(-2, 3)]
    left, right = (
        trimesh.util.concatenate([trimesh.Trimesh(c.vertices, c.faces) for c in half]).process()
        for half in (cells[:30], cells[30:])
    )
    both = trimesh.util.concatenate([left, right])
    water = ca.Object(ca.Mesh(both.vertices, both.faces), ca.Glass(1.333))
    origins = np.random.default_rng(0).uniform((-4, -2, 1), (4, 2, 1), (100, 3))
    rays = ca.trace(ca.Scene(water, floor(1, -1)), origins, (0, 0, -1))
    assert_value(rays.optical_length, 2.333, 1e-4)


def test_a_start_under_overlapping_tiles_is_in_the_water_once():
    water = [ca.Object(tile, ca.Glass(1.5)) for tile in tiles(count=2, overlap=1, step=1e-3)]
    rays = ca.trace(ca.Scene(water), (0, 0, -3), (0.5, 0, np.sqrt(0.75)))
    assert_value(rays.direction[0], 0.75, 1e-5)


@pytest.mark.parametrize("make", [square, rectangle])
def test_glass_under_a_sheet_of_water_is_there(make):
    scene = ca.Scene(
        ca.Object(make((0, 0), 20), ca.Glass(1.333)),
        ca.Object(ca.Box((0, 0, -1), 0.5), ca.Glass(1.8)),
        floor(1, -2),
    )
    assert_value(ca.trace(scene, (0, 0, 1), (0, 0, -1)).optical_length, 1 + 1.333 * 1.5 + 0.9, 1e-4)


@pytest.mark.parametrize("order", [1, -1])
def test_the_lower_of_two_liquids_fills_what_is_below_it(order):
    liquids = [ca.Object(square((0, 0), 20, z), ca.Glass(n)) for z, n in ((0, 1.47), (-1, 1.333))]
    ray = ca.trace(ca.Scene(liquids[::order], floor(1, -3)), (0, 0, 1), (0, 0, -1))
    assert_value(ray.optical_length, 1 + 1.47 + 2 * 1.333, 1e-4)


@pytest.mark.parametrize("cuts", [[0], [0.93], [-0.4, 0.4]])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_solid_in_several_objects_refracts_as_one(cuts, seed):
    rng = np.random.default_rng(seed)
    vertices, faces = ball_arrays()
    piece = np.digitize(
        vertices[faces].mean(axis=1) @ Rotation.random(None, rng).apply((0, 0, 1)), cuts
    )
    pieces = [
        ca.Object(ca.Mesh(vertices, faces[piece == k]), ca.Glass(1.5, 0.1 * k, absorption=0.5))
        for k in range(len(cuts) + 1)
    ]
    whole = ca.Object(ca.Mesh(vertices, faces), ca.Glass(1.5, absorption=0.5))
    rays = rays_at_the_origin(rng, 200, 0.5)
    got, expected = (ca.trace(ca.Scene(objects), *rays) for objects in (pieces, whole))
    np.testing.assert_allclose(got.direction, expected.direction, atol=1e-4)
    np.testing.assert_allclose(got.throughput, expected.throughput, atol=1e-4)


def scan(seed, holes, smooth=False, subdivisions=3):
    """A unit ball with ragged holes, the first of them at the top."""
    rng = np.random.default_rng(seed)
    vertices, faces = ball_arrays(subdivisions)
    axes = np.vstack([(0, 0, 1), Rotation.random(holes, rng).apply((0, 0, 1))[1:]])
    cosines = vertices[faces].mean(axis=1) @ axes.T
    limit = 1 - rng.uniform(0.1, 0.13, (len(faces), 1)) / holes
    faces = faces[(cosines < limit).all(axis=1)]
    flipped = rng.random((len(faces), 1)) < 0.3
    return ca.Mesh(vertices, np.where(flipped, faces[:, ::-1], faces), vertices if smooth else None)


@pytest.mark.core
@pytest.mark.parametrize(
    ("holes", "smooth", "subdivisions"), [(1, True, 3), (6, False, 3), (1, False, 6)]
)
@pytest.mark.parametrize("tilt_deg", [0, 180])
def test_a_scan_with_holes_vanishes_under_an_even_sky(holes, smooth, subdivisions, tilt_deg):
    scene = ca.Scene(ca.Object(scan(0, holes, smooth, subdivisions), ca.Glass(1.5)), SKY)
    assert_everywhere(render(scene, looking_down(1, tilt_deg=tilt_deg), spp=128), 1, 0.003)


@pytest.mark.parametrize("tilt_deg", [0, 180])
def test_so_does_a_scan_with_a_hole_in_two_objects(tilt_deg):
    vertices, faces = ball_arrays()
    x, _, z = vertices[faces].mean(axis=1).T
    halves = [ca.Mesh(vertices, faces[(side * (x - 0.3) > 0) & (z < 0.97)]) for side in (1, -1)]
    scene = ca.Scene((ca.Object(half, ca.Glass(1.5)) for half in halves), SKY)
    assert_everywhere(render(scene, looking_down(0.3, tilt_deg=tilt_deg), spp=128), 1, 0.003)


def test_a_hole_is_capped_for_light_but_not_for_intersect():
    """A tall box without its lid is a solid, and the point under its mouth is not in it."""
    box = box_mesh((0, 0, 0), (1, 1, 4))
    open_below = ca.Mesh(box.vertices, box.faces[box.vertices[box.faces, 2].max(axis=1) > 0])
    scene = ca.Scene(ca.Object(open_below, ca.Glass(1.5, absorption=0.25)))
    ray = ca.trace(scene, (0.1, 0.2, -3), (0, 0, 1))
    assert_value([ray.optical_length, ray.throughput], [1 + 4 * 1.5, 0.96**2 / np.e], 1e-4)
    assert_value(ca.intersect(scene, (0.1, 0.2, -3), (0, 0, 1)).t, 5, 1e-6)


def test_a_hole_that_is_left_open_does_not_corrupt_the_path():
    """A loose flake that might fill the hole keeps it from being capped."""
    holed = scan(1, 1)
    flake = ca.Mesh(holed.vertices, holed.faces[holed.vertices[holed.faces, 2].min(axis=1) < -0.9])
    both = ca.Mesh(
        np.vstack([holed.vertices, flake.vertices * 0.9]),
        np.vstack([holed.faces, flake.faces + len(holed.vertices)]),
    )
    assert not len(both._triangles.solid.caps)
    for tilt_deg in (0, 90, 180):
        frame = render(
            ca.Scene(ca.Object(both, ca.Glass(1.5)), SKY), looking_down(2, tilt_deg=tilt_deg)
        )
        assert_everywhere(frame, 1, 0.003)


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("side", [1, -1])
def test_a_ray_that_starts_on_a_face_is_inside_if_it_heads_in(axis, side):
    scene = ca.Scene(ca.Object(ca.Box((0, 0, 0), 2), ca.Glass(1.5, absorption=0.5)))
    outward = side * np.eye(3)[axis]
    rays = ca.trace(scene, outward, [-outward, outward])
    first_face = rays.throughput / [0.96 / np.e, 1]  # which rounding may put before it or behind
    assert np.isclose(first_face[:, None], [1, 0.96], rtol=1e-4).any(axis=1).all()
    assert_value(rays.optical_length[0], 3, 1e-5)


def bubble(form, center, radius, wall):
    vertices, faces = ball_arrays()
    if form == "one mesh":
        shells = np.vstack([vertices * radius, vertices * (radius - wall)]) + center
        mesh = ca.Mesh(shells, np.vstack([faces, faces + len(vertices)]))
        return [ca.Object(mesh, ca.Glass(1.33))]
    make = {
        "spheres": lambda r: ca.Sphere(center, r),
        "boxes": lambda r: ca.Box(center, 2 * r),
        "meshes": lambda r: ca.Mesh(vertices * r + center, faces),
    }[form]
    return [ca.Object(make(radius - wall), ca.Glass(1)), ca.Object(make(radius), ca.Glass(1.33))]


@pytest.mark.parametrize("form", ["spheres", "boxes", "meshes", "one mesh"])
@pytest.mark.parametrize(
    ("radius", "wall"), [(0.03, 5e-7), (0.002, 5e-8), (0.5, 1e-7), (0.03, 1e-5)]
)
def test_a_bubble_has_four_surfaces_and_bends_no_ray(form, radius, wall):
    center = np.array([0.3, -0.7, 1.1])
    others = [ca.Object(ca.Sphere((2, k, 0), radius / 2), ca.Diffuse(1)) for k in range(2)]
    scene = ca.Scene(bubble(form, center, radius, wall), others, SKY)
    offsets = np.random.default_rng(0).uniform(-0.1, 0.1, (100, 3)) * radius
    rays = ca.trace(scene, center + offsets + (0, 0, 1), (0, 0, -1))
    assert_value(rays.throughput, (1 - fresnel(1, 1.33)) ** 4, 1e-3)
    assert_value(rays.direction[:, 2], -1, 1e-5)
    camera = ca.Camera.orthographic(
        np.add(center, (0.2, 0.1, 1)), center, 2 * radius, width=16, height=16
    )
    assert_everywhere(render(scene, camera), 1, 0.003)


@pytest.mark.parametrize("make", [ca.Box, box_mesh])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_film_thinner_than_rounding_has_two_surfaces(make, seed):
    turn = Rotation.random(None, np.random.default_rng(seed)).as_rotvec(degrees=True)
    film = make((0, 0, 0), (1, 1, 1e-8)).rotate(turn, np.linalg.norm(turn))
    normal = Rotation.from_rotvec(turn, degrees=True).apply((0, 0, 1))
    origins, directions = rays_at_the_origin(np.random.default_rng(seed), 200, 0.05, 1)
    steep = np.abs(directions @ normal) > 0.3
    rays = ca.trace(ca.Scene(ca.Object(film, ca.Glass(1.5))), origins[steep], directions[steep])
    assert_value(rays.throughput, (1 - fresnel(np.abs(directions[steep] @ normal), 1.5)) ** 2, 1e-3)


def test_a_shell_too_thin_to_march_conserves_radiance():
    shell = ca.sdf.sphere(1).shell(1e-7)
    frame = render(ca.Scene(ca.Object(shell, ca.Glass(1.5)), SKY), looking_down(1.2))
    assert_everywhere(frame, 1, 0.003)


LAYERS = {
    "boxes": ca.Box,
    "meshes": box_mesh,
    "soups": lambda center, size: box_mesh(center, size, as_soup=True),
    "scaled meshes": lambda center, size: (
        box_mesh((0, 0, 0), (1, 1, 1)).scale(size).translate(center)
    ),
}


@pytest.mark.parametrize("form", LAYERS)
@pytest.mark.parametrize(("width", "thickness"), [(1000, 1e-4), (1, 1e-6)])
def test_thin_wide_layers_keep_their_thickness(form, width, thickness):
    indices = [1.5, 1.2, 1.9, 1.4]
    layers = [
        ca.Object(
            LAYERS[form]((0, 0, -(k + 0.5) * thickness), (width, width, thickness)),
            ca.Glass(n, absorption=0.1 * k / thickness),
        )
        for k, n in enumerate(indices)
    ]
    ray = ca.trace(ca.Scene(layers), (width / 7, width / 5, thickness), (0, 0, -1))
    crossings = [1 - fresnel(1, b / a) for a, b in itertools.pairwise([1, *indices, 1])]
    assert_value(ray.throughput, np.prod(crossings) * np.exp(-0.6), 1e-3)
    assert_value(ray.optical_length, (1 + sum(indices)) * thickness, 1e-3)


@pytest.mark.parametrize("thickness", [1e-3, 1e-4])
def test_a_film_on_deep_water_absorbs_by_its_own_thickness(thickness):
    film = ca.Glass(1.333, absorption=1 / thickness)
    scene = ca.Scene(
        ca.Object(ca.Box((0, 0, -1), (4, 4, 2)), ca.Glass(1.333)),
        ca.Object(ca.Box((0, 0, thickness / 2), (4, 4, thickness)), film),
    )
    ray = ca.trace(scene, (0.3, 0.2, thickness + 1e-3), (0, 0, -1))
    precision = 1e-6 * 2  # m: as documented, for water whose farthest part is 2 m away
    assert_value(-np.log(ray.throughput / (1 - fresnel(1, 1.333)) ** 2), 1, precision / thickness)


def test_the_sun_shines_through_many_layers():
    layers = [
        ca.Object(ca.Box((0, 0, 0.005 + 0.01 * k), (500, 500, 0.01)), ca.Glass(1 + 1e-6 * k))
        for k in range(60)
    ]
    scene = ca.Scene(layers, floor(0.5, 0), ca.Sun((0, 1, -1), 2**0.5 * np.pi))
    assert_value(render(scene, looking_down(1, size=8), spp=128).rgb[..., 1].mean(), 0.5)


def test_instanced_layers_are_dilated_by_their_own_thickness():
    """Enough faces that the copies share one mesh."""
    slab = trimesh.creation.box((1000, 1000, 1e-3))
    slab = ca.Mesh(*trimesh.remesh.subdivide_to_size(slab.vertices, slab.faces, 30))
    layers = [ca.Object(slab.translate((0, 0, -1e-3 * k)), ca.Glass(1.5)) for k in range(12)]
    ray = ca.trace(ca.Scene(layers), (101, 203, 1.5e-3), (0, 0, -1))
    assert_value([ray.optical_length, ray.throughput], [1e-3 + 1.5 * 12e-3, 0.96**2], 1e-3)


@pytest.mark.parametrize(("count", "top", "angle_deg"), [(300, 1, 0.35), (1000, 1.333, 0.2)])
def test_a_mirage_returns_a_ray_at_its_own_angle(count, top, angle_deg):
    """The index falls by 6e-5 a metre, so between layers it changes by about its rounding error."""
    step, slope = 0.5 / count, np.tan(np.radians(angle_deg))
    layers = [
        ca.Object(
            ca.Box((0, 0, -(k + 0.5) * step), (2000, 2, step)), ca.Glass(top - 6e-5 * k * step)
        )
        for k in range(count)
    ]
    above = ca.Object(ca.Box((0, 0, 1), (2000, 2, 2)), ca.Glass(top))
    wall = ca.Object(ca.Rectangle((0, 0, 0), 4, normal=(1, 0, 0)), ca.Diffuse(1))
    ray = ca.trace(
        ca.Scene(layers, above, wall), (-280, 0, 0.05), (1, 0, -slope), max_vertices=4 * count
    )
    assert_value(ray.direction[2] / ray.direction[0], slope, 0.002)
    assert_value(-ray.vertices[:, 2].min(), top * (1 - np.cos(np.arctan(slope))) / 6e-5, 0.02)
