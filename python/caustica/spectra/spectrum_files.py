"""The reader for spectra in CSV and text files, as spectrometers and spreadsheets export them."""

from __future__ import annotations

import csv
import math
import os
import re
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..base.values import Floats, finite_array, flag, integer, unknown_name
from .text_tables import Table, find_table, is_number, parse_number, split_cells
from .units import MIN_PLAUSIBLE_NM

_MAX_BYTES = 1 << 26  # bounds the memory and time spent on a file of the wrong kind
_MAX_COLUMN = 1_000_000  # a sanity limit on the `column` argument
_DARK_NOISE = 0.05  # the largest negative value attributed to detector noise, relative to the peak
_MAX_UNLABELLED_NM = 2500  # a table that starts above this and names no unit is probably not in nm
_MIN_MISPARSED_WAVELENGTH = 1e5  # a wavelength this large is a decimal misread, such as 400,000
_MAX_REMARK_LINES = 3  # lines of free text that may separate the header from the data
_MAX_LISTED_COLUMNS = 12  # keeps an error message short
_NM_DECIMALS = 9  # converted wavelengths are rounded, so that 0.5005 µm is exactly 500.5 nm

_UNITS = {  # name: (nm per unit, the pattern of its spellings in headers)
    "nm": (1.0, r"nm|nanomet\w+"),
    "um": (1e3, r"[uµμ]m|microns?|micromet\w+"),
    "angstrom": (0.1, r"å|[aå]ngstr\w+|(?<=[(\[])a(?=[)\]])"),
    "m": (1e9, r"(?<=[(\[_])m(?![²/^\d])|^m$|met(?:er|re)s?"),
}
# Patterns that classify a lower-case column heading.
_WAVELENGTH = r"wave(?!\s*n)|wellenl|longueur|longitud|lambda|λ|wl(?![a-z])"
_NOT_WAVELENGTH = r"wave\s*n\w*|wnr|cm\W{0,3}[1¹]|1/cm|ev|[tg]?hz|pixels?|raman"
_ROW_COUNTER = r"|#|no\.?|id|index|pixel.*|row|unnamed.*"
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
    """Read wavelengths in nm and their values. `Spectrum.load` documents the arguments."""
    if not isinstance(column, str | None):
        column = integer("column", column, 0, _MAX_COLUMN)
    if unit is not None and not _unit_scale(str(unit)):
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
        headings = _column_headings(table)
        nm_column = _wavelength_column(table, headings)
        value_column = _value_column(table, headings, nm_column, column)
        decimal = decimal or _decimal_separator(table, nm_column, value_column)
        nm_label = _column_label(table, headings, nm_column, "x")
        nm = _parse_wavelengths(table, nm_column, nm_label, unit, decimal)
        rows = [
            (wavelength, row)
            for wavelength, row in zip(nm, table.rows, strict=True)
            if ends[0] <= wavelength <= ends[1] and row.cell(value_column)
        ]
        label = _column_label(table, headings, value_column, "y")
        if re.search(r"(?<![a-z])db[mw]?(?![a-z])", label):
            raise ValueError("its values are in decibels; save them on a linear scale")
        if percent is None:
            percent = bool(re.search(_PERCENT, label))
        samples = []
        for wavelength, row in rows:
            cell = row.cell(value_column)
            scale = 100 if percent or cell.endswith("%") else 1
            samples.append((wavelength, _finite_number(row.line, cell, decimal) / scale, row.line))
        return _validate_samples(samples, clip)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"cannot read {path} as a spectrum: {error}") from None


def _column_headings(table: Table) -> dict[int, str]:
    """The heading of each column, joined with its unit if units have their own row; {} if none."""

    def split_header(line: str) -> list[str]:
        candidates = [split_cells(line, table.delimiter)]
        if table.delimiter in " \t":
            aligned = re.split(r"\s{2,}|\t", line.strip())
            candidates += [aligned, line.split(), split_cells(line, ",")]
        last, width = table.columns[-1], len(table.rows[0].cells)
        fitting = (
            cells for cells in candidates if last < len(cells) and not any(cells[width + 1 :])
        )
        exact = (cells for cells in candidates if len(cells) == width > last)
        return next(exact, [] if table.delimiter == " " else next(fitting, []))

    lines = [line for line in table.preamble if re.search(r"[^\W_]|%", line)]  # no ruled lines
    if not lines:
        return {}
    for remarks in range(min(len(lines), _MAX_REMARK_LINES + 1)):
        if any(
            re.search(_WAVELENGTH, cell.lower()) or _unit_scale(cell)
            for cell in split_header(lines[-1 - remarks])
        ):
            del lines[len(lines) - remarks :]
            break
    cells = split_header(lines[-1])
    units = split_cells(lines[-1], table.delimiter) if table.delimiter != " " else lines[-1].split()
    first = units[min(table.columns[0], len(units) - 1)].lower()
    is_units = any(re.fullmatch(rf"\W*(?:{pattern})\W*", first) for _, pattern in _UNITS.values())
    if lines[1:] and (is_units or re.fullmatch(r"[(\[].*[)\]]", first)):
        upper = split_header(lines[-2])
        units += [""] * len(upper)  # trailing columns may have no unit
        cells = [f"{a} {b}".strip() for a, b in zip(upper, units, strict=False)] or cells
    return {i: cells[i] for i in table.columns} if cells else {}


def _column_label(table: Table, headings: dict[int, str], column: int, axis: str) -> str:
    """The lower-case description of a column: its unit from the metadata, or else its heading."""
    for line in table.preamble:
        if match := re.match(rf"\W*{axis}[ _-]?(?:axis)?[ _-]?units?[\s,;:=\"]+(.+)", line.lower()):
            return match[1].strip('\t ,;"')
    if headings:
        return headings[column].lower()
    last = table.preamble[-1].lower() if table.preamble else ""  # may hold multi-word headings
    return last if len(table.columns) == 2 and re.match(rf"\W*(?:{_WAVELENGTH})", last) else ""


def _wavelength_column(table: Table, headings: dict[int, str]) -> int:
    for pattern in (_WAVELENGTH, r"^\W*(?:nm|[uµμ]m)\W*$"):
        for column, name in headings.items():
            if re.search(pattern, name.lower()):
                return column
    return table.columns[0]


def _value_column(
    table: Table, headings: dict[int, str], nm_column: int, column: int | str | None
) -> int:
    others = [i for i in table.columns if i != nm_column]
    if column is None:  # ignore a row counter to the left of the wavelengths
        found = [
            i
            for i in others
            if i > nm_column or not re.fullmatch(_ROW_COUNTER, headings[i].lower())
        ]
    elif isinstance(column, int):
        found = [i for i in others if i == column]
    else:
        wanted = column.strip().lower()
        found = [i for i in others if headings.get(i, "").lower() == wanted] or [
            i for i in others if re.sub(r"\s*[(\[].*", "", headings.get(i, "")).lower() == wanted
        ]
    if len(found) == 1:
        return found[0]
    choices = [
        f"{i} ({headings[i]!r:.40})" if headings.get(i) else str(i)
        for i in others[:_MAX_LISTED_COLUMNS]
    ]
    cause = "it has several columns" if column is None else f"no single column matches {column!r}"
    raise ValueError(
        f"{cause} from line {table.rows[0].line} on; pass column= with the name or number of one "
        f"of {', '.join(choices)}{', ...' * (len(others) > _MAX_LISTED_COLUMNS)}"
    )


def _decimal_separator(table: Table, nm_column: int, value_column: int) -> str:
    """Infer the decimal separator from the first cell that parses in only one way.

    A cell such as 1,234 parses in both, unless one reading is an implausibly long wavelength.
    """
    ambiguous = []
    for row in table.rows:
        for column in table.columns:
            cell = row.cell(column)
            dot, comma = parse_number(cell, "."), parse_number(cell, ",")
            if dot == comma:
                continue
            if dot is None or comma is None:
                return "," if dot is None else "."
            if column == nm_column and max(dot, comma) >= _MIN_MISPARSED_WAVELENGTH:
                return "," if comma < dot else "."
            if column in (nm_column, value_column):
                ambiguous.append((row.line, cell))
    # Locales with a decimal comma delimit with semicolons, and may write 987 next to 1.234 (1234).
    has_hundreds = any(re.fullmatch(r"\d{3}", row.cell(value_column)) for row in table.rows)
    is_comma_locale = table.delimiter == ";" or (table.delimiter != "," and has_hundreds)
    for line, cell in ambiguous:
        if "," in cell or is_comma_locale:
            raise ValueError(
                f"line {line} has {cell!r}, which may be {parse_number(cell, '.'):g} or "
                f'{parse_number(cell, ","):g}; pass decimal="." for the first, or else decimal=","'
            )
    return "."


def _finite_number(line: int, cell: str, decimal: str) -> float:
    result = parse_number(cell, decimal)
    if result is not None and math.isfinite(result):
        return result
    if result is None and is_number(cell):
        raise ValueError(f"line {line} has {cell!r}, but the decimal mark is {decimal!r}; use one")
    raise ValueError(
        f"line {line} has {cell!r:.40}, which is not a finite number; "
        "correct it, or leave it out with range_nm="
    )


def _search_word(text: str, pattern: str) -> re.Match[str] | None:
    return re.search(rf"(?<![a-zµμå])(?:{pattern})(?![a-z])", text.lower())


def _unit_scale(text: str) -> float | None:
    """The size in nm of the first unit that `text` names, if any."""
    found = [
        (m.start(), nm) for nm, pattern in _UNITS.values() if (m := _search_word(text, pattern))
    ]
    return min(found)[1] if found else None


def _parse_wavelengths(
    table: Table, nm_column: int, label: str, unit: str | None, decimal: str
) -> list[float]:
    hint = f"pass unit= as one of {', '.join(map(repr, _UNITS))}"
    nm_per_unit = _unit_scale(unit or label)
    if not nm_per_unit and _search_word(label, _NOT_WAVELENGTH):
        raise ValueError(f"its first column is {label!r:.60}; save it with wavelengths")
    if not nm_per_unit and re.search(r"[(\[][^)\]]{1,3}[)\]]", label):
        raise ValueError(f"the unit of {label!r:.60} is unknown; {hint}")
    nm = []
    for row in table.rows:
        cell = row.cell(nm_column)
        nm_per_unit = _unit_scale(cell) or nm_per_unit if cell.endswith("m") else nm_per_unit
        nm.append(round(_finite_number(row.line, cell, decimal) * (nm_per_unit or 1), _NM_DECIMALS))
    low, high = min(nm), max(nm)
    if high < MIN_PLAUSIBLE_NM or (not nm_per_unit and low > _MAX_UNLABELLED_NM):
        raise ValueError(
            f"the wavelengths from line {table.rows[0].line} on would be {low:g} to {high:g} nm; "
            f"if they are in the first column, {hint}"
        )
    return nm


def _validate_samples(samples: list[tuple[float, float, int]], clip: bool) -> tuple[Floats, Floats]:
    """Validate (wavelength, value, line) samples, merge duplicates and clamp dark noise to 0."""
    by_wavelength: dict[float, tuple[float, int]] = {}
    for nm, value, line in samples:
        if nm <= 0:
            raise ValueError(f"line {line} has a wavelength of {nm:g}; leave it out with range_nm=")
        first_value, first_line = by_wavelength.setdefault(nm, (value, line))
        if first_value != value:
            raise ValueError(f"lines {first_line} and {line} differ at {nm:g} nm; keep one of them")
    if len(by_wavelength) < 2:
        raise ValueError(f"it must give values at 2 or more wavelengths, not {len(by_wavelength)}")
    (lowest, line), (peak, _) = min(by_wavelength.values()), max(by_wavelength.values())
    if lowest < -_DARK_NOISE * peak and not clip:
        raise ValueError(
            f"line {line} has {lowest:g}, too negative for dark noise under a peak of {peak:g}; "
            "leave it out with range_nm=, or make it 0 with clip=True"
        )
    values = [max(0.0, value) for value, _ in by_wavelength.values()]
    return np.array(list(by_wavelength)), np.array(values)
