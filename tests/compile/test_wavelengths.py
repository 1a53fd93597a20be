"""Wavelength bins, against direct integration of the spectra."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import simpson

from caustica.compile.wavelengths import BINS, MAX_LINES, Wavelengths
from caustica.spectra import color
from caustica.spectra.spectrum import Spectrum

pytestmark = pytest.mark.physics


def narrow(nm, width=0.01):
    return Spectrum([nm - width / 2, nm, nm + width / 2], [0, 1, 0])


def integral(function, first, last):
    nm = np.linspace(first, last, 20_001)
    return simpson(function(nm), x=nm)


def expected_xyz(spectrum):
    white = integral(lambda nm: color.observer(nm)[1] * color.d65()(nm), 360, 780)
    if spectrum.is_line:
        return color.observer(spectrum.wavelength_nm[0]) / white
    ends = spectrum.wavelength_nm[[0, -1]]
    seen = integral(lambda nm: color.observer(nm) * spectrum(nm), *ends.clip(360, 830))
    return seen / integral(spectrum, *ends) / white


def xyz(bins, spectrum):
    return (bins.observer * bins.emission(spectrum)).mean(axis=1)


def rgb_of_primaries(bins):
    return color.XYZ_TO_RGB @ (bins.observer * bins.emission(None)) @ bins.rgb_basis.T / BINS


WIDE = Spectrum([200, 2500], [1, 3])
SPECTRA = {
    "tungsten": Spectrum.blackbody(2856),
    "laser": Spectrum.line(632.8),
    "narrow": narrow(450.3),
    "wide": WIDE,
    "deep red": Spectrum([700, 900], [1, 1]),
    "spiked": Spectrum([400, 545, 546, 547, 700], [1, 1, 100, 1, 1]),
}
OTHER_LIGHTS = {
    "alone": [],
    "laser": [(Spectrum.line(532), 1e12)],
    "everything": [(spectrum, 1e6) for spectrum in SPECTRA.values()],
    "most lines": [(Spectrum.line(400 + i), 1e9 if i == 99 else 1) for i in range(MAX_LINES)],
    "many bands": [(narrow(nm), 1) for nm in np.linspace(400, 450, 300)],
}


@pytest.mark.parametrize("others", OTHER_LIGHTS)
def test_white_is_exact_and_rgb_round_trips(others):
    primaries = rgb_of_primaries(Wavelengths([(None, 1e-3), *OTHER_LIGHTS[others]]))
    np.testing.assert_allclose(primaries.sum(axis=1), 1, atol=1e-9)
    np.testing.assert_allclose(primaries, np.eye(3), atol=1e-3)


@pytest.mark.parametrize("name", SPECTRA)
def test_a_single_light_is_exact_and_importance_sampled(name):
    spectrum = SPECTRA[name]
    bins = Wavelengths([(spectrum, 1)])
    assert xyz(bins, spectrum) == pytest.approx(expected_xyz(spectrum), rel=1e-4)
    assert bins.emission(spectrum).std() < 0.01 * bins.emission(spectrum).mean()


@pytest.mark.parametrize("name", SPECTRA)
def test_a_weak_light_among_strong_ones_is_accurate(name):
    spectrum = SPECTRA[name]
    others = [(other, 1e9) for other in (None, *SPECTRA.values()) if other is not spectrum]
    bins = Wavelengths([(spectrum, 0), *others])
    assert xyz(bins, spectrum) == pytest.approx(expected_xyz(spectrum), rel=5e-3)
    assert np.count_nonzero(bins.emission(spectrum)) >= 10


def test_lines_have_bins_of_their_own():
    sodium = [Spectrum.line(588.995), Spectrum.line(589.592)]
    bins = Wavelengths([(None, 1), *((line, 1) for line in sodium)])
    for line in sodium:
        nm = line.wavelength_nm[0]
        own = (bins.low == nm) & (bins.high == nm)
        assert own.any()
        assert ((bins.emission(line) > 0) == own).all()
        assert not bins.emission(None)[own].any()
        assert (bins.average(np.sqrt)[own] == np.sqrt(nm)).all()
    assert (bins.high[:-1] <= bins.low[1:]).all()


def test_too_many_lines_is_an_error():
    with pytest.raises(ValueError, match="257 distinct spectral lines"):
        Wavelengths([(Spectrum.line(400 + i), 1) for i in range(MAX_LINES + 1)])


def test_no_bin_straddles_a_gap():
    doublet = Spectrum([500, 500.01, 500.02, 600, 600.01, 600.02], [0, 1, 0, 0, 2, 0])
    bins = Wavelengths([(narrow(450), 1), (narrow(650), 3), (doublet, 1)])
    assert (bins.high - bins.low).max() < 0.01


def test_power_can_be_recovered():
    lights = {None: 1, Spectrum.line(532): 1, WIDE: integral(WIDE, 360, 830) / 4600}
    bins = Wavelengths([(spectrum, 1) for spectrum in lights])
    for spectrum, visible in lights.items():
        assert (bins.emission(spectrum) / bins.weight).mean() == pytest.approx(visible)


def test_averages_are_weighted_by_power():
    ramp = Spectrum([400, 700], [0, 1])
    bins = Wavelengths([(ramp, 1)])
    power = bins.emission(ramp) / bins.weight
    assert (power * bins.average(lambda nm: nm)).mean() == pytest.approx(600)  # the centroid
    notch = narrow(555.5)  # far narrower than a bin, yet not missed
    assert (power * bins.average(notch)).mean() == pytest.approx(0.005 * 155.5 / 45_000, rel=1e-3)


@pytest.mark.parametrize(
    "spectrum", [Spectrum.line(1064), Spectrum([200, 300], [1, 1]), Spectrum([400, 700], [0, 0])]
)
def test_invisible_lights_are_black(spectrum):
    assert not Wavelengths([(spectrum, 1)]).emission(spectrum).any()
    assert not Wavelengths([(spectrum, 1e9), (None, 1)]).emission(spectrum).any()


def test_equal_spectra_are_merged_and_d65_is_cached():
    many = Wavelengths([(None, 3000), *((Spectrum.line(532), 1) for _ in range(1000))])
    assert many.low == pytest.approx(Wavelengths([(None, 3), (Spectrum.line(532), 1)]).low)
    assert Wavelengths([]).observer is Wavelengths([(None, 5), (None, 2)]).observer


def test_variance_is_near_the_minimum():
    # By Cauchy-Schwarz, no density gives a mean square below (∫ |rgb| dλ)².
    def length(nm):
        return np.linalg.norm(color.XYZ_TO_RGB @ color.observer(nm), axis=0) * color.d65()(nm)

    least = (integral(length, 360, 780) / color.white_luminance()) ** 2
    bins = Wavelengths([])
    samples = color.XYZ_TO_RGB @ bins.observer * bins.emission(None)
    assert 1 <= (samples**2).sum(axis=0).mean() / least < 1.03


tables = st.dictionaries(st.floats(200, 1200), st.floats(0, 1e300), min_size=1, max_size=6)
spectra = st.one_of(
    st.none(),
    tables.map(lambda table: Spectrum(list(table), list(table.values()))),
    st.floats(1, 1e6).map(Spectrum.blackbody),
    st.builds(narrow, st.floats(350, 840), st.floats(1e-9, 10)),
)


@given(st.lists(st.tuples(spectra, st.floats(0, 1e308)), max_size=6))
def test_any_lights_give_valid_tables(lights):
    bins = Wavelengths(lights)
    assert bins.observer.shape == bins.rgb_basis.shape == (3, BINS)
    assert ((bins.low >= 360) & (bins.low <= bins.high) & (bins.high <= 830)).all()
    assert (np.diff(bins.low) >= 0).all()
    assert ((bins.observer >= 0) & (bins.observer < 2)).all()
    np.testing.assert_allclose(bins.rgb_basis.sum(axis=0), 1, atol=1e-9)
    mean = bins.average(lambda nm: nm)
    assert ((mean > bins.low - 1e-9) & (mean < bins.high + 1e-9)).all()
    for spectrum, _ in lights:
        assert bins.emission(spectrum).min() >= 0
        assert (bins.emission(spectrum) / bins.weight).mean() < 1 + 1e-9
        assert xyz(bins, spectrum) == pytest.approx(color.xyz(spectrum or color.d65()), abs=0.02)
