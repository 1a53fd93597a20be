"""`Spectrum`: interpolation, black bodies, normalisation and quadrature."""

import pickle

import numpy as np
import pytest
from scipy.constants import Wien, c, h, k
from scipy.integrate import quad

from caustica.spectra.spectrum import Spectrum, quadrature, visible_power


def test_interpolates_linearly_and_is_constant_beyond_its_ends():
    spectrum = Spectrum([600, 400], [3, 1])
    assert spectrum([[200, 400], [450, 900]]).tolist() == [[1, 1], [1.5, 3]]
    assert spectrum(500) == 2


def test_is_an_immutable_value():
    values = np.array([1.0, 3.0])
    spectrum = Spectrum([400, 600], values)
    values[0] = 7
    copy = pickle.loads(pickle.dumps(spectrum))
    assert len({spectrum, copy, Spectrum([600, 400], [3, 1])}) == 1
    assert spectrum != Spectrum([400, 600], [1, 2])
    assert eval(repr(spectrum)) == spectrum
    with pytest.raises(ValueError, match="read-only"):
        copy.values[0] = 2
    with pytest.raises(AttributeError):
        spectrum.values = values


def test_single_sample_is_a_spectral_line():
    assert Spectrum.line(532) == Spectrum([532], [1])
    assert Spectrum([532], [4]).is_line
    assert not Spectrum([532, 533], [1, 1]).is_line


@pytest.mark.parametrize("kelvin", [800, 2856, 6500, 40_000])
def test_blackbody_follows_planck(kelvin):
    nm = np.arange(360, 781, 20)
    planck = (nm * 1e-9) ** -5 / np.expm1(h * c / (nm * 1e-9 * k * kelvin))
    ratio = Spectrum.blackbody(kelvin)(nm) / planck
    np.testing.assert_allclose(ratio, ratio[0], rtol=1e-7)


@pytest.mark.parametrize("kelvin", [4000, 5772, 7500])
def test_blackbody_follows_wiens_displacement_law(kelvin):
    spectrum = Spectrum.blackbody(kelvin)
    peak = spectrum.wavelength_nm[spectrum.values.argmax()]
    assert peak == pytest.approx(Wien / kelvin * 1e9, abs=0.5)


def test_blackbody_is_finite_at_extreme_temperatures():
    with np.errstate(all="raise"):
        for kelvin in (5e-324, 1e-3, 1):
            assert Spectrum.blackbody(kelvin)([770, 780]) == pytest.approx([0, 1])
        for kelvin in (1e12, 1e308):  # Rayleigh-Jeans
            assert Spectrum.blackbody(kelvin)([360, 720]) == pytest.approx([1, 1 / 16])


def test_normalisation_includes_invisible_power():
    nm, power = visible_power(Spectrum([200, 2500], [1e308, 1e308]))
    assert nm.tolist() == [360, 830]
    assert power == pytest.approx(1 / 2300)
    for invisible in (
        Spectrum.line(1064),
        Spectrum([400, 700], [0, 0]),
        Spectrum([830, 900], [1, 1]),
    ):
        assert visible_power(invisible)[0].size == 0


def test_quadrature_is_exact_for_cubics():
    nodes, weights = quadrature(np.array([1.0, 1.5, 4.0]))
    assert weights @ nodes**3 == pytest.approx(quad(lambda x: x**3, 1, 4)[0], rel=1e-14)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: Spectrum([], []), ValueError, "wavelength_nm"),
        (lambda: Spectrum([[400, 500]], [[1, 1]]), ValueError, "wavelength_nm"),
        (lambda: Spectrum([400, 500, 400], [1, 1, 1]), ValueError, "wavelength_nm.*400 twice"),
        (lambda: Spectrum([0, 500], [1, 1]), ValueError, "wavelength_nm"),
        (lambda: Spectrum([0.4, 0.7], [1, 1]), ValueError, "wavelength_nm.*nanometres"),
        (lambda: Spectrum([400, 500], [1]), ValueError, "values"),
        (lambda: Spectrum([400, 500], [1, -1]), ValueError, "values"),
        (lambda: Spectrum([400, 500], [1, np.nan]), ValueError, "values"),
        (lambda: Spectrum([400, 500], "red"), TypeError, "values"),
        (lambda: Spectrum.line(-1), ValueError, "nm"),
        (lambda: Spectrum.line(500)(np.nan), ValueError, "wavelength_nm"),
        (lambda: Spectrum.blackbody(0), ValueError, "kelvin"),
        (lambda: Spectrum.blackbody("hot"), TypeError, "kelvin"),
    ],
)
def test_errors_name_the_invalid_argument(make, error, message):
    with pytest.raises(error, match=message):
        make()
