"""`trace` and `Lens`, against formulas and a float64 ray trace."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize
from theory import assert_value, fresnel

import caustica as ca
from caustica.spectra.catalogue import metal_ior

pytestmark = [pytest.mark.core, pytest.mark.physics]


def degrees_between(a, b):
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b), axis=-1), np.sum(a * b, axis=-1)))


def assert_angle(measured, expected):
    assert_value(measured, expected, 1e-3 / np.max(expected))


@pytest.mark.parametrize(("nm", "expected"), [(486.13, 39.141), (587.56, 38.654), (656.27, 38.438)])
def test_a_prisms_deviation(nm, expected):
    prism = ca.Scene(ca.Object(ca.Prism((0, 0, 0), 0.1, 0.1), ca.Glass("N-BK7")))
    direction = np.array(
        [np.cos(np.radians(20)), np.sin(np.radians(20)), 0]
    )  # 50° to the face's normal
    traced = ca.trace(prism, np.array([-0.025, 0.0144, 0]) - direction, direction, nm)
    assert_angle(degrees_between(traced.direction, direction), expected)


def test_every_ray_has_its_own_wavelength():
    nm = np.random.default_rng(0).uniform(320, 2400, 3000)
    tint = ca.Spectrum([300, 2500], [0, 2.2])
    slab = ca.Scene(ca.Object(ca.Box((0, 0, 0), (99, 99, 1)), ca.Glass("N-BK7", absorption=tint)))
    traced, n = ca.trace(slab, (0, 0, 1), (0.8, 0, -0.6), nm), ca.optics.ior("N-BK7", nm)
    inside = 1 / np.sqrt(1 - (0.8 / n) ** 2)
    np.testing.assert_allclose(traced.optical_length, 0.5 / 0.6 + n * inside, rtol=1e-5)
    np.testing.assert_allclose(traced.length, 0.5 / 0.6 + inside, rtol=1e-5)
    transmitted = (1 - fresnel(0.6, n)) ** 2 * np.exp(-(nm - 300) / 1000 * inside)
    np.testing.assert_allclose(traced.throughput, transmitted, rtol=1e-4)


@pytest.mark.parametrize(("nm", "millimetres"), [(587.56, 96.75), (385, 93.81)])
def test_a_plano_convex_lens_focal_length(nm, millimetres):
    lens = ca.Object(ca.Lens((0, 0, 0), 0.05, np.inf, 0.005, 0.025), ca.Glass("N-BK7"))
    x, _, z = ca.trace(ca.Scene(lens), (1e-4, 0, -1), (0, 0, 1), nm).direction
    assert_value(-0.1 * z / x, millimetres, 1e-4)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-3, 0), (1e3, 0), (1, 5400)])
def test_a_slab_shifts_a_ray(scale, offset):
    slab = ca.Object(ca.Box((offset, offset, offset), np.multiply((9, 9, 1), scale)), ca.Glass(1.5))
    origin, direction = np.multiply((-2, 0, 2), scale) + offset, np.array([1, 0, -1]) / 2**0.5
    traced = ca.trace(ca.Scene(slab), origin, direction)
    refracted = np.arcsin(0.5**0.5 / 1.5)
    shift = np.linalg.norm(np.cross(traced.position - origin, direction)) / scale
    assert_value(shift, np.sin(np.pi / 4 - refracted) / np.cos(refracted), 1e-4)
    assert degrees_between(traced.direction, direction) < 1e-3


@pytest.mark.parametrize(("n", "reflections"), [(1.333, 1), (1.333, 2), (1.5, 1)])
def test_rainbows(n, reflections):
    drop, heights = (
        ca.Scene(ca.Object(ca.Sphere((0, 0, 0), 1), ca.Glass(n))),
        np.linspace(0.7, 0.99, 20_001),
    )
    traced = ca.trace(
        drop,
        np.outer(heights, (0, 0, 1)) - (3, 0, 0),
        (1, 0, 0),
        events="T" + "r" * reflections + "T",
    )
    angles = degrees_between(traced.direction, np.array([-1.0, 0, 0]))
    cosine = np.sqrt((n * n - 1) / (reflections * (reflections + 2)))
    i, r = np.arccos(cosine), np.arcsin(np.sqrt(1 - cosine**2) / n)
    deviation = np.degrees(2 * (i - r) + reflections * (np.pi - 2 * r))
    assert_angle(angles.max() if reflections == 1 else angles.min(), abs(180 - deviation))
    reflectance = fresnel(np.sqrt(1 - heights**2), n)
    np.testing.assert_allclose(
        traced.throughput, (1 - reflectance) ** 2 * reflectance**reflections, rtol=1e-4
    )


@pytest.mark.parametrize("water", ["box", "Water"])
def test_glass_against_water_is_one_interface(water):
    below = (
        ca.Object(ca.Box((0, 0, -1), (9, 9, 2)), ca.Glass(1.333))
        if water == "box"
        else ca.Water(ior=1.333, absorption=0)
    )
    floor = ca.Object(ca.Rectangle((0, 0, -1), 9), ca.Diffuse(1))
    scene = ca.Scene(ca.Object(ca.Box((0, 0, 1), (9, 9, 2)), ca.Glass(1.5)), below, floor)
    traced = ca.trace(scene, (0, 0, 1), [(0.5, 0, -(0.75**0.5)), (0, 0, -1)])
    assert traced.count.tolist() == [3, 3]
    assert_angle(np.degrees(np.arcsin(traced.direction[0, 0])), 34.239)
    assert_value(1 - traced.throughput[1], (0.167 / 2.833) ** 2, 1e-4)


def test_a_thin_shell_of_glass_hides_nothing():
    scene = ca.Scene(
        ca.Object(ca.Sphere((0, 0, 0), 1), ca.Diffuse(1)),
        ca.Object(ca.Sphere((0, 0, 0), 1 + 4e-5), ca.Glass(1.5)),
    )
    direction, lateral = np.random.default_rng(0).normal(size=(2, 100_000, 3))
    direction /= np.linalg.norm(direction, axis=1, keepdims=True)
    lateral = np.cross(direction, lateral)
    lateral *= np.linspace(0, 0.99999, len(direction))[:, None] ** 0.5 / np.linalg.norm(
        lateral, axis=1, keepdims=True
    )
    traced = ca.trace(scene, lateral - 3 * direction, direction)
    assert (traced.object == 0).all() and (traced.count == 3).all()


def test_a_mirror_ring_makes_a_nephroid():
    ring = ca.Object(ca.Cylinder((0, 0, -1), (0, 0, 1), 2, caps=False), ca.Mirror(0.9))
    angle = np.linspace(-1.2, 1.2, 240)
    traced = ca.trace(
        ca.Scene(ring), np.outer(2 * np.sin(angle), (0, 1, 0)), (1, 0, 0), max_vertices=2
    )
    curve = 0.5 * (3 * np.exp(1j * angle) - np.exp(3j * angle))  # its cusp is at R / 2
    start, direction = (a[:, 1, 0] + 1j * a[:, 1, 1] for a in (traced.vertices, traced.directions))
    np.testing.assert_allclose(start + direction * np.cos(angle), curve, atol=1e-4)
    assert traced.trapped.all()
    np.testing.assert_allclose(traced.throughput, 0.9, rtol=1e-6)


def test_a_metal_reflects_by_fresnel():
    scene = ca.Scene(ca.Object(ca.Rectangle((0, 0, 0), 9), ca.Metal("gold")))
    n, k = metal_ior("gold", [450, 1064])
    traced = ca.trace(scene, (0, 0, 1), (0.8, 0, -0.6), [450, 1064])
    np.testing.assert_allclose(traced.throughput, fresnel(0.6, n + 1j * k), rtol=1e-4)


def through_surfaces(point, direction, surfaces):
    """In float64. A surface is its vertex, radius and conic constant, and the index after it."""
    n, optical = 1, 0
    for vertex, radius, conic, after in surfaces:

        def above(t, p=point, d=direction, vertex=vertex, c=1 / radius, conic=conic):
            x, y, z = p + t * d
            return (
                z
                - vertex
                - c * (x * x + y * y) / (1 + np.sqrt(1 - (1 + conic) * c * c * (x * x + y * y)))
            )

        t = optimize.newton(above, (vertex - point[2]) / direction[2], tol=1e-13)
        point, optical = point + t * direction, optical + n * t
        normal = np.array(
            [-point[0] / radius, -point[1] / radius, 1 - (1 + conic) * (point[2] - vertex) / radius]
        )
        normal /= np.linalg.norm(normal)
        tangential = (direction - (direction @ normal) * normal) * n / after
        direction, n = tangential + np.sqrt(1 - tangential @ tangential) * normal, after
    return point, direction, optical


@pytest.mark.parametrize("conics", [(0, 0, 0), (-0.6, 1.5, -4)])
@pytest.mark.parametrize("tilt_deg", [0, 37])
def test_a_cemented_doublet_agrees_with_a_float64_trace(conics, tilt_deg):
    radii, rng = (0.0628, -0.0457, -0.1282), np.random.default_rng(1)
    crown = ca.Lens((0, 0, 0.002), *radii[:2], 0.004, 0.0254, (0, 0, 1), *conics[:2])
    flint = ca.Lens((0, 0, 0.00525), *radii[1:], 0.0025, 0.0254, (0, 0, 1), *conics[1:])
    scene = ca.Scene(
        ca.Object(s.rotate((1, 0, 0), tilt_deg), ca.Glass(g))
        for s, g in ((crown, "N-BK7"), (flint, "F2"))
    )
    c, s = np.cos(np.radians(tilt_deg)), np.sin(np.radians(tilt_deg))
    rotation = np.array([[1, 0, 0], [0, c, s], [0, -s, c]])
    origins, nm = (
        rng.uniform(-1, 1, (200, 3)) * (0.007, 0.007, 0) - (0, 0, 0.01),
        rng.uniform(400, 900, 200),
    )
    directions = rng.uniform(-0.08, 0.08, (200, 3)) + np.array([0, 0, 1])
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    traced = ca.trace(scene, origins @ rotation, directions @ rotation, nm)
    assert (traced.count == 4).all()
    for i in range(200):
        indices = ca.optics.ior("N-BK7", nm[i]), ca.optics.ior("F2", nm[i]), 1
        point, direction, optical = through_surfaces(
            origins[i], directions[i], zip((0, 0.004, 0.0065), radii, conics, indices, strict=True)
        )
        assert degrees_between(traced.direction[i], direction @ rotation) < 1e-3
        np.testing.assert_allclose(traced.position[i], point @ rotation, atol=1e-6)
        assert traced.optical_length[i] == pytest.approx(optical, rel=1e-4)


def test_a_hyperbolic_face_has_no_spherical_aberration():
    lens = ca.Lens((0, 0, 0), None, -0.02, 0.012, 0.04, conic2=-(1.5**2))
    origins = np.outer(np.linspace(0.001, 0.0199, 50), (1, 0, 0)) - (0, 0, 1)
    traced = ca.trace(ca.Scene(ca.Object(lens, ca.Glass(1.5))), origins, (0, 0, 1))
    to_focus = -traced.position[:, 0] / traced.direction[:, 0]
    np.testing.assert_allclose(
        traced.position[:, 2] + to_focus * traced.direction[:, 2], 0.046, rtol=1e-5
    )
    assert np.ptp(traced.optical_length + to_focus) < 1e-7


LENSES = [
    ca.Lens((0, 0, 0), 1, -1, 2, 2),
    ca.Lens((0, 0, 0), -1.5, 2, 0.1, 2, (1, 2, 3)),
    ca.Lens((0, 0, 0), 1.2, 1.6, 0.5, 2, conic1=-1, conic2=-3),
    ca.Lens((0, 0, 0), None, None, 0.01, 2),
]


@pytest.mark.parametrize("lens", LENSES, ids=["ball", "concave", "meniscus", "window"])
@given(st.integers(0, 2**32))
def test_a_lens_is_closed(lens, seed):
    rng, scene = np.random.default_rng(seed), ca.Scene(ca.Object(lens, ca.Glass(1.5)))
    directions = rng.normal(size=(500, 3))
    leaving = ca.intersect(scene, (0, 0, 0), directions)
    assert ((leaving.normal * directions).sum(axis=1) > 0).all()
    entering = ca.intersect(
        scene, 50 * directions / np.linalg.norm(directions, axis=1, keepdims=True), -directions
    )
    assert (entering.t <= 50 - leaving.t + 1e-3).all()


def test_array_shapes_end_points_and_lazy_vertices():
    block = ca.Object(ca.Box((0, 0, 0), (2, 2, 1)), ca.Glass(1.5))
    scene = ca.Scene(block, ca.Object(ca.Rectangle((0, 0, -2), 4), ca.Diffuse(1)))
    traced = ca.trace(scene, [[(0, 0, 1)], [(9, 0, 1)]], (0, 0, -5), [400, 500, 600])
    assert traced.vertices.shape == traced.directions.shape == (2, 3, 4, 3)
    np.testing.assert_allclose(traced.vertices[0, 0, :, 2], [1, 0.5, -0.5, -2], atol=1e-6)
    assert np.isnan(traced.vertices[1, :, 1:]).all() and np.isnan(traced.directions[1, :, 1:]).all()
    np.testing.assert_allclose(traced.position[1, 0], (9, 0, 1))
    assert traced.object[:, 0].tolist() == [1, -1] and traced.throughput[1, 0] == 1
    assert ca.trace(scene, np.empty((0, 3)), (0, 0, 1)).vertices.shape == (0, 1, 3)
    assert ca.trace(scene, (0, 0, 1), (0, 0, -1)).directions.shape == (4, 3)


def test_total_reflection_is_followed_unless_transmission_is_demanded():
    scene = ca.Scene(ca.Object(ca.Box((0, 0, 0), (9, 9, 1)), ca.Glass(1.5)))
    guided = ca.trace(scene, (0, 0, 0), (2, 0, 1))
    assert guided.count == 4 and guided.position[0] == pytest.approx(4.5)
    assert ca.trace(scene, (0, 0, 0), (2, 0, 1), events="T").throughput == 0


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda s: ca.trace(s, (0, 0, 0), (0, 0, 1), events="TXT"), "events"),
        (lambda s: ca.trace(s, (0, 0, 0), (0, 0, 1), 0.55), "nanometres"),
        (lambda s: ca.trace(s, (0, 0, 0), (0, 0, 1), [500, 3000]), "N-BK7 has data for 300-2500"),
        (
            lambda s: ca.trace(s, np.zeros((4, 3)), (0, 0, 1), [500, 600]),
            "wavelength_nm.*broadcast",
        ),
        (lambda s: ca.Lens((0, 0, 0), 0.01, None, 0.02, 0.03), "only 0.02 across"),
        (lambda s: ca.Lens((0, 0, 0), 0.05, -0.05, 0.001, 0.03), "at least 0.0046"),
        (lambda s: ca.Lens((0, 0, 0), 0, 1, 1, 1), "r1 must not be 0"),
        (lambda s: ca.Object(LENSES[0], ca.Emitter(1)), "Lens"),
    ],
)
def test_mistakes_are_explained(build, message):
    with pytest.raises(ValueError, match=message):
        build(ca.Scene(ca.Object(LENSES[0], ca.Glass("N-BK7"))))


def test_traces_can_be_sent_to_another_process():
    ball = ca.Scene(ca.Object(ca.Sphere((0, 0, 0), 1), ca.Glass(1.5)))
    sent = pickle.loads(pickle.dumps(ca.trace(ball, (0, 0, 3), (0, 0, -1))))
    np.testing.assert_allclose(sent.vertices[:, 2], [3, 1, -1], atol=1e-5)
