"""Sprites, tile maps and billboards."""

import pickle

import numpy as np
import pytest
from theory import fresnel, looking_down

import caustica as ca
from caustica import realtime as rt

pytestmark = pytest.mark.core

RED, GREEN, BLUE = np.eye(3)
GREY = ca.Diffuse(0.5)
SKY = ca.Scene(ca.Environment(0.25))
ABOVE = looking_down(1, size=8)
SLANTED = ca.Camera((1, -3, 2), (0, 0, 0), width=48, height=32)


def plain(color, alpha=1):
    return [[(*color, alpha)]]


def flat(color, alpha, z, **options):
    return rt.Sprite(plain(color, alpha), (0, 0, z), 2, **options)


def assert_all(frame, color):
    np.testing.assert_allclose(frame.rgb, np.broadcast_to(color, frame.rgb.shape), atol=1e-5)


def assert_matches_emitter(technique, rectangle, image, camera):
    """The image must be smooth, since the path tracer averages over each pixel."""
    scene = ca.Scene(ca.Object(rectangle, ca.Emitter(1, ca.Texture(image))))
    drawn = rt.render(ca.Scene(), camera, technique).rgb
    is_hit = ca.intersect(scene, *camera.rays()).object == 0
    np.testing.assert_array_equal(drawn.any(axis=-1), is_hit)
    inner = np.lib.stride_tricks.sliding_window_view(np.pad(is_hit, 2), (5, 5)).all(axis=(2, 3))
    assert inner.sum() > 100
    np.testing.assert_allclose(
        drawn[inner], ca.render(scene, camera, spp=256).rgb[inner], atol=0.02
    )


def gradient(height, width):
    y, x = np.indices((height, width))
    return 0.1 + 0.6 * np.dstack([x / width, y / height, 1 - x / width])


@pytest.mark.parametrize("camera", [SLANTED, looking_down(2, size=32, tilt_deg=30)])
def test_a_fixed_sprite_matches_a_traced_emitter(camera):
    image, normal, up = gradient(32, 48), (0.2, -1, 1), (0.3, 0, 1)
    sprites = rt.Sprites(rt.Sprite(image, (0.1, 0, 0), 1.3, facing=normal, up=up))
    rectangle = ca.Rectangle((0.1, 0, 0), (1.95, 1.3), normal, up)
    assert_matches_emitter(sprites, rectangle, image, camera)


@pytest.mark.parametrize(("facing", "normal"), [("camera", (1, -3, 2)), ("upright", (1, -3, 0))])
def test_a_sprite_turns_to_the_camera(facing, normal):
    image = gradient(32, 32)
    sprites = rt.Sprites(rt.Sprite(image, size=1.6, facing=facing))
    assert_matches_emitter(sprites, ca.Rectangle((0, 0, 0), 1.6, normal), image, SLANTED)


def test_sprites_are_blended_from_the_back_and_hidden_by_the_scene():
    scene = ca.Scene(ca.Object(ca.Rectangle((0, 0, 0), 2), ca.Emitter(0.25)))
    near, far = flat(RED, 0.5, 2, opacity=0.5, tint=3), flat(GREEN, 0.6, 1)
    frame = rt.render(scene, ABOVE, rt.Sprites(near, [flat(BLUE, 1, -1), far]))
    assert_all(frame, 0.25 * 3 * RED + 0.75 * (0.6 * GREEN + 0.4 * 0.25))


def test_an_alpha_test_is_all_or_nothing():
    sprites = rt.Sprites(flat(RED, 0.4, 2), flat(GREEN, 0.6, 1), alpha_test=0.5)
    assert_all(rt.render(SKY, ABOVE, rt.Sprites(flat(BLUE, 0.5, 0)), sprites), GREEN)


def test_integer_images_are_srgb_with_linear_alpha(tmp_path):
    codes = np.array([[(188, 0, 255, 51)]], np.uint8)
    linear = np.array([((188 / 255 + 0.055) / 1.055) ** 2.4, 0, 1])
    for image in (codes, ca.write_image(tmp_path / "sprite.png", codes)):
        assert_all(rt.render(SKY, ABOVE, rt.Sprites(rt.Sprite(image))), 0.2 * linear + 0.8 * 0.25)


@pytest.mark.parametrize(
    ("time", "frame"), [(0, 1), (0.24, 1), (0.25, 2), (0.8, 4), (1.3, 0), (-0.3, 5)]
)
def test_a_sheets_frame_follows_time(time, frame):
    sheet = np.kron(np.arange(6.0).reshape(2, 3), np.ones((2, 2)))
    sprite = rt.Sprite(sheet, columns=3, rows=2, frame=1, frame_rate=4)
    assert_all(rt.render(SKY, ABOVE, rt.Sprites(sprite), time=time), frame)


def test_thousands_of_instances_each_cover_their_own_pixel():
    camera, wanted = looking_down(80, size=80), np.random.default_rng(0).random((80, 80)) < 0.5
    sprites = rt.Sprites(rt.Sprite([[1]], camera.rays()[0][wanted] * (1, 1, 0)))
    np.testing.assert_array_equal(rt.render(ca.Scene(), camera, sprites).rgb[..., 0], wanted)


def test_crossing_sprites_sort_wrongly_unless_they_are_alpha_tested():
    crossing = flat(RED, 1, 0.001, facing=(1, 0, 1)), flat(GREEN, 1, 0, facing=(-1, 0, 1))
    assert_all(rt.render(SKY, ABOVE, rt.Sprites(crossing)), RED)
    assert_all(rt.render(SKY, ABOVE, rt.Sprites(crossing, alpha_test=0.5)), [RED] * 4 + [GREEN] * 4)


def test_sprites_lie_behind_between_and_before_panes_of_glass():
    panes = [ca.Object(ca.Rectangle((0, 0, z), 2), ca.Glass(1.5)) for z in (1, 3)]
    sprites = rt.Sprites(flat(RED, 1, 0), flat(GREEN, 0.5, 2), flat(BLUE, 0.5, 4))
    through = 1 - fresnel(1, 1.5)
    expected = (BLUE + through * (GREEN + through * RED) / 2) / 2
    assert_all(rt.render(ca.Scene(panes), ABOVE, sprites), expected)


@pytest.mark.parametrize("facing", ["camera", "upright", (0, -1, 0)])
def test_a_mirrored_view_has_sprites_upside_down_and_clipped(facing):
    class Mirrored(rt.Technique):
        def post(self, view, color):
            mirrored = view.viewpoint.moved(np.eye(3, 4) * [[1], [1], [-1]])
            return view.subview(mirrored, clip=np.array([0.0, 0, 1, 0])).draw()

    camera = ca.Camera.orthographic((0, -5, 0), (0, 0, 0), 4, width=1, height=4)
    sprite = rt.Sprite([[1], [2], [3]], (0, 0, 0.5), 3, facing=facing, filter="nearest")
    frame = rt.render(ca.Scene(), camera, rt.Sprites(sprite), Mirrored())
    np.testing.assert_array_equal(frame.rgb[:, 0, 0], [0, 0, 2, 1])


@pytest.mark.parametrize("filter", ["nearest", "bilinear"])
def test_a_tile_map_matches_a_traced_rectangle(filter):
    whole, grid = gradient(48, 72), np.array([[4, 0, 3], [1, 5, 2]])
    tiles = whole.reshape(2, 24, 3, 24, 3).swapaxes(1, 2).reshape(6, 24, 24, 3)
    sheet = tiles[np.argsort(grid.ravel())].reshape(3, 2, 24, 24, 3).swapaxes(1, 2)
    tile_map = rt.TileMap(sheet.reshape(72, 48, 3), grid, 2, 3, tile_size=(0.8, 1), filter=filter)
    assert_matches_emitter(tile_map, ca.Rectangle((0, 0, 0), (2.4, 2)), whole, SLANTED)


def test_bilinear_tiles_bleed_without_an_inset():
    sheet = [[RED, RED, GREEN, GREEN]]
    assert_all(rt.render(SKY, ABOVE, rt.TileMap(sheet, [[0]], 2, filter="bilinear")), RED)
    bled = np.array([0] * 6 + [0.125, 0.375])[:, None]
    frame = rt.render(SKY, ABOVE, rt.TileMap(sheet, [[0]], 2, filter="bilinear", inset=0))
    assert_all(frame, RED + bled * (GREEN - RED))


def test_tile_maps_lie_on_the_floor_in_order_and_hide_sprites():
    floor = ca.Object(ca.Rectangle((0, 0, 0), 2000), ca.Emitter(0.25))
    under = rt.TileMap(plain(RED), [[0, -1]], 1, tile_size=50)
    over = rt.TileMap(plain(GREEN, 0.5), [[0]], 1, tile_size=100)
    camera = ca.Camera((0, -9, 3), (0, 0, 0), fov_deg=10, width=8, height=8)
    frame = rt.render(ca.Scene(floor), camera, under, over)
    assert_all(frame, (GREEN + np.array([RED] * 4 + [(0.25,) * 3] * 4)) / 2)
    assert_all(rt.render(SKY, ABOVE, rt.Sprites(flat(BLUE, 1, -1)), under), [RED] * 4 + [BLUE] * 4)


def from_afar(azimuth_deg, extent=3):
    angle = np.radians(azimuth_deg)
    eye = 200 * np.array([np.cos(angle), np.sin(angle), 0])
    return ca.Camera(eye, (0, 0, 0), fov_deg=np.degrees(extent / 200), width=48, height=48)


def test_a_billboard_is_right_from_a_baked_direction():
    corners = np.array([(0.6, 0, -0.5), (-0.4, 0.6, -0.5), (-0.4, -0.6, -0.5), (0.1, 0.1, 0.6)])
    peak = ca.Mesh(corners, [(0, 2, 1), (0, 1, 3), (1, 2, 3), (2, 0, 3)])
    positions = [
        peak.translate((0, 0, 0.7)),
        peak.scale(0.8).rotate((0, 0, 1), 90).translate((0, 0.3, -0.7)),
    ]
    objects = [
        ca.Object(shape, ca.Diffuse(c)) for shape, c in zip(positions, (0.3, 0.9), strict=True)
    ]
    scene, camera = ca.Scene(objects, ca.Sun((-1, -1, -1), np.pi)), from_afar(45)
    cards = rt.Billboards(distance=100, resolution=256, views=8)
    frame = rt.render(scene, camera, cards, aovs=["object_id", "depth"])
    hits = ca.intersect(scene, *camera.rays())
    shade = np.array([0.3, 0.9, 0])[hits.object] * np.maximum(hits.normal.sum(axis=-1) / 3**0.5, 0)
    is_right = (frame["object_id"] == hits.object) & (abs(frame.rgb[..., 1] - shade) < 1e-4)
    assert (~is_right).sum() < 0.05 * (hits.object >= 0).sum()
    on = is_right & (hits.object >= 0)
    np.testing.assert_allclose(frame["depth"][on], hits.t[on], atol=0.03)
    assert (frame.stats["billboards"], frame.stats["triangles"]) == (2, 4)


def test_a_billboard_has_no_parallax_and_pops():
    scene = ca.Scene(ca.Object(ca.Box((0, 0, 0), 1), GREY, name="cube"))
    widths = []
    for azimuth in (0, 22, 23, 45):
        frame = rt.render(
            scene, from_afar(azimuth, 2), rt.Billboards("cube", views=8), aovs="object_id"
        )
        widths.append((frame["object_id"][24] == 0).sum() / 24)
    np.testing.assert_allclose(widths, [1, 1, 2**0.5, 2**0.5], atol=1 / 24)


def test_instances_share_their_impostors():
    def forest(count):
        trees = (ca.Sphere((0, 0, z / 10), 0.1) for z in range(count))
        return ca.Scene(ca.Object(tree, ca.Diffuse(n / 20)) for n, tree in enumerate(trees))

    class Baked(rt.Technique):
        def post(self, view, color):
            view.counts["pictures"] = len(view.world.bakes["impostors", 64, 16])
            return color

    stats = rt.render(forest(12), from_afar(0), rt.Billboards(), Baked()).stats
    assert (stats["billboards"], stats["pictures"]) == (12, 1)


@pytest.mark.parametrize(
    ("options", "count"),
    [({}, 1), ({"distance": 150}, 2), ({"distance": 250}, 0), ({"objects": ["large"]}, 1)],
)
def test_billboards_are_chosen_by_size_distance_or_name(options, count):
    scene = ca.Scene(
        ca.Object(ca.Box((0, 0, 0), 3), GREY, name="large"),
        ca.Object(ca.Box((3, 0, 0), 0.5), GREY),
        ca.Object(ca.Box((5, 0, 0), 0.5), ca.Glass()),
        ca.Object(ca.Box((0, 0, -3), (2000, 2000, 1)), GREY),
    )
    stats = rt.render(scene, from_afar(0), rt.Billboards(**options)).stats
    assert stats.get("billboards", 0) == count


@pytest.mark.parametrize(("name", "message"), [("pane", "not glass"), ("pain", "Did you mean")])
def test_billboards_refuse_what_they_cannot_replace(name, message):
    scene = ca.Scene(ca.Object(ca.Box((0, 0, 0), 1), ca.Glass(), name="pane"))
    with pytest.raises(ValueError, match=message):
        rt.render(scene, ABOVE, rt.Billboards(name))


@pytest.mark.parametrize(
    "technique",
    [
        rt.Sprites(),
        rt.Sprites(
            rt.Sprite([[1]], np.empty((0, 3))), flat(RED, 1, 6), flat(RED, 1, 0, facing="upright")
        ),
        rt.TileMap([[1]], [[-1]], 1),
        rt.Billboards(),
    ],
)
def test_values_with_nothing_to_show_do_nothing(technique):
    copy = pickle.loads(pickle.dumps(technique))
    assert {copy} == {technique}
    assert_all(rt.render(SKY, looking_down(1, size=1), copy), 0.25)


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: rt.Sprite(np.ones((2, 2, 5))), "image"),
        (lambda: rt.Sprite(plain(RED, 2)), "alpha"),
        (lambda: rt.Sprite([[1]], (1, 2)), "position"),
        (lambda: rt.Sprite([[1]], facing="camra"), "facing"),
        (lambda: rt.Sprite([[1]], filter="cubic"), "filter"),
        (lambda: rt.Sprite([[1, 1, 1]], columns=2), "columns"),
        (lambda: rt.Sprite([[1]], frame=1), "frame"),
        (lambda: rt.Sprites("tree.png"), "each sprite"),
        (lambda: rt.Sprites(alpha_test=0), "alpha_test"),
        (lambda: rt.TileMap([[1]], [[1]], 1), "grid"),
        (lambda: rt.TileMap([[1]], [[0.5]], 1), "grid"),
        (lambda: rt.TileMap([[1]], [[0]], 1, inset=1), "inset"),
        (lambda: rt.Billboards(3), "objects"),
        (lambda: rt.Billboards(views=0), "views"),
    ],
)
def test_bad_arguments_are_named(make, name):
    with pytest.raises((TypeError, ValueError), match=name):
        make()
