"""Pearson's chi-square test of every sampler against its density.

Counts come from plain random numbers. Expected counts come from a formula, or from integrating the
density that the core reports, which is a separate piece of code from its sampler.
"""

import numpy as np
import pytest
from scipy import integrate, stats
from theory import fresnel, icosphere

import caustica as ca
from caustica import _core
from caustica.base.tables import struct
from caustica.compile import compiled, energy_tables

pytestmark = pytest.mark.core

COUNT = 200_000
SIGNIFICANCE = 1e-4  # about 1% for the file as a whole


def uniform(columns):
    return np.random.default_rng(7).random((COUNT, columns), dtype=np.float32)


def assert_distributed(counts, probabilities):
    counts, expected = np.ravel(counts), np.ravel(probabilities) * COUNT
    rare = expected < 5
    counts = np.append(counts[~rare], counts[rare].sum())
    expected = np.append(expected[~rare], max(expected[rare].sum(), 1))
    assert stats.chi2.sf(((counts - expected) ** 2 / expected).sum(), len(counts)) > SIGNIFICANCE


def assert_uniform(*coordinates):
    counts, _ = np.histogramdd(coordinates, 12, [(0, 1)] * len(coordinates))
    assert counts.sum() >= COUNT - 5
    assert_distributed(counts, np.full(counts.shape, 1 / counts.size))


def turns(v):
    return np.arctan2(v[..., 1], v[..., 0]) / (2 * np.pi) % 1


def on_sphere(z, turn):
    z, turn = np.broadcast_arrays(z, turn)
    r = np.sqrt(1 - z**2)
    return np.stack([r * np.cos(2 * np.pi * turn), r * np.sin(2 * np.pi * turn), z], -1)


def direction_counts(directions, weights=None):
    polar = np.arccos(np.clip(directions[:, 2], -1, 1)) / np.pi
    return np.histogram2d(polar, turns(directions), 16, [(0, 1), (0, 1)], weights=weights)[0]


def direction_probabilities(density, steps=48):
    """Integrates a density per solid angle over the cells of `direction_counts`."""
    middles = (np.arange(16 * steps) + 0.5) / (16 * steps)
    directions = on_sphere(np.cos(np.pi * middles)[:, None], middles)
    values = (
        density(directions.reshape(-1, 3)).reshape(len(middles), -1)
        * np.sin(np.pi * middles)[:, None]
    )
    return values.reshape(16, steps, 16, steps).mean(axis=(1, 3)) * 2 * np.pi**2 / 256


def test_the_test_can_fail():
    with pytest.raises(AssertionError):
        assert_uniform(*(uniform(2) ** 1.03).T)


def test_sobol_points_are_uniform_over_seeds_and_independent_between_dimensions():
    first, second = (_core.sample_2d(np.arange(COUNT), 5, dimension) for dimension in (3, 4))
    assert_uniform(*first.T, second[:, 0])


@pytest.mark.parametrize("first", [0, 256, 1 << 24])
def test_sobol_points_are_a_net(first):
    points = _core.sample_2d(11, first + np.arange(256), 9)
    for columns in 2 ** np.arange(9):
        counts, _, _ = np.histogram2d(*points.T, (columns, 256 // columns), [(0, 1), (0, 1)])
        assert (counts == 1).all()


def test_disk():
    points = _core.sample_disk(uniform(2))
    assert_uniform((points**2).sum(axis=1), turns(points))


@pytest.mark.parametrize("cap", [1e-5, 0.3, 2])
def test_cone(cap):
    directions = _core.sample_cone(uniform(2), cap)
    assert_uniform(((directions - (0, 0, 1)) ** 2).sum(axis=1) / 2 / cap, turns(directions))


def test_photon_directions_are_even_and_map_back():
    square = 2 * uniform(2) - 1
    directions = _core.square_to_sphere(square)
    assert_uniform((directions[:, 2] + 1) / 2, turns(directions))
    np.testing.assert_allclose(_core.sphere_to_square(directions), square, atol=1e-5)


def test_gather_kernel():
    points = _core.sample_kernel(uniform(2))
    assert_uniform((1 - (points**2).sum(axis=1)) ** 2, turns(points))


@pytest.mark.parametrize("g", [0, 0.5, -0.8, 0.99])
def test_phase_function(g):
    cosine = 1 - _core.sample_henyey_greenstein(g, uniform(1)[:, 0])
    root = np.sqrt(1 + g * g - 2 * g * cosine)
    assert_uniform(
        (1 - g * g) / (2 * g) * (1 / root - 1 / (1 + g)) if g else (1 + cosine) / 2,
        uniform(2)[:, 1],
    )


@pytest.mark.parametrize("window", [(0, 5, 0.7, 0, 0), (1, 9, 0.1, 3, 0.05), (0, 2, 3, -40, 1e-3)])
def test_distances_in_a_medium(window):
    low, high = window[:2]
    t, pdf = _core.sample_distance_pdf(window, uniform(1)[:, 0]).T
    order = np.argsort(t)
    cdf = np.empty_like(t)
    cdf[order] = integrate.cumulative_trapezoid(pdf[order], t[order], initial=0)
    assert low <= t.min() and t.max() <= high and cdf.max() == pytest.approx(1, abs=2e-3)
    assert_uniform(cdf / cdf.max(), uniform(2)[:, 1])


DISTRIBUTIONS = energy_tables.GGX, energy_tables.BECKMANN


def lobe(kind, alpha, eta):
    table = struct("EnergyTable")
    for lobes in DISTRIBUTIONS:
        if kind == lobes.mirror:
            table = energy_tables.for_mirror(lobes, alpha)
        elif kind == lobes.dielectric:
            table = energy_tables.for_glass(lobes, alpha, max(eta, 1 / eta))
    return kind, alpha, eta, table


def repeated(vector, count):
    return np.tile(np.float32(vector), (count, 1))


LOBES = [
    (_core.BSDF_LAMBERT, 0, 1),
    *((_core.BSDF_ROUGH_MIRROR, alpha, 1) for alpha in (0.1, 0.4, 1)),
    *(
        (_core.BSDF_ROUGH_DIELECTRIC, alpha, eta)
        for alpha in (0.15, 0.6)
        for eta in (1.5, 1 / 1.5, 2.4)
    ),
    (_core.BSDF_BECKMANN_MIRROR, 0.1, 1),
    (_core.BSDF_BECKMANN_MIRROR, 1, 1),
    (_core.BSDF_BECKMANN_DIELECTRIC, 0.2, 1.5),
    (_core.BSDF_BECKMANN_DIELECTRIC, 0.6, 1 / 1.5),
]


@pytest.mark.parametrize("cosine", [0.95, 0.5, 0.15])
@pytest.mark.parametrize("parameters", LOBES, ids=str)
def test_lobe(parameters, cosine):
    which, known = lobe(*parameters), on_sphere(cosine, 0.1)
    samples = _core.bsdf_sample(which, repeated(known, COUNT), uniform(6))

    def density(to):
        return _core.bsdf_eval(which, repeated(known, len(to)), np.float32(to))["pdf"] * np.abs(
            to[:, 2]
        )

    probabilities = direction_probabilities(density)
    assert probabilities.sum() == pytest.approx(1, abs=0.004)  # all the energy is there
    assert samples["weight"].mean() == pytest.approx(1, abs=0.002)
    sums, squares = (direction_counts(samples["wi"], samples["weight"] ** p) for p in (1, 2))
    # A sum of weights has a variance of Σw², so this makes each cell's that of a count.
    scale = np.divide(sums, squares, out=np.ones_like(sums), where=squares > 0).clip(max=1)
    assert_distributed(scale * sums, scale * probabilities)


@pytest.mark.parametrize("parameters", LOBES[1:], ids=str)
def test_lobes_are_reciprocal(parameters):
    kind, alpha, eta = parameters
    u = uniform(4)[:2000].astype(float)
    a, b = on_sphere(0.05 + 0.95 * u[:, 0], u[:, 1]), on_sphere(0.05 + 0.95 * u[:, 2], u[:, 3])
    flip = np.array([1, 1, -1])

    def value(relative, known, to):
        return _core.bsdf_eval(lobe(kind, alpha, relative), np.float32(known), np.float32(to))[
            "value"
        ]

    np.testing.assert_allclose(value(eta, a, b), value(eta, b, a), rtol=1e-2)
    if eta != 1:
        np.testing.assert_allclose(
            value(eta, a, b * flip), eta**2 * value(1 / eta, b, a * flip), rtol=1e-2
        )


@pytest.mark.parametrize(("eta", "cosine"), [(1.5, 0.9), (1.5, 0.1), (1 / 1.5, 0.8), (2.4, 0.5)])
def test_smooth_glass_reflects_by_fresnel(eta, cosine):
    samples = _core.bsdf_sample(
        lobe(_core.BSDF_DIELECTRIC, 0, eta), repeated(on_sphere(cosine, 0), COUNT), uniform(6)
    )
    reflected, share = (samples["wi"][:, 2] > 0).sum(), fresnel(cosine, eta)
    assert_distributed([reflected, COUNT - reflected], [share, 1 - share])


def light_samples(light, seen_from=(0, 0, 0)):
    tables = compiled(ca.Scene(light))
    return tables.core.sample_light(0, tuple(np.subtract(seen_from, tables.origin)), uniform(2))


def test_sun():
    samples = light_samples(ca.Sun((0, 0, -1), 1, diameter_deg=0.53))
    cap = 1 - np.cos(np.radians(0.265))
    assert_uniform(
        (samples["direction"][:, :2].astype(float) ** 2).sum(axis=1) / (2 * cap),
        turns(samples["direction"]),
    )
    np.testing.assert_allclose(samples["pdf"], 1 / (2 * np.pi * cap), rtol=1e-5)


def test_sphere_light():
    samples = light_samples(ca.Object(ca.Sphere((0, 0, 2), 1), ca.Emitter(1)))
    cap = 1 - np.sqrt(0.75)
    assert_uniform((1 - samples["direction"][:, 2]) / cap, turns(samples["direction"]))
    np.testing.assert_allclose(samples["pdf"], 1 / (2 * np.pi * cap), rtol=1e-5)
    points = samples["direction"] * samples["distance"][:, None]
    np.testing.assert_allclose(np.linalg.norm(points - (0, 0, 2), axis=1), 1, atol=1e-4)


EMITTERS = {
    "rectangle": ca.Rectangle((0, 0, 0), (2, 1), (0, 0, -1)),
    "disk": ca.Disk((0, 0, 0), 1, (0, 0, -1)),
    "box": ca.Box((0, 0, 0), (2, 1, 0.5)),
    "cylinder": ca.Cylinder((0, 0, -0.5), (0, 0.5, 0.5), 0.7),
    "ellipsoid": ca.Sphere((0, 0, 0), 1).scale((1, 0.4, 0.7)),
    "mesh": icosphere(1).scale((1, 0.4, 0.7)),
}


@pytest.mark.parametrize("name", EMITTERS)
def test_area_light(name):
    """Kept in proportion to 1 / pdf, samples must be even over the directions that hit it."""
    light = ca.Object(
        EMITTERS[name].rotate((1, 2, 3), 25).translate((1.2, 0.3, 1.6)), ca.Emitter(1)
    )
    samples = light_samples(light)
    lit = samples["falloff"] > 0
    least = samples["pdf"][lit].min()
    kept = lit & (np.random.default_rng(3).random(COUNT) < least / samples["pdf"])
    probabilities = direction_probabilities(
        lambda d: least * (ca.intersect(ca.Scene(light), (0, 0, 0), d).object == 0)
    )
    assert_distributed(direction_counts(samples["direction"][kept]), probabilities)


@pytest.mark.parametrize("rotation_deg", [0, 90])
def test_environment(rotation_deg):
    """One cell of the test for each texel, so the density there is what the samples report."""
    image = np.random.default_rng(2).random((16, 16)) ** 8
    samples = light_samples(ca.Environment(image, rotation_deg=rotation_deg))
    counts, x, y, z = direction_counts(samples["direction"]), *samples["direction"].T
    reported = samples["pdf"] * np.hypot(x, y) * 2 * np.pi**2 / 256
    cells = np.arccos(z) / np.pi, turns(samples["direction"])
    probabilities = stats.binned_statistic_2d(
        *cells, reported, "median", 16, [(0, 1), (0, 1)]
    ).statistic
    probabilities = np.where(
        counts > 2, probabilities, 0
    )  # rounding puts a sample or two over a border
    assert probabilities.sum() == pytest.approx(1, abs=1e-3)
    assert_distributed(counts, probabilities)
    row, column = np.unravel_index(image.argmax(), image.shape)
    assert counts[row, (7 - column + rotation_deg * 16 // 360) % 16] > 0.5 * counts.max()


def pixel_counts(scene, camera, spp):
    """How many of each pixel's samples hit a lamp of radiance 1."""
    return ca.render(scene, camera, spp=spp).xyz[..., 1] * spp


def test_pixel_filter_is_a_box():
    """With one sample, each pixel of a column is a trial of where in it that sample fell."""
    camera = ca.Camera.orthographic((0, 0, 1), (0, 0, 0), 20_000, width=1, height=20_000)
    below = []
    for edge in np.linspace(-0.5, 0.5, 11):
        lamp = ca.Object(ca.Rectangle((edge - 1, 0, 0), (2, 30_000)), ca.Emitter(1))
        below.append((pixel_counts(ca.Scene(lamp), camera, 1) > 0).sum())
    assert (below[0], below[-1]) == (0, 20_000)
    assert stats.chisquare(np.diff(below)).pvalue > SIGNIFICANCE


def test_lens_is_a_disk():
    """A lamp just before the lens is seen by the samples that start behind it."""
    camera = ca.Camera((0, 0, 1), (0, 0, -1e5), fov_deg=1e-3, width=150, height=150, aperture=2)
    within = [0]
    for radius in np.sqrt(np.arange(1, 11) / 10) * 1.0001:
        lamp = ca.Object(ca.Disk((0, 0, 0), radius), ca.Emitter(1))
        within.append((pixel_counts(ca.Scene(lamp), camera, 1) > 0).sum())
    assert within[-1] == 150**2
    assert stats.chisquare(np.diff(within)).pvalue > SIGNIFICANCE
