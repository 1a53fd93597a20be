"""Opens a store on disk as a lazy Dataset. Importing this module imports xarray."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import xarray
from numpy.typing import NDArray
from xarray.backends import BackendArray
from xarray.core import indexing

from .manifest import IDENTITY, read_manifest


def _read_identity(root: Path) -> bytes | None:
    path = root / IDENTITY
    return path.read_bytes() if path.exists() else None


class _CheckedArray(BackendArray):
    """A lazy array that raises if its store has been discarded or moved since it was opened.

    Otherwise Zarr would return fill values for missing chunks, or the data of a later sweep.
    """

    def __init__(self, variable: xarray.Variable, root: Path) -> None:
        self.variable, self.root, self.identity = variable, root, _read_identity(root)
        self.shape = variable.shape
        self.dtype = np.dtype(object) if variable.dtype.kind in "TO" else variable.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple[Any, ...]) -> NDArray[Any]:
        values = np.asarray(self.variable[key].values, self.dtype)
        if _read_identity(self.root) != self.identity:
            raise FileNotFoundError(
                f"these results are no longer at '{self.root}', or that folder is unreachable; "
                "to keep results when their store is redone or moved, call .load() first"
            )
        return values


def read_store(root: Path) -> xarray.Dataset:
    """The whole store in stored order. Scalars are read at once, and the rest on first use."""
    manifest = read_manifest(root)
    if not (root / ".zmetadata").exists():  # the sweep was stopped before it wrote any metadata
        return xarray.Dataset()
    stored = xarray.open_zarr(root, chunks=None, consolidated=True, decode_timedelta=False)
    labels = [
        name for axis in manifest["axes"].values() for name in axis["labels"] if name in stored
    ]
    dataset = stored.set_coords(labels).drop_vars(set(stored.data_vars) - set(labels)).load()
    for name in dict.fromkeys([*manifest["variables"], *stored.data_vars]):
        if name in stored and name not in labels:
            variable = stored[name].variable
            lazy = indexing.LazilyIndexedArray(_CheckedArray(variable, root))
            dataset[name] = xarray.Variable(variable.dims, lazy, variable.attrs)
            if variable.ndim <= len(manifest["axes"]) and lazy.dtype != object:
                dataset.variables[name].load()
    return dataset.drop_encoding()  # type: ignore[no-any-return]
