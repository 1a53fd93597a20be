"""A store as a lazy Dataset."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import xarray
from numpy.typing import NDArray
from xarray.backends import BackendArray
from xarray.core import indexing

from .folder import IDENTITY, read_record


def _identity(root: Path) -> bytes | None:
    path = root / IDENTITY
    return path.read_bytes() if path.exists() else None


class _Stored(BackendArray):
    """Zarr takes a missing chunk for blanks, and a later sweep's for this one's."""

    def __init__(self, variable: xarray.Variable, root: Path) -> None:
        self.variable, self.root, self.identity = variable, root, _identity(root)
        self.shape = variable.shape
        self.dtype = np.dtype(object) if variable.dtype.kind in "TO" else variable.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple[Any, ...]) -> NDArray[Any]:
        values = np.asarray(self.variable[key].values, self.dtype)
        if _identity(self.root) != self.identity:
            raise FileNotFoundError(
                f"these results are no longer at '{self.root}', or that is out of reach; "
                "to keep results when their store is redone or moved, call .load() before"
            )
        return values


def open_folder(root: Path) -> xarray.Dataset:
    """Numbers are read at once, and all else when it is used."""
    record = read_record(root)
    if not (root / ".zmetadata").exists():  # it was stopped as it began
        return xarray.Dataset()
    stored = xarray.open_zarr(root, chunks=None, consolidated=True, decode_timedelta=False)
    labels = [name for axis in record["axes"].values() for name in axis["labels"] if name in stored]
    dataset = stored.set_coords(labels).drop_vars(set(stored.data_vars) - set(labels)).load()
    for name in dict.fromkeys([*record["variables"], *stored.data_vars]):
        if name in stored and name not in labels:
            variable = stored[name].variable
            lazy = indexing.LazilyIndexedArray(_Stored(variable, root))
            dataset[name] = xarray.Variable(variable.dims, lazy, variable.attrs)
            if variable.ndim <= len(record["axes"]) and lazy.dtype != object:
                dataset.variables[name].load()
    return dataset.drop_encoding()  # type: ignore[no-any-return]
