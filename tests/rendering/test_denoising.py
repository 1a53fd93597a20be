"""`denoise`."""

import numpy as np
import pytest

import caustica as ca
from caustica.spectra.color import XYZ_TO_RGB


def frame_of(rgb, **aovs):
    return ca.Frame(rgb=rgb, xyz=rgb, stderr=0 * rgb, aovs=aovs)


def with_noise(truth, sigma=0.3):
    return truth * np.random.default_rng(2).normal(1, sigma, truth.shape)


@pytest.mark.parametrize("color", [(0.3, 0.3, 0.3), (-0.1, 0.5, 0.2)])
def test_recovers_a_constant_colour_at_any_scale(color):
    noisy = with_noise(np.ones((32, 32, 3)) * color, 0.2)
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
    frame = frame_of(with_noise(albedo), albedo=albedo, normal=normal)
    guided, plain = ca.denoise(frame), ca.denoise(frame, guides=False)
    assert np.mean((guided.rgb - albedo) ** 2) < 0.7 * np.mean((plain.rgb - albedo) ** 2)
    glass = frame_of(frame.rgb, albedo=np.ones_like(albedo), normal=albedo)
    assert ca.denoise(glass).settings["denoised"] == ["color"]


def test_denoised_frame_is_marked_and_cannot_be_refined(tmp_path):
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
