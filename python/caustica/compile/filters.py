"""The spectra that filter a scene's light, as linear pieces that are all examined at once."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base.values import Floats
from ..shading.materials import Emitter, Fog, Material
from ..shading.textures import Checker
from ..spectra.spectrum import Spectrum
from .layout import Layout

# Between these optical depths, a transmittance is taken as linear.
_DEPTHS = np.array([0, 0.25, 0.5, 1, 1.5, 2, 3, 4.5, 7, 12, np.inf])
_MAX_LEAST_DEPTH = 7  # a medium that is darker at every wavelength is seen only through less of it
_UNBOUNDED_DEPTH = 10  # the mean over wavelengths at which a medium with no thickness is examined


class Filter(NamedTuple):
    """A factor on light; or a medium's coefficient, with its `thickness` in m, perhaps infinite."""

    spectrum: Spectrum
    thickness: float | None = None


def scene_filters(
    materials: Sequence[Material], material_of: NDArray[np.intp], layout: Layout, fog: Fog | None
) -> list[Filter]:
    """`material_of` indexes `materials` for each object. A medium is as thick as its thickest."""
    half = np.minimum(layout.half, np.linalg.norm(layout.linear, axis=1)).min(axis=1)
    half[list(layout.waters)] = 0
    thickness = np.zeros(len(materials))
    np.maximum.at(thickness, material_of, 2 * half)
    sized = zip(materials, np.where(thickness > 0, thickness, math.inf).tolist(), strict=True)
    filters = [f for material, size in sized for f in _filters_of(material, size)]
    return list(dict.fromkeys([*filters, *_filters_of(fog or Fog(0))]))


def _filters_of(material: Material | Fog, thickness: float = math.inf) -> Iterator[Filter]:
    """Only a `Spectrum` can be narrow: RGB colours and the types of water are smooth."""
    for name, value in vars(material).items():
        if isinstance(value, Spectrum) and not isinstance(material, Emitter):
            if name in ("absorption", "scattering"):
                yield Filter(value, thickness)
            if name != "absorption":
                yield Filter(value)
        elif isinstance(value, Checker):
            yield from (Filter(c) for c in (value.first, value.second) if isinstance(c, Spectrum))
        elif isinstance(value, Material):
            yield from _filters_of(value)


class Pieces(NamedTuple):
    """`functions` functions of wavelength. Each is linear on its pieces, and 0 elsewhere."""

    functions: int
    owner: NDArray[np.intp]
    low: Floats  # nm
    high: Floats
    start: Floats  # its values there
    end: Floats

    @classmethod
    def of(cls, tables: Sequence[tuple[Floats, Floats]], span: Floats, *, extend: bool) -> Pieces:
        """The tables within `span`. With `extend`, they are constant beyond their ends."""
        counts = np.array([len(nm) for nm, _ in tables], np.intp)
        nm, values = (np.concatenate([[], *(table[i] for table in tables)]) for i in (0, 1))
        if extend:
            ends = np.cumsum(counts)
            at = np.column_stack([ends - counts, ends]).ravel()
            nm = np.insert(nm, at, np.tile([0, span[1]], len(counts)))
            values, counts = np.insert(values, at, values[at - np.arange(len(at)) % 2]), counts + 2
        owner = np.repeat(np.arange(len(counts)), counts)
        low, high = nm[:-1].clip(*span), nm[1:].clip(*span)
        i = np.flatnonzero((owner[:-1] == owner[1:]) & (low < high))
        whole = cls(len(counts), owner[i], nm[i], nm[i + 1], values[i], values[i + 1])
        return whole._between(low[i], high[i])

    @classmethod
    def joined(cls, *parts: Pieces) -> Pieces:
        firsts = np.cumsum([0, *(part.functions for part in parts)])
        rows = [(p.owner + first, *p[2:]) for p, first in zip(parts, firsts, strict=False)]
        return cls(int(firsts[-1]), *map(np.concatenate, zip(*rows, strict=True)))

    def where(self, index: NDArray[np.intp] | NDArray[np.bool_]) -> Pieces:
        return Pieces._make([self.functions, *(column[index] for column in self[1:])])

    def _between(self, low: Floats, high: Floats) -> Pieces:
        t = (np.array([low, high]) - self.low) / (self.high - self.low)
        start, end = (1 - t) * self.start + t * self.end
        return self._replace(low=low, high=high, start=start, end=end)

    def sums(self, values: Floats) -> Floats:
        """For each function, of a value for each piece."""
        return np.bincount(self.owner, values, self.functions).astype(np.float64)

    def _greatest(self, values: Floats) -> Floats:
        greatest = np.full(self.functions, -np.inf)
        np.maximum.at(greatest, self.owner, values)
        return greatest

    def peaks(self) -> Floats:
        return self._greatest(np.maximum(self.start, self.end))

    def normalised(self) -> Pieces:
        """Each function over its peak."""
        peak = self.peaks()[self.owner].clip(np.finfo(float).tiny)
        return self._replace(start=self.start / peak, end=self.end / peak)

    def table(self, function: int) -> tuple[Floats, Floats]:
        own = self.where(self.owner == function)
        return np.append(own.low, own.high[-1]), np.append(own.start, own.end[-1])

    def path_lengths(self, thickness: Floats) -> Floats:
        """For coefficients in 1/m: how far light is likely to go through each medium, in m."""
        widths = self.high - self.low
        mean = self.sums(widths * (self.start + self.end) / 2) / self.sums(widths)
        least = -self._greatest(-np.minimum(self.start, self.end))
        length = np.where(np.isinf(thickness), _UNBOUNDED_DEPTH / (mean + 1e-100), thickness)
        lengths: Floats = np.minimum(length, _MAX_LEAST_DEPTH / (least + 1e-100))
        return lengths

    def transmittances(self, lengths: Floats) -> Pieces:
        """For coefficients in 1/m: exp(-coefficient × length), over its peak."""
        least = -self._greatest(-np.minimum(self.start, self.end))[self.owner]
        a, b = ((value - least) * lengths[self.owner] for value in (self.start, self.end))
        first, last = (np.searchsorted(_DEPTHS, f(a, b), "right") for f in (np.minimum, np.maximum))
        counts = last - first + 1  # of the parts into which those depths cut each piece
        i = np.repeat(np.arange(len(a)), counts)
        step = np.arange(len(i)) - (np.cumsum(counts) - counts)[i]
        depths, a, b = self._replace(start=a, end=b).where(i), a[i], b[i]
        interval = np.where(a < b, first[i] + step, last[i] - step)
        t = (_DEPTHS[[interval - 1, interval]] - a) / np.where(a == b, 1, b - a)
        t = np.where(a == b, [[0], [1]], np.sort(t.clip(0, 1), axis=0))
        parts = depths._between(*((1 - t) * depths.low + t * depths.high))
        parts = parts._replace(start=np.exp(-parts.start), end=np.exp(-parts.end))
        return parts.where(parts.low < parts.high)
