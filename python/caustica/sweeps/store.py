"""Where outcomes go: variables over the points, which appear as the points first give them."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._version import __version__
from ..base import runtime
from .outcome import Outcome
from .plan import Index, Plan

if TYPE_CHECKING:
    import xarray

FORMAT = 1
ATTRIBUTES = {"caustica_sweep_format": FORMAT, "caustica_version": __version__}
PENDING, DONE, FAILED = range(3)
STATUS, SECONDS, SEED, ERROR = (f"sweep_{n}" for n in ("status", "seconds", "seed", "error"))


class Variable(NamedTuple):
    """At one point."""

    dims: tuple[str, ...]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def blank(self) -> object:
        return {"f": np.nan, "c": np.nan, "O": ""}.get(self.dtype.kind, 0)


class Ledger(ABC):
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.variables: dict[str, Variable] = {}
        self.labels: dict[str, list[Any]] = {}  # of the variables' own dimensions

    @abstractmethod
    def pending(self) -> NDArray[np.intp]:
        """The flat indices in the plan of the points to do."""

    @abstractmethod
    def dataset(self) -> xarray.Dataset: ...

    @abstractmethod
    def _create(self, names: list[str]) -> None: ...

    @abstractmethod
    def _put(self, name: str, index: Index, value: NDArray[Any]) -> None: ...

    def enter(self, index: Index, outcome: Outcome) -> str | None:
        """Returns what went wrong, if anything did. The status goes in last."""
        error = outcome.error or self._misfit(outcome)
        values = {} if error else dict(outcome.variables)
        if error or ERROR in self.variables:
            values[ERROR] = (), np.array(error or "", object)
        if outcome.seed is not None:
            values[SEED] = (), np.array(outcome.seed, np.uint64)
        values[SECONDS] = (), np.array(outcome.seconds)
        values[STATUS] = (), np.array(FAILED if error else DONE, np.int8)
        if new := [name for name in values if name not in self.variables]:
            for name in new:
                dims, array = values[name]
                self.variables[name] = Variable(dims, array.shape, array.dtype)
            self.labels |= {} if error else outcome.labels
            self._create(new)
        for name, (_, array) in values.items():
            self._put(name, index, array.astype(self.variables[name].dtype, copy=False))
        return error

    def _misfit(self, outcome: Outcome) -> str | None:
        """Arrays have one shape and one type over all the points."""
        sizes = {
            d: n for v in self.variables.values() for d, n in zip(v.dims, v.shape, strict=True)
        }
        for name, (dims, array) in outcome.variables.items():
            known = self.variables.get(name) or Variable(dims, array.shape, array.dtype)
            shape = tuple(sizes.get(d, n) for d, n in zip(known.dims, known.shape, strict=True))
            if array.shape == shape and dims != known.dims:
                return f"ValueError: {name!r} is over {dims} here, and {known.dims} elsewhere\n"
            if array.shape != shape:
                return (
                    f"ValueError: {name!r} has shape {array.shape} here, and {shape} at other "
                    "points; return a number or a resized image, or make a sweep for each size\n"
                )
            if name in sizes or not self.variables.keys().isdisjoint(dims):
                return f"ValueError: {name!r} and a dimension would have the same name\n"
            if not np.can_cast(array.dtype, known.dtype) or (known.dtype == object) != (
                array.dtype == object
            ):
                return f"TypeError: {name!r} is {array.dtype} here, and {known.dtype} elsewhere\n"
        for dim, labels in outcome.labels.items():
            if self.labels.get(dim, labels) != labels:
                return f"ValueError: {dim!r} is labelled otherwise here than at other points\n"
        return None


class MemoryLedger(Ledger):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._arrays: dict[str, NDArray[Any]] = {}

    def pending(self) -> NDArray[np.intp]:
        return np.arange(math.prod(self.plan.shape))

    def _create(self, names: list[str]) -> None:
        size = sum(math.prod(v.shape) * v.dtype.itemsize for v in self.variables.values())
        runtime.check_memory("without out=, the results", size * math.prod(self.plan.shape))
        for name in names:
            variable = self.variables[name]
            shape = self.plan.shape + variable.shape
            self._arrays[name] = np.full(shape, variable.blank, variable.dtype)

    def _put(self, name: str, index: Index, value: NDArray[Any]) -> None:
        self._arrays[name][index] = value[()]

    def dataset(self) -> xarray.Dataset:
        import xarray

        return xarray.Dataset(
            {n: ((*self.plan.axes, *v.dims), self._arrays[n]) for n, v in self.variables.items()},
            self.plan.coordinates() | self.labels,
            ATTRIBUTES,
        )
