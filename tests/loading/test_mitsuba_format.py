"""The structure of Mitsuba's XML: transforms, parameters, includes, references and bad files."""

import contextlib
import pickle
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mitsuba_files import load, plugin, to_world, words, write
from scipy.spatial.transform import Rotation

import caustica as ca

BALL = plugin("shape", "sphere")
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 2 0\nf 1 2 3\n"


def size(model):
    return np.ptp(model.bounds, axis=0).tolist()


coordinates = st.tuples(*[st.integers(-20, 20).map(lambda i: i / 4)] * 3)
factors = st.tuples(*[st.sampled_from([-2, -0.5, 0.25, 1, 3])] * 3)


@st.composite
def steps(draw):
    """An element of a transform, and what it does to a point."""
    v, s, angle = draw(coordinates.filter(any)), draw(factors), draw(st.integers(-720, 720))
    given = draw(st.sampled_from([f'value="{words(v)}"', 'x="{}" y="{}" z="{}"'.format(*v)]))
    turn = Rotation.from_rotvec(np.radians(angle) * np.divide(v, np.linalg.norm(v)))
    linear, (_, up, forward) = turn.as_matrix() * s, turn.as_matrix().T
    rows = [*np.column_stack([linear, v]).ravel(), 0, 0, 0, 1]
    view = f'origin="{words(v)}" target="{words(v + 2 * forward)}" up="{words(up - forward)}"'
    choices = [
        (f"<translate {given}/>", lambda p: p + v),
        (f'<scale value="{words(s)}"/>', lambda p: p * s),
        (f'<scale y="{s[1]}"/>', lambda p: p * (1, s[1], 1)),
        (f'<rotate {given} angle="{angle}"/>', turn.apply),
        (f'<matrix value="{words(rows)}"/>', lambda p: linear @ p + v),
        (f'<matrix value="{words(linear.ravel())}"/>', lambda p: linear @ p),
        (f"<lookat {view}/>", lambda p: turn.apply(p) + v),
    ]
    return choices[draw(st.integers(0, len(choices) - 1))]


@given(st.lists(steps(), max_size=4), coordinates)
def test_transforms_apply_in_order(tmp_path_factory, chain, center):
    shape = plugin("shape", "sphere", to_world(*(xml for xml, _ in chain)), center=list(center))
    point = np.array(center)
    for _, step in chain:
        point = step(point)
    model = load(tmp_path_factory.getbasetemp(), shape, up=None, scale=2)
    x, y, z = 2 * point
    np.testing.assert_allclose(model.bounds.mean(axis=0), (x, -z, y), atol=1e-8)


def test_parameters(tmp_path):
    (tmp_path / "part_1$.obj").write_text(TRIANGLE)
    scene = (
        '<default name="r" value="2"/><default name="r2" value="$r"/><default name="r" value="9"/>',
        '<default name="file" value="part"/>',
        plugin("shape", "obj", to_world('<scale x="$r" y="$r2"/>'), filename=r"$file_1\$.obj"),
    )
    assert size(load(tmp_path, *scene)) == [2, 4, 0]
    assert size(load(tmp_path, *scene, parameters={"r2": 0.5})) == [2, 1, 0]
    with pytest.raises(ValueError, match=r"unknown parameter 'files'. Did you mean 'file'"):
        load(tmp_path, *scene, parameters={"files": "a"})
    with pytest.raises(ValueError, match="parameters are for a Mitsuba scene"):
        ca.load(tmp_path / "part_1$.obj", parameters={})


def test_includes_search_paths_and_references(tmp_path):
    red = '<bsdf type="diffuse" id="red"><rgb name="reflectance" value="1 0 0"/></bsdf>'
    shape = plugin("shape", "obj", '<ref id="paint"/>', filename=r".\Part.OBJ")
    write(tmp_path, shape, '<include filename="paints.xml"/>', name="parts/shapes.xml")
    write(tmp_path, red, '<alias id="red" as="paint"/>', name="parts/paints.xml")
    (tmp_path / "meshes").mkdir()
    (tmp_path / "meshes/part.obj").write_text(TRIANGLE)
    model = load(tmp_path, '<path value="meshes"/><include filename="parts/shapes.xml"/>')
    assert [item.material for item in model] == [ca.Diffuse((1, 0, 0))] and not model.skipped


def test_old_files_have_camel_case_names(tmp_path):
    glass = plugin("bsdf", "dielectric", intIOR=1.4, extIOR=1)
    steps = '<transform name="toWorld"><lookAt origin="1 0 0" target="1 0 1"/></transform>'
    model = load(tmp_path, plugin("shape", "cube", glass, steps), version="0.6.0")
    assert model.objects[0].material == ca.Glass(1.4) and model.bounds[1].tolist() == [2, 1, 1]


def test_what_is_left_out_is_reported_once(tmp_path):
    path = write(
        tmp_path,
        '<import filename="plugin.py"/>',
        plugin("integrator", "path", '<integer name="max_depth" value="3"/>'),
        *[plugin("shape", "sphere", plugin("medium", "homogeneous"), radios=2)] * 2,
        plugin("shape", "cube", plugin("bsdf", "hair"), plugin("emitter", "area")),
        plugin("shape", "cube", plugin("bsdf", "roughplastic", nonlinear=True, alpha=2)),
        plugin("shape", "sdfgrid"),
        plugin("emitter", "sunsky"),
    )
    with pytest.warns(ca.LoadWarning) as caught:
        model = ca.load(path)
    causes = (
        "Python medium 'radios' 'hair' reflect Roughness 'nonlinear' sdfgrid sunsky max_depth=3"
    )
    assert len(caught) == 1 and len(model.objects) == 4
    for cause, note in zip(causes.split(), model.skipped, strict=True):
        assert cause in note
    assert pickle.loads(pickle.dumps(model)) == model


def cube(*children, **properties):
    return plugin("shape", "cube", *children, **properties)


BAD = {
    "not valid XML: mismatched tag: line 3": "<shape>",
    "line 2 .*unknown element 'shap'. Did you mean 'shape'": '<shap type="cube"/>',
    "<shape> needs the attribute 'type'": "<shape/>",
    r"\$size has no <default>": plugin("shape", "sphere", radius="$size"),
    "line 3 .*'radius' must be a <float> or <integer>": plugin("shape", "sphere", radius="big"),
    "needs a number as 'radius', not '1,5'": BALL.replace(
        "\n", '<float name="radius" value="1,5"/>'
    ),
    "radius must be above 0": plugin("shape", "sphere", radius=-1),
    "line 3 .*nothing has the id 'gold'": cube('<ref id="gold"/>'),
    "id 'a' was already used on line 2": '<bsdf type="diffuse" id="a"/>' * 2,
    "refers to itself": cube('<bsdf type="twosided" id="a"><ref id="a"/></bsdf>'),
    "scene.xml includes itself": '<include filename="scene.xml"/>',
    "more than one bsdf": cube(plugin("bsdf", "diffuse") * 2),
    "property 'to_world' twice": cube(to_world() * 2),
    "takes x, y, z, but not 'w'": cube(to_world('<translate w="1"/>')),
    "needs 9 or 16 numbers": cube(to_world('<matrix value="1 0 nan 0 1 0 0 0 1"/>')),
    "row by row": cube(to_world('<matrix value="1 0 0 0 0 1 0 0 0 0 1 0 5 0 0 1"/>')),
    "axis must not be zero": cube(to_world('<rotate angle="1"/>')),
    "up must not be parallel": cube(to_world('<lookat origin="0 0 0" target="0 1 0" up="0 1 0"/>')),
    "reflectance must be from 0 to 1": cube(plugin("bsdf", "diffuse", reflectance=(2, 0, 0))),
    "unknown int_ior 'watr'": cube(plugin("bsdf", "dielectric", int_ior="watr")),
    "needs the property 'filename'": plugin("shape", "obj"),
    "within a shape": plugin("emitter", "area"),
    "must not scale": plugin("sensor", "perspective", to_world('<scale value="2"/>')),
    "no shapes, emitters or sensors": "",
    "nested too deeply": '<bsdf type="twosided">' * 5000 + "</bsdf>" * 5000,
}


@pytest.mark.parametrize("message", BAD)
def test_bad_files(tmp_path, message):
    with pytest.raises(ValueError, match=rf"scene\.xml as a Mitsuba scene: .*{message}"):
        load(tmp_path, BAD[message])


@pytest.mark.parametrize("name", ["../other.xml", "{}/other.xml", "link.xml", "file:other.xml"])
def test_side_files_stay_within_the_folder(tmp_path, name):
    folder, name = write(tmp_path, BALL, name="other.xml").parent / "scene", name.format(tmp_path)
    folder.mkdir()
    (folder / "link.xml").symlink_to(tmp_path / "other.xml")
    for element in (
        f'<include filename="{name}"/>',
        f'<path value="{name}"/>',
        plugin("shape", "ply", filename=name),
        plugin("emitter", "envmap", filename=name),
        plugin("emitter", "point", f'<spectrum name="intensity" filename="{name}"/>'),
    ):
        with pytest.raises(ValueError, match="outside its own folder"):
            load(folder, element)


def test_a_missing_side_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.obj"):
        load(tmp_path, plugin("shape", "obj", filename="absent.obj"))


def test_nothing_expands_without_bound(tmp_path, monkeypatch):
    monkeypatch.setattr("caustica.loading.mitsuba.document._MAX_REPEATED_ELEMENTS", 1000)
    monkeypatch.setattr("caustica.loading.mitsuba.document._MAX_SUBSTITUTED_CHARACTERS", 1000)
    for i in range(40):
        write(tmp_path, f'<include filename="{i + 1}.xml"/>' * 2 * (i < 39), name=f"{i}.xml")
    with pytest.raises(ValueError, match="includes repeat over 1,000 elements"):
        ca.load(tmp_path / "0.xml")
    doubling = (f'<default name="p{i + 1}" value="$p{i} $p{i}"/>' for i in range(60))
    with pytest.raises(ValueError, match="parameters add over 1,000 characters"):
        load(tmp_path, *doubling, parameters={"p0": 1})
    (tmp_path / "entity.xml").write_text('<!DOCTYPE scene [<!ENTITY a "b">]><scene>&a;</scene>')
    with pytest.raises(ValueError, match="entities"):
        ca.load(tmp_path / "entity.xml")


VALID = "\n".join(
    [
        plugin("sensor", "thinlens", plugin("film", "hdrfilm", width=8), fov=30, aperture_radius=1),
        plugin("sensor", "orthographic", to_world('<lookat origin="0 0 5" target="0 0 0"/>')),
        plugin("emitter", "spot", to_world('<rotate x="1" angle="9"/>'), cutoff_angle=10),
        plugin("emitter", "point", '<spectrum name="intensity" value="400:1, 700:2"/>'),
        plugin("shape", "disk", to_world('<scale x="2"/>'), plugin("emitter", "area", radiance=2)),
        plugin("shape", "cylinder", plugin("bsdf", "roughconductor", eta=(1, 2, 3), k=1), radius=2),
        cube(plugin("bsdf", "roughdielectric", int_ior=1.2, alpha=0.2), flip_normals=True),
    ]
)
_VALUES = [match.span() for match in re.finditer(r'(?<==")[^"]*', VALID)]
_ODD = ["", "0", "-1", "1e-300", "1e300", "inf", "1 2", "0 0 0", "$", "to_world", "sphere", "1:"]


@settings(max_examples=150)
@given(st.sampled_from(_VALUES), st.sampled_from(_ODD))
def test_any_odd_attribute_loads_or_gets_a_value_error(tmp_path_factory, span, text):
    with contextlib.suppress(ValueError):
        load(tmp_path_factory.getbasetemp(), VALID[: span[0]] + text + VALID[span[1] :]).view(4, 3)


def test_the_scene_that_is_varied_is_valid(tmp_path):
    assert repr(load(tmp_path, VALID)).startswith("Model(3 objects, 2 lights, 2 cameras")
