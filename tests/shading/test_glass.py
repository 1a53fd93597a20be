"""Interfaces, nesting and absorption, against closed forms."""

import numpy as np
import pytest
from theory import (
    assert_everywhere,
    assert_same_image,
    assert_value,
    fresnel,
    icosphere,
    looking_down,
    render,
)

import caustica as ca

pytestmark = pytest.mark.physics

BALL, CUBE = ca.Sphere((0, 0, 0), 1), ca.Box((0, 0, 0), 1.4)
SKY = ca.Environment(1.0)
CLOSE_UP = ca.Camera((1, -4, 1.5), (0, 0, 0), fov_deg=26, width=24, height=24)
BUMPS = ca.NormalMap(np.random.default_rng(0).uniform((0.1, 0.1, 0.6), (0.9, 0.9, 1), (8, 8, 3)))
BOWL = ca.Cylinder((0, 0, -0.7), (0, 0, 0.7), 0.8, caps=False)

FURNACES = {
    "glass sphere": (BALL, ca.Glass()),
    "glass cube": (CUBE, ca.Glass()),
    "diamond cube": (CUBE, ca.Glass("diamond")),
    "glass cylinder": (ca.Cylinder((0, 0, -0.7), (0.2, 0, 0.7), 0.7), ca.Glass(1.7)),
    "flint prism": (ca.Prism((0, 0, 0), 1.5, 1.5), ca.Glass("N-SF11")),
    "glass ellipsoid": (BALL.scale((1, 0.3, -0.7)).rotate((1, 1, 0), 30), ca.Glass()),
    **{f"rough sphere {a}": (BALL, ca.Glass(1.5, a)) for a in (0.01, 0.1, 0.3, 1)},
    "rough dense cube": (CUBE, ca.Glass(2.4, 0.4)),
    "rough thin sphere": (BALL, ca.Glass(1.05, 0.4)),
    "smooth glass mesh": (icosphere(1), ca.Glass()),
    "smooth rough mesh": (icosphere(0), ca.Glass(1.5, 0.2)),
    "diffuse sphere": (BALL, ca.Diffuse(1)),
    "diffuse tube": (BOWL, ca.Diffuse(1)),
    "diffuse mesh": (icosphere(0), ca.Diffuse(1)),
    "bumpy diffuse": (BALL, ca.Diffuse(1, normal_map=BUMPS)),
    "bumpy glass": (CUBE, ca.Glass(normal_map=BUMPS)),
    "mirror mesh": (icosphere(0), ca.Mirror()),
    "rough mirror tube": (BOWL, ca.Mirror(1, 0.6)),
    **{f"plastic {a}": (BALL, ca.Plastic(1, a)) for a in (0, 0.1, 0.6)},
}


@pytest.mark.core
@pytest.mark.parametrize("name", FURNACES)
def test_white_furnace(name):
    spp = 4096 if name in ("diamond cube", "flint prism") else 256  # these have colour noise
    frame = render(ca.Scene(ca.Object(*FURNACES[name]), SKY), CLOSE_UP, spp=spp)
    assert_everywhere(frame, 1, 0.002)
    assert np.median(np.abs(frame.rgb - 1)) < 0.01
    assert frame.stats["photons"] == 0


def test_furnace_of_everything_touching():
    scene = ca.Scene(
        ca.Object(ca.Rectangle((0, 0, -0.7), 4), ca.Diffuse(1)),
        ca.Object(CUBE, ca.Glass(1.33)),
        ca.Object(ca.Sphere((0.4, 0, 0.4), 0.6), ca.Glass(1.8, 0.1), priority=1),
        ca.Object(ca.Box((0, -0.8, 0), (1.4, 0.2, 1.4)), ca.Glass(1.5)),
        ca.Object(ca.Sphere((-0.3, 0, 0), 0.2), ca.Glass(1)),
        SKY,
    )
    assert_value(render(scene, CLOSE_UP, spp=512).rgb.mean(axis=(0, 1)), 1, 0.005)


def slabs(ior, count=1, **options):
    """Seen against a lamp of radiance 1."""
    panes = [ca.Box((0, 0, 0.1 + 0.2 * i), (9, 9, 0.1)) for i in range(count)]
    lamp = ca.Object(ca.Rectangle((0, 0, -1), 9), ca.Emitter(1))
    scene = ca.Scene(lamp, (ca.Object(pane, ca.Glass(ior, **options)) for pane in panes))
    return render(scene, looking_down(1), spp=4096)


@pytest.mark.parametrize("count", [1, 10])
@pytest.mark.parametrize(("n", "ior"), [(1.5, 1.5), (2.4, 2.4), (1.5, ca.Cauchy(1.5, 1e-6))])
def test_slabs_transmit_stokes_share(n, ior, count):
    r = fresnel(1, n)
    assert_everywhere(slabs(ior, count), (1 - r) / (1 + (2 * count - 1) * r))


@pytest.mark.parametrize("absorption", [3.0, 20.0])
def test_absorbing_slab(absorption):
    r, t = fresnel(1, 1.5), np.exp(-0.1 * absorption)
    assert_everywhere(slabs(1.5, absorption=absorption), (1 - r) ** 2 * t / (1 - (r * t) ** 2))


def blocks(*parts, **options):
    floor = ca.Object(ca.Rectangle((0, 0, -0.5), 10), ca.Diffuse(ca.Checker(0.7, 0.3, 20)))
    scene = ca.Scene(floor, parts, ca.Sun((0.4, 0.3, -1), 2), ca.Environment(0.3))
    camera = ca.Camera((1.5, -3, 2), (0, 0, -0.2), fov_deg=30, width=32, height=32)
    return render(scene, camera, spp=512, **options)


def box_mesh(box):
    import trimesh

    cube = trimesh.creation.box(box.size)
    return ca.Mesh(cube.vertices, cube.faces).translate(box.center)


@pytest.mark.parametrize("turn", [0, 33])
@pytest.mark.parametrize("make", [lambda box: box, box_mesh], ids=["exact", "mesh"])
@pytest.mark.parametrize("overlap", [0, 0.2])
def test_two_halves_are_one_block(make, turn, overlap):
    glass = ca.Glass(1.5, absorption=0.5)

    def part(center, width):
        return ca.Object(make(ca.Box((center, 0, 0), (width, 1, 1))).rotate((0, 0, 1), turn), glass)

    halves = [part(side * (0.25 - overlap / 2), 0.5 + overlap) for side in (-1, 1)]
    assert_same_image(blocks(halves), blocks(part(0, 1), seed=1), count=2)


@pytest.mark.parametrize("make", [lambda box: box, box_mesh], ids=["exact", "mesh"])
@pytest.mark.parametrize(("first", "second"), [(1.5, 1.333), (1.2, 2.4)])
def test_touching_glasses_make_one_interface(make, first, second):
    scene = ca.Scene(
        ca.Object(make(ca.Box((0, 0, 0.5), (9, 9, 1))), ca.Glass(first)),
        ca.Object(make(ca.Box((0, 0, -0.25), (7, 7, 0.5))), ca.Glass(second)),
        ca.Object(ca.Rectangle((0, 0, -1), 9), ca.Emitter(1)),
    )
    r = fresnel(1, np.array([first, second / first, second]))
    assert_everywhere(render(scene, looking_down(1), spp=512), 1 / (1 + (r / (1 - r)).sum()))


@pytest.mark.parametrize(("priorities", "length"), [((1, 0), 1.0), ((0, 1), 0.6), ((0, 0), 0.6)])
def test_priority_decides_who_fills_the_overlap(priorities, length):
    scene = ca.Scene(
        ca.Object(
            ca.Box((0, 0, 0.5), (9, 9, 1)), ca.Glass(1, absorption=1), priority=priorities[0]
        ),
        ca.Object(ca.Box((0, 0, 1), (5, 5, 0.8)), ca.Glass(1), priority=priorities[1]),
        ca.Object(ca.Rectangle((0, 0, -1), 9), ca.Emitter(1)),
    )
    assert_everywhere(render(scene, looking_down(1)), np.exp(-length))


def test_cavity_flush_with_a_face_is_open():
    scene = ca.Scene(
        ca.Object(ca.Box((0, 0, 0), (20, 20, 2)), ca.Glass(2)),
        ca.Object(ca.Box((0, 0, 0.9), (2, 2, 0.2)), ca.Glass(1), priority=1),
        ca.Object(ca.Rectangle((0, 0, -2), 9), ca.Emitter(1)),
    )
    r = fresnel(1, 2)
    assert_everywhere(render(scene, looking_down(1), spp=512), (1 - r) / (1 + r))


WATERS = {
    "box": ca.Box((0, 0, -5), (1e3, 1e3, 10)),
    "sheet": ca.Rectangle((0, 0, 0), 1e3),
}


@pytest.mark.parametrize("water", WATERS)
@pytest.mark.parametrize("n", [1.333, 1.6])
def test_snells_window(water, n):
    scene = ca.Scene(
        ca.Object(WATERS[water], ca.Glass(n)),
        ca.Object(ca.Rectangle((0, 0, -2), 1e3), ca.Diffuse(0)),
        SKY,
    )

    def toward(zenith_deg):
        angle = np.radians(zenith_deg)
        camera = ca.Camera(
            (0, 0, -1), (np.sin(angle), 0, np.cos(angle) - 1), fov_deg=1e-4, width=8, height=8
        )
        return render(scene, camera, spp=4096)

    assert_everywhere(toward(0), n**2 * (1 - fresnel(1, n)))
    assert_everywhere(toward(30), n**2 * (1 - fresnel(np.cos(np.radians(30)), 1 / n)))
    critical = np.degrees(np.arcsin(1 / n))
    assert toward(critical - 1e-3).rgb.mean() > 0.01
    assert not toward(critical + 1e-3).rgb.any()


@pytest.mark.parametrize(
    ("absorption", "distance", "n"), [(0.25, 2, 1.0), (0.25, 2, 1.333), (1.5, 0.5, 1.333)]
)
@pytest.mark.parametrize("inner", [False, True], ids=["one medium", "through a hidden surface"])
def test_lamp_in_an_absorbing_medium(absorption, distance, n, inner):
    scene = ca.Scene(
        ca.Object(ca.Box((0, 0, 0), 20), ca.Glass(n, absorption=absorption), priority=1),
        [ca.Object(ca.Sphere((0, 0, distance / 2), 0.1), ca.Glass(2))] * inner,
        ca.Object(ca.Rectangle((0, 0, 0), 1), ca.Diffuse(1)),
        ca.PointLight((0, 0, distance), 1),
    )
    frame = render(scene, looking_down(1e-3, height=0.1), max_depth=2)
    irradiance = frame.rgb.mean() * np.pi / np.exp(-0.1 * absorption)
    assert_value(irradiance, np.exp(-absorption * distance) / distance**2, 1e-3)


def test_camera_half_in_a_medium():
    scene = ca.Scene(
        ca.Object(ca.Box((-5, 0, 5), 10), ca.Glass(1, absorption=0.2)),
        ca.Object(ca.Rectangle((0, 0, 1), 9), ca.Emitter(1)),
    )
    image = render(scene, looking_down(2, height=4)).rgb
    assert_value(image[:, :7].mean(), np.exp(-0.6), 1e-3)
    assert_value(image[:, 9:].mean(), 1, 1e-3)


def test_too_many_overlapping_solids_are_refused():
    def shells(count):
        return ca.Scene(
            (
                ca.Object(ca.Sphere((0, 0, 0), 1 - i / 100), ca.Glass(1 + i / 200))
                for i in range(count)
            ),
            SKY,
        )

    assert_value(render(shells(50), CLOSE_UP, spp=16).rgb.mean(), 1)
    with pytest.raises(ValueError, match="63 glass objects overlap"):
        ca.render(shells(70), CLOSE_UP, spp=1)


def scaled_view(scale=1.0, offset=0.0, distance=10.0, seed=0):
    def place(shape):
        return shape.scale(scale).translate((offset, -offset, offset))

    def point(*p):
        return np.multiply(p, scale) + np.array([offset, -offset, offset])

    scene = ca.Scene(
        ca.Object(place(ca.Rectangle((0, 0, 0), 8)), ca.Diffuse(0.6)),
        ca.Object(
            place(ca.Sphere((-0.6, 0, 0.5), 0.5)), ca.Glass("N-SF11", absorption=0.3 / scale)
        ),
        ca.Object(place(icosphere(2).scale(0.4).translate((0.6, 0.3, 0.6))), ca.Glass(1.4)),
        ca.Object(place(ca.Box((0.3, -0.7, 0.15), 0.3)), ca.Glass(1.5)),
        ca.Object(place(ca.Sphere((0, 2, 3), 0.2)), ca.Emitter(30)),
        ca.PointLight(point(-2, 1, 3), 8 * scale**2),
        ca.Sun((0.5, 0.2, -1), 1),
    )
    eye = point(*np.multiply((0.36, -0.48, 0.8), distance))
    camera = ca.Camera.orthographic(eye, point(0, 0, 0), 2.5 * scale, width=32, height=32)
    return render(scene, camera, spp=256, seed=seed)


@pytest.mark.parametrize(
    "change",
    [
        {"scale": 1e-3},
        {"scale": 1e3},
        {"scale": 1e-7},
        {"offset": 5400},
        {"offset": 6.4e6},
        {"distance": 1e5},
    ],
    ids=str,
)
def test_same_image_at_any_scale_and_place(change):
    assert_same_image(scaled_view(**change), scaled_view(), count=2)


def broken_meshes():
    ball = icosphere(2, smooth=False)
    vertices, faces = ball.vertices, ball.faces
    mixed = np.where(np.random.default_rng(1).random((len(faces), 1)) < 0.5, faces, faces[:, ::-1])
    soup = np.arange(faces.size).reshape(-1, 3)
    return {
        "inward": ca.Mesh(vertices, faces[:, ::-1]),
        "mixed": ca.Mesh(vertices, mixed),
        "split and inward": ca.Mesh(vertices[faces[:, ::-1]].reshape(-1, 3), soup),
        "mirrored": ball.scale(-1),
        "with slivers": ca.Mesh(vertices, [*faces, (0, 0, 1), (2, 2, 2)]),
    }


@pytest.mark.parametrize("name", broken_meshes())
def test_glass_meshes_render_as_the_solid_they_are(name):
    glass = ca.Glass(1.5, absorption=1)
    right = blocks(ca.Object(icosphere(2, smooth=False).scale(0.45), glass))
    assert_same_image(blocks(ca.Object(broken_meshes()[name].scale(0.45), glass)), right, count=2)


def test_dispersion_bends_each_line_by_its_own_index():
    """A wedge's far face turns a ray by Snell's law; a lamp there is seen only in its own light."""
    glass, apex = ca.Glass("N-SF11"), np.radians(30)
    wedge = ca.Prism((0, 0, 0), 1, 1, apex_deg=30).rotate(
        (0, 0, 1), 15
    )  # its left face is x = const
    camera = ca.Camera.orthographic((-3, 0, 0), (0, 0, 0), 0.01, width=4, height=4)
    lines = {486.13: 1.80651, 656.27: 1.77596}  # Schott's nF and nC
    for aimed_at, n in lines.items():
        turn = np.arcsin(n * np.sin(apex)) - apex
        for nm in lines:
            sun = ca.Sun(
                (-np.cos(turn), np.sin(turn), 0), 1, ca.Spectrum.line(nm), diameter_deg=0.02
            )
            scene = ca.Scene(ca.Object(wedge, glass), sun)
            assert render(scene, camera, spp=16).xyz.any() == (nm == aimed_at)
