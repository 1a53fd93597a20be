"""The plots show the data that they are given, with its units."""

import matplotlib
import numpy as np
import pytest

import caustica as ca

matplotlib.use("Agg")

BALL = ca.Scene(
    ca.Object(ca.Sphere((0, 0, 0), 1), ca.Glass("F2")), ca.Beam((0, 0, -3), (0, 0, 1), 0.5, 2)
)
FAN = ca.trace(
    BALL, np.outer(np.linspace(-0.5, 0.5, 9), (1, 0, 0))[:, None] - (0, 0, 3), (0, 0, 1), [450, 650]
)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    ca.plot.plt.close("all")


def test_rays_over_the_outline():
    ax = ca.plot.rays(BALL, FAN, "zx", extend=2)
    lines, outline = ax.collections
    assert len(lines.get_segments()) == 18
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("z (m)", "x (m)")
    np.testing.assert_allclose(lines.get_segments()[0][:3], FAN.vertices[0, 0][:, [2, 0]])
    (r0, _, b0, _), (r1, _, b1, _) = lines.get_colors()[:2]
    assert b0 > r0 and r1 > b1
    points = np.concatenate(outline.get_segments())
    np.testing.assert_allclose(np.hypot(*points.T), 1, atol=1e-3)
    assert np.diff(np.sort(np.arctan2(*points.T))).max() < 0.03


def test_irradiance_maps_profiles_and_spectra():
    def measure(rows):
        sensor = ca.Sensor((0, 0, 2), (2, 1), (0, 0, -1), width=8, height=rows)
        return ca.irradiance(BALL, sensor, photons=1e4, bands=[400, 500, 700])

    result = measure(4)
    (image,) = ca.plot.irradiance(result).images
    assert np.array_equal(image.get_array(), result.total)
    assert list(image.get_extent()) == [-1, 1, -0.5, 0.5]
    assert "W/m²" in image.colorbar.ax.get_ylabel()
    assert len(ca.plot.irradiance(measure(1)).lines[0].get_xdata()) == 8
    nm, density = ca.plot.spectrum(result).lines[0].get_data()
    assert np.trapezoid(density, nm) == pytest.approx(result.spectrum.sum())
    watts, edges, _ = ca.plot.spectrum(ca.trace_photons(BALL, 999)).patches[0].get_data()
    assert watts @ np.diff(edges) == pytest.approx(2, rel=1e-3)
    assert ca.plot.spectrum(ca.Spectrum.line(532)).lines[0].get_xdata() == [532]


def test_spots_are_in_microns_on_the_plane():
    ax = ca.plot.spots(FAN, (0, 0, 1.3))
    distance = (1.3 - FAN.position[..., 2]) / FAN.direction[..., 2]
    expected = 1e6 * (FAN.position[..., 0] + distance * FAN.direction[..., 0])
    np.testing.assert_allclose(ax.collections[0].get_offsets()[:, 0], expected.ravel(), atol=0.1)
    assert ax.get_ylim() == pytest.approx(ax.get_xlim(), rel=0.01)
    with pytest.raises(ValueError, match="center"):
        ca.plot.spots(FAN)
