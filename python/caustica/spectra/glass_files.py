"""The reader for the YAML files of refractiveindex.info. Their wavelengths are in µm."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..base.values import Floats, finite_array, integer, value_type
from .complex_index import MAX_INDEX, ComplexIndex
from .dispersion import Dispersion, Tabulated
from .extinction import absorption_of
from .spectrum import Spectrum
from .units import MIN_PLAUSIBLE_NM, NM_PER_UM

_MAX_BYTES = 1 << 24  # bounds the memory and time spent on a file of the wrong kind
_MAX_COEFFICIENTS = 17  # as in the database's longest formula
_VALIDATION_SAMPLES = 200  # wavelengths at which a formula is tried for a finite, positive index
_HERZBERGER_POLE_UM2 = 0.028  # the fixed pole of formula 7
_NM_DECIMALS = 6  # converted wavelengths are rounded, so that 0.385 µm is exactly 385 nm
_METALLIC_K = 0.08  # a material whose k is never less is opaque within a wavelength

_Extinction: TypeAlias = tuple[Floats, Floats] | None  # wavelengths in nm, and k at each
_T = TypeVar("_T")


@value_type
class Formula(Dispersion):
    """One of the database's nine dispersion formulas, with its coefficients in file order."""

    kind: int
    coefficients: tuple[float, ...]
    range_nm: tuple[float, float]

    def __init__(self, kind: int, coefficients: ArrayLike, range_nm: ArrayLike) -> None:
        values, ends = (
            finite_array("coefficients", coefficients),
            finite_array("the range", range_nm),
        )
        if values.ndim != 1 or not 0 < len(values) <= _MAX_COEFFICIENTS:
            raise ValueError(
                f"coefficients must be 1 to {_MAX_COEFFICIENTS} numbers, not shape {values.shape}"
            )
        if ends.shape != (2,) or not 0 < ends[0] < ends[1]:
            raise ValueError("the range must be two rising wavelengths")
        self._set(
            kind=integer("formula", kind, 1, 9),
            coefficients=tuple(values.tolist()),
            range_nm=tuple(ends.tolist()),
        )
        # A stated range may span an absorption band, in which the formula gives no index.
        if np.isnan(self._index_or_nan(np.linspace(*self.range_nm, _VALIDATION_SAMPLES))).all():
            raise ValueError("its formula has no finite, positive index in its range")

    def _measured_nm(self) -> tuple[float, float]:
        return self.range_nm

    def _label(self) -> str:
        return f"this glass (formula {self.kind})"

    def _terms(self) -> tuple[list[float], list[tuple[float, float]]]:
        """All the coefficients, and those after the first in pairs, without the vanishing terms."""
        c = [*self.coefficients, *[0.0] * (_MAX_COEFFICIENTS - len(self.coefficients))]
        return c, [(b, d) for b, d in zip(c[1::2], c[2::2], strict=True) if b]

    def _poles_nm(self) -> list[float]:
        c, pairs = self._terms()
        match self.kind:
            case 1:
                squares = [d * d for _, d in pairs]
            case 2:
                squares = [d for _, d in pairs]
            case 4:
                with np.errstate(all="ignore"):
                    squares = [np.power(c[i + 2], c[i + 3]) for i in (1, 5) if c[i]]
            case 6:
                squares = [1 / d for _, d in pairs if d]
            case 8 | 9 if c[1]:
                squares = [c[2]]
            case _:  # none, or Herzberger's in the far ultraviolet
                squares = []
        return [NM_PER_UM * math.sqrt(square) for square in squares if square > 0]

    def _index(self, nm: Floats) -> Floats:
        c, pairs = self._terms()
        x, zero = nm / NM_PER_UM, np.zeros_like(nm)
        x2 = x * x
        index: Floats
        match self.kind:
            case 1 | 2:  # Sellmeier, given the resonance wavelengths (1) or their squares (2)
                power = 2 if self.kind == 1 else 1
                index = np.sqrt(sum((b * x2 / (x2 - d**power) for b, d in pairs), 1 + c[0] + zero))
            case 3 | 5:  # a power series for n² (3), or Cauchy's for n (5)
                index = sum((b * x**d for b, d in pairs), c[0] + zero) ** (
                    0.5 if self.kind == 3 else 1
                )
            case 4:  # two poles and a power series, for n²
                poles = (
                    c[i] * x ** c[i + 1] / (x2 - np.power(c[i + 2], c[i + 3]))
                    for i in (1, 5)
                    if c[i]
                )
                powers = (c[i] * x ** c[i + 1] for i in range(9, _MAX_COEFFICIENTS, 2))
                index = np.sqrt(sum(poles, c[0] + zero) + sum(powers, zero))
            case 6:  # gases
                index = sum((b / (d - 1 / x2) for b, d in pairs), 1 + c[0] + zero)
            case 7:  # Herzberger
                pole = 1 / (x2 - _HERZBERGER_POLE_UM2)
                index = (
                    c[0] + c[1] * pole + c[2] * pole**2 + c[3] * x2 + c[4] * x2**2 + c[5] * x2**3
                )
            case 8:  # Lorentz-Lorenz: (n² − 1) / (n² + 2)
                refractivity = c[0] + c[1] * x2 / (x2 - c[2]) + c[3] * x2
                index = np.sqrt((1 + 2 * refractivity) / (1 - refractivity))
            case _:  # formula 9, which the database calls "exotic"
                index = np.sqrt(
                    c[0] + c[1] / (x2 - c[2]) + c[3] * (x - c[4]) / ((x - c[4]) ** 2 + c[5])
                )
        return index


@value_type
class BoundedTable(Tabulated):
    """Indices that Cauchy's law cannot extrapolate, such as a metal's. Some may not be positive."""

    def __init__(self, wavelength_nm: Floats, ior: Floats) -> None:
        wavelength_nm.flags.writeable = ior.flags.writeable = False
        self._set(wavelength_nm=wavelength_nm, ior=ior)

    @property
    def _span_nm(self) -> tuple[float, float]:
        return self._measured_nm()


def read_glass(path: str | os.PathLike[str]) -> tuple[Dispersion, Spectrum | None]:
    """Read the dispersion law, and the absorption coefficient in 1/m if the file gives k."""
    return _read(
        path, lambda law, extinction: (law, extinction and absorption_of(*extinction, law))
    )


def read_metal(path: str | os.PathLike[str]) -> ComplexIndex:
    """Read n and k, over the wavelengths at which the file gives both."""
    return _read(path, _complex_index)


def _complex_index(law: Dispersion, extinction: _Extinction) -> ComplexIndex:
    if extinction is None:
        raise ValueError("it gives no k, which a metal needs; for a dielectric, use Glass.load")
    nm, span = extinction[0], law._measured_nm() or (0, math.inf)
    first, last = max(float(nm[0]), span[0]), min(float(nm[-1]), span[1])
    if not first < last:
        raise ValueError("it gives n and k together over no range of wavelengths")
    if isinstance(law, Tabulated):
        n = law.wavelength_nm, law.ior
    else:
        knots = np.geomspace(first, last, _VALIDATION_SAMPLES)
        n = knots, law(knots)
    real, imaginary = (Spectrum(x, np.clip(y, 0, MAX_INDEX)) for x, y in (n, extinction))
    return ComplexIndex(real, imaginary, (first, last))


def _read(path: str | os.PathLike[str], convert: Callable[[Dispersion, _Extinction], _T]) -> _T:
    import yaml

    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a str or a Path, not {type(path).__name__}")
    with Path(path).expanduser().open("rb") as file:
        text = file.read(_MAX_BYTES + 1)
    try:
        if len(text) > _MAX_BYTES:
            raise ValueError(f"it is over {_MAX_BYTES >> 20} MB")
        document = yaml.load(text, yaml.BaseLoader)  # every scalar stays a string
        return convert(*_parse_document(document))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise ValueError(
            f"'{os.fspath(path)}' is not a usable refractiveindex.info file: {error}"
        ) from None


def _parse_document(document: Any) -> tuple[Dispersion, _Extinction]:
    entries = _lowercase_keys(document).get("data")
    if not isinstance(entries, list):
        raise ValueError("it has no DATA list")
    law: Dispersion | None = None
    extinction = None
    for entry in map(_lowercase_keys, entries):
        match _field(entry, "type").lower().split():
            case ["formula", kind] if kind.isdecimal():
                span = _field(entry, "wavelength_range" if "range" not in entry else "range")
                law = Formula(
                    int(kind),
                    _parse_numbers(_field(entry, "coefficients")),
                    _to_nm(_parse_numbers(span)),
                )
            case ["tabulated", ("n" | "k" | "nk") as names]:
                nm, *columns = _parse_table(_field(entry, "data"), 1 + len(names))
                if "n" in names:
                    law = _tabulated(nm, *columns)
                if "k" in names:
                    extinction = nm, columns[-1]
            case ["tabulated", "n2"]:
                raise ValueError("it gives the nonlinear index n2, and no index n")
            case other:
                raise ValueError(f"its type {' '.join(other)!r} is unknown")
    if law is None:
        raise ValueError("it gives no index n")
    return law, extinction


def _tabulated(nm: Floats, n: Floats, k: Floats | None = None) -> Tabulated:
    is_metal = k is not None and k.min() > _METALLIC_K
    is_glass = not is_metal and n.min() > 0 and nm[-1] >= MIN_PLAUSIBLE_NM
    return Tabulated(nm, n) if is_glass else BoundedTable(nm, n)


def _lowercase_keys(value: Any) -> dict[str, Any]:
    return (
        {str(key).lower(): item for key, item in value.items()} if isinstance(value, dict) else {}
    )


def _field(entry: dict[str, Any], key: str) -> str:
    value = entry.get(key)
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return " ".join(value)
    if not isinstance(value, str):
        raise ValueError(f"an entry of DATA has no {key}")
    return value


def _parse_numbers(text: str) -> Floats:
    return np.array([float(word) for word in text.split()])


def _to_nm(microns: Floats) -> Floats:
    return np.round(NM_PER_UM * microns, _NM_DECIMALS)


def _parse_table(text: str, width: int) -> list[Floats]:
    """The columns, sorted by wavelength. Where a wavelength is repeated, its first row is used."""
    rows = [_parse_numbers(line) for line in text.splitlines() if line.strip()]
    if not rows or any(len(row) != width for row in rows):
        raise ValueError(f"each line of its table must have {width} numbers")
    microns, *columns = finite_array("its table", rows).T
    if microns.min() <= 0:
        raise ValueError(f"its table has a wavelength of {microns.min():g}")
    nm, first = np.unique(_to_nm(microns), return_index=True)
    return [nm, *(column[first] for column in columns)]
