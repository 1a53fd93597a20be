"""The reader for the YAML files of refractiveindex.info. Their wavelengths are in µm."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base.values import Floats, finite_array, integer, value_type
from .dispersion import Dispersion, Tabulated
from .spectrum import Spectrum
from .units import NM_PER_UM

_MAX_BYTES = 1 << 24  # bounds the memory and time spent on a file of the wrong kind
_MAX_COEFFICIENTS = 17  # as in the database's longest formula
_VALIDATION_SAMPLES = 200  # wavelengths at which a formula must give a finite, positive index
_HERZBERGER_POLE_UM2 = 0.028  # the fixed pole of formula 7
_NM_DECIMALS = 6  # converted wavelengths are rounded, so that 0.385 µm is exactly 385 nm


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
        self(np.linspace(*self.range_nm, _VALIDATION_SAMPLES))

    def _measured_nm(self) -> tuple[float, float]:
        return self.range_nm

    def _label(self) -> str:
        return f"this glass (formula {self.kind})"

    def _index(self, nm: Floats) -> Floats:
        c = [*self.coefficients, *[0.0] * (_MAX_COEFFICIENTS - len(self.coefficients))]
        x, zero = nm / NM_PER_UM, np.zeros_like(nm)
        x2 = x * x
        pairs = [(b, d) for b, d in zip(c[1::2], c[2::2], strict=True) if b]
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


def read_glass(path: str | os.PathLike[str]) -> tuple[Dispersion, Spectrum | None]:
    """Read the dispersion law, and the absorption coefficient in 1/m if the file gives k."""
    import yaml

    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a str or a Path, not {type(path).__name__}")
    with Path(path).expanduser().open("rb") as file:
        text = file.read(_MAX_BYTES + 1)
    try:
        if len(text) > _MAX_BYTES:
            raise ValueError(f"it is over {_MAX_BYTES >> 20} MB")
        return _parse_document(yaml.load(text, yaml.BaseLoader))  # every scalar stays a string
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise ValueError(
            f"'{os.fspath(path)}' is not a usable refractiveindex.info file: {error}"
        ) from None


def _parse_document(document: Any) -> tuple[Dispersion, Spectrum | None]:
    entries = _lowercase_keys(document).get("data")
    if not isinstance(entries, list):
        raise ValueError("it has no DATA list")
    law: Dispersion | None = None
    absorption = None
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
                    law = Tabulated(nm, columns[0])
                if "k" in names:  # σₐ = 4πk/λ, with λ converted from nm to m
                    absorption = Spectrum(nm, 4e9 * np.pi * np.maximum(columns[-1], 0) / nm)
            case other:
                raise ValueError(f"its type {' '.join(other)!r} is unknown")
    if law is None:
        raise ValueError("it gives no index n")
    return law, absorption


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
    microns, *columns = np.array(rows).T
    nm, first = np.unique(_to_nm(microns), return_index=True)
    return [nm, *(column[first] for column in columns)]
