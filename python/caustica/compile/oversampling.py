"""Where a scene's filters and bands need more wavelength bins than its lights would give them.

A filter that passes only a small share of the light gets bins in proportion to what it passes, so
that the light through it is no noisier than any other. A sharp edge gets a few, since a bin holds
one value of each spectrum, and the mean of a product or of an exponential is right only where they
are nearly constant across it. Ordinary spectra need neither, and change nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np

from ..base.values import Floats
from ..spectra.spectrum import Spectrum
from .filters import Filter, Pieces

# The mean square of a filter over its squared mean is about 1 over the share that it passes. Up to
# this, it has 32 bins of its own accord, and so two of the wavelengths of every eight paths.
_MAX_SELECTIVITY = 16
_MAX_PASSBAND_SHARE = 0.5  # of the bins, so that the variance of any other light at most doubles

_SHARP_NM = 5  # an edge is sharp if it would rise from 0 to its peak in less: a table's usual step
_IGNORED_RISE = 0.25  # of each function, so that a slight edge costs no new bins
_EDGE_SHARE = 1 / 64  # of the bins, for a whole rise
_MAX_EDGES_SHARE = 1 / 4  # for all of them together
_MIN_EDGE_NM = 1e-6  # a step is widened to this, so that its bins have some width in float64
_OTHER_LENGTHS = 0.1, 10  # times the likely path through a medium, for which its edges are resolved
_FEW_MEDIA = 16  # with more, the edges at their likely paths may take all those bins already

# Two sharp filters may overlap in a narrow band. Pairs are examined among up to this many, and
# count if they pass this much of the product of their peaks.
_MAX_PAIRED, _MIN_OVERLAP = 8, 0.5

Cdf: TypeAlias = Callable[[Floats], Floats]


class Oversampling(NamedTuple):
    """A factor on the density of bins: `factors[i]` from `knots[i - 1]` to `knots[i]`, in nm."""

    knots: tuple[float, ...] = ()
    factors: tuple[float, ...] = (1.0,)

    def __call__(self, nm: Floats) -> Floats:
        factors: Floats = np.array(self.factors)[np.searchsorted(self.knots, nm)]
        return factors


class _Steps(NamedTuple):
    """A sum of functions that are each constant on an interval of wavelengths, and 0 elsewhere."""

    low: Floats
    high: Floats
    value: Floats

    def on(self, knots: Floats) -> Floats:
        """Its values between knots, which must include its own."""
        low, high = (
            np.bincount(np.searchsorted(knots, nm), self.value, len(knots))
            for nm in (self.low, self.high)
        )
        values: Floats = np.cumsum(low - high)[:-1].clip(0)
        return values


def oversampling_for(
    filters: Sequence[Filter], bands: Sequence[Spectrum], nm: Floats, levels: Floats
) -> Oversampling:
    """`levels` is the CDF of the lights' own density of bins, at `nm`."""
    if not (filters or bands) or levels[-1] == 0:
        return Oversampling()
    lit = np.flatnonzero(np.diff(levels))
    span = nm[[lit[0], lit[-1] + 1]]

    def cdf(at: Floats) -> Floats:
        level: Floats = np.interp(at, nm, levels) / levels[-1]
        return level

    def pieces(spectra: Sequence[Spectrum], extend: bool = True) -> Pieces:
        return Pieces.of([(s.wavelength_nm, s.values) for s in spectra], span, extend=extend)

    likely, others = [pieces([f.spectrum for f in filters if f.thickness is None]).normalised()], []
    if media := [f for f in filters if f.thickness is not None]:
        coefficients = pieces([f.spectrum for f in media])
        lengths = coefficients.path_lengths(np.array([f.thickness for f in media]))
        likely.append(coefficients.transmittances(lengths))
        if len(media) <= _FEW_MEDIA:
            others = [coefficients.transmittances(factor * lengths) for factor in _OTHER_LENGTHS]
    factors = Pieces.joined(*likely)
    responses = pieces(bands, extend=False).normalised()
    passbands = _passbands(Pieces.joined(factors, responses, _overlaps(factors, span)), cdf)
    return _combined(passbands, _edges(Pieces.joined(factors, *others), cdf), cdf)


def _sharp_rise(pieces: Pieces) -> Floats:
    """Of each piece: by how much it changes more than a smooth function could."""
    rise = (np.abs(pieces.end - pieces.start) - (pieces.high - pieces.low) / _SHARP_NM).clip(0)
    counted: Floats = 1 - _IGNORED_RISE / pieces.sums(rise).clip(_IGNORED_RISE)
    return np.asarray(rise * counted[pieces.owner])


def _overlaps(pieces: Pieces, span: Floats) -> Pieces:
    """The products of pairs of sharp functions."""
    sharp = np.flatnonzero(pieces.sums(_sharp_rise(pieces))).tolist()
    products = []
    for a, b in combinations(map(pieces.table, sharp) if len(sharp) <= _MAX_PAIRED else (), 2):
        nm = np.union1d(a[0], b[0])
        if (product := np.interp(nm, *a) * np.interp(nm, *b)).max() > _MIN_OVERLAP:
            products.append((nm, product))
    return Pieces.of(products, span, extend=False)


def _passbands(pieces: Pieces, cdf: Cdf) -> _Steps:
    """A mixture of the selective functions, each over its mean. The more selective count more."""
    mass, a, b = cdf(pieces.high) - cdf(pieces.low), pieces.start, pieces.end
    mean = pieces.sums(mass * (a + b) / 2).clip(1e-100)
    selectivity = pieces.sums(mass * (a * a + a * b + b * b) / 3) / mean**2
    weight = np.log((selectivity / _MAX_SELECTIVITY).clip(1))
    value = (weight / (weight.sum() or 1) / mean)[pieces.owner] * (a + b) / 2
    is_used = value * mass > 0
    return _Steps(pieces.low[is_used], pieces.high[is_used], value[is_used])


def _edges(pieces: Pieces, cdf: Cdf) -> _Steps:
    """The factors that give each sharp edge its share of the bins."""
    rise = _sharp_rise(pieces)
    sharp, rise = pieces.where(rise > 0), rise[rise > 0]
    margin = (_MIN_EDGE_NM - (sharp.high - sharp.low)).clip(0) / 2
    low, high = sharp.low - margin, sharp.high + margin
    mass = cdf(high) - cdf(low)
    is_lit = mass > 0
    share = _EDGE_SHARE * rise[is_lit]
    share *= _MAX_EDGES_SHARE / max(share.sum(), _MAX_EDGES_SHARE)
    return _Steps(low[is_lit], high[is_lit], share / mass[is_lit])


def _combined(passbands: _Steps, edges: _Steps, cdf: Cdf) -> Oversampling:
    """Passbands that together cover much of the spectrum need nothing."""
    knots = np.unique(np.concatenate([*passbands[:2], *edges[:2]]))
    mass, passed, sharp = np.diff(cdf(knots)), passbands.on(knots), edges.on(knots)
    share = _MAX_PASSBAND_SHARE * (
        1 - _MAX_SELECTIVITY / max(float(mass @ passed**2), _MAX_SELECTIVITY)
    )
    if share == 0 and not sharp.any():
        return Oversampling()
    factors = (1 - mass @ sharp) * (1 - share + share * np.pad(passed, 1)) + np.pad(sharp, 1)
    return Oversampling(tuple(knots.tolist()), tuple(factors.tolist()))
