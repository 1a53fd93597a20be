"""Colorimetry and RGB upsampling, against published CIE and sRGB values."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import simpson

from caustica.spectra import color
from caustica.spectra.spectrum import Spectrum

NM = np.linspace(360, 780, 841)  # Simpson's rule at 0.5 nm is exact for the tabulated spectra


def chromaticity(xyz):
    return xyz[:2] / xyz.sum()


def test_d65_is_the_cie_white_point_and_exactly_neutral():
    white = color.xyz(color.d65())
    assert chromaticity(white) == pytest.approx([0.31272, 0.32903], abs=2e-5)
    assert white == pytest.approx(color.WHITE, abs=1e-13)
    assert color.XYZ_TO_RGB @ white == pytest.approx([1, 1, 1], abs=1e-12)
    assert simpson(color.d65()(NM), x=NM) == pytest.approx(1)


def test_matrices_match_the_srgb_standard():
    standard = [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
    np.testing.assert_allclose(color.RGB_TO_XYZ, standard, atol=3e-4)
    np.testing.assert_allclose(color.RGB_TO_XYZ @ color.XYZ_TO_RGB, np.eye(3), atol=1e-14)


@pytest.mark.parametrize(
    ("spectrum", "xy"),
    [
        (Spectrum.line(450), (0.1566, 0.0177)),
        (Spectrum.line(520), (0.0743, 0.8338)),
        (Spectrum.line(600), (0.6270, 0.3725)),
        (Spectrum.line(700), (0.7347, 0.2653)),
        (Spectrum.blackbody(2855.5), (0.44757, 0.40745)),  # illuminant A
        (Spectrum([360, 830], [1, 1]), (1 / 3, 1 / 3)),  # illuminant E
    ],
)
def test_published_chromaticities(spectrum, xy):
    assert chromaticity(color.xyz(spectrum)) == pytest.approx(xy, abs=1e-4)


def test_observer_peaks_at_555_nm_and_is_zero_outside_its_table():
    assert color.observer(555)[1] == 1
    assert not color.observer([359, 831]).any()
    assert not color.xyz(Spectrum.line(1064)).any()


def test_rgb_basis_is_a_smooth_partition_of_unity():
    basis = color.rgb_basis(np.arange(200, 1000))
    assert basis.min() >= 0
    assert basis.max() <= 1
    np.testing.assert_allclose(basis.sum(axis=0), 1, atol=1e-11)
    assert np.abs(np.diff(basis)).max() < 0.035  # no edge is sharper than about 30 nm


@given(st.tuples(*[st.floats(0, 1)] * 3))
def test_rgb_upsampling_round_trips_under_d65(rgb):
    weighted_cmfs = color.observer(NM) * color.d65()(NM)
    xyz = simpson(weighted_cmfs * color.rgb_to_spectrum(rgb)(NM), x=NM) / simpson(
        weighted_cmfs[1], x=NM
    )
    assert color.XYZ_TO_RGB @ xyz == pytest.approx(rgb, abs=1e-9)


@pytest.mark.parametrize("rgb", [(1, 1), (1, -1, 0), (1, np.nan, 0)])
def test_invalid_rgb_raises(rgb):
    with pytest.raises(ValueError, match="rgb"):
        color.rgb_to_spectrum(rgb)


def test_tables_match_the_cie_data():
    folder = Path(__file__).resolve().parents[3] / "shared" / "data" / "cie"
    if not folder.is_dir():
        pytest.skip("the CIE tables (../shared/data/cie) are absent")
    nm, *cmfs = np.loadtxt(folder / "cie1931_2deg_cmf.csv", delimiter=",", skiprows=1).T
    np.testing.assert_allclose(color.observer(nm), cmfs, rtol=1e-10, atol=1e-15)
    nm, power = np.loadtxt(folder / "cie_d65.csv", delimiter=",", skiprows=1).T
    relative_power = 100 * color.d65()(nm) / color.d65()(560)
    np.testing.assert_allclose(relative_power[nm >= 360], power[nm >= 360])
