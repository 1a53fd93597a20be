"""A writer of uncompressed Zarr 2 that keeps the store consistent for readers at every moment.

The zarr library reads the result. Its own writer takes milliseconds for each chunk, as long as a
small render, and cannot change several arrays' metadata atomically.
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

TEMPORARY = ".caustica-partial"  # a file being written, before it is renamed


class Array(NamedTuple):
    """The layout of a Zarr array."""

    dims: tuple[str, ...]
    shape: tuple[int, ...]
    chunks: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def metadata(self) -> dict[str, Any]:
        """The `.zarray` file. Integers get no fill value, or xarray would make them floats."""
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


def write_atomically(path: str | Path, content: bytes | memoryview) -> None:
    """Writes a temporary file and renames it. A folder must have only one writer at a time."""
    temporary, remaining = f"{os.path.dirname(path)}/{TEMPORARY}", memoryview(content)
    file = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
    try:
        while remaining:
            remaining = remaining[os.write(file, remaining) :]
    finally:
        os.close(file)
    os.replace(temporary, path)


def write_metadata(root: Path, arrays: dict[str, Array], attributes: dict[str, Any]) -> None:
    """Writes the metadata of the group and all its arrays.

    xarray reads only `.zgroup` and the consolidated `.zmetadata`, so the change is atomic for it.
    The individual files follow, for other readers.
    """
    files: dict[str, Any] = {".zgroup": {"zarr_format": 2}, ".zattrs": attributes}
    for name, array in arrays.items():
        files[f"{name}/.zarray"] = array.metadata
        files[f"{name}/.zattrs"] = {"_ARRAY_DIMENSIONS": array.dims}
    consolidated = {"zarr_consolidated_format": 1, "metadata": files}
    for name, content in {".zgroup": None, ".zmetadata": consolidated, **files}.items():
        write_atomically(root / name, json.dumps(content).encode())


def clear(folder: Path) -> None:
    """Makes `folder` an empty directory."""
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir()


def write_chunk(folder: str | Path, chunk_index: tuple[int, ...], values: NDArray[Any]) -> None:
    """Writes a whole chunk atomically. An object array must hold exactly one string."""
    path = os.path.join(folder, ".".join(map(str, chunk_index)))
    if values.dtype == object:  # vlen-utf8: the item count, the byte length and the text
        text = values.item().encode(errors="backslashreplace")
        write_atomically(path, np.array([1, len(text)], "<u4").tobytes() + text)
    else:
        write_atomically(path, np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)


def write_element(
    folder: str | Path, chunks: tuple[int, ...], index: tuple[int, ...], value: NDArray[Any]
) -> None:
    """Writes one number into its chunk in place, with one system call that no signal can split."""
    chunk_index, offset = tuple(i // n for i, n in zip(index, chunks, strict=True)), 0
    for i, n in zip(index, chunks, strict=True):
        offset = offset * n + i % n
    path = os.path.join(folder, ".".join(map(str, chunk_index)))
    try:
        file = os.open(path, os.O_WRONLY)
    except FileNotFoundError:
        fill_value = np.nan if value.dtype.kind in "fc" else 0
        write_chunk(folder, chunk_index, np.full(math.prod(chunks), fill_value, value.dtype))
        file = os.open(path, os.O_WRONLY)
    try:
        os.pwrite(file, value.tobytes(), offset * value.itemsize)
    finally:
        os.close(file)


def read_integers(folder: Path, array: Array) -> NDArray[Any]:
    """Reads a whole integer array. Missing chunks are 0."""
    counts = [-(-size // n) for size, n in zip(array.shape, array.chunks, strict=True)]
    values = np.zeros(np.multiply(counts, array.chunks), array.dtype)
    for path in folder.glob("[0-9]*"):
        chunk_index = map(int, path.name.split("."))
        region = tuple(
            slice(i * n, i * n + n) for i, n in zip(chunk_index, array.chunks, strict=True)
        )
        values[region] = np.fromfile(path, array.dtype).reshape(array.chunks)
    return values[tuple(map(slice, array.shape))]
