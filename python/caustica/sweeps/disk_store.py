"""A resumable store on disk: Zarr arrays and a manifest. docs/sweeps.md describes the format."""

from __future__ import annotations

import json
import math
import os
import shutil
import uuid
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._version import __version__
from . import zarr
from .manifest import IDENTITY, MANIFEST, read_manifest
from .plan import Index, Plan, coordinate_array
from .schema import ATTRIBUTES, DONE, ERROR, FAILED, FORMAT, STATUS
from .store import Store, Variable

if TYPE_CHECKING:
    import xarray

# A scalar variable's chunk covers the first plan. If that has fewer than _SMALL_SWEEP points, the
# chunk is enlarged toward _MIN_CHUNK_POINTS, so that extending the sweep makes few new files.
_SMALL_SWEEP, _MIN_CHUNK_POINTS = 4096, 256
_MAX_NAMED_CHANGES = 5  # in the error for stale results


class DiskStore(Store):
    """New parameter values are appended to the store's axes, so stored points never move.

    The store's axes may therefore differ from the plan's in order and length.

    Parameters
    ----------
    plan : Plan
    root : Path
        The folder, which the caller has locked.
    digests : dict
        The function's `Provenance.digests`.
    if_changed : str
        As for `sweep`.
    """

    def __init__(self, plan: Plan, root: Path, digests: dict[str, str], if_changed: str) -> None:
        super().__init__(plan)
        self._root = root
        self._manifest = empty = _empty_manifest(plan)
        if (root / MANIFEST).exists():
            self._resume(read_manifest(root))
            if self._must_discard(digests, if_changed):
                self._discard(empty)
        # For each of the store's axes: the stored position of each of the plan's values, and the
        # axis's number in the plan.
        self._positions = {dim: self._extend_axis(dim) for dim in self._manifest["axes"]}
        self._plan_axes = [list(plan.axes).index(dim) for dim in self._positions]
        self.accept_digests(digests)
        if not (root / IDENTITY).exists():
            zarr.write_atomically(root / IDENTITY, uuid.uuid4().hex.encode())
        self._write_coordinates()

    def _resume(self, manifest: dict[str, Any]) -> None:
        """Adopts an existing manifest, which must have the same parameters."""
        stored, planned = (
            {dim: sorted(axis["labels"]) for dim, axis in m["axes"].items()}
            for m in (manifest, self._manifest)
        )
        if stored != planned:
            names = ", ".join(name for names in stored.values() for name in names)
            kind = "a grid" if all([dim] == names for dim, names in stored.items()) else "a list"
            raise FileExistsError(f"'{self._root}' holds another sweep, {kind} over {names}")
        self._manifest, self.labels = manifest, manifest["labels"]
        for name, (dims, shape, dtype) in manifest["variables"].items():
            self.variables[name] = Variable(tuple(dims), tuple(shape), np.dtype(dtype))

    def _must_discard(self, digests: dict[str, str], if_changed: str) -> bool:
        """Whether the results are stale and may be discarded. Raises if they may not."""
        accepted = self._manifest["sources"]
        changed = [n for n, d in _with_version(digests).items() if d not in accepted.get(n, ())]
        if not changed or if_changed == "keep":
            return False
        done = int((self._read_status() == DONE).sum())
        if done and if_changed == "raise":
            names = ", ".join(n if " " in n else f"`{n}`" for n in changed[-_MAX_NAMED_CHANGES:])
            raise ValueError(
                f"the {done:,} results in '{self._root}' may be stale, as these have changed: "
                f"{names}. Give another folder; or pass if_changed='redo' to discard them, "
                "or if_changed='keep' if the change does not affect them"
            )
        return True

    def _discard(self, empty_manifest: dict[str, Any]) -> None:
        """Empties the store. The metadata goes first, so that a crash leaves it consistent."""
        names = list(self._zarr_arrays())
        (self._root / IDENTITY).unlink(missing_ok=True)
        zarr.write_metadata(self._root, {}, ATTRIBUTES)
        self._manifest, self.variables, self.labels = empty_manifest, {}, {}
        self._write_manifest()
        for name in names:
            shutil.rmtree(self._root / name, ignore_errors=True)

    def _extend_axis(self, dim: str) -> list[int]:
        """Appends the plan's new values, and returns the stored position of each of its values."""
        axis, stored = self.plan.axes[dim], self._manifest["axes"][dim]
        positions = {key: i for i, key in enumerate(stored["keys"])}
        for key in axis.keys:
            positions.setdefault(key, len(positions))
        stored["keys"] = list(positions)
        for name, labels in axis.labels.items():
            current = dict(zip(axis.keys, labels, strict=True))
            in_use = {*labels} if name == dim else ()
            # A label that now names another value moves to that value.
            previous = [
                f"{label} (earlier)" if label in in_use and isinstance(label, str) else label
                for label in stored["labels"][name]
            ]
            stored["labels"][name] = [
                current[key] if key in current else previous[i] for key, i in positions.items()
            ]
        return [positions[key] for key in axis.keys]

    def accept_digests(self, digests: dict[str, str]) -> None:
        """Records that the stored results are valid for these digests, besides earlier ones."""
        for name, digest in _with_version(digests).items():
            accepted = self._manifest["sources"].setdefault(name, [])
            if digest not in accepted:
                accepted.append(digest)
        self._write_manifest()

    def _write_manifest(self) -> None:
        self._manifest["labels"] = self.labels
        self._manifest["variables"] = {
            name: (v.dims, v.shape, v.dtype.str) for name, v in self.variables.items()
        }
        zarr.write_atomically(self._root / MANIFEST, json.dumps(self._manifest).encode())

    def _coordinates(self) -> dict[str, tuple[str, NDArray[Any]]]:
        """The dimension and the values of each coordinate."""
        coordinates = {d: (d, coordinate_array(x, is_index=True)) for d, x in self.labels.items()}
        for dim, axis in self._manifest["axes"].items():
            for name, labels in axis["labels"].items():
                coordinates[name] = dim, coordinate_array(labels, is_index=name == dim)
        return coordinates

    def _zarr_arrays(self, *, with_coordinates: bool = True) -> dict[str, zarr.Array]:
        axes, arrays = self._manifest["axes"], {}
        shape = tuple(len(axis["keys"]) for axis in axes.values())
        for name, v in self.variables.items():
            chunks = self._manifest["chunks"] if _is_scalar(v) else [1] * len(axes)
            arrays[name] = zarr.Array(
                (*axes, *v.dims), shape + v.shape, (*chunks, *v.shape), v.dtype
            )
        for name, (dim, values) in self._coordinates().items() if with_coordinates else ():
            arrays[name] = zarr.Array((dim,), values.shape, values.shape, values.dtype)
        return arrays

    def _write_coordinates(self) -> None:
        """Their dtypes and sizes may change, so they are left out of the metadata meanwhile."""
        zarr.write_metadata(self._root, self._zarr_arrays(with_coordinates=False), ATTRIBUTES)
        for name, (_, values) in self._coordinates().items():
            (self._root / name).mkdir(exist_ok=True)
            zarr.write_chunk(self._root / name, (0,), values)
        self._write_metadata()

    def _write_metadata(self) -> None:
        # xarray finds coordinates that are not indexes from this space-separated attribute.
        names = [n for n, (dim, _) in self._coordinates().items() if n != dim and " " not in n]
        attributes = ATTRIBUTES | {"coordinates": " ".join(names)}
        zarr.write_metadata(self._root, self._zarr_arrays(), attributes)

    def _read_status(self) -> NDArray[np.int8]:
        if STATUS not in self.variables:
            return np.zeros([len(a["keys"]) for a in self._manifest["axes"].values()], np.int8)
        array = self._zarr_arrays(with_coordinates=False)[STATUS]
        return zarr.read_integers(self._root / STATUS, array)

    def pending(self) -> NDArray[np.intp]:
        """The flat indices of the points not yet done. A point listed twice is computed once."""
        is_pending = self._read_status()[np.ix_(*self._positions.values())] != DONE
        if is_pending.ndim == 1:
            distinct = np.unique([*self._positions.values()], return_index=True)[1]
            return np.sort(distinct[is_pending[distinct]])
        return np.flatnonzero(is_pending.transpose(np.argsort(self._plan_axes)))

    def _create(self, names: list[str]) -> None:
        for name in names:
            zarr.clear(self._root / name)
        for dim, labels in self.labels.items():
            (self._root / dim).mkdir(exist_ok=True)
            zarr.write_chunk(self._root / dim, (0,), coordinate_array(labels, is_index=True))
        self._write_manifest()
        self._write_metadata()

    def _write(self, name: str, index: Index, value: NDArray[Any]) -> None:
        axes = zip(self._positions.values(), self._plan_axes, strict=True)
        stored_index = tuple(positions[index[i]] for positions, i in axes)
        folder = os.path.join(self._root, name)
        if _is_scalar(self.variables[name]):
            zarr.write_element(folder, self._manifest["chunks"], stored_index, value)
        else:
            zarr.write_chunk(folder, stored_index + (0,) * value.ndim, value)

    def dataset(self) -> xarray.Dataset:
        from .reading import read_store  # which imports xarray

        dataset = read_store(self._root)
        for dim, positions in self._positions.items():
            if positions != list(range(dataset.sizes[dim])):
                dataset = dataset.isel({dim: positions})
        if self._plan_axes != sorted(self._plan_axes):
            dataset = dataset.transpose(*self.plan.axes, ...)
        if not (dataset[STATUS] == FAILED).any():
            dataset = dataset.drop_vars(ERROR, errors="ignore")
        return dataset.assign_coords(self.plan.coordinates())


def _empty_manifest(plan: Plan) -> dict[str, Any]:
    axes = {d: {"keys": [], "labels": {n: [] for n in a.labels}} for d, a in plan.axes.items()}
    is_small = math.prod(plan.shape) < _SMALL_SWEEP
    min_side = int(_MIN_CHUNK_POINTS ** (1 / len(plan.shape))) if is_small else 1
    chunks = [max(size, min_side) for size in plan.shape]
    return {"format": FORMAT, "axes": axes, "chunks": chunks, "sources": {}}


def _with_version(digests: dict[str, str]) -> dict[str, str]:
    return digests | {"the version of caustica": __version__}


def _is_scalar(variable: Variable) -> bool:
    """Whether it is one number at each point, so that many points share a chunk."""
    return not variable.shape and variable.dtype != object
