"""Portals by render-to-texture, against traced rays."""

import numpy as np
import pytest
from raster_scenes import (
    BLUE,
    CAMERA,
    FLOOR,
    GREEN,
    PARALLEL,
    SHARP,
    SIZE,
    SKY,
    block,
    bounced,
    colors_of,
    door,
    drawn,
    is_uniform,
    mismatches,
)

import caustica as ca
from caustica import realtime as rt

pytestmark = pytest.mark.core


def assert_as_traced(scene, camera, *techniques):
    hits = ca.intersect(scene, *camera.rays())
    expected = colors_of(scene, hits)
    assert ((hits.portals > 0) & (hits.object >= 0)).sum() > 30
    assert not mismatches(drawn(scene, camera, *techniques).rgb, expected).any()


@pytest.mark.parametrize("camera", [CAMERA, PARALLEL])
@pytest.mark.parametrize("zoom", [1, 2.5])
def test_doors_flush_with_walls_turn_and_zoom_as_traced(camera, zoom):
    direction = np.array([0.6, 0.8, 0])
    exit = np.array([50, 0, 0.2])
    scene = ca.Scene(
        ca.Object(door((0, 0, 0.2), zoom=1.3), ca.Diffuse(BLUE)),
        ca.Object(door(exit, direction, 1.3 * zoom), ca.Diffuse(BLUE)),
        block(exit + zoom * (direction - (0, 0, 0.3)), size=0.6 * zoom),
        block(exit - 2 * zoom * direction, GREEN),  # between the moved camera and the exit
        ca.Portal.pair(door((0, 0, 0.2)), door(exit, direction, zoom)),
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
    assert not mismatches(frame.rgb, colors_of(CORRIDOR, hits))[within].any()
    assert not frame.rgb[~within].any()


def test_a_small_portal_texture_is_wrong_only_at_edges():
    scene = ca.Scene(block((50, 1, 0)), ca.Portal(door((0, 0, 0)), (50, 0, 0)), SKY)
    expected = colors_of(scene, ca.intersect(scene, *CAMERA.rays()))
    errors = mismatches(drawn(scene, CAMERA, rt.TexturePortals(resolution=0.5)).rgb, expected)
    assert errors.any()
    assert not errors[is_uniform(expected[..., 1], 3)].any()


def test_portals_that_see_each_other_keep_to_their_passes():
    windows = [
        ca.Portal(ca.Rectangle((x, 0, 0), (0.5, 4), (0, -1, 0)), (-x, -1, 0))
        for x in (-0.5, 0, 0.5)
    ]
    frame = drawn(ca.Scene(windows, SKY), ALONG, rt.TexturePortals(limit=64, passes=20))
    assert 3 < frame.stats["portal_passes"] <= 20


def test_light_does_not_come_through_a_texture_portal():
    floor = ca.Object(ca.Rectangle((0, -1, -1), 2), ca.Diffuse(0.5))
    light = ca.SpotLight((50, 1, 1), (0, -1, -1), 20, angle_deg=30)
    scene = ca.Scene(floor, ca.Portal(door((0, 0, 0)), (50, 0, 0)), light)
    camera = ca.Camera((0, -2, 1), (0, -1, -1), fov_deg=5, width=4, height=4)
    assert ca.render(scene, camera, spp=4).rgb.mean() > 0.1
    assert not rt.render(scene, camera).rgb.any()


def test_a_portal_is_seen_in_a_mirror_and_a_mirror_through_a_portal():
    window = ca.Portal(ca.Rectangle((0, 0, 1.1), 2, (0, -1, 0)), (50, 0, 0))
    far = ca.Object(ca.Rectangle((50, 4, 0), 8), ca.Mirror())
    scene = ca.Scene(FLOOR, far, block((50, 1.8, 0.8), size=1.2), window, SKY)
    first, second, _ = bounced(scene, CAMERA)
    errors = mismatches(drawn(scene, CAMERA, SHARP).rgb, colors_of(scene, second))
    for mirror in (0, 1):
        image = (first.object == mirror) & (second.object == 2)
        assert image.sum() > 10
        assert not errors[image].any()
