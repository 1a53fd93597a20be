"""Uncompressed Zarr 2, written so that a reader finds it whole at every moment.

The zarr library reads it. Its own writer takes milliseconds a chunk, as long as a small frame does,
and cannot change several arrays' metadata at once.
"""

from __future__ import annotations

import json
import math
import os
import shutil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

PARTIAL = ".caustica-partial"


class Array(NamedTuple):
    dims: tuple[str, ...]
    shape: tuple[int, ...]
    chunks: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def header(self) -> dict[str, Any]:
        """An integer has no fill value, or xarray would make floats of it all."""
        return {
            "zarr_format": 2,
            "shape": self.shape,
            "chunks": self.chunks,
            "dtype": self.dtype.str,
            "order": "C",
            "compressor": None,
            "filters": [{"id": "vlen-utf8"}] if self.dtype == object else None,
            "fill_value": {"f": "NaN", "c": ["NaN", 0]}.get(self.dtype.kind),
        }


def replace(path: str | Path, content: bytes | memoryview) -> None:
    """The file has its old content or the new. One writer at a time."""
    partial, left = f"{os.path.dirname(path)}/{PARTIAL}", memoryview(content)
    file = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
    try:
        while left:
            left = left[os.write(file, left) :]
    finally:
        os.close(file)
    os.replace(partial, path)


def describe(root: Path, arrays: dict[str, Array], attributes: dict[str, Any]) -> None:
    """xarray takes all but .zgroup from .zmetadata; the files after it are for other readers."""
    files: dict[str, Any] = {".zgroup": {"zarr_format": 2}, ".zattrs": attributes}
    for name, array in arrays.items():
        files[f"{name}/.zarray"] = array.header
        files[f"{name}/.zattrs"] = {"_ARRAY_DIMENSIONS": array.dims}
    whole = {"zarr_consolidated_format": 1, "metadata": files}
    for name, content in {".zgroup": None, ".zmetadata": whole, **files}.items():
        replace(root / name, json.dumps(content).encode())


def clear(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir()


def write_chunk(folder: str | Path, place: tuple[int, ...], values: NDArray[Any]) -> None:
    path = os.path.join(folder, ".".join(map(str, place)))
    if values.dtype == object:  # one string: a count, a length and the text
        text = values.item().encode(errors="backslashreplace")
        replace(path, np.array([1, len(text)], "<u4").tobytes() + text)
    else:
        replace(path, np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)


def write_cell(
    folder: str | Path, chunks: tuple[int, ...], index: tuple[int, ...], value: NDArray[Any]
) -> None:
    """One number, in its place in a chunk, by one call that a signal cannot split."""
    place, offset = tuple(i // n for i, n in zip(index, chunks, strict=True)), 0
    for i, n in zip(index, chunks, strict=True):
        offset = offset * n + i % n
    path = os.path.join(folder, ".".join(map(str, place)))
    try:
        file = os.open(path, os.O_WRONLY)
    except FileNotFoundError:
        blank = np.nan if value.dtype.kind in "fc" else 0
        write_chunk(folder, place, np.full(math.prod(chunks), blank, value.dtype))
        file = os.open(path, os.O_WRONLY)
    try:
        os.pwrite(file, value.tobytes(), offset * value.itemsize)
    finally:
        os.close(file)


def read_cells(folder: Path, array: Array) -> NDArray[Any]:
    """Of integers."""
    counts = [-(-size // n) for size, n in zip(array.shape, array.chunks, strict=True)]
    values = np.zeros(np.multiply(counts, array.chunks), array.dtype)
    for path in folder.glob("[0-9]*"):
        place = map(int, path.name.split("."))
        cells = tuple(slice(i * n, i * n + n) for i, n in zip(place, array.chunks, strict=True))
        values[cells] = np.fromfile(path, array.dtype).reshape(array.chunks)
    return values[tuple(map(slice, array.shape))]
