"""Conductors from n and k, against Fresnel's equations."""

import pickle

import numpy as np
import pytest
from theory import assert_value, fresnel, looking_down, render

import caustica as ca

TABLE = """DATA:
  - type: tabulated nk
    data: |
      0.4 1.5 2
      0.6 0.3 3
      0.7 0.1 4
"""
SPLIT = """DATA:
  - {type: formula 5, wavelength_range: 0.3 0.65, coefficients: 2 0.1 -2}
  - {type: tabulated k, data: "0.4 1\\n0.8 3"}
"""


def plate(metal, *lights):
    return ca.Scene(ca.Object(ca.Rectangle((0, 0, 0), 100), metal), lights)


def reflectance(metal, nm, polar_deg=0):
    down = np.sin(np.radians(polar_deg)), 0, -np.cos(np.radians(polar_deg))
    return ca.trace(plate(metal), (0, 0, 1), down, wavelength_nm=nm).throughput


def loaded(folder, text, **options):
    (folder / "metal.yml").write_text(text)
    return ca.Metal.load(folder / "metal.yml", **options)


@pytest.mark.parametrize("polar_deg", [0, 60, 85])
def test_numbers_and_spectra(polar_deg):
    cosine = np.cos(np.radians(polar_deg))
    metal = ca.Metal.from_nk(ca.Spectrum([400, 600], [1, 2]), 3, tint=0.5)
    assert_value(reflectance(metal, 450, polar_deg), 0.5 * fresnel(cosine, 1.25 + 3j), 1e-4)
    assert_value(reflectance(ca.Metal.from_nk(0, 1), 450, polar_deg), 1, 1e-4)


@pytest.mark.physics
@pytest.mark.parametrize("k", [(3.98, 2.39, 1.6), 2.5])
def test_triples_give_each_channel_its_reflectance(k):
    n, tint = (0.14, 0.37, 1.44), 0.8
    scene = plate(ca.Metal.from_nk(n, k, tint=tint), ca.Environment(1))
    frame = render(scene, looking_down(1), spp=128, aovs="albedo")
    expected = tint * fresnel(1, n + 1j * np.array(k))
    assert_value(frame.rgb.mean(axis=(0, 1)), expected, 0.005)
    assert_value(frame["albedo"][0, 0], expected, 0.005)


def test_files(tmp_path):
    metal = loaded(tmp_path, TABLE)
    assert_value(reflectance(metal, 500), fresnel(1, 0.9 + 2.5j), 1e-4)
    assert_value(reflectance(loaded(tmp_path, SPLIT), 500), fresnel(1, 2.4 + 1.5j), 1e-4)
    assert pickle.loads(pickle.dumps(metal)) == metal != ca.Metal("gold")
    rough = loaded(tmp_path, TABLE, roughness=0.2, distribution="beckmann")
    assert (rough.roughness, rough.distribution) == (0.2, "beckmann")


def test_a_file_is_not_extrapolated(tmp_path):
    with pytest.raises(ValueError, match="has data for 400-650 nm"):
        reflectance(loaded(tmp_path, SPLIT), 700)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SPLIT[: SPLIT.rindex("  -")], "gives no k.*Glass.load"),
        (SPLIT.replace("0.3 0.65", "1 2"), "no range of wavelengths"),
        (TABLE.replace("0.1 4", "0.1"), "must have 3 numbers"),
    ],
)
def test_bad_files(tmp_path, text, message):
    with pytest.raises(ValueError, match=rf"metal\.yml.*{message}"):
        loaded(tmp_path, text)


def test_bad_arguments():
    for name, bad in {"n": -1, "k": (1, 2), "tint": 2, "roughness": 2}.items():
        with pytest.raises(ValueError, match=f"^{name} must"):
            ca.Metal.from_nk(**{"n": 1, "k": 1, name: bad})
    with pytest.raises(TypeError, match=r"^k must be a number, an RGB triple or a Spectrum"):
        ca.Metal.from_nk(1, "gold")
