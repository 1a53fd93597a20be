"""The table of numbers in a text file, among its titles, metadata, comments and footers."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

# In order of preference: "1,5;2,5" also splits at its commas. A space stands for any run of blanks.
_DELIMITERS = ("\t", ";", "|", " ", ",")
_MISSING = r"(?i:nan|inf(?:inity)?|n/?a|null|none|#n/a|#[\w/]+[!?])(?!\w)"
_COMMENT = re.compile(rf"\s*(?!{_MISSING})(?:#+|//|%(?=\s|%|\w\w)|!)\s*")
_LATE_COMMENT = re.compile(r"\s+(?:#|//)(?:\s.*)?$")
_BEGIN = re.compile(r'[\s"]*(?:>>>>>\s*begin|\[data\]|xydata)', re.IGNORECASE)
_NUMBER = re.compile(
    r"(?P<sign>[-+−]?)(?P<digits>\.?\d(?:[.,'’ \xa0\u202f]?\d)*\.?)(?:[eEdD](?P<power>[-+−]?\d+))?"
    r"\s*(?P<unit>%|[nuµμ]m)?"
)
_DIGITS = {  # by decimal mark; the other mark and spaces may group thousands
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}(?:[{other}'’ \xa0\u202f]\d{{3}})+)(?:[{mark}]\d*)?")
    for mark, other in (".,", ",.")
}


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Table(NamedTuple):
    rows: list[Row]
    columns: list[int]  # those that hold numbers
    above: list[str]  # the lines before it, without blank ones or comment signs
    delimiter: str


def is_number(cell: str) -> bool:
    return any(value(cell, mark) is not None for mark in _DIGITS)


def value(cell: str, decimal: str) -> float | None:
    """The number in a cell, without its unit; None if it is not one with this decimal mark."""
    match = _NUMBER.fullmatch(cell)
    if not match or not _DIGITS[decimal].fullmatch(match["digits"]):
        return None
    digits = re.sub(rf"[^\d{decimal}]", "", match["digits"]).replace(",", ".")
    return float(f"{match['sign']}{digits}e{match['power'] or 0}".replace("−", "-"))


def split(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":  # a unit stays with the word before it
        words = re.findall(r'"[^"]*"|\S+(?:\s+(?:[(\[][^)\]]*[)\]]|%(?!\S)))?', line)
        return [word.strip('"') for word in words]
    return [c.strip() for c in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def find_table(text: str) -> Table:
    """Raises ValueError unless there is just one, with two or more columns of numbers."""
    lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip(' \t,;|"\x1a')]
    start = next((n for n, line in lines if _BEGIN.match(line)), 0)
    body = [
        (n, _LATE_COMMENT.sub("", line))
        for n, line in lines
        if n > start and not _COMMENT.match(line)
    ]
    if not lines:
        raise ValueError("it is empty")
    sample = [line for _, line in body[:: len(body) // 200 + 1]]
    delimiter = max(_DELIMITERS, key=lambda d: _layout(split(line, d) for line in sample)[1])
    rows = [Row(n, split(line, delimiter)) for n, line in body]
    columns, _ = _layout(row.cells for row in rows)
    if not columns:
        raise ValueError(
            "no line has two numbers, a wavelength and a value; "
            'for the "Unicode text" of a spreadsheet, pass encoding="utf-16"'
        )
    rows = _block(rows, columns)
    above = [
        _COMMENT.sub("", s, 1) if _COMMENT.match(s) else s for n, s in lines if n < rows[0].line
    ]
    return Table(rows, _filled(rows, columns, delimiter), above, delimiter)


def _numeric(cells: list[str]) -> tuple[int, ...]:
    return tuple(i for i, cell in enumerate(cells) if is_number(cell))


def _layout(rows: Iterable[list[str]]) -> tuple[tuple[int, ...], int]:
    """The columns that most often hold a row's numbers, and how often."""
    counts = Counter(columns for columns in map(_numeric, rows) if len(columns) > 1)
    return counts.most_common(1)[0] if counts else ((), 0)


def _block(rows: list[Row], columns: tuple[int, ...]) -> list[Row]:
    """The rows of the table, with any damaged ones at its ends, so that none is lost unseen."""

    def is_data(row: Row) -> bool:
        return is_number(row.cell(columns[0]))

    def is_damaged(row: Row) -> bool:
        first, second = (row.cell(column) for column in columns[:2])
        is_garbled = re.search(r"^\W*$|^\W?\d|\d{3}", first) and is_number(second)
        return bool(is_garbled or re.fullmatch(rf"[-+]?{_MISSING}", first))

    whole = [i for i, row in enumerate(rows) if is_data(row) and len(_numeric(row.cells)) > 1]
    first, last = whole[0], whole[-1]
    while (
        first and rows[first - 1].cells[1:] and (is_data(row := rows[first - 1]) or is_damaged(row))
    ):
        first -= 1
    while last + 1 < len(rows) and (is_data(row := rows[last + 1]) or is_damaged(row)):
        last += 1
    header = rows[first - 1].cells if first else None  # which may be repeated on each page
    block = [row for row in rows[first : last + 1] if row.cells != header]
    for row in block:
        if not is_data(row):
            raise ValueError(
                f"line {row.line} has {row.cell(columns[0])!r:.40} where the table needs a number; "
                "correct it, or keep just one table"
            )
    return block


def _filled(rows: list[Row], usual: tuple[int, ...], delimiter: str) -> list[int]:
    """The columns with numbers. Cells may be empty, but a row must not slip sideways."""
    widths = Counter(len(row.cells) for row in rows if _numeric(row.cells) == usual)
    width = max(widths, key=widths.__getitem__)
    columns = set(usual)
    for row in rows:
        numeric = _numeric(row.cells)
        if numeric[-1] >= width or len(row.cells) <= usual[-1 if delimiter == " " else 1]:
            raise ValueError(
                f"line {row.line} has {len(row.cells)} cells where most have {width}; "
                "correct it, or put # before it"
            )
        columns.update(numeric)
    return sorted(columns)
