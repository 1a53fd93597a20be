"""Filters and bands that are far narrower than an ordinary wavelength bin."""

import numpy as np
import pytest
from theory import assert_value, fresnel, looking_down, render

import caustica as ca
from caustica.compile import compiled
from caustica.compile.wavelengths import Wavelengths
from caustica.spectra import color

pytestmark = pytest.mark.physics

DOWN, OPAQUE, STEP = (0, 0, -1), 1e4, 1e-7
FLAT = ca.Spectrum([400, 700], [1, 1])
BEAM, SUN = ca.Beam((0, 0, 3), DOWN, 0.1, 1, FLAT), ca.Sun(DOWN, np.pi, FLAT, diameter_deg=0)
windows = pytest.mark.parametrize(("center", "width"), [(432.1, 0.02), (561.7, 0.5), (671, 8)])


def window(center, width, outside, inside):
    edges = center + np.repeat([-width / 2, width / 2], 2) + np.array([-STEP, 0, 0, STEP])
    return ca.Spectrum(edges, [outside, inside, inside, outside])


def pane(absorption, z=1, ior=1):
    return ca.Object(ca.Box((0, 0, z), (2, 2, 0.01)), ca.Glass(ior, absorption=absorption))


def floor(albedo):
    return ca.Object(ca.Rectangle((0, 0, 0), 1), ca.Diffuse(albedo))


def luminance(center, width):
    """Of that part of 1 W of FLAT."""
    nm = center + width * (np.arange(100) - 49.5) / 100
    return color.observer(nm)[1].mean() / color.white_luminance() * width / 300


def escaped(*items):
    photons = ca.trace_photons(ca.Scene(BEAM, items), 10_000)
    assert_value(photons.emitted, 1, 1e-3)
    return photons.escaped


@windows
def test_instruments_read_the_share_that_a_window_passes(center, width):
    glass = pane(window(center, width, OPAQUE, 0))
    reading = ca.irradiance(ca.Scene(glass, BEAM), ca.Sensor((0, 0, 0), 1), photons=20_000)
    assert_value([reading.power, escaped(glass)], width / 300, 0.02)


@windows
def test_a_narrow_reflectance_is_right_and_not_noisy(center, width):
    got = render(ca.Scene(floor(window(center, width, 0, 1)), SUN), looking_down(0.5)).xyz[..., 1]
    assert_value(got, luminance(center, width), 0.05)


@windows
def test_a_narrow_band_is_right_and_not_noisy(center, width):
    band = center - width / 2, center + width / 2
    got = render(ca.Scene(floor(1), SUN), looking_down(0.5), bands=[band]).spectral
    assert_value(got.mean(), width / 300)
    assert got.std() < 0.1 * got.mean()


@pytest.mark.parametrize("spp", [32, 50])
@pytest.mark.parametrize("in_glass", [False, True])
def test_photons_do_not_cross_a_filters_edge(in_glass, spp):
    center, width, ior = 520.3, 0.2, 1.02
    glass = pane(window(center, width, OPAQUE, 0) if in_glass else 0, ior=ior)
    scene = ca.Scene(glass, floor(0.1 if in_glass else window(center, width, 0, 0.1)), SUN)
    got = render(scene, looking_down(0.1), spp=spp).xyz[..., 1].mean()
    assert_value(got, 0.1 * luminance(center, width) * (1 - fresnel(1, ior)) ** 4, 0.05)


def test_two_edge_filters_pass_their_overlap():
    long_pass = pane(ca.Spectrum([600 - STEP, 600], [OPAQUE, 0]))
    short_pass = pane(ca.Spectrum([600.1, 600.1 + STEP], [0, OPAQUE]), z=2)
    assert_value(escaped(long_pass, short_pass), 0.1 / 300)


@pytest.mark.parametrize("decay_nm", [0.01, 0.3, 5])
def test_a_notch_in_the_absorption_passes_the_integral_of_its_exponential(decay_nm):
    far = 100 / decay_nm / 0.01
    glass = pane(ca.Spectrum([450, 550, 650], [far, 0, far]))
    got = render(ca.Scene(glass, floor(1), SUN), looking_down(0.5, height=0.5), max_depth=2)
    nm = 550 + decay_nm * np.linspace(-12, 12, 2401)
    passed = np.trapezoid(color.observer(nm)[1] * np.exp(-abs(nm - 550) / decay_nm), nm)
    assert_value(got.xyz[..., 1].mean(), passed / 300 / color.white_luminance())


def test_ordinary_spectra_leave_the_bins_alone():
    nm = np.arange(380, 781, 5)
    rough = ca.Spectrum(nm, np.random.default_rng(0).random(len(nm)))
    red = ca.Spectrum([570, 610], [0.02, 0.9])
    amber = ca.Spectrum([480, 560], [300, 2])
    sea = ca.Water(absorption=ca.seawater.absorption("pure"))
    scene = ca.Scene(floor(ca.Checker(rough, red)), pane(amber), sea, ca.Sun(DOWN, 1))
    assert compiled(scene).wavelengths.low is Wavelengths([]).low
