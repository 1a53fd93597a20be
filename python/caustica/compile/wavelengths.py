"""The wavelength bins of one scene.

The core samples one of BINS equally likely bins, and never sees a wavelength. The bins are narrow
where the lights' power times the detector's weight is high, which importance-samples the spectrum,
and narrower still where a filter needs them to be (oversampling.py).
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..base.values import Floats, finite_array
from ..spectra import color
from ..spectra.dispersion import Dispersion
from ..spectra.spectrum import Spectrum, quadrature, visible_power
from .detector import Detector
from .filters import Filter
from .mixture import Mixture
from .oversampling import Oversampling, oversampling_for

BINS: int = _core.dtypes["SpectrumRow"].shape[0]
_WAVELENGTHS_PER_PATH = 4  # the hero wavelength and its companions (Wilkie et al. 2014)
MAX_LINES = BINS // 2  # each spectral line needs a bin of its own

# The fraction of bins allotted regardless of the lights' importance (defensive sampling): a weak
# light may be the only one that reaches part of the image.
_DEFENSIVE_FRACTION = 0.4
_GAP_THRESHOLD = 1e-4  # of a spectrum's peak: less power counts as a gap between bands
_MIN_SPAN_MASS = 1e-13  # probability; a span between cuts with less is rounding, and gets no bin
_WIDEST_SPANS = 16  # that keep their cuts, when there are too many cuts to keep them all
_CACHED_GRIDS = 4  # quadrature rules, for the wavelengths at which a scene's spectra are sampled
# Of the lights' samples, the most that an average follows, unless one light has more. Otherwise
# each material would cost as much as all the lights together.
_MAX_AVERAGE_KNOTS = 4096
_CACHED_BINS = 4  # sets of bins, shared by scenes with the same mixture of spectra

# Floors on the weights of an average, so that it stays defined where they are zero.
_MIN_POWER = 1e-100  # absolute: gives the plain mean where no light has power
_MIXTURE_FALLBACK = 1e-30  # times the mixture: takes over where D65 has no power
_MAX_SLOPE = 0.999999  # relative, of a linear density in a cell; at 1 its inverse CDF has 0 / 0


class Wavelengths:
    """Bins for `lights`: pairs of a spectrum (None for D65 or RGB) and its approximate importance.

    They resolve `filters`, and the detector's bands.

    Attributes
    ----------
    low, high : (BINS,)
        The edges in nm, sorted by `low`. They are equal in the bins of a spectral line.
    observer : (3, BINS)
        The colour matching functions over the detector's weight, such that
        ``(observer * emission(s)).mean(axis=1)`` is the XYZ of 1 W of `s`, with Y = 1 for D65.
    weight : (BINS,)
        The factor folded into `emission`, such that ``(emission(s) / weight).mean()`` is the
        detectable fraction of the power of `s`.
    channels : (n, BINS)
        As `observer`, for the detector's extra channels.
    rgb_basis : (3, BINS)
        An RGB light emits ``(rgb @ rgb_basis) * emission(None)``.
    oversampling : (BINS,)
        How many times narrower each bin is for the filters' sake; 1 in most scenes.
    """

    # The bins of a path's wavelengths, by the bin of its hero: evenly spaced, wrapping around.
    path_bins = (
        np.arange(BINS)[:, None] + np.arange(0, BINS, BINS // _WAVELENGTHS_PER_PATH)
    ) % BINS

    def __init__(
        self,
        lights: Sequence[tuple[Spectrum | None, float]],
        detector: Detector | None = None,
        filters: Sequence[Filter] = (),
    ) -> None:
        detector, mix = detector or Detector(), _merge(lights)
        plain = _make_bins(mix, detector, Oversampling())
        oversampling = oversampling_for(filters, detector.bands.curves, *plain.cdf)
        self._bins = _make_bins(mix, detector, oversampling) if oversampling.knots else plain
        self._span, self.oversampling = detector.span, self._bins.oversampling
        self._emission: dict[Spectrum | None, Floats] = {}
        self._rule_for = lru_cache(_CACHED_GRIDS)(partial(_averaging_rule, self._bins))
        self.low, self.high = self._bins.low, self._bins.high
        self.observer, self.weight = self._bins.observer, self._bins.weight
        self.rgb_basis, self.channels = self._bins.rgb_basis, self._bins.channels

    @property
    def sub_bands(self) -> Floats:
        """(2, BINS): the first and the end of the run of hero bins that are oversampled as each is.

        A camera path takes photons only from its own run (csrc/integrators/photon_contribution.h).
        """
        octave = np.rint(np.log2(self.oversampling))[self.path_bins]
        edges = np.flatnonzero(np.r_[True, np.diff(octave, axis=0).any(axis=1), True])
        return np.repeat([edges[:-1], edges[1:]], np.diff(edges), axis=1).astype(np.float64)

    def indices(self, law: Dispersion) -> tuple[Floats, Floats]:
        """The refractive index at the low and at the high edge of each bin."""
        try:
            return law(self.low), law(self.high)
        except ValueError as error:
            raise ValueError(f"a light's spectrum goes beyond a material's data: {error}") from None

    def bias(self, error: Callable[[Floats], Floats]) -> float:
        """What an error at each wavelength makes of a result: its mean over the bins."""
        return float(error(np.concatenate([self.low, self.high])).mean())

    def emission(self, spectrum: Spectrum | None) -> Floats:
        """The emission in each bin of 1 W of one of the scene's spectra; read-only."""
        if spectrum not in self._emission:
            power = _power_in_bins(
                _SpectralPower(*visible_power(spectrum or color.d65(), self._span)),
                self.low,
                self.high,
            )
            emission = power * self.weight * BINS
            emission.flags.writeable = False
            self._emission[spectrum] = emission
        return self._emission[spectrum]

    def average(self, function: Callable[[Floats], Floats]) -> Floats:
        """The mean in each bin of a function of wavelength in nm, weighted by the lights' power."""
        # A Spectrum may have features between the lights' knots.
        knots = function.wavelength_nm.tobytes() if isinstance(function, Spectrum) else b""
        nodes, weights = self._rule_for(knots)
        return nodes.sum(weights * function(nodes.nm))


class _SpectralPower(NamedTuple):
    """The detectable part of 1 W of a spectrum, from `visible_power`. One sample is a line."""

    nm: Floats
    power: Floats

    def __call__(self, nm: Floats) -> Floats:
        return np.interp(nm, self.nm, self.power, left=0, right=0)

    def response(self, detector: Detector) -> float:
        """The integral of power times the detector's weight."""
        if len(self.nm) < 2:
            return float(detector.weight(self.nm) @ self.power)
        nm, width = quadrature(np.union1d(self.nm, detector.knots))
        return float(width @ (self(nm) * detector.weight(nm)))

    def band_edges(self) -> Floats:
        """The ends of the table, and the wavelengths where the light starts or stops within it."""
        lit = np.maximum(self.power[:-1], self.power[1:]) > _GAP_THRESHOLD * self.power.max()
        edges: Floats = self.nm[np.concatenate([[True], lit[1:] != lit[:-1], [True]])]
        return edges


class _Quadrature(NamedTuple):
    """A quadrature rule for every bin at once."""

    nm: Floats
    width: Floats
    bin: NDArray[np.intp]

    @classmethod
    def of(cls, low: Floats, high: Floats, knots: Floats) -> _Quadrature:
        wide, lines = np.flatnonzero(low < high), np.flatnonzero(low == high)
        knots = np.unique(np.concatenate([knots, low[wide], high[wide]]))
        nm, width = quadrature(knots)
        start = np.repeat(knots[:-1], 2)
        slot = np.searchsorted(high[wide], start, side="right")
        inside = start >= np.append(low[wide], np.inf)[slot]
        return cls(
            np.concatenate([nm[inside], low[lines]]),
            np.concatenate([width[inside], np.ones(len(lines))]),
            np.concatenate([wide[slot[inside]], lines]),
        )

    def sum(self, values: Floats) -> Floats:
        return np.bincount(self.bin, values, BINS).astype(np.float64)

    def weights(self, power: Floats) -> Floats:
        """In proportion to `power` at the nodes, with a sum of 1 in each bin."""
        weights = self.width * (power + _MIN_POWER)
        return weights / self.sum(weights)[self.bin]

    def average(self, values: Floats, power: Floats) -> Floats:
        return self.sum(self.weights(power) * values)


class _Bins(NamedTuple):
    low: Floats
    high: Floats
    observer: Floats
    weight: Floats
    rgb_basis: Floats
    channels: Floats
    oversampling: Floats
    cdf: tuple[Floats, Floats]  # wavelengths, and the share of the bins below each, lines apart
    knots: Floats  # that an average follows
    mixed: Mixture  # the lights' spectral power, in the proportions sampled


def _averaging_rule(bins: _Bins, more_knots: bytes) -> tuple[_Quadrature, Floats]:
    """Nodes and weights for `Wavelengths.average`. The knots are bytes so as to be hashable."""
    knots = np.concatenate([bins.knots, np.frombuffer(more_knots)])
    nodes = _Quadrature.of(bins.low, bins.high, knots)
    return nodes, nodes.weights(bins.mixed(nodes.nm))


def _merge(lights: Sequence[tuple[Spectrum | None, float]]) -> tuple[tuple[Spectrum, float], ...]:
    """The distinct spectra, with weights that sum to 1 (or are all 0)."""
    weights = finite_array("the lights' weights", [weight for _, weight in lights]).clip(0)
    weights /= weights.max(initial=0) or 1
    by_id: dict[int, tuple[Spectrum | None, list[float]]] = {}  # much faster than hashing each
    for (spectrum, _), weight in zip(lights, weights.tolist(), strict=True):
        by_id.setdefault(id(spectrum), (spectrum, []))[1].append(weight)
    merged: defaultdict[Spectrum, float] = defaultdict(float)
    for spectrum, same_spectrum in by_id.values():
        merged[spectrum or color.d65()] += sum(same_spectrum)
    total = sum(merged.values()) or 1
    return tuple((spectrum, weight / total) for spectrum, weight in merged.items())


@lru_cache(maxsize=_CACHED_BINS)
def _make_bins(
    mix: tuple[tuple[Spectrum, float], ...], detector: Detector, oversampling: Oversampling
) -> _Bins:
    entries = [
        (_SpectralPower(*visible_power(s, detector.span)), w, s == color.d65()) for s, w in mix
    ]
    detected = [(*entry, v) for entry in entries if (v := entry[0].response(detector)) > 0]
    if not detected:  # any bins will do for a black image
        return _make_bins(((color.d65(), 1.0),), detector, oversampling)
    lights, weights, is_white, _ = zip(*detected, strict=True)
    response = np.array([entry[-1] for entry in detected])
    shares = _bin_shares(response * weights, np.array(is_white))

    lines: dict[float, float] = {}
    bands: list[tuple[_SpectralPower, float]] = []
    for light, share, scale in zip(lights, shares, shares / response, strict=True):
        if len(light.nm) == 1:
            lines[light.nm[0]] = lines.get(light.nm[0], 0) + share
        else:
            bands.append((light, scale))
    if len(lines) > MAX_LINES:
        raise ValueError(
            f"the lights have {len(lines)} distinct spectral lines, but at most {MAX_LINES} fit "
            "in one scene; give some of them a continuous Spectrum"
        )

    mixed = Mixture.of([(light.nm, scale * light.power) for light, scale in bands])
    knots = np.unique(
        np.concatenate([detector.knots, oversampling.knots, *(light.nm for light in lights)])
    )
    cuts = np.unique(
        np.concatenate([detector.discontinuities, *(light.band_edges() for light, _ in bands)])
    )
    nm, width = quadrature(knots)
    mass = width * mixed(nm) * detector.weight(nm) * oversampling(nm)
    cdf = np.concatenate([[0], np.cumsum(mass)[1::2]])
    low, high = _bin_edges(knots, mass, cdf, cuts, lines)

    nodes = _Quadrature.of(low, high, knots)
    power = mixed(nodes.nm)
    # All lights share the bins' averages, so they are exact for only one spectrum: D65 if present.
    reference = power
    if any(is_white):
        reference = lights[is_white.index(True)](nodes.nm) + _MIXTURE_FALLBACK * power
    weight = nodes.average(detector.weight(nodes.nm), reference)
    observer = np.array([nodes.average(cmf, reference) for cmf in color.observer(nodes.nm)])
    basis = np.array([nodes.average(row, reference) for row in color.rgb_basis(nodes.nm)])
    channels = np.reshape(
        [nodes.average(row, reference) for row in detector.channels(nodes.nm)], (-1, BINS)
    )
    scale = weight / color.white_luminance()
    narrowing = np.ones(BINS)
    if oversampling.knots:
        narrowing = np.where(low < high, nodes.average(oversampling(nodes.nm), power), 1)
    tables = low, high, observer / weight, scale, basis, channels / scale, narrowing
    for table in tables:
        table.flags.writeable = False  # scenes share them through the cache
    most = max(_MAX_AVERAGE_KNOTS, len(detector.knots) + max(len(light.nm) for light in lights))
    return _Bins(*tables, (knots, cdf), knots[:: math.ceil(len(knots) / most)], mixed)


def _bin_shares(importance: Floats, is_white: NDArray[np.bool_]) -> Floats:
    """Each spectrum's share of the bins."""
    # D65 takes half of the defensive share, as it carries the spectra of all RGB lights.
    uniform = np.where(is_white, max(len(is_white) - 1, 1), 1.0)
    uniform /= uniform.sum()
    by_weight = importance / importance.sum() if importance.any() else uniform
    shares: Floats = _DEFENSIVE_FRACTION * uniform + (1 - _DEFENSIVE_FRACTION) * by_weight
    return shares


def _bin_edges(
    knots: Floats, mass: Floats, cdf: Floats, cuts: Floats, lines: dict[float, float]
) -> tuple[Floats, Floats]:
    """The low and high edges of bins of about equal probability.

    `mass` is the probability at the quadrature nodes of `knots`, `cdf` its sum at each knot, and
    `lines` that of each line. `cuts` are the discontinuities of the density, in nm. No bin
    straddles a cut or a line, unless the spans between those would take over half the bins.
    """
    for breaks in (np.union1d(cuts, list(lines)), cuts, _widest_gaps(cuts)):
        level = cdf[np.searchsorted(knots, breaks)]
        lit = np.flatnonzero(np.diff(level) > _MIN_SPAN_MASS)  # the spans that need bins
        if len(lit) <= (BINS - len(lines)) // 2:
            break
    span_mass = np.diff(level)[lit]
    counts = _apportion(np.concatenate([span_mass, list(lines.values())]))
    counts, line_counts = counts[: len(lit)], counts[len(lit) :]

    span = np.repeat(np.arange(len(lit)), counts)
    step = np.arange(len(span)) - (np.cumsum(counts) - counts)[span]
    low = _invert_cdf(knots, mass, cdf, level[lit][span] + span_mass[span] * step / counts[span])
    start, end = breaks[lit][span], breaks[lit + 1][span]
    low = np.where(step == 0, start, np.clip(low, start, end))
    high = np.where(step == counts[span] - 1, end, np.roll(low, -1))

    line_nm = np.repeat(list(lines), line_counts)
    low, high = np.concatenate([low, line_nm]), np.concatenate([high, line_nm])
    order = np.lexsort((high, low))
    return low[order], high[order]


def _widest_gaps(cuts: Floats) -> Floats:
    """The first and last cuts, and those either side of the widest spans."""
    widest = np.argsort(np.diff(cuts))[-_WIDEST_SPANS:]
    return np.union1d(cuts[[0, -1]], cuts[[widest, widest + 1]])


def _apportion(mass: Floats) -> NDArray[np.intp]:
    """Integers that sum to BINS, each at least 1 and otherwise in proportion to `mass`."""
    extra = np.maximum(mass / mass.sum() * BINS - 1, 0)
    total = np.rint(np.cumsum(extra) / extra.sum() * (BINS - len(mass))).astype(np.intp)
    counts: NDArray[np.intp] = 1 + np.diff(total, prepend=0)
    return counts


def _invert_cdf(knots: Floats, mass: Floats, cdf: Floats, level: Floats) -> Floats:
    """The wavelengths where `cdf` reaches `level`, for a density that is linear between knots."""
    cell = np.searchsorted(cdf, level, side="right") - 1
    u = (level - cdf[cell]) / (cdf[cell + 1] - cdf[cell])
    left, right = mass[2 * cell], mass[2 * cell + 1]
    slope = np.clip(np.sqrt(3) * (right - left) / (right + left), -_MAX_SLOPE, _MAX_SLOPE)
    t = 2 * u / (1 - slope + np.sqrt((1 - slope) ** 2 + 4 * slope * u))  # (1 - s) t + s t² = u
    nm: Floats = knots[cell] + t * (knots[cell + 1] - knots[cell])
    return nm


def _power_in_bins(light: _SpectralPower, low: Floats, high: Floats) -> Floats:
    if len(light.nm) == 0:
        return np.zeros(BINS)
    if len(light.nm) == 1:
        own = (low == light.nm[0]) & (high == light.nm[0])
        shared: Floats = own / max(own.sum(), 1)
        return shared
    edges = np.clip([low, high], light.nm[0], light.nm[-1])
    knots = np.union1d(light.nm, edges)
    power = light(knots)
    total = np.concatenate([[0], np.cumsum(np.diff(knots) * (power[1:] + power[:-1]) / 2)])
    inside: Floats = np.diff(total[np.searchsorted(knots, edges)], axis=0)[0]
    return inside
