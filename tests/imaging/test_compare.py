"""`compare` and `denoise`."""

import multiprocessing
import sys

import flip_evaluator
import numpy as np
import pytest
import xarray as xr
from scipy.ndimage import gaussian_filter

import caustica as ca
from caustica.spectra.color import XYZ_TO_RGB


def noisy_pair(shape=(24, 32, 3)):
    rng = np.random.default_rng(0)
    reference = np.exp(rng.normal(0, 1.5, shape)).astype(np.float32)
    return reference * rng.uniform(0.6, 1.4, shape).astype(np.float32), reference


def figures(result):
    return result.flip, result.rel_mse, result.psnr, result.ssim


def test_flip_is_what_its_library_gives_with_its_own_exposures():
    image, reference = noisy_pair((25, 33, 3))
    errors, mean, _ = flip_evaluator.evaluate(
        reference, image, "HDR", applyMagma=False, parameters={}
    )
    result = ca.compare(image, reference)
    assert result.flip == pytest.approx(mean, rel=1e-4)
    np.testing.assert_allclose(result.error_map, errors[..., 0], atol=1e-4)


def test_flat_images_give_the_closed_forms():
    result = ca.compare(np.full((16, 16), 2.5), np.full((16, 16), 2.0))
    assert result.rel_mse == pytest.approx(0.5**2 / (2**2 + 0.2**2))
    assert result.psnr == pytest.approx(20 * np.log10(2 / 0.5))
    # With no variance, SSIM is its term for brightness.
    a, b = (1.055 * (x / (1 + x)) ** (1 / 2.4) - 0.055 for x in (0.18 * 1.25, 0.18))
    assert result.ssim == pytest.approx((2 * a * b + 1e-4) / (a * a + b * b + 1e-4))
    assert ca.compare([[0.51]], [[0.5]], peak=1).psnr == pytest.approx(40, abs=1e-4)


def test_ssim_is_wangs():
    rng = np.random.default_rng(1)
    reference = rng.choice([0.5, 1.5], (20, 20))
    image = reference * rng.uniform(0.5, 1.5, reference.shape)
    exposed = (0.18 * x / reference.mean() for x in (image, reference))
    a, b = (1.055 * (x / (1 + x)) ** (1 / 2.4) - 0.055 for x in exposed)
    ma, mb, aa, bb, ab = (gaussian_filter(x, 1.5, radius=5) for x in (a, b, a * a, b * b, a * b))
    local = (2 * ma * mb + 0.01**2) * (2 * (ab - ma * mb) + 0.03**2)
    local /= (ma**2 + mb**2 + 0.01**2) * (aa - ma**2 + bb - mb**2 + 0.03**2)
    assert ca.compare(image, reference).ssim == pytest.approx(local[5:-5, 5:-5].mean(), abs=1e-6)


@pytest.mark.parametrize("unit", [1e-20, 1e-6, 1e6, 1e20])
@pytest.mark.parametrize("black_rows", [0, 20])
def test_no_figure_depends_on_the_unit(unit, black_rows):
    image, reference = noisy_pair()
    reference[:black_rows] = 0
    expected = figures(ca.compare(image, reference))
    assert figures(ca.compare(image * unit, reference * unit)) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("shape", [(1, 1), (2, 3, 1), (1, 40, 3), (10, 12, 3)])
@pytest.mark.parametrize("factor", [1, 0, -1])
def test_equal_images_however_small_or_dark(shape, factor):
    image = factor * noisy_pair(shape)[0]
    result = ca.compare(image, image)
    assert figures(result) == (0, 0, np.inf, pytest.approx(1))
    assert result.error_map.shape == shape[:2]


def test_black_and_negative_light():
    ones = np.ones((12, 12, 3))
    for result in (ca.compare(ones, 0 * ones), ca.compare(0 * ones, ones)):
        assert result.flip > 0.8 and result.ssim < 0.01 and result.psnr == 0
    negative, clipped = ones * (1, -0.5, 1), ones * (1, 0, 1)
    result = ca.compare(negative, clipped)
    assert (result.flip, result.ssim) == (0, pytest.approx(1))
    assert result.psnr == pytest.approx(-10 * np.log10(0.25 / 3))
    assert np.isfinite(figures(ca.compare(1e38 * ones, 1e-38 * ones))).all()


def test_kinds_of_image():
    image, reference = noisy_pair()
    frame = ca.Frame(rgb=image, xyz=image, stderr=image)
    labelled = xr.DataArray(reference, dims=("row", "column", "channel"))
    assert ca.compare(frame, labelled).psnr == pytest.approx(
        10 * np.log10(reference.max() ** 2 / np.mean((image - reference) ** 2))
    )
    assert ca.compare(np.uint8([[188]]), [[0.5029]]).rel_mse < 1e-7


def test_the_error_map_is_shown_where_the_error_is():
    reference = np.full((160, 160, 3), 0.18)
    image = reference.copy()
    image[:40] = 0
    shown = ca.compare(image, reference).show().pixels.astype(int)
    red = shown[..., 0] - shown[..., 2] > 100
    rows, columns = np.nonzero(red)
    assert columns.min() > 320 and rows.max() < 100 and red.sum() > 160


@pytest.mark.parametrize(
    ("image", "options", "error", "words"),
    [
        (np.ones((4, 5)), {}, ValueError, "same height and width"),
        (np.ones((4, 4, 4)), {}, ValueError, "image must have shape"),
        (np.ones((0, 4)), {}, ValueError, "image must have shape"),
        (np.full((4, 4), np.nan), {}, ValueError, "image must be finite"),
        ("a.png", {}, TypeError, "image"),
        (np.ones((4, 4)), {"peak": 0}, ValueError, "peak"),
    ],
)
def test_bad_comparisons(image, options, error, words):
    with pytest.raises(error, match=words):
        ca.compare(image, np.ones((4, 4)), **options)


def frame_of(rgb, **aovs):
    return ca.Frame(rgb=rgb, xyz=rgb, stderr=0 * rgb, aovs=aovs)


def speckled(truth, spread=0.3):
    return truth * np.random.default_rng(2).normal(1, spread, truth.shape)


@pytest.mark.parametrize("color", [(0.3, 0.3, 0.3), (-0.1, 0.5, 0.2)])
def test_denoising_finds_a_flat_colour_in_any_unit(color):
    noisy = speckled(np.ones((32, 32, 3)) * color, 0.2)
    clean = ca.denoise(frame_of(noisy))
    np.testing.assert_allclose(clean.rgb.mean(axis=(0, 1)), color, atol=0.02)
    assert np.mean((clean.rgb - color) ** 2) < np.mean((noisy - color) ** 2) / 10
    np.testing.assert_allclose(clean.xyz @ XYZ_TO_RGB.T, clean.rgb, atol=1e-6)
    for unit in (1e-6, 1e6):
        scaled = ca.denoise(frame_of(noisy * unit))
        np.testing.assert_allclose(scaled.rgb / unit, clean.rgb, atol=2e-3)


def test_guides_are_used_for_fine_texture_only():
    albedo = np.random.default_rng(3).uniform(0.2, 0.8, (16, 16, 1)).repeat(2, 0).repeat(2, 1)
    albedo, normal = albedo * np.ones(3), np.ones((32, 32, 1)) * (0, 0, 1)
    frame = frame_of(speckled(albedo), albedo=albedo, normal=normal)
    guided, plain = ca.denoise(frame), ca.denoise(frame, guides=False)
    assert np.mean((guided.rgb - albedo) ** 2) < 0.7 * np.mean((plain.rgb - albedo) ** 2)
    glass = frame_of(frame.rgb, albedo=np.ones_like(albedo), normal=albedo)
    assert ca.denoise(glass).settings["denoised"] == ["color"]


def test_a_denoised_frame_says_so_and_cannot_be_refined(tmp_path):
    scene = ca.Scene(ca.Environment(0.5))
    camera = ca.Camera((0, -1, 0), (0, 0, 0), width=3, height=1)
    frame = ca.render(scene, camera, spp=2, aovs=["depth", "direct"], bands=[400, 700])
    clean = ca.Frame.load(ca.denoise(frame).save(tmp_path / "clean.exr"))
    assert np.isnan(clean.stderr).all() and list(clean.aovs) == ["depth"]
    assert "fingerprint" in frame.settings
    with pytest.raises(ValueError, match="refine"):
        ca.render(scene, camera, refine=clean, bands=[400, 700])
    with pytest.raises(ValueError, match="already denoised"):
        ca.denoise(clean)
    with pytest.raises(ValueError, match="guides"):
        ca.denoise(frame, guides=True)
    with pytest.raises(TypeError, match="frame"):
        ca.denoise(frame.rgb)
    assert not ca.denoise(frame_of(np.zeros((4, 4, 3)))).rgb.any()


def denoise_and_compare():
    image, reference = noisy_pair()
    return ca.compare(ca.denoise(frame_of(image)), reference).flip


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_both_work_after_a_fork():
    expected = denoise_and_compare()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(denoise_and_compare).get(60) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("module", "extra"), [("flip_evaluator", "compare"), ("pyoidn", "denoise")]
)
def test_a_missing_extra_gives_the_install_line(module, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ModuleNotFoundError, match=rf"pip install '\.\[{extra}\]'"):
        denoise_and_compare()
