"""Each field of a model file that changes what its numbers mean is honoured, or else reported."""

import math
import struct
import zlib

import numpy as np
import pytest
from model_files import (
    BLUE,
    BOX,
    CUBE,
    CUBE_FACES,
    DIELECTRIC,
    GREEN,
    QUAD,
    QUADRANTS,
    RED,
    SMOOTH,
    SQUARE,
    TRANSMISSIVE,
    WHITE,
    assert_close,
    has_note,
    load,
    render_front,
)
from pytest import approx

import caustica as ca
from caustica import realtime
from caustica.loading import parts

GREY_GLASS = SMOOTH | {"baseColorFactor": [0.5, 0.5, 0.5, 1]}
TILTED = [[(204, 128, 230)]]  # the normal (0.6, 0, 0.8)

# glTF


@pytest.mark.parametrize("scale", [(5, 5, 1), (1, 1, 5), (-2, 3, 0.1)])
def test_a_pane_keeps_its_tint_however_it_is_stretched(gltf, scale):
    gltf["nodes"][0]["scale"] = scale
    gltf.material(GREY_GLASS, TRANSMISSIVE)
    path = ca.trace(ca.Scene(gltf.load()), (0.3 * scale[0], -4, 0.5), (0, 1, 0))
    assert path.throughput == approx(0.5 * 0.96**2, rel=0.005)


@pytest.mark.parametrize("by", ["node", "vertices"])
@pytest.mark.parametrize("scale", [(1, 1, 0.1), (1, 1, 0.001), (10, 1, 1), (-1, 3, 0.3)])
def test_each_wall_of_a_stretched_box_has_its_tint(gltf, scale, by):
    gltf.cube()
    if by == "node":
        gltf["nodes"][0]["scale"] = scale
    else:
        gltf.primitive["attributes"]["POSITION"] = gltf.accessor(np.multiply(CUBE, scale))
    gltf.material(GREY_GLASS, TRANSMISSIVE)
    model = gltf.load(up="z")
    assert_close(model.bounds, np.sort([(0, 0, 0), scale], axis=0))
    for axis in np.eye(3):
        path = ca.trace(ca.Scene(model), np.multiply(scale, (0.4, 0.45, 0.5)) - 20 * axis, axis)
        assert path.throughput == approx((0.5 * 0.96**2) ** 2, rel=0.01)


def test_a_sheared_box_has_its_tint(gltf):
    gltf.cube()
    turn = [0, 0, math.sin(math.pi / 8), math.cos(math.pi / 8)]
    gltf["nodes"] = [{"children": [1], "scale": [3, 1, 1]}, {"mesh": 0, "rotation": turn}]
    gltf.material(GREY_GLASS, TRANSMISSIVE)
    path = ca.trace(ca.Scene(gltf.load(up="z")), (0.1, 0.7, -1), (0, 0, 1))
    assert path.throughput == approx((0.5 * 0.96**2) ** 2, rel=0.01)


def test_shells_are_shared_by_proportions_and_limited(gltf, monkeypatch):
    monkeypatch.setattr(parts, "_MAX_STRETCHED_FACES", 100)
    gltf.cube()
    gltf.material(GREY_GLASS, TRANSMISSIVE)
    gltf["nodes"] = [{"mesh": 0, "scale": s} for s in [(1, 1, 2), (3, -3, 6), (1, 1, 3)]]
    model = gltf.load()
    assert len({id(item.shape._placement()[0]) for item in model}) == 2
    assert not has_note(model, "unevenly")
    gltf.add("nodes", mesh=0, scale=(1, 1, 4))
    assert has_note(gltf.load(), "unevenly")


@pytest.mark.parametrize("distance", [3.4028235e38, 1.7976931348623157e308])
def test_the_largest_attenuation_distance_is_infinite(gltf, distance):
    gltf.cube()
    volume = {"thicknessFactor": 1, "attenuationColor": RED, "attenuationDistance": distance}
    gltf.material(SMOOTH, TRANSMISSIVE | {"volume": volume})
    assert gltf.only_object().material == ca.Glass(1.5)


def test_a_solids_tint_is_over_its_stretched_mean_chord(gltf):
    gltf.cube()
    gltf["nodes"][0]["scale"] = [1, 2, 6]
    gltf.material(GREY_GLASS, TRANSMISSIVE | {"volume": {"thicknessFactor": 1}})
    assert gltf.only_object().material.absorption == approx(math.log(2) / (4 * 12 / 40), rel=0.01)


@pytest.mark.parametrize("node_scale", [1, 3])
def test_the_attenuation_distance_is_in_world_space(gltf, node_scale):
    gltf.cube()
    gltf["nodes"][0]["scale"] = [node_scale] * 3
    volume = {"thicknessFactor": 1, "attenuationColor": [0.5] * 3, "attenuationDistance": 2}
    gltf.material(SMOOTH, TRANSMISSIVE | {"volume": volume})
    assert gltf.load(scale=0.1).objects[0].material.absorption == approx(math.log(2) / 0.2)


@pytest.mark.parametrize("by", ["node", "joint"])
def test_a_mirrored_emitter_shines_from_its_front(gltf, by):
    gltf.material(emissiveFactor=[1, 1, 1])
    gltf.attributes["NORMAL"] = gltf.accessor([(0, 0, 1)] * 4)
    mirror = {"scale": [-1, 1, 1], "translation": [1, 0, 0]}
    if by == "joint":
        gltf.attributes["JOINTS_0"] = gltf.accessor([(0, 0, 0, 0)] * 4, "uint8")
        gltf.attributes["WEIGHTS_0"] = gltf.accessor([(254, 0, 0, 0)] * 4, "uint8", normalized=True)
        gltf["nodes"] = [{"mesh": 0, "skin": gltf.add("skins", joints=[1])}, mirror]
    else:
        gltf["nodes"][0] |= mirror
    model = gltf.load()
    assert_close(model.bounds, [(0, 0, 0), (1, 0, 1)])
    assert_close(model.objects[0].shape.normals, (0, -1, 0))
    front, back = (render_front(model, layer="rgb", side=side, spp=64).mean() for side in (-1, 1))
    assert (front, back) == approx((1, 0), abs=0.02)


def test_a_double_sided_emitter_shines_outward_however_it_is_wound(gltf):
    gltf.cube()
    gltf.material(emissiveFactor=[1, 1, 1], doubleSided=True)
    assert has_note(gltf.load(), "only outward")
    gltf.primitive["indices"] = gltf.accessor(CUBE_FACES[::-1], "uint16")
    assert render_front(gltf.load(), layer="rgb", spp=64).mean() == approx(1, abs=0.02)


@pytest.mark.parametrize("scale", [-1, 0, 0.5, 3])
@pytest.mark.parametrize("mirror", [1, -1])
def test_a_normal_maps_scale_in_both_renderers(gltf, scale, mirror):
    gltf["nodes"][0] |= {"scale": [mirror, 1, 1], "translation": [(1 - mirror) / 2, 0, 0]}
    gltf.material(normalTexture=gltf.texture(TILTED) | {"scale": scale})
    model, camera = gltf.load(), ca.Camera((0.5, -1, 0.5), (0.5, 0, 0.5), width=1, height=1)
    expected = np.array([0.6 * scale * mirror, -0.8, 0]) / math.hypot(0.6 * scale, 0.8)
    assert_close(render_front(model, layer="normal"), expected, 0.01)
    assert_close(realtime.render(ca.Scene(model), camera, aovs="normal")["normal"], expected, 0.01)


def test_a_tinted_texture_in_both_renderers(gltf):
    pbr = {"baseColorTexture": gltf.texture([[(255, 255, 0)]]), "baseColorFactor": [0.2, 0.7, 1, 1]}
    gltf.material(DIELECTRIC | pbr)
    model, camera = gltf.load(), ca.Camera((0.5, -1, 0.5), (0.5, 0, 0.5), width=1, height=1)
    assert_close(render_front(model), (0.2, 0.7, 0))
    assert_close(realtime.render(ca.Scene(model), camera, aovs="albedo")["albedo"], (0.2, 0.7, 0))


@pytest.mark.parametrize(
    ("tangent", "agrees"), [((1, 0, 0, 1), True), ((1, 0, 0, -1), False), ((0, 1, 0, 1), False)]
)
def test_tangents_that_differ_from_the_uv_are_reported(gltf, tangent, agrees):
    gltf.attributes["NORMAL"] = gltf.accessor([(0, 0, 1)] * 4)
    gltf.attributes["TANGENT"] = gltf.accessor([tangent] * 4)
    gltf.material(normalTexture=gltf.texture(TILTED))
    assert has_note(gltf.load(), "tangents") != agrees


def with_camera(gltf, node=(), **planes):
    gltf.cube()
    gltf.add("cameras", type="perspective", perspective={"yfov": 1, "znear": 0.01} | planes)
    gltf.add("nodes", camera=0, **{"translation": [0.5, 0.5, 3]} | dict(node))


def with_instance_colors(gltf):
    attributes = {name: gltf.accessor(QUAD) for name in ("TRANSLATION", "_COLOR_0")}
    gltf["nodes"][0]["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": attributes}}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda g: with_camera(g, znear=1.9, zfar=3.1), None),
        (lambda g: with_camera(g, {"translation": [0.5] * 3}), None),
        (lambda g: with_camera(g, znear=2.5), "clipping"),
        (lambda g: with_camera(g, zfar=2.5), "clipping"),
        (lambda g: with_camera(g, yfov=3.141), "Fields of view"),
        (lambda g: with_camera(g, {"scale": [-1, 1, 1]}), "mirrored"),
        (with_instance_colors, "Custom attributes"),
        (
            lambda g: g.material(DIELECTRIC, {"specular": {"specularFactor": 0.5}}),
            "specular factor",
        ),
        (
            lambda g: g.material(SMOOTH, TRANSMISSIVE | {"specular": {"specularFactor": 0}}),
            "specular factor",
        ),
        (
            lambda g: g.material(
                {"baseColorTexture": g.texture(np.zeros((1, 300, 3)), magFilter=9728)}
            ),
            "nearest",
        ),
    ],
)
def test_what_a_gltf_file_loses_is_reported(gltf, change, words):
    change(gltf)
    model = gltf.load(scale=10)
    assert has_note(model, words) if words else not model.skipped


# OBJ and MTL. Blender's statements are as its version 5.0 exports them.

BLENDER = "# Blender 5.0.1 MTL File: 'None'"
MAYA = "# This file uses centimeters as units for non-parametric coordinates."
EARLY = "# Blender MTL File: 'None'"  # as io_scene_obj/export_obj.py writes it
COMMON = "Kd 1 1 1;Ks 0.5 0.5 0.5;Ke 0 0 0;Ni 1.45;"
PBR = COMMON + "Ps 0;Pc 0;Pcr 0.03;aniso 0;anisor 0;"
MAX = "Ns 30;Ni 1.45;illum 2;Kd 1 1 1;Ks 1 1 1;"
HALF = math.log(2) / (4 / 6)  # halves the light over a unit cube's mean chord


@pytest.mark.parametrize(
    ("header", "statements", "expected"),
    [
        (BLENDER, PBR + "d 1;illum 2;Pr 0;Pm 0;Tf 1 1 1", ca.Glass(1.45)),
        ("", PBR + "d 1;illum 2;Pr 0.5;Pm 0;Tf 0.7 0.7 0.7", ca.Glass(1.45, 0.25)),
        ("", PBR + "Kd 0.5;illum 1;Pr 0;Pm 0;Tf 1 1 1", ca.Glass(1.45, 0, HALF)),
        ("", PBR + "d 0.3;illum 9;Pr 0.5;Pm 0;Tf 1 1 1", ca.Glass(1.45, 0.25)),
        ("", PBR + "d 1;illum 2;Pr 0.5;Pm 0;Tf 0.2 0.2 0.2", ca.Plastic(WHITE, 0.25, 1.45)),
        ("", PBR + "d 1;illum 2;Pr 0.5;Pm 0", ca.Plastic(WHITE, 0.25, 1.45)),
        ("", PBR + "d 0.9;illum 6;Pr 0.5;Pm 1", ca.Mirror(WHITE, 0.25)),
        (BLENDER, COMMON + "Ns 250;Ka 1 1 1;d 0.3;illum 9", ca.Glass(1.45)),
        (BLENDER, COMMON + "Ns 250;Ka 1 1 1;d 0;illum 9", ca.Glass(1.45)),
        (BLENDER, COMMON + "Ns 640;Ka 1 1 1;d 1;illum 3", ca.Mirror(WHITE, 0.04)),
        (BLENDER, COMMON + "Ns 250;Ka .1 .1 .1;d 0.9;illum 6", ca.Plastic(WHITE, 0.25, 1.45)),
        ("", MAX + "d 1;Tr 0;Tf 1 1 1", ca.Plastic(WHITE, 0.25, 1.45)),
        ("", MAX + "d 1;Tr 0;Tf 1 1 1;Pr 0.5;Pm 0", ca.Plastic(WHITE, 0.25, 1.45)),
        ("", MAX + "d 0.2;Tr 0.8;Tf 0.2 0.2 0.2", ca.Glass(1.45)),
        ("", MAX + "d 0;Tr 1;Tf 0 0 0", ca.Glass(1.45)),
        (MAYA, "illum 4;Kd 1 1 1;Tf 1 1 1;Ni 1.45", ca.Diffuse(WHITE)),
        (MAYA, "illum 4;Kd 1 1 1;Tf 0.1 0.1 0.1;Ni 1.45", ca.Glass(1.45)),
        (MAYA, "illum 4;Kd 0 0 0;Tf 0 0 0;Ni 1.45", ca.Glass(1.45)),
        (BLENDER, PBR + "Ni 1;d 1;illum 2;Pr 0;Pm 0;Tf 1 1 1", ca.Glass(1)),
        (BLENDER, PBR + "Ni 0.75;d 1;illum 2;Pr 0;Pm 0;Tf 1 1 1", ca.Glass(0.75)),
        (EARLY, COMMON + "Ns 225;Ka 1 1 1;d 1;illum 3", ca.Mirror(WHITE, 0.25)),
        (EARLY, COMMON + "Ns 250;Ka 1 1 1;d 1;illum 3", ca.Mirror(WHITE, 0.25)),
        (EARLY, COMMON + "Ns 900;Ka 1 1 1;d 0.9;illum 6", ca.Mirror(WHITE, 0)),
        (EARLY, COMMON + "Ns 96.078431;Ka 1 1 1;d 0.1;illum 6", ca.Glass(1.45)),  # 2.79
        (EARLY, "Ns 96.078431;Kd 1;Ni 1;d 0;illum 1", ca.Diffuse(WHITE)),
        ("", "illum 4;Kd 1 1 1;Tf 0 0 0", ca.Diffuse(WHITE)),
        ("", "illum 7;Ni 1.45;Tf 0 0 0", ca.Glass(1.45)),
        ("", "illum 7;Ni 1.45;Kt 0.5 0.5 0.5", ca.Glass(1.45, 0, HALF)),
        ("", "illum 6;Ni 0.75", ca.Glass(0.75)),
        ("", "Kd xyz 0.4752 0.5 0.5444", ca.Diffuse((0.5, 0.5, 0.5))),  # half of D65's white
    ],
)
def test_each_exporters_materials(obj, header, statements, expected):
    (item,) = obj(statements, BOX.replace("g side", "# "), header=header).objects
    assert type(item.material) is type(expected) and len(item.shape.faces) == 12
    for name, value in expected._given_fields().items():
        assert getattr(item.material, name) == (value and approx(value, rel=1e-3))


def test_options_may_follow_an_images_name(obj):
    model = obj("Kd 1 1 1;map_Kd Maps/My Wood.png -o 0.5 0")
    assert_close(render_front(model), [[GREEN, RED], [WHITE, BLUE]], 0.01)


def test_mtl_honours_a_pngs_gamma_and_gltf_ignores_it(obj, gltf, tmp_path):
    path = tmp_path / "model" / "linear.png"
    png = ca.write_image(path, np.full((1, 1, 3), 128, np.uint8)).read_bytes()
    gamma = b"gAMA" + struct.pack(">I", 100_000)
    chunk = struct.pack(">I8sI", 4, gamma, zlib.crc32(gamma))
    path.write_bytes(png[:33] + chunk + png[png.index(b"IDAT") - 4 :])  # after IHDR
    assert_close(render_front(obj("Kd 1;map_Kd linear.png")), 128 / 255, 0.002)
    gltf.material(DIELECTRIC | {"baseColorTexture": gltf.texture()})
    gltf["images"] = [{"uri": "model/linear.png"}]
    assert_close(render_front(gltf.load()), ((128 / 255 + 0.055) / 1.055) ** 2.4, 0.002)


def test_a_range_is_clamped_after_the_factor(obj):
    assert_close(render_front(obj("Kd 0.25;map_Kd -mm 0 2 Maps/My Wood.png"))[1, 1], 0.5, 0.01)


@pytest.mark.parametrize(
    ("option", "value"), [("", 0.2126), ("-imfchan l", 0.2126), ("-imfchan r", 1)]
)
def test_scalar_maps_take_the_luminance(obj, tmp_path, option, value):
    ca.write_image(tmp_path / "model" / "red.png", QUADRANTS[:1, :1].astype(np.uint8))
    (item,) = obj(f"map_Pr {option} red.png").objects
    assert item.material.roughness == approx(value**2, rel=2e-3)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("Kd 1;Ka 1;Ks 1;sharpness 60;Pc 0;Pcr 0.03;#Ns 3",), None),
        (("map_Kd -clamp on Maps/My Wood.png", "s off\n" + SQUARE), None),
        (("map_Kd -clamp on -s 2 2 Maps/My Wood.png",), "clamped"),
        (("map_Kd -blendu off Maps/My Wood.png",), "-blendu off"),
        (("d -halo 0.9",), "halo"),
        (("Kd spectral gold.rfl",), ".rfl"),
        (("map_Tf Maps/My Wood.png",), "map_tf"),
        (("Ks 1 0.5 0",), "Specular colours"),
        (("illum 0",), "Unlit"),
        (("illum 10",), "mattes"),
        (("illum 7;Ni 20",), "indices"),
        (("", "s 1\n" + SQUARE), "Smoothing"),
        (("", "usemap wood\n" + SQUARE), "map library"),
        (("", SQUARE, "my look.mtl", MAYA), "centimeters"),
        (("newmtl Glass;Ns 1000", SQUARE.replace("A b", "Glass"), "my look.mtl", BLENDER), "PBR"),
    ],
)
def test_what_an_obj_file_loses_is_reported(obj, arguments, words):
    model = obj(*arguments)
    assert has_note(model, words) if words else not model.skipped


# PLY and STL


@pytest.mark.parametrize(
    ("declaration", "row", "words"),
    [
        ("property float confidence", " 1", None),
        ("property uchar red", " 1", "colours"),
        ("property uchar r", " 1", "colours"),
        ("property float nx", " 1", "face normals"),
        ("element edge 1\nproperty int vertex1", "\n0", "'edge'"),
        (f"comment {'long ' * 1000}\ncomment TextureFile a.png", "", "colours"),
    ],
    ids=range(6),
)
def test_what_a_ply_file_loses_is_reported(tmp_path, declaration, row, words):
    xyz = "".join(f"property float {axis}\n" for axis in "xyz")
    (tmp_path / "a.ply").write_text(
        f"ply\nformat ascii 1.0\nelement vertex 3\n{xyz}element face 1\n"
        f"property list uchar int vertex_indices\n{declaration}\nend_header\n"
        f"0 0 0\n1 0 0\n0 1 0\n3 0 1 2{row}\n"
    )
    model = load(tmp_path / "a.ply")
    assert has_note(model, words) if words else not model.skipped


@pytest.mark.parametrize(("comment", "attribute"), [(b"COLOR=\xff\0\0\xff", 0), (b"", 0xFC00)])
def test_an_stl_files_colours_are_reported(tmp_path, comment, attribute):
    facet = struct.pack("<I12fH", 1, *[0] * 6, 1, 0, 0, 0, 0, 2, attribute)
    (tmp_path / "a.stl").write_bytes(comment.ljust(80) + facet)
    assert has_note(load(tmp_path / "a.stl"), "colours")
