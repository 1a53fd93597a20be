"""A ledger on disk: a Zarr store, and a record of whose it is. docs/sweeps.md has the format."""

from __future__ import annotations

import fcntl
import json
import math
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._version import __version__
from . import zarr
from .plan import Index, Plan, column
from .store import ATTRIBUTES, DONE, ERROR, FAILED, FORMAT, STATUS, Ledger, Variable

if TYPE_CHECKING:
    import xarray

_RECORD, _LOCK, IDENTITY = ".caustica-sweep.json", ".caustica-lock", ".caustica-id"


def read_record(root: Path) -> dict[str, Any]:
    try:
        record: dict[str, Any] = json.loads((root / _RECORD).read_bytes())
        version = int(record["format"])
    except (FileNotFoundError, NotADirectoryError):
        raise FileNotFoundError(f"there is no sweep at '{root}'") from None
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"'{root / _RECORD}' is damaged: {error}") from None
    if version > FORMAT:
        raise ValueError(f"'{root}' has format {version}, and needs a later caustica")
    return record


@contextmanager
def claimed(root: Path) -> Iterator[None]:
    """Holds a folder that is new, empty or a sweep's. The lock goes when the process does."""
    if root.exists() and not (root.is_dir() and set(os.listdir(root)) <= {_LOCK, zarr.PARTIAL}):
        if not (root / _RECORD).exists():
            raise FileExistsError(f"'{root}' exists and is not a sweep, so it is left alone")
        read_record(root)
    root.mkdir(parents=True, exist_ok=True)
    with (root / _LOCK).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BlockingIOError(f"another sweep is writing to '{root}'") from None
        except OSError:  # some clusters' file systems have no locks
            pass
        try:
            yield
        finally:
            with suppress(OSError):  # a child forked meanwhile would keep it
                fcntl.flock(lock, fcntl.LOCK_UN)


class FolderLedger(Ledger):
    """Values that are new to the store go at the ends of its axes, so nothing in it ever moves."""

    def __init__(self, plan: Plan, root: Path, sources: dict[str, str], if_changed: str) -> None:
        super().__init__(plan)
        self._root = root
        blank = {d: {"keys": [], "labels": {n: [] for n in a.labels}} for d, a in plan.axes.items()}
        least = int(256 ** (1 / len(plan.shape))) if math.prod(plan.shape) < 4096 else 1
        chunks = [max(size, least) for size in plan.shape]  # with room to grow
        fresh: dict[str, Any] = {"format": FORMAT, "axes": blank, "chunks": chunks, "sources": {}}
        self._record = fresh
        if (root / _RECORD).exists():
            self._resume(read_record(root))
            if self._must_redo(sources, if_changed):
                self._discard(fresh)
        self._places = {dim: self._extended(dim) for dim in self._record["axes"]}
        self._order = [list(plan.axes).index(dim) for dim in self._places]
        self.vouch_for(sources)
        if not (root / IDENTITY).exists():
            zarr.replace(root / IDENTITY, uuid.uuid4().hex.encode())
        self._write_coordinates()

    def _resume(self, record: dict[str, Any]) -> None:
        theirs, ours = (
            {dim: sorted(axis["labels"]) for dim, axis in r["axes"].items()}
            for r in (record, self._record)
        )
        if theirs != ours:
            names = ", ".join(name for names in theirs.values() for name in names)
            kind = "a grid" if all([dim] == names for dim, names in theirs.items()) else "a list"
            raise FileExistsError(f"'{self._root}' holds another sweep, {kind} over {names}")
        self._record, self.labels = record, record["labels"]
        for name, (dims, shape, dtype) in record["variables"].items():
            self.variables[name] = Variable(tuple(dims), tuple(shape), np.dtype(dtype))

    def _must_redo(self, sources: dict[str, str], if_changed: str) -> bool:
        known = self._record["sources"]
        changed = [
            n for n, found in _with_version(sources).items() if found not in known.get(n, ())
        ]
        if not changed or if_changed == "keep":
            return False
        done = int((self._status() == DONE).sum())
        if done and if_changed == "raise":
            names = ", ".join(name if " " in name else f"`{name}`" for name in changed[-5:])
            raise ValueError(
                f"the {done:,} results in '{self._root}' may be stale, as these have changed: "
                f"{names}. Give another folder; or pass if_changed='redo' to discard them, "
                "or if_changed='keep' if the change does not affect them"
            )
        return True

    def _discard(self, fresh: dict[str, Any]) -> None:
        old = list(self._arrays())
        (self._root / IDENTITY).unlink(missing_ok=True)
        zarr.describe(self._root, {}, ATTRIBUTES)
        self._record, self.variables, self.labels = fresh, {}, {}
        self._write_record()
        for name in old:
            shutil.rmtree(self._root / name, ignore_errors=True)

    def _extended(self, dim: str) -> list[int]:
        """The store's place for each of the plan's."""
        axis, stored = self.plan.axes[dim], self._record["axes"][dim]
        places = {key: i for i, key in enumerate(stored["keys"])}
        for key in axis.keys:
            places.setdefault(key, len(places))
        stored["keys"] = list(places)
        for name, labels in axis.labels.items():  # a label goes to the value that now has it
            latest, taken = (
                dict(zip(axis.keys, labels, strict=True)),
                {*labels} if name == dim else (),
            )
            former = [
                f"{a} (earlier)" if a in taken and isinstance(a, str) else a
                for a in stored["labels"][name]
            ]
            stored["labels"][name] = [
                latest[k] if k in latest else former[i] for k, i in places.items()
            ]
        return [places[key] for key in axis.keys]

    def vouch_for(self, sources: dict[str, str]) -> None:
        """Also called at the end, as a function may itself change what it uses, such as a cache."""
        for name, found in _with_version(sources).items():
            known = self._record["sources"].setdefault(name, [])
            known += [found] * (found not in known)
        self._write_record()

    def _write_record(self) -> None:
        self._record["labels"] = self.labels
        self._record["variables"] = {n: (*v[:2], v.dtype.str) for n, v in self.variables.items()}
        zarr.replace(self._root / _RECORD, json.dumps(self._record).encode())

    def _coordinates(self) -> dict[str, tuple[str, NDArray[Any]]]:
        found = {dim: (dim, column(labels, is_index=True)) for dim, labels in self.labels.items()}
        for dim, axis in self._record["axes"].items():
            found |= {n: (dim, column(c, is_index=n == dim)) for n, c in axis["labels"].items()}
        return found

    def _arrays(self, *, with_coordinates: bool = True) -> dict[str, zarr.Array]:
        axes, arrays = self._record["axes"], {}
        shape = tuple(len(axis["keys"]) for axis in axes.values())
        for name, v in self.variables.items():
            chunks = self._record["chunks"] if _is_number(v) else [1] * len(axes)
            arrays[name] = zarr.Array(
                (*axes, *v.dims), shape + v.shape, (*chunks, *v.shape), v.dtype
            )
        for name, (dim, values) in self._coordinates().items() if with_coordinates else ():
            arrays[name] = zarr.Array((dim,), values.shape, values.shape, values.dtype)
        return arrays

    def _write_coordinates(self) -> None:
        """Their type and size may change, so readers go without them meanwhile."""
        zarr.describe(self._root, self._arrays(with_coordinates=False), ATTRIBUTES)
        for name, (_, values) in self._coordinates().items():
            (self._root / name).mkdir(exist_ok=True)
            zarr.write_chunk(self._root / name, (0,), values)
        self._describe()

    def _describe(self) -> None:
        others = [n for n, (dim, _) in self._coordinates().items() if n != dim and " " not in n]
        zarr.describe(self._root, self._arrays(), ATTRIBUTES | {"coordinates": " ".join(others)})

    def _status(self) -> NDArray[np.int8]:
        if STATUS not in self.variables:
            return np.zeros([len(axis["keys"]) for axis in self._record["axes"].values()], np.int8)
        return zarr.read_cells(self._root / STATUS, self._arrays(with_coordinates=False)[STATUS])

    def pending(self) -> NDArray[np.intp]:
        """A point that is in the plan twice is done once."""
        is_due = self._status()[np.ix_(*self._places.values())] != DONE
        if is_due.ndim == 1:
            firsts = np.unique([*self._places.values()], return_index=True)[1]
            return np.sort(firsts[is_due[firsts]])
        return np.flatnonzero(is_due.transpose(np.argsort(self._order)))

    def _create(self, names: list[str]) -> None:
        for name in names:
            zarr.clear(self._root / name)
        for dim, labels in self.labels.items():
            (self._root / dim).mkdir(exist_ok=True)
            zarr.write_chunk(self._root / dim, (0,), column(labels, is_index=True))
        self._write_record()
        self._describe()

    def _put(self, name: str, index: Index, value: NDArray[Any]) -> None:
        place = tuple(p[index[i]] for p, i in zip(self._places.values(), self._order, strict=True))
        folder = os.path.join(self._root, name)
        if _is_number(self.variables[name]):
            zarr.write_cell(folder, self._record["chunks"], place, value)
        else:
            zarr.write_chunk(folder, place + (0,) * value.ndim, value)

    def dataset(self) -> xarray.Dataset:
        """The plan's points, in its order."""
        from .reading import open_folder

        dataset = open_folder(self._root)
        for dim, places in self._places.items():
            if places != list(range(dataset.sizes[dim])):
                dataset = dataset.isel({dim: places})
        if self._order != sorted(self._order):
            dataset = dataset.transpose(*self.plan.axes, ...)
        if not (dataset[STATUS] == FAILED).any():
            dataset = dataset.drop_vars(ERROR, errors="ignore")
        return dataset.assign_coords(self.plan.coordinates())


def _with_version(sources: dict[str, str]) -> dict[str, str]:
    return sources | {"the version of caustica": __version__}


def _is_number(variable: Variable) -> bool:
    return not variable.shape and variable.dtype != object
