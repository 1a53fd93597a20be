"""Reading the YAML files of refractiveindex.info, whose wavelengths are in µm."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base.values import Floats, finite_array, integer, value_type
from .dispersion import Dispersion, Tabulated
from .spectrum import Spectrum

_MAX_BYTES = 1 << 24
_TERMS = 17


@value_type
class Formula(Dispersion):
    """One of that database's nine formulas, with its coefficients in order."""

    kind: int
    coefficients: tuple[float, ...]
    range_nm: tuple[float, float]

    def __init__(self, kind: int, coefficients: ArrayLike, range_nm: ArrayLike) -> None:
        values, ends = (
            finite_array("coefficients", coefficients),
            finite_array("the range", range_nm),
        )
        if values.ndim != 1 or not 0 < len(values) <= _TERMS:
            raise ValueError(
                f"coefficients must be 1 to {_TERMS} numbers, not shape {values.shape}"
            )
        if ends.shape != (2,) or not 0 < ends[0] < ends[1]:
            raise ValueError("the range must be two rising wavelengths")
        self._set(
            kind=integer("formula", kind, 1, 9),
            coefficients=tuple(values.tolist()),
            range_nm=tuple(ends.tolist()),
        )
        self(np.linspace(*self.range_nm, 200))

    def _measured_nm(self) -> tuple[float, float]:
        return self.range_nm

    def _label(self) -> str:
        return f"this glass (formula {self.kind})"

    def _index(self, nm: Floats) -> Floats:
        c = [*self.coefficients, *[0.0] * (_TERMS - len(self.coefficients))]
        x, zero = nm / 1000, np.zeros_like(nm)
        x2 = x * x
        pairs = [(b, d) for b, d in zip(c[1::2], c[2::2], strict=True) if b]
        index: Floats
        match self.kind:
            case 1 | 2:  # Sellmeier, with the poles or their squares
                power = 2 if self.kind == 1 else 1
                index = np.sqrt(sum((b * x2 / (x2 - d**power) for b, d in pairs), 1 + c[0] + zero))
            case 3 | 5:  # a polynomial in n², or Cauchy's in n
                index = sum((b * x**d for b, d in pairs), c[0] + zero) ** (
                    0.5 if self.kind == 3 else 1
                )
            case 4:
                poles = (
                    c[i] * x ** c[i + 1] / (x2 - np.power(c[i + 2], c[i + 3]))
                    for i in (1, 5)
                    if c[i]
                )
                powers = (c[i] * x ** c[i + 1] for i in range(9, _TERMS, 2))
                index = np.sqrt(sum(poles, c[0] + zero) + sum(powers, zero))
            case 6:  # gases
                index = sum((b / (d - 1 / x2) for b, d in pairs), 1 + c[0] + zero)
            case 7:  # Herzberger
                pole = 1 / (x2 - 0.028)
                index = (
                    c[0] + c[1] * pole + c[2] * pole**2 + c[3] * x2 + c[4] * x2**2 + c[5] * x2**3
                )
            case 8:  # Lorentz and Lorenz
                share = c[0] + c[1] * x2 / (x2 - c[2]) + c[3] * x2
                index = np.sqrt((1 + 2 * share) / (1 - share))
            case _:
                index = np.sqrt(
                    c[0] + c[1] / (x2 - c[2]) + c[3] * (x - c[4]) / ((x - c[4]) ** 2 + c[5])
                )
        return index


def read_glass(path: str | os.PathLike[str]) -> tuple[Dispersion, Spectrum | None]:
    """The law of the index, and the absorption in 1/m if the file gives k."""
    import yaml

    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a str or a Path, not {type(path).__name__}")
    with Path(path).expanduser().open("rb") as file:
        text = file.read(_MAX_BYTES + 1)
    try:
        if len(text) > _MAX_BYTES:
            raise ValueError(f"it is over {_MAX_BYTES >> 20} MB")
        return _parsed(yaml.load(text, yaml.BaseLoader))  # every scalar stays a string
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise ValueError(
            f"'{os.fspath(path)}' is not a usable refractiveindex.info file: {error}"
        ) from None


def _parsed(document: Any) -> tuple[Dispersion, Spectrum | None]:
    entries = _by_lower_key(document).get("data")
    if not isinstance(entries, list):
        raise ValueError("it has no DATA list")
    law: Dispersion | None = None
    absorption = None
    for entry in map(_by_lower_key, entries):
        match _text(entry, "type").lower().split():
            case ["formula", kind] if kind.isdecimal():
                span = _text(entry, "wavelength_range" if "range" not in entry else "range")
                law = Formula(
                    int(kind), _numbers(_text(entry, "coefficients")), _nanometres(_numbers(span))
                )
            case ["tabulated", ("n" | "k" | "nk") as names]:
                nm, *columns = _table(_text(entry, "data"), 1 + len(names))
                if "n" in names:
                    law = Tabulated(nm, columns[0])
                if "k" in names:
                    absorption = Spectrum(nm, 4e9 * np.pi * np.maximum(columns[-1], 0) / nm)
            case other:
                raise ValueError(f"its type {' '.join(other)!r} is unknown")
    if law is None:
        raise ValueError("it gives no index n")
    return law, absorption


def _by_lower_key(value: Any) -> dict[str, Any]:
    return (
        {str(key).lower(): item for key, item in value.items()} if isinstance(value, dict) else {}
    )


def _text(entry: dict[str, Any], key: str) -> str:
    value = entry.get(key)
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return " ".join(value)
    if not isinstance(value, str):
        raise ValueError(f"an entry of DATA has no {key}")
    return value


def _numbers(text: str) -> Floats:
    return np.array([float(word) for word in text.split()])


def _nanometres(microns: Floats) -> Floats:
    return np.round(1000 * microns, 6)  # so that 0.385 is 385 exactly


def _table(text: str, width: int) -> list[Floats]:
    """Columns in order of wavelength. The database repeats some wavelengths; the first stands."""
    rows = [_numbers(line) for line in text.splitlines() if line.strip()]
    if not rows or any(len(row) != width for row in rows):
        raise ValueError(f"each line of its table must have {width} numbers")
    microns, *columns = np.array(rows).T
    nm, first = np.unique(_nanometres(microns), return_index=True)
    return [nm, *(column[first] for column in columns)]
