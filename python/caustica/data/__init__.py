"""Measured optical tables, read on first use. SOURCES.md gives the credits."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import numpy as np

from ..base.values import Floats


def rows(name: str) -> list[list[str]]:
    """The cells of `name`.csv, without its header row."""
    text = Path(__file__).with_name(f"{name}.csv").read_text(encoding="ascii")
    return [line.split(",") for line in text.splitlines()[1:]]


@cache
def columns(name: str) -> Floats:
    """A numeric table as a read-only (columns, rows) array. Column 0 is the wavelength in nm."""
    table = np.array(rows(name), dtype=np.float64).T.copy()
    table.flags.writeable = False
    return table
