"""Locates and parses the numeric table in a text file, skipping titles, comments and footers."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

# In order of precedence. The comma is last because "1,5;2,5" also splits at commas. A space stands
# for any run of whitespace.
_DELIMITERS = ("\t", ";", "|", " ", ",")
_DELIMITER_SAMPLE_LINES = 200  # the delimiter is detected on at most this many lines, for speed
_MISSING = r"(?i:nan|inf(?:inity)?|n/?a|null|none|#n/a|#[\w/]+[!?])(?!\w)"
_COMMENT = re.compile(rf"\s*(?!{_MISSING})(?:#+|//|%(?=\s|%|\w\w)|!)\s*")
_TRAILING_COMMENT = re.compile(r"\s+(?:#|//)(?:\s.*)?$")
_DATA_MARKER = re.compile(r'[\s"]*(?:>>>>>\s*begin|\[data\]|xydata)', re.IGNORECASE)
_NUMBER = re.compile(
    r"(?P<sign>[-+−]?)(?P<digits>\.?\d(?:[.,'’ \xa0\u202f]?\d)*\.?)(?:[eEdD](?P<power>[-+−]?\d+))?"
    r"\s*(?P<unit>%|[nuµμ]m)?"
)
_DIGITS = {  # by decimal separator; the other separator and spaces may group thousands
    separator: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?:[{other}'’ \xa0\u202f]\d{{3}})+)(?:[{separator}]\d*)?"
    )
    for separator, other in (".,", ",.")
}


class Row(NamedTuple):
    line: int  # counted from 1
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Table(NamedTuple):
    rows: list[Row]
    columns: list[int]  # indices of the numeric columns
    preamble: list[str]  # the non-blank lines before the table, without comment markers
    delimiter: str


def is_number(cell: str) -> bool:
    return any(parse_number(cell, separator) is not None for separator in _DIGITS)


def parse_number(cell: str, decimal: str) -> float | None:
    """The number in a cell, without its unit, or None if it is not valid with this separator."""
    match = _NUMBER.fullmatch(cell)
    if not match or not _DIGITS[decimal].fullmatch(match["digits"]):
        return None
    digits = re.sub(rf"[^\d{decimal}]", "", match["digits"]).replace(",", ".")
    return float(f"{match['sign']}{digits}e{match['power'] or 0}".replace("−", "-"))


def split_cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":  # a unit stays with the word before it
        words = re.findall(r'"[^"]*"|\S+(?:\s+(?:[(\[][^)\]]*[)\]]|%(?!\S)))?', line)
        return [word.strip('"') for word in words]
    return [c.strip() for c in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def find_table(text: str) -> Table:
    """Find the only table with two or more numeric columns, or raise ValueError."""
    lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip(' \t,;|"\x1a')]
    start = next((n for n, line in lines if _DATA_MARKER.match(line)), 0)
    body = [
        (n, _TRAILING_COMMENT.sub("", line))
        for n, line in lines
        if n > start and not _COMMENT.match(line)
    ]
    if not lines:
        raise ValueError("it is empty")
    sample = [line for _, line in body[:: len(body) // _DELIMITER_SAMPLE_LINES + 1]]
    delimiter = max(
        _DELIMITERS, key=lambda d: _dominant_layout(split_cells(line, d) for line in sample)[1]
    )
    rows = [Row(n, split_cells(line, delimiter)) for n, line in body]
    columns, _ = _dominant_layout(row.cells for row in rows)
    if not columns:
        raise ValueError(
            "no line has two numbers, a wavelength and a value; "
            'for the "Unicode text" of a spreadsheet, pass encoding="utf-16"'
        )
    rows = _table_rows(rows, columns)
    preamble = [
        _COMMENT.sub("", s, 1) if _COMMENT.match(s) else s for n, s in lines if n < rows[0].line
    ]
    return Table(rows, _populated_columns(rows, columns, delimiter), preamble, delimiter)


def _numeric_columns(cells: list[str]) -> tuple[int, ...]:
    return tuple(i for i, cell in enumerate(cells) if is_number(cell))


def _dominant_layout(rows: Iterable[list[str]]) -> tuple[tuple[int, ...], int]:
    """The most common set of numeric columns, and the number of rows that have it."""
    counts = Counter(columns for columns in map(_numeric_columns, rows) if len(columns) > 1)
    return counts.most_common(1)[0] if counts else ((), 0)


def _table_rows(rows: list[Row], columns: tuple[int, ...]) -> list[Row]:
    """The rows of the table. Malformed rows at its ends are included, so that they are reported."""

    def is_data(row: Row) -> bool:
        return is_number(row.cell(columns[0]))

    def is_malformed(row: Row) -> bool:
        first, second = (row.cell(column) for column in columns[:2])
        is_garbled = re.search(r"^\W*$|^\W?\d|\d{3}", first) and is_number(second)
        return bool(is_garbled or re.fullmatch(rf"[-+]?{_MISSING}", first))

    complete = [
        i for i, row in enumerate(rows) if is_data(row) and len(_numeric_columns(row.cells)) > 1
    ]
    first, last = complete[0], complete[-1]
    while (
        first
        and rows[first - 1].cells[1:]
        and (is_data(row := rows[first - 1]) or is_malformed(row))
    ):
        first -= 1
    while last + 1 < len(rows) and (is_data(row := rows[last + 1]) or is_malformed(row)):
        last += 1
    header = rows[first - 1].cells if first else None  # may be repeated on each page
    block = [row for row in rows[first : last + 1] if row.cells != header]
    for row in block:
        if not is_data(row):
            raise ValueError(
                f"line {row.line} has {row.cell(columns[0])!r:.40} where the table needs a number; "
                "correct it, or keep just one table"
            )
    return block


def _populated_columns(rows: list[Row], dominant: tuple[int, ...], delimiter: str) -> list[int]:
    """The columns that hold any number. Empty cells are allowed, but misaligned rows are not."""
    widths = Counter(len(row.cells) for row in rows if _numeric_columns(row.cells) == dominant)
    width = max(widths, key=widths.__getitem__)
    columns = set(dominant)
    for row in rows:
        numeric = _numeric_columns(row.cells)
        if numeric[-1] >= width or len(row.cells) <= dominant[-1 if delimiter == " " else 1]:
            raise ValueError(
                f"line {row.line} has {len(row.cells)} cells where most have {width}; "
                "correct it, or put # before it"
            )
        columns.update(numeric)
    return sorted(columns)
