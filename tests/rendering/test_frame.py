import pickle
import struct

import numpy as np
import OpenImageIO as oiio
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_allclose, assert_array_equal

from caustica._version import __version__
from caustica.imaging.files import read_image, read_metadata, write_image
from caustica.imaging.tone_mapping import srgb_decode, srgb_encode, tone_map
from caustica.rendering.frame import Frame

LUMINANCE = [0.2126, 0.7152, 0.0722]


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    names = ["rgb", "xyz", "stderr", "position", "normal", "albedo", "direct", "caustic"]
    layers = {name: rng.standard_normal((2, 3, 3), dtype=np.float32) for name in names}
    layers["depth"] = np.float32([[1, 2, 3], [4, 5, np.inf]])
    layers["object_id"] = np.int32([[0, 1, 2], [2, 2**24 - 1, -1]])
    layers["uv"] = rng.random((2, 3, 2), dtype=np.float32)
    return Frame(
        **{name: layers.pop(name) for name in names[:3]},
        aovs=layers,
        stats={"rays": np.int64(2**40), "radius": 0.1, "seconds": {"trace": 1.5}},
        settings={"spp": 64, "seed": 2**64 - 1, "max_depth": None, "camera": 'Camera("é")'},
    )


def flat(rgb, **aovs):
    return Frame(rgb=rgb, xyz=rgb, stderr=rgb, aovs=aovs)


def assert_same(a, b):
    assert (list(a), a.stats, a.settings) == (list(b), b.stats, b.settings)
    for name in a:
        assert_array_equal(a[name], b[name], strict=True)


def test_layers_by_name(frame):
    assert frame.shape == (2, 3, 3)
    assert frame["xyz"] is frame.xyz
    assert frame["depth"] is frame.aovs["depth"]
    assert "stderr" in frame
    assert "indirect" not in frame
    with pytest.raises(KeyError, match=r"aovs=\['indirect'\]"):
        frame["indirect"]
    with pytest.raises(TypeError, match=r"frame\.rgb"):
        frame[0, 0]


def test_as_array(frame):
    assert np.asarray(frame) is frame.rgb
    assert not np.shares_memory(np.array(frame), frame.rgb)
    assert np.asarray(frame, dtype=np.float64).dtype == np.float64
    with pytest.raises(ValueError, match="copy"):
        np.asarray(frame, dtype=np.float64, copy=False)


def test_pickle_and_repr(frame):
    assert_same(pickle.loads(pickle.dumps(frame)), frame)
    assert repr(frame).startswith("<Frame 3 x 2, 64 spp, position, ")


def test_mismatched_layers_are_refused():
    with pytest.raises(ValueError, match="rgb"):
        flat(np.ones((2, 2)))
    with pytest.raises(ValueError, match="depth"):
        flat(np.ones((2, 2, 3)), depth=np.ones((2, 3)))


def test_exr_holds_everything(frame, tmp_path):
    path = frame.save(str(tmp_path / "a.EXR"))
    assert path == tmp_path / "a.EXR"
    assert_same(Frame.load(path), frame)
    assert_array_equal(read_image(path), frame.rgb, strict=True)
    assert read_metadata(path)["caustica:version"] == __version__


def test_other_programs_see_conventional_channels(frame, tmp_path):
    buffer = oiio.ImageBuf(str(frame.save(tmp_path / "a.exr")))
    planes = np.moveaxis(buffer.get_pixels("float"), 2, 0)
    channels = dict(zip(buffer.spec().channelnames, planes, strict=True))
    assert_array_equal(channels["B"], frame.rgb[..., 2])
    assert_array_equal(channels["Z"], frame["depth"])
    assert_array_equal(channels["normal.X"], frame["normal"][..., 0])
    assert_array_equal(channels["stderr.R"], frame.stderr[..., 0])
    assert_array_equal(channels["object_id"], frame["object_id"])


def test_load_refuses_other_files(tmp_path):
    with pytest.raises(ValueError, match=r"a\.exr.*read_image"):
        Frame.load(write_image(tmp_path / "a.exr", [[1]]))


@pytest.mark.parametrize(
    ("rgb", "options"),
    [
        ([0.18, 0.5, 18.6], {}),
        ([0.045, 0.125, 0.25], {"exposure": 2}),
        ([0.18 / 0.82, 1, 1e4], {"tonemap": "reinhard"}),
    ],
)
def test_png_codes(tmp_path, rgb, options):
    path = flat([[rgb]]).save(tmp_path / "a.png", **options)
    assert oiio.ImageBuf(str(path)).get_pixels("uint8").tolist() == [[[118, 188, 255]]]
    shown = flat([[rgb]]).show(**{"tonemap": None} | options)
    assert np.asarray(shown).tolist() == [[[118, 188, 255]]]


def test_bad_options(frame, tmp_path):
    for options in ({"exposure": 1}, {"tonemap": "filmic"}):
        with pytest.raises(ValueError, match="exact"):
            frame.save(tmp_path / "a.exr", **options)
    for layer in ("rgb", "depth"):
        with pytest.raises(ValueError, match="Did you mean 'filmic'"):
            frame.show(tonemap="film", layer=layer)
        with pytest.raises(ValueError, match="exposure"):
            frame.show(exposure=np.nan, layer=layer)


def test_showing_leaves_the_data_alone(frame):
    before = pickle.loads(pickle.dumps(frame))
    for name in frame:
        assert frame.show(exposure=1, layer=name).pixels.shape == (2, 3, 3)
    assert_same(frame, before)


def test_tiny_frames_are_enlarged_in_notebooks(frame):
    png = frame._repr_png_()
    assert png.startswith(b"\x89PNG")
    assert struct.unpack_from(">II", png, 16) == (3 * 86, 2 * 86)


def test_false_colours(frame):
    depth = frame.show(layer="depth").pixels[..., 0].ravel().tolist()
    assert depth == sorted(set(depth), reverse=True)
    assert (depth[0], depth[-1]) == (255, 0)
    ids = frame.show(layer="object_id").pixels.reshape(6, 3).tolist()
    assert ids[2] == ids[3]
    assert ids[5] == [0, 0, 0]
    assert len(set(map(tuple, ids))) == 5
    odd = flat([[[np.nan, 0, 0]]], normal=[[[0.6, 0, -0.8]]], depth=[[np.inf]])
    assert_allclose(odd.show(layer="normal").pixels, [[[204, 127.5, 25.5]]], atol=0.5)
    assert odd.show(layer="depth").pixels.tolist() == [[[0, 0, 0]]]
    assert odd.show().pixels.tolist() == [[[255, 0, 255]]]


def test_srgb_curve():
    assert_allclose(srgb_encode([0, 0.001, 0.18, 1]), [0, 0.01292, 0.461356, 1], atol=1e-6)
    x = np.linspace(-0.1, 2, 1000)
    assert_allclose(srgb_decode(srgb_encode(x)), x, atol=1e-7)


@given(
    hnp.arrays(np.float32, (8, 3), elements=st.floats(allow_nan=False, width=32)),
    st.sampled_from(["filmic", "reinhard", None]),
    st.floats(-100, 100),
)
def test_tone_maps_stay_in_range(rgb, tonemap, exposure):
    shown = tone_map(rgb, tonemap, exposure=exposure)
    assert ((shown >= 0) & (shown <= 1)).all()


def test_filmic_keeps_greys():
    shown = tone_map(np.outer([0, 0.18, 1e4], [1, 1, 1]))
    assert_allclose(shown, np.outer([0, 0.18, 1], [1, 1, 1]), rtol=0.005)


def hue_circle(lowest):
    """Colours from `lowest` to 1; below 0 they are out of gamut, as spectral colours are."""
    angle = np.linspace(0, 2 * np.pi, 720)[:, None] - np.arange(3) * 2 * np.pi / 3
    return lowest + (1 - lowest) * (0.5 + 0.5 * np.cos(angle))


@pytest.mark.parametrize("lowest", [0.2, 0, -0.5])
def test_filmic_rises_smoothly_to_white(lowest):
    shown = tone_map(hue_circle(lowest) * 2 ** np.linspace(-6, 12, 100)[:, None, None])
    assert (np.diff(shown @ LUMINANCE, axis=0) > -1e-6).all()
    assert shown[-1].min() > 0.99
    codes = 255 * srgb_encode(shown)
    assert np.abs(np.diff(codes, 2, axis=1)).max() < 1  # no crease across the hues


def test_filmic_keeps_out_of_gamut_colours_vivid_and_distinct():
    codes = 255 * srgb_encode(tone_map(hue_circle(-0.5)))
    assert (codes.min(axis=1) < 0.4 * codes.max(axis=1)).all()
    assert np.abs(codes[20:] - codes[:-20]).max(axis=1).min() > 2


def test_filmic_keeps_bright_orange_from_turning_yellow():
    for stops in range(6):
        r, g, b = srgb_encode(tone_map([1, 0.22, 0.02], exposure=stops))
        assert 20 < 60 * (g - b) / (r - b) < 32  # the HSV hue, which is 25 degrees at the start
