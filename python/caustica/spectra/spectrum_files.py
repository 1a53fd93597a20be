"""Spectra from CSV and text files, as spectrometers and spreadsheets save them."""

from __future__ import annotations

import csv
import math
import os
import re
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..base.values import Floats, finite_array, flag, integer, unknown_name
from .text_tables import Table, find_table, is_number, split, value

_MAX_BYTES = 1 << 26
_DARK_NOISE = 0.05  # of the peak: anything more negative is not just noise
_LIKELY_NM = (30, 2500)  # a table wholly outside this, with no unit, is probably in another

_UNITS = {  # nanometres in each, and how headers spell it
    "nm": (1.0, r"nm|nanomet\w+"),
    "um": (1e3, r"[uµμ]m|microns?|micromet\w+"),
    "angstrom": (0.1, r"å|[aå]ngstr\w+|(?<=[(\[])a(?=[)\]])"),
    "m": (1e9, r"(?<=[(\[_])m(?![²/^\d])|^m$|met(?:er|re)s?"),
}
_WAVELENGTH = r"wave(?!\s*n)|wellenl|longueur|longitud|lambda|λ|wl(?![a-z])"
_NOT_WAVELENGTH = r"wave\s*n\w*|wnr|cm\W{0,3}[1¹]|1/cm|ev|[tg]?hz|pixels?|raman"
_COUNTER = r"|#|no\.?|id|index|pixel.*|row|unnamed.*"
_PERCENT = r"(?<![\d\s])\s*%|^\s*%|percent|(?<![a-z])pct"


def read_spectrum(
    path: str | os.PathLike[str],
    column: int | str | None,
    unit: str | None,
    percent: bool | None,
    decimal: str | None,
    range_nm: ArrayLike | None,
    clip: bool,
    encoding: str,
) -> tuple[Floats, Floats]:
    """Wavelengths in nm and their values; see `Spectrum.load`."""
    if not isinstance(column, str | None):
        column = integer("column", column, 0, 1_000_000)
    if unit is not None and not _unit_in(str(unit)):
        raise unknown_name("unit", str(unit), _UNITS)
    if decimal not in (None, ".", ","):
        raise ValueError(f'decimal must be "." or ",", not {decimal!r}')
    ends = np.array([-np.inf, np.inf]) if range_nm is None else finite_array("range_nm", range_nm)
    if ends.shape != (2,) or ends[0] >= ends[1]:
        raise ValueError(f"range_nm must be two rising wavelengths, not {ends}")
    percent, clip = percent if percent is None else flag("percent", percent), flag("clip", clip)

    path = Path(path).expanduser()
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError(f"it is larger than {_MAX_BYTES >> 20} MB")
        table = find_table(path.read_text(encoding, errors="replace"))
        names = _names(table)
        x = _wavelength_column(table, names)
        y = _value_column(table, names, x, column)
        decimal = decimal or _decimal_mark(table, x, y)
        nm = _wavelengths(table, x, _label(table, names, x, "x"), unit, decimal)
        rows = [
            (w, row)
            for w, row in zip(nm, table.rows, strict=True)
            if ends[0] <= w <= ends[1] and row.cell(y)
        ]
        label = _label(table, names, y, "y")
        if re.search(r"(?<![a-z])db[mw]?(?![a-z])", label):
            raise ValueError("its values are in decibels; save them on a linear scale")
        if percent is None:
            percent = bool(re.search(_PERCENT, label))
        samples = []
        for w, row in rows:
            scale = 100 if percent or row.cell(y).endswith("%") else 1
            samples.append((w, _number(row.line, row.cell(y), decimal) / scale, row.line))
        return _checked(samples, clip)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"cannot read {path} as a spectrum: {error}") from None


def _names(table: Table) -> dict[int, str]:
    """Each column's heading, with any unit from a row of its own. Empty if there is no header."""

    def heading(line: str) -> list[str]:
        ways = [split(line, table.delimiter)]
        if table.delimiter in " \t":
            ways += [re.split(r"\s{2,}|\t", line.strip()), line.split(), split(line, ",")]
        last, width = table.columns[-1], len(table.rows[0].cells)
        fitting = (cells for cells in ways if last < len(cells) and not any(cells[width + 1 :]))
        exact = (cells for cells in ways if len(cells) == width > last)
        return next(exact, [] if table.delimiter == " " else next(fitting, []))

    lines = [line for line in table.above if re.search(r"[^\W_]|%", line)]  # not rules
    if not lines:
        return {}
    for remarks in range(min(len(lines), 4)):  # which may come between the header and the numbers
        if any(
            re.search(_WAVELENGTH, cell.lower()) or _unit_in(cell)
            for cell in heading(lines[-1 - remarks])
        ):
            del lines[len(lines) - remarks :]
            break
    cells = heading(lines[-1])
    units = split(lines[-1], table.delimiter) if table.delimiter != " " else lines[-1].split()
    first = units[min(table.columns[0], len(units) - 1)].lower()
    is_units = any(re.fullmatch(rf"\W*(?:{spelt})\W*", first) for _, spelt in _UNITS.values())
    if lines[1:] and (is_units or re.fullmatch(r"[(\[].*[)\]]", first)):
        upper = heading(lines[-2])
        units += [""] * len(upper)  # the last columns may have none
        cells = [f"{a} {b}".strip() for a, b in zip(upper, units, strict=False)] or cells
    return {i: cells[i] for i in table.columns} if cells else {}


def _label(table: Table, names: dict[int, str], column: int, axis: str) -> str:
    """What the file says of a column, in lower case: metadata on its unit, or else its heading."""
    for line in table.above:
        if match := re.match(rf"\W*{axis}[ _-]?(?:axis)?[ _-]?units?[\s,;:=\"]+(.+)", line.lower()):
            return match[1].strip('\t ,;"')
    if names:
        return names[column].lower()
    last = table.above[-1].lower() if table.above else ""  # perhaps headings of several words
    return last if len(table.columns) == 2 and re.match(rf"\W*(?:{_WAVELENGTH})", last) else ""


def _wavelength_column(table: Table, names: dict[int, str]) -> int:
    for pattern in (_WAVELENGTH, r"^\W*(?:nm|[uµμ]m)\W*$"):
        for column, name in names.items():
            if re.search(pattern, name.lower()):
                return column
    return table.columns[0]


def _value_column(table: Table, names: dict[int, str], x: int, column: int | str | None) -> int:
    others = [i for i in table.columns if i != x]
    if column is None:  # row numbers may come before the wavelengths
        found = [i for i in others if i > x or not re.fullmatch(_COUNTER, names[i].lower())]
    elif isinstance(column, int):
        found = [i for i in others if i == column]
    else:
        wanted = column.strip().lower()
        found = [i for i in others if names.get(i, "").lower() == wanted] or [
            i for i in others if re.sub(r"\s*[(\[].*", "", names.get(i, "")).lower() == wanted
        ]
    if len(found) == 1:
        return found[0]
    choices = [f"{i} ({names[i]!r:.40})" if names.get(i) else str(i) for i in others[:12]]
    cause = "it has several columns" if column is None else f"no one column is {column!r}"
    raise ValueError(
        f"{cause} from line {table.rows[0].line} on; pass column= with the name or number of one "
        f"of {', '.join(choices)}{', ...' * (len(others) > 12)}"
    )


def _decimal_mark(table: Table, x: int, y: int) -> str:
    """By the first cell that allows only one. 1,234 allows both, unless it is a long wavelength."""
    doubts = []
    for row in table.rows:
        for column in table.columns:
            cell = row.cell(column)
            dot, comma = value(cell, "."), value(cell, ",")
            if dot == comma:
                continue
            if dot is None or comma is None:
                return "," if dot is None else "."
            if column == x and max(dot, comma) >= 1e5:
                return "," if comma < dot else "."
            if column in (x, y):
                doubts.append((row.line, cell))
    # Where commas are decimal marks, programs separate by semicolons, and may write 987 and 1.234.
    hundreds = any(re.fullmatch(r"\d{3}", row.cell(y)) for row in table.rows)
    foreign = table.delimiter == ";" or (table.delimiter != "," and hundreds)
    for line, cell in doubts:
        if "," in cell or foreign:
            raise ValueError(
                f"line {line} has {cell!r}, which may be {value(cell, '.'):g} or "
                f'{value(cell, ","):g}; pass decimal="." for the first, or else decimal=","'
            )
    return "."


def _number(line: int, cell: str, decimal: str) -> float:
    result = value(cell, decimal)
    if result is not None and math.isfinite(result):
        return result
    if result is None and is_number(cell):
        raise ValueError(f"line {line} has {cell!r}, but the decimal mark is {decimal!r}; use one")
    raise ValueError(
        f"line {line} has {cell!r:.40}, which is not a finite number; "
        "correct it, or leave it out with range_nm="
    )


def _says(text: str, pattern: str) -> re.Match[str] | None:
    return re.search(rf"(?<![a-zµμå])(?:{pattern})(?![a-z])", text.lower())


def _unit_in(text: str) -> float | None:
    """In nanometres: the first that is named."""
    found = [(m.start(), nm) for nm, spelt in _UNITS.values() if (m := _says(text, spelt))]
    return min(found)[1] if found else None


def _wavelengths(table: Table, x: int, label: str, unit: str | None, decimal: str) -> list[float]:
    fix = f"pass unit= as one of {', '.join(map(repr, _UNITS))}"
    stated = _unit_in(unit or label)
    if not stated and _says(label, _NOT_WAVELENGTH):
        raise ValueError(f"its first column is {label!r:.60}; save it with wavelengths")
    if not stated and re.search(r"[(\[][^)\]]{1,3}[)\]]", label):
        raise ValueError(f"the unit of {label!r:.60} is unknown; {fix}")
    nm = []
    for row in table.rows:
        cell = row.cell(x)
        stated = _unit_in(cell) or stated if cell.endswith("m") else stated
        nm.append(round(_number(row.line, cell, decimal) * (stated or 1), 9))
    low, high = min(nm), max(nm)
    if high < _LIKELY_NM[0] or (not stated and low > _LIKELY_NM[1]):
        raise ValueError(
            f"the wavelengths from line {table.rows[0].line} on would be {low:g} to {high:g} nm; "
            f"if they are in the first column, {fix}"
        )
    return nm


def _checked(samples: list[tuple[float, float, int]], clip: bool) -> tuple[Floats, Floats]:
    """From each sample's wavelength, value and line."""
    kept: dict[float, tuple[float, int]] = {}
    for nm, amount, line in samples:
        if nm <= 0:
            raise ValueError(f"line {line} has a wavelength of {nm:g}; leave it out with range_nm=")
        earlier, other = kept.setdefault(nm, (amount, line))
        if earlier != amount:
            raise ValueError(f"lines {other} and {line} differ at {nm:g} nm; keep one of them")
    if len(kept) < 2:
        raise ValueError(f"it must give values at 2 or more wavelengths, not {len(kept)}")
    (lowest, line), (peak, _) = min(kept.values()), max(kept.values())
    if lowest < -_DARK_NOISE * peak and not clip:
        raise ValueError(
            f"line {line} has {lowest:g}, too negative for dark noise under a peak of {peak:g}; "
            "leave it out with range_nm=, or make it 0 with clip=True"
        )
    return np.array(list(kept)), np.array([max(0.0, amount) for amount, _ in kept.values()])
