"""The wavelength bins of one scene.

The renderer never sees a wavelength, only one of BINS equally likely bins. They are narrow where
the lights are strong and the detector is keen, which is all the importance sampling there is.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base.values import Floats, finite_array
from ..spectra import color
from ..spectra.dispersion import Dispersion
from ..spectra.spectrum import Spectrum, quadrature, visible_power
from .detector import Detector

BINS, _HUES = 512, 4
MAX_LINES = 256

# The share of bins dealt without regard to the lights' weights: a weak light may be the only one
# that reaches part of the picture.
_DEFENSIVE = 0.4
_DARK = 1e-4  # of a spectrum's peak: less than this counts as a gap between bands


class Wavelengths:
    """Bins for `lights`, each a spectrum (None for D65 or an RGB colour) and a rough importance.

    low, high: (BINS,) edges in nm, in order of `low`; equal in a line's bins.
    observer: (3, BINS) matching functions over the observer weight, so that
        `(observer * emission(s)).mean(axis=1)` is the XYZ of 1 W of `s`, with Y = 1 for D65.
    weight: (BINS,) the factor folded into emission, so that `(emission(s) / weight).mean()` is
        the share of the power of `s` that is detected.
    channels: (n, BINS) the same as `observer`, for the detector's channels.
    rgb_basis: (3, BINS) such that an RGB light emits `(rgb @ rgb_basis) * emission(None)`.
    """

    # The bins of a path's four hues, by its hero's.
    hues = (np.arange(BINS)[:, None] + np.arange(_HUES) * BINS // _HUES) % BINS

    def __init__(
        self, lights: Sequence[tuple[Spectrum | None, float]], detector: Detector | None = None
    ) -> None:
        detector = detector or Detector()
        self._bins, self._span = _make_bins(_merge(lights), detector), detector.span
        self._emission: dict[Spectrum | None, Floats] = {}
        self.low, self.high = self._bins.low, self._bins.high
        self.observer, self.weight = self._bins.observer, self._bins.weight
        self.rgb_basis, self.channels = self._bins.rgb_basis, self._bins.channels

    def indices(self, law: Dispersion) -> tuple[Floats, Floats]:
        """At the two edges of each bin."""
        try:
            return law(self.low), law(self.high)
        except ValueError as error:
            raise ValueError(f"a light's spectrum goes beyond a material's data: {error}") from None

    def emission(self, spectrum: Spectrum | None) -> Floats:
        """What 1 W of one of the scene's lights emits in each bin; read-only."""
        if spectrum not in self._emission:
            power = _power_in_bins(
                _Light(*visible_power(spectrum or color.d65(), self._span)), self.low, self.high
            )
            emission = power * self.weight * BINS
            emission.flags.writeable = False
            self._emission[spectrum] = emission
        return self._emission[spectrum]

    def average(self, function: Callable[[Floats], Floats]) -> Floats:
        """The mean in each bin of a function of wavelength in nm, weighted by the lights' power."""
        nodes, power = self._bins.nodes, self._bins.power
        if isinstance(function, Spectrum):  # it may have features that fall between our nodes
            knots = np.concatenate([self._bins.knots, function.wavelength_nm])
            nodes = _Nodes.of(self.low, self.high, knots)
            power = self._bins.mixed(nodes.nm)
        return nodes.average(function(nodes.nm), power)


class _Light(NamedTuple):
    """The visible part of 1 W of a spectrum, as `visible_power` gives it."""

    nm: Floats
    power: Floats

    def __call__(self, nm: Floats) -> Floats:
        return np.interp(nm, self.nm, self.power, left=0, right=0)

    def visibility(self, detector: Detector) -> float:
        """The integral of power times the detector's weight."""
        if len(self.nm) < 2:
            return float(detector.weight(self.nm) @ self.power)
        nm, width = quadrature(np.union1d(self.nm, detector.knots))
        return float(width @ (self(nm) * detector.weight(nm)))

    def band_edges(self) -> Floats:
        """The ends of the table, and the wavelengths where the light starts or stops within it."""
        lit = np.maximum(self.power[:-1], self.power[1:]) > _DARK * self.power.max()
        edges: Floats = self.nm[np.concatenate([[True], lit[1:] != lit[:-1], [True]])]
        return edges


class _Nodes(NamedTuple):
    """A quadrature rule for every bin at once."""

    nm: Floats
    width: Floats
    bin: NDArray[np.intp]

    @classmethod
    def of(cls, low: Floats, high: Floats, knots: Floats) -> _Nodes:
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

    def average(self, values: Floats, power: Floats) -> Floats:
        weights = self.width * (power + 1e-100)  # a plain mean where there is no power
        weights /= np.bincount(self.bin, weights, BINS)[self.bin]
        return np.bincount(self.bin, weights * values, BINS).astype(np.float64)


class _Bins(NamedTuple):
    low: Floats
    high: Floats
    observer: Floats
    weight: Floats
    rgb_basis: Floats
    channels: Floats
    knots: Floats
    nodes: _Nodes
    mixed: Callable[[Floats], Floats]  # the power of the lights, in the proportions sampled
    power: Floats  # the same at the nodes


def _merge(lights: Sequence[tuple[Spectrum | None, float]]) -> tuple[tuple[Spectrum, float], ...]:
    """The distinct spectra, with weights that sum to 1 (or are all 0)."""
    weights = finite_array("the lights' weights", [weight for _, weight in lights]).clip(0)
    weights /= weights.max(initial=0) or 1
    by_id: dict[int, tuple[Spectrum | None, list[float]]] = {}  # far quicker than hashing each
    for (spectrum, _), weight in zip(lights, weights.tolist(), strict=True):
        by_id.setdefault(id(spectrum), (spectrum, []))[1].append(weight)
    merged: defaultdict[Spectrum, float] = defaultdict(float)
    for spectrum, its_weights in by_id.values():
        merged[spectrum or color.d65()] += sum(its_weights)
    total = sum(merged.values()) or 1
    return tuple((spectrum, weight / total) for spectrum, weight in merged.items())


@lru_cache(maxsize=4)
def _make_bins(mix: tuple[tuple[Spectrum, float], ...], detector: Detector) -> _Bins:
    every = [(_Light(*visible_power(s, detector.span)), w, s == color.d65()) for s, w in mix]
    seen = [(*entry, v) for entry in every if (v := entry[0].visibility(detector)) > 0]
    if not seen:  # any bins will do for a black picture
        return _make_bins(((color.d65(), 1.0),), detector)
    lights, weights, is_white, _ = zip(*seen, strict=True)
    visibility = np.array([entry[-1] for entry in seen])
    shares = _shares(visibility * weights, np.array(is_white))

    lines: dict[float, float] = {}
    bands: list[tuple[_Light, float]] = []
    for light, share, scale in zip(lights, shares, shares / visibility, strict=True):
        if len(light.nm) == 1:
            lines[light.nm[0]] = lines.get(light.nm[0], 0) + share
        else:
            bands.append((light, scale))
    if len(lines) > MAX_LINES:
        raise ValueError(
            f"the lights have {len(lines)} distinct spectral lines, but at most {MAX_LINES} fit "
            "in one scene; give some of them a continuous Spectrum"
        )

    def mixed(nm: Floats) -> Floats:
        return sum((scale * light(nm) for light, scale in bands), np.zeros_like(nm))

    knots = np.unique(np.concatenate([detector.knots, *(light.nm for light in lights)]))
    cuts = np.unique(np.concatenate([detector.cuts, *(light.band_edges() for light, _ in bands)]))
    nm, width = quadrature(knots)
    low, high = _edges(knots, width * mixed(nm) * detector.weight(nm), cuts, lines)

    nodes = _Nodes.of(low, high, knots)
    power = mixed(nodes.nm)
    # One observer serves all lights, so only one can be exact within a bin: white, if it is here.
    favoured = power
    if any(is_white):
        favoured = lights[is_white.index(True)](nodes.nm) + 1e-30 * power
    weight = nodes.average(detector.weight(nodes.nm), favoured)
    observer = np.array([nodes.average(bar, favoured) for bar in color.observer(nodes.nm)])
    basis = np.array([nodes.average(row, favoured) for row in color.rgb_basis(nodes.nm)])
    channels = np.reshape(
        [nodes.average(row, favoured) for row in detector.channels(nodes.nm)], (-1, BINS)
    )
    scale = weight / color.white_luminance()
    tables = low, high, observer / weight, scale, basis, channels / scale
    for table in (*tables, nodes.nm):
        table.flags.writeable = False  # scenes share them through the cache
    return _Bins(*tables, knots, nodes, mixed, power)


def _shares(importance: Floats, is_white: NDArray[np.bool_]) -> Floats:
    """Each spectrum's share of the bins."""
    # D65 takes half of the defensive share, as it carries the spectra of all RGB lights.
    even = np.where(is_white, max(len(is_white) - 1, 1), 1.0)
    even /= even.sum()
    by_weight = importance / importance.sum() if importance.any() else even
    shares: Floats = _DEFENSIVE * even + (1 - _DEFENSIVE) * by_weight
    return shares


def _edges(
    knots: Floats, mass: Floats, cuts: Floats, lines: dict[float, float]
) -> tuple[Floats, Floats]:
    """Bins of about equal probability, for a `mass` at the quadrature nodes of `knots` and `lines`.

    No bin straddles a cut or a line, unless there are so many that they would crowd out the rest.
    """
    cdf = np.concatenate([[0], np.cumsum(mass)[1::2]])
    for tried in (np.union1d(cuts, list(lines)), cuts, _widest_gaps(cuts)):
        level = cdf[np.searchsorted(knots, tried)]
        lit = np.flatnonzero(np.diff(level) > 1e-13)  # the spans between cuts that need bins
        if len(lit) <= (BINS - len(lines)) // 2:
            break
    span_mass = np.diff(level)[lit]
    counts = _apportion(np.concatenate([span_mass, list(lines.values())]))
    counts, line_counts = counts[: len(lit)], counts[len(lit) :]

    span = np.repeat(np.arange(len(lit)), counts)
    step = np.arange(len(span)) - (np.cumsum(counts) - counts)[span]
    low = _invert(knots, mass, cdf, level[lit][span] + span_mass[span] * step / counts[span])
    start, end = tried[lit][span], tried[lit + 1][span]
    low = np.where(step == 0, start, np.clip(low, start, end))
    high = np.where(step == counts[span] - 1, end, np.roll(low, -1))

    line_nm = np.repeat(list(lines), line_counts)
    low, high = np.concatenate([low, line_nm]), np.concatenate([high, line_nm])
    order = np.lexsort((high, low))
    return low[order], high[order]


def _widest_gaps(cuts: Floats) -> Floats:
    """The first and last cuts, and those either side of the 16 widest spans."""
    widest = np.argsort(np.diff(cuts))[-16:]
    return np.union1d(cuts[[0, -1]], cuts[[widest, widest + 1]])


def _apportion(mass: Floats) -> NDArray[np.intp]:
    """Whole numbers that sum to BINS, each at least 1 and otherwise in proportion to `mass`."""
    extra = np.maximum(mass / mass.sum() * BINS - 1, 0)
    total = np.rint(np.cumsum(extra) / extra.sum() * (BINS - len(mass))).astype(np.intp)
    counts: NDArray[np.intp] = 1 + np.diff(total, prepend=0)
    return counts


def _invert(knots: Floats, mass: Floats, cdf: Floats, level: Floats) -> Floats:
    """The wavelengths where `cdf` reaches `level`, for a density that is linear between knots."""
    cell = np.searchsorted(cdf, level, side="right") - 1
    u = (level - cdf[cell]) / (cdf[cell + 1] - cdf[cell])
    left, right = mass[2 * cell], mass[2 * cell + 1]
    slope = np.clip(np.sqrt(3) * (right - left) / (right + left), -0.999999, 0.999999)
    t = 2 * u / (1 - slope + np.sqrt((1 - slope) ** 2 + 4 * slope * u))  # (1 - s) t + s t² = u
    nm: Floats = knots[cell] + t * (knots[cell + 1] - knots[cell])
    return nm


def _power_in_bins(light: _Light, low: Floats, high: Floats) -> Floats:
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
