"""Parallax occlusion mapping, against a displaced mesh."""

import numpy as np
import pytest
from raster_scenes import (
    PLATE,
    SHARP,
    SIZE,
    height_map,
    hills,
    mismatches,
    plate,
    sky_of,
)

import caustica as ca
from caustica import realtime as rt

pytestmark = pytest.mark.core


DEPTH = 0.2
ABOVE = ca.Camera((0.9, -1.2, 2), (0, 0, 0), fov_deg=18, **SIZE)


def grooves(u, v):
    """Two grooves, whose walls are at 45° if they are 0.5 deep."""
    return np.abs(4 * u % 2 - 1) + 0 * v


def displaced(relief, depth=DEPTH, count=97):
    """The plate as a displaced mesh."""
    u, v = np.meshgrid(*[np.linspace(0, 1, count)] * 2)
    vertices = np.dstack([2 * u - 1, 2 * v - 1, depth * (relief(u, v) - 1)]).reshape(-1, 3)
    corners = np.arange(count**2).reshape(count, count)[:-1, :-1].reshape(-1, 1, 1)
    faces = corners + np.array([[0, 1, count + 1], [0, count + 1, count]])
    return ca.Mesh(vertices, faces.reshape(-1, 3), uv=np.dstack([u, v]).reshape(-1, 2))


def test_parallax_matches_a_displaced_mesh():
    material = ca.Diffuse(ca.Texture(np.random.default_rng(1).uniform(0, 1, (8, 8, 3))))
    layers = ["albedo", "normal", "position"]
    truth = ca.render(ca.Scene(plate(displaced(hills), material)), ABOVE, spp=1, aovs=layers)
    tile = height_map(lambda u, v: hills(u / 2, v / 2))
    technique = rt.ParallaxOcclusion("plate", tile, DEPTH, repeat=2)
    scene = ca.Scene(plate(PLATE, material))
    frame = rt.render(scene, ABOVE, technique, aovs=[*layers, "parallax_depth"])
    np.testing.assert_allclose(frame["parallax_depth"], -truth["position"][..., 2], atol=1e-3)
    np.testing.assert_allclose(frame["albedo"], truth["albedo"], atol=0.02)
    np.testing.assert_allclose(frame["normal"], truth["normal"], atol=0.03)  # the mesh has facets
    assert (
        mismatches(rt.render(scene, ABOVE, aovs="albedo")["albedo"], truth["albedo"], 0.02).mean()
        > 0.8
    )


def test_parallax_shadows_itself_as_the_mesh_does():
    direction = np.array([1, 0.2, -0.25])
    carved = ca.Scene(plate(displaced(grooves, count=5)))
    camera = ca.Camera((0.5, -0.5, 3), (0.5, 0, 0), fov_deg=12, **SIZE)
    hits = ca.intersect(carved, *camera.rays())
    is_facing = hits.normal @ direction < 0
    is_blocked = ca.intersect(carved, hits.position + 1e-4 * hits.normal, -direction).object == 0
    assert (is_facing & is_blocked).mean() > 0.05
    for shadows in (False, True):
        technique = rt.ParallaxOcclusion("plate", height_map(grooves), DEPTH, shadows=shadows)
        frame = rt.render(ca.Scene(plate(PLATE), ca.Sun(direction, 1)), camera, technique)
        is_lit = is_facing & ~(is_blocked & shadows)
        assert ((frame.rgb[..., 0] > 0) != is_lit).mean() < 2 / SIZE["width"]


def test_parallax_keeps_the_flat_silhouette():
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
def test_a_height_map_can_replace_waves(side):
    heights = height_map(lambda u, v: 0.5 + 0.5 * np.cos(2 * np.pi * u) + 0 * v)
    camera = ca.Camera.orthographic((0, 0, 3 * side), (0, 0, 0), 1, (0, 1, 0), 16, 16)
    scene = ca.Scene(ca.Water(size=4, name="sea"))
    technique = rt.ParallaxOcclusion("sea", heights, 0.02)
    frame = rt.render(scene, camera, technique, aovs=["normal", "position"])
    slope = -frame["normal"][..., 0] / frame["normal"][..., 2]
    expected = -0.02 * np.pi * np.sin(2 * np.pi * frame["position"][..., 0])
    np.testing.assert_allclose(slope, expected, atol=1e-4)
