"""Fields as functions: their values, gradients, bounds and meshes."""

import copy
import itertools
import pickle
import sys

import numpy as np
import pytest
from hypothesis import given
from models import MODELS, trees
from scipy import interpolate, spatial

import caustica as ca
from caustica import sdf
from caustica.geometry.mesh import area_vectors
from caustica.sdf import _splines, x, y, z
from caustica.sdf._tape_evaluator import TapeEvaluator

pytestmark = pytest.mark.physics

POINTS = np.random.default_rng(0).uniform(-1.5, 1.5, (2000, 3))
X, Y, Z = POINTS.T
R = np.hypot(X, Y)
BALL = sdf.sphere(0.5)


def polyline_distance(u, v, corners):
    """The distance from each point (u, v) to a polyline."""
    p, nearest = np.stack([u, v], axis=-1), np.inf
    for a, b in itertools.pairwise(np.array(corners, float)):
        t = np.clip((p - a) @ (b - a) / ((b - a) @ (b - a)), 0, 1)
        nearest = np.minimum(nearest, np.linalg.norm(p - a - t[:, None] * (b - a), axis=1))
    return nearest


def box_distance(points, half):
    outside = np.linalg.norm(points - np.clip(points, np.negative(half), half), axis=-1)
    return np.where(outside > 0, outside, (np.abs(points) - half).max(axis=-1))


def sphere_distance(center=0, radius=0.5):
    return np.linalg.norm(POINTS - center, axis=-1) - radius


def rotated_about_z(angle):
    c, s = np.cos(angle), np.sin(angle)
    return np.stack([c * X + s * Y, c * Y - s * X, Z], axis=-1)


CYLINDER = polyline_distance(R, Z, [(0, 1), (0.6, 1), (0.6, -1), (0, -1)]) * np.where(
    (R < 0.6) & (abs(Z) < 1), -1, 1
)
CONE = polyline_distance(R, Z, [(0, 1), (1, -1), (0, -1)]) * np.where(
    (Z > -1) & (2 * R < 1 - Z), -1, 1
)
TORUS = np.hypot(R - 1, Z) - 0.3
VALUES = {
    "sphere": (BALL, sphere_distance()),
    "box": (sdf.box((1, 2, 0.6)), box_distance(POINTS, (0.5, 1, 0.3))),
    "rounded box": (sdf.rounded_box(2, 0.3), box_distance(POINTS, 0.7) - 0.3),
    "cylinder": (sdf.cylinder(0.6, 2), CYLINDER),
    "capsule": (sdf.capsule(0.3, 1), polyline_distance(R, Z, [(0, -0.5), (0, 0.5)]) - 0.3),
    "cone": (sdf.cone(1, 2), CONE),
    "torus": (sdf.torus(1, 0.3), TORUS),
    "plane": (sdf.plane((0, 3, 4)), 0.6 * Y + 0.8 * Z),
    "moved": (
        BALL.scale(2).translate((1, 0, 0)).rotate((0, 0, 1), 90),
        sphere_distance((0, 1, 0), 1),
    ),
    "union": (BALL | sdf.torus(1, 0.3), np.minimum(sphere_distance(), TORUS)),
    "intersection": (BALL & sdf.plane(), np.maximum(sphere_distance(), Z)),
    "difference": (sdf.cone(1, 2) - BALL, np.maximum(CONE, -sphere_distance())),
    "round": (sdf.cone(1, 2).round(0.1), CONE - 0.1),
    "shell": (BALL.shell(0.1), abs(sphere_distance()) - 0.05),
    "elongate": (BALL.elongate((0, 0, 1)), polyline_distance(R, Z, [(0, -0.5), (0, 0.5)]) - 0.5),
    "mirror": (BALL.translate((1, 0, 0)).mirror("x"), sphere_distance(np.sign(POINTS) * (1, 0, 0))),
    "extrude": (sdf.sphere(0.6).extrude(2), CYLINDER),
    "revolve": (sdf.sphere(0.3).revolve(1), TORUS),
    "twist": (
        sdf.box((1, 0.4, 2)).twist(90),
        box_distance(rotated_about_z(Z * np.pi / 2), (0.5, 0.2, 1)),
    ),
    "bend": (
        sdf.plane((0, 0, -1)).bend(np.degrees(1)),
        np.linalg.norm(POINTS[:, ::2] - (0, 1), axis=1) - 1,
    ),
    "sine": (
        BALL.displace_sine(0.1, np.pi),
        sphere_distance() - 0.1 * np.sin(2 * POINTS).prod(axis=1),
    ),
    "repeat": (sdf.sphere(0.2).repeat(0.7), sphere_distance(0.7 * np.round(POINTS / 0.7), 0.2)),
    "formula": (
        sdf.formula(np.sin(3 * x) * sdf.exp(y) - sdf.log(2 + z) / (1 + x**2) + sdf.atan2(y, x)),
        np.sin(3 * X) * np.exp(Y) - np.log(2 + Z) / (1 + X**2) + np.arctan2(Y, X),
    ),
    "more formula": (
        sdf.formula(sdf.tanh(x) + sdf.tan(y / 2) + sdf.sqrt(abs(z)) * sdf.clamp(x, 0, 1) + y % 0.7),
        np.tanh(X) + np.tan(Y / 2) + np.sqrt(abs(Z)) * np.clip(X, 0, 1) + Y % 0.7,
    ),
}


@pytest.mark.core
@pytest.mark.parametrize("name", VALUES)
def test_values(name):
    field, expected = VALUES[name]
    np.testing.assert_allclose(field(POINTS), expected, atol=1e-5)


def test_smooth_minimum_is_a_quarter_width_below_equal_operands():
    a, b = BALL.translate((-0.6, 0, 0)), BALL.translate((0.6, 0, 0))
    middle, side = (0, 0.3, 0), (1, 0.3, 0)
    assert sdf.union(a, b, smooth=0.4)(middle) == pytest.approx(a(middle) - 0.1)
    assert sdf.intersection(a, b, smooth=0.4)(middle) == pytest.approx(a(middle) + 0.1)
    assert sdf.difference(a, b, smooth=0.4)(side) == pytest.approx(a(side))
    assert sdf.union(a, b, smooth=0.4)(side) == pytest.approx(b(side))


def test_menger_sponge_matches_its_base_three_definition():
    points = POINTS / 3
    digits = [np.floor((points + 0.5) * 3**level) % 3 for level in (1, 2, 3)]
    expected = np.all([(d == 1).sum(axis=1) < 2 for d in digits], axis=0)
    assert ((sdf.menger(1, 3)(points) < 0) == expected).all()


@pytest.mark.parametrize("power", [3, 8])
def test_mandelbulb_contains_the_orbits_that_do_not_escape(power):
    w = POINTS = np.random.default_rng(1).uniform(-1.2, 1.2, (5000, 3))
    for _ in range(4):
        r = np.minimum(np.linalg.norm(w, axis=1), 100)
        theta = power * np.arctan2(np.hypot(w[:, 0], w[:, 1]), w[:, 2])
        phi = power * np.arctan2(w[:, 1], w[:, 0])
        unit = np.stack([np.sin(theta) * np.cos(phi), np.sin(theta) * np.sin(phi), np.cos(theta)])
        w = POINTS + (r**power * unit).T
    r, inside = np.linalg.norm(w, axis=1), sdf.mandelbulb(power, 4)(POINTS) < 0
    assert inside[r < 1].all()
    assert not inside[r > 2.1].any()


def test_gyroid_lies_on_schoens_surface():
    level = (np.sin(POINTS * 4) * np.cos(np.roll(POINTS, -1, axis=1) * 4)).sum(axis=1)
    inside = sdf.gyroid(np.pi / 2, 0.1)(POINTS) < 0
    assert abs(level[inside]).max() < abs(level[~inside]).min()
    area = 3.091  # in a unit cell
    assert inside.mean() == pytest.approx(area * 0.1 / (np.pi / 2), rel=0.1)


@pytest.mark.core
def test_grid_interpolates_its_samples():
    axes = [np.linspace(-s / 2, s / 2, n) for s, n in [(2, 21), (3, 24), (2.5, 30)]]
    nodes = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    values = ((nodes - (0.2, 0, 0.1)) ** 2).sum(axis=-1) - 0.5
    field, near = sdf.grid(values, (2, 3, 2.5)), POINTS / 2
    inner = (slice(3, -3),) * 3
    is_near = values[inner] < 0.1
    np.testing.assert_allclose(field(nodes[inner])[is_near], values[inner][is_near], atol=1e-4)
    expected = interpolate.RegularGridInterpolator(axes, values, "cubic")(near)
    np.testing.assert_allclose(field(near)[expected < 0.1], expected[expected < 0.1], atol=1e-3)
    assert (field(POINTS + 5) > 0).all()


def test_noise_obeys_its_slope_and_curvature_bounds():
    spline, rng = _splines.noise(), np.random.default_rng(3)
    points, steps = rng.uniform(-50, 50, (200_000, 3)), rng.normal(0, 0.02, (200_000, 3))
    field = sdf.formula(sdf.noise(1))
    gradients = field.gradient(points)
    curvatures = ((field.gradient(points + steps) - gradients) * steps).sum(axis=1) / (
        steps**2
    ).sum(axis=1)
    assert np.linalg.norm(gradients, axis=1).max() < spline.slope
    assert abs(curvatures).max() < spline.curvature


def test_noise_is_seeded_and_bounded():
    points = np.random.default_rng(2).uniform(-50, 50, (200_000, 3))
    one, same, other = (sdf.formula(sdf.noise(1, seed=seed)) for seed in (1, 1, 2))
    assert (one(points) == same(points)).all()
    assert abs(np.corrcoef(one(points), other(points))[0, 1]) < 0.02
    assert 0.5 < abs(one(points)).max() <= 1
    assert abs(one(points).mean()) < 0.01


@pytest.mark.parametrize("count", [(4, 3, 2), None])
def test_copies_that_overhang_their_cells_are_not_clipped(count):
    bar = sdf.box((1.3, 0.1, 0.2))
    angle = 25 * x + 40 * y
    field = bar.repeat(
        0.5, count, rotation_deg=angle, offset=(0.1 * sdf.sin(z), 0, 0), scale=1 + 0.2 * sdf.cos(x)
    )
    indices = np.array(list(np.ndindex(count or (13, 13, 13)))) - (0 if count else 6)
    expected = np.inf
    for i, j, k in indices:
        center = 0.5 * np.subtract((i, j, k), np.subtract(count or 1, 1) / 2)
        center[0] += 0.1 * np.sin(k)
        inverse = spatial.transform.Rotation.from_euler("z", -25 * i - 40 * j, degrees=True)
        half = np.multiply((0.65, 0.05, 0.1), 1 + 0.2 * np.cos(i))
        expected = np.minimum(expected, box_distance(inverse.apply(POINTS - center), half))
    np.testing.assert_allclose(
        np.minimum(field(POINTS), 0.02), np.minimum(expected, 0.02), atol=1e-5
    )


@pytest.mark.core
@pytest.mark.parametrize("name", MODELS)
def test_gradients_match_finite_differences(name):
    field, points, h = MODELS[name], POINTS[:500] / 2, 5e-4
    differences = np.stack(
        [field(points + h * e) - field(points - h * e) for e in np.eye(3)], -1
    ) / (2 * h)
    gradients = field.gradient(points)
    errors = np.linalg.norm(gradients - differences, axis=1)
    assert np.isfinite(gradients).all()
    assert (errors < 0.01 * (np.linalg.norm(gradients, axis=1) + 1)).mean() > 0.9  # not on creases


@pytest.mark.core
@given(trees())
def test_pruned_tapes_equal_the_full_one(field):
    space = field._space
    if space.bounds is None:
        assert (field(POINTS) > -1e-6).all()
        return
    tape = field._tape({})
    points = space.center + np.tile(POINTS / 1.5, (5, 1)) * space.half
    full, pruned = (
        TapeEvaluator(tape, space.center),
        TapeEvaluator(tape, space.center, **space.octree_columns),
    )
    for _ in range(3):  # Newton steps take most of the points to the surface
        value, gradient = np.split(full.duals(points), [1], axis=1)
        step = value * gradient / ((gradient**2).sum(axis=1, keepdims=True) + 1e-3)
        points[2000:] = np.clip(points - 0.9 * step, *(space.center + space.bounds))[2000:]
    expected, values = full.values(points), pruned.values(points)
    is_near = abs(expected) < space.band
    np.testing.assert_allclose(values[is_near], expected[is_near], atol=1e-6)
    assert (np.sign(values) == np.sign(expected))[abs(expected) > 1e-6].all()


@given(trees())
def test_bounds_contain_the_interior(field):
    inside = 2 * POINTS[field(2 * POINTS) < 0]
    low, high = field.bounds
    assert ((inside >= low - 1e-5) & (inside <= high + 1e-5)).all()


def test_bounds_of_formulas_are_found():
    np.testing.assert_allclose(
        sdf.formula((x - 30) ** 2 + 4 * y**2 + z**4 - 1).bounds,
        [(29, -0.5, -1), (31, 0.5, 1)],
        atol=0.125,
    )
    assert sdf.plane().bounds.tolist() == [[-np.inf] * 3, [np.inf, np.inf, 0]]
    assert np.isnan(sdf.formula(x * x + 1).bounds).all()


@pytest.mark.parametrize(
    ("field", "volume", "area"),
    [
        (sdf.sphere(2).translate((100, 0, 0)), 32 / 3 * np.pi, 16 * np.pi),
        (sdf.torus(1, 0.3), 2 * np.pi**2 * 0.09, 4 * np.pi**2 * 0.3),
        (sdf.box((1, 2, 3)).rotate((1, 2, 3), 30), 6, 22),
        (sdf.box(1) - sdf.cylinder(0.3, 1), 1 - 0.09 * np.pi, 6 + 0.42 * np.pi),
    ],
)
def test_a_mesh_is_closed_and_lies_on_the_surface(field, volume, area):
    mesh = field.to_mesh(40)
    corners = mesh.vertices[mesh.faces].astype(float) - mesh.vertices.mean(axis=0)
    assert np.linalg.det(corners).sum() / 6 == pytest.approx(volume, rel=0.01)
    areas = np.linalg.norm(area_vectors(mesh.vertices, mesh.faces), axis=1)
    assert areas.sum() == pytest.approx(area, rel=0.01)
    assert abs(field(mesh.vertices)).max() < 1e-3
    welded = np.unique(mesh.vertices, axis=0, return_inverse=True)[1].ravel()[mesh.faces]
    edges = np.stack([welded, np.roll(welded, 1, axis=1)], axis=-1).reshape(-1, 2)
    assert sorted(edges.tolist()) == sorted(edges[:, ::-1].tolist())


def test_fields_are_values():
    def make(radius):
        return sdf.union(sdf.sphere(radius), sdf.formula(x * y - 1) & sdf.box(1), smooth=0.1).twist(
            9
        )

    assert make(1) == make(1) != make(2)
    assert hash(make(1)) == hash(make(1))
    for field in MODELS.values():
        assert pickle.loads(pickle.dumps(field)) == field == copy.deepcopy(field)
    with pytest.raises(AttributeError):
        BALL.radius = 2


@pytest.mark.parametrize("flipped", [False, True])
def test_a_tree_ten_thousand_deep_needs_no_recursion(flipped):
    assert sys.getrecursionlimit() < 10_000
    field = small = sdf.sphere(0.4)
    for i in range(1, 10_000):
        part = small.translate((i % 100, i // 100, 0))
        field = part | field if flipped else field | part
    again = pickle.loads(pickle.dumps(field))
    assert again == field
    assert "10,000 parts" in repr(field)
    scene = ca.Scene(ca.Object(again, ca.Diffuse(0)), ca.Environment(1))
    camera = ca.Camera.orthographic((49.5, 49.5, 5), (49.5, 49.5, 0), 100, width=64, height=64)
    assert ca.render(scene, camera, spp=16).rgb.mean() == pytest.approx(1 - 0.16 * np.pi, rel=0.01)


def test_a_tree_past_the_limit_is_refused_at_once():
    def doubled(field, times):
        for _ in range(times):
            field = field | field.translate((1, 0, 0))

    with pytest.raises(ValueError, match="may have 200,000 parts"):
        doubled(BALL, 60)
    with pytest.raises(ValueError, match="instructions"):
        BALL.repeat(0.001)


@pytest.mark.parametrize("formula", [sdf.sqrt(x) - 1, sdf.log(x * y), (x - 1) ** 0.5])
def test_a_formula_that_gives_nan_raises(formula):
    field = sdf.formula(formula) & sdf.box(4)
    with pytest.raises(ValueError, match="NaN at"):
        field(POINTS)
    with pytest.raises(ValueError, match="NaN"):
        ca.intersect(ca.Scene(ca.Object(field, ca.Diffuse(1))), 3 * POINTS, -POINTS)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: sdf.sphere(-1), ValueError, "radius"),
        (lambda: sdf.box((1, 2)), ValueError, "size"),
        (lambda: sdf.rounded_box(1, 0.6), ValueError, "radius"),
        (lambda: sdf.grid(np.ones((3, 3)), 1), ValueError, "3-D"),
        (lambda: sdf.grid(np.ones((3, 3, 3), bool), 1), ValueError, "mask"),
        (lambda: sdf.grid(-np.pad(np.ones((1, 1, 1)), 2), 1), ValueError, "zeros"),
        (lambda: sdf.grid(np.full((3, 3, 3), np.nan), 1), ValueError, "values"),
        (lambda: sdf.formula(lambda p: 0), TypeError, "expression"),
        (lambda: BALL | ca.Sphere((0, 0, 0), 1), TypeError, "caustica.sdf"),
        (lambda: BALL | x, TypeError, "sdf.formula"),
        (lambda: sdf.union([]), ValueError, "empty"),
        (lambda: x if x > 0 else y, TypeError, "sdf."),
        (lambda: BALL.mirror("w"), ValueError, "axes"),
        (lambda: BALL.repeat(0), ValueError, "spacing"),
        (lambda: BALL.repeat(2, scale=x), ValueError, "scale"),
        (lambda: sdf.plane().repeat(1), ValueError, "infinite along"),
        (lambda: sdf.plane().to_mesh(), ValueError, "infinite"),
        (lambda: BALL.marched("spheres"), ValueError, "sphere"),
        (lambda: BALL.marched(proxy=sdf.box(0.8).to_mesh(4)), ValueError, "cuts into"),
        (
            lambda: (BALL | BALL.translate((3, 0, 0))).marched(proxy=sdf.box(2).to_mesh(4)),
            ValueError,
            "enclose",
        ),
        (lambda: BALL([1, 2]), ValueError, "points"),
    ],
)
def test_bad_input_names_its_cause(make, error, message):
    with pytest.raises(error, match=message):
        make()
