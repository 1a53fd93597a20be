"""One point: the user's function is called, and what it gives is made into named arrays."""

from __future__ import annotations

import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..backends import launch
from ..base import progress
from ..rendering.frame import Frame
from .plan import Index, Plan, check_name

_IMAGE = ("row", "column", "channel")
_KINDS = "a Frame, an array, a number, a string or a dict of them"


@dataclass
class Outcome:
    """variables: by name, the dimensions and the values.
    labels: for those dimensions that have any.
    """

    variables: dict[str, tuple[tuple[str, ...], NDArray[Any]]] = field(default_factory=dict)
    labels: dict[str, list[Any]] = field(default_factory=dict)
    seconds: float = np.nan
    seed: int | None = None
    error: str | None = None


def outcome_at(function: Callable[..., object], plan: Plan, index: Index) -> Outcome:
    seeds: list[int] = []
    tokens = launch.seeds_used.set(seeds), progress.is_nested.set(True)
    start = time.perf_counter()
    try:
        outcome = _named(function(**plan.arguments(index)), {*plan.axes, *plan.parameters})
    except (Exception, SystemExit) as error:
        frames = error.__traceback__ and error.__traceback__.tb_next  # without this one
        outcome = Outcome(error="".join(traceback.format_exception(None, error, frames)))
    finally:
        launch.seeds_used.reset(tokens[0])
        progress.is_nested.reset(tokens[1])
    outcome.seconds, outcome.seed = time.perf_counter() - start, next(iter(seeds), None)
    return outcome


def _named(result: object, taken: set[str]) -> Outcome:
    outcome, arrays = Outcome(), list(_arrays(result))
    sizes: dict[str, tuple[int, list[Any] | None]] = {}
    names = {name for name, *_ in arrays}
    for name, dims, array, labels in arrays:
        check_name("a result", name, taken | outcome.variables.keys())
        own: list[str] = []
        for usual, size in zip(dims, array.shape, strict=True):
            dim, kind = usual, (size, labels.get(usual))
            if dim in taken | names or sizes.setdefault(dim, kind) != kind:
                dim = f"{name}_{usual}"
                sizes[dim] = kind
            check_name("a dimension", dim, taken | names)
            own.append(dim)
        outcome.variables[name] = tuple(own), array
    outcome.labels = {dim: labels for dim, (_, labels) in sizes.items() if labels is not None}
    return outcome


def _arrays(
    result: Any, key: str | None = None
) -> Iterator[tuple[str, tuple[str, ...], NDArray[Any], dict[str, list[Any]]]]:
    """Each with its name, its usual dimensions and their labels."""

    def within(name: str) -> str:
        return name if key is None else f"{key}_{name}"

    if hasattr(result, "_asdict"):
        result = result._asdict()
    elif hasattr(result, "to_xarray"):  # pandas's, with its labels
        result = result.to_xarray()
    if isinstance(result, Mapping):
        for name, value in result.items():
            yield from _arrays(value, within(name))
    elif isinstance(result, Frame):
        for layer in result:
            dims = ("row", "column", "band") if layer == "spectral" else _IMAGE
            name = key if key is not None and layer == "rgb" else within(layer)
            yield name, dims[: result[layer].ndim], result[layer].copy(), {"band": [*result.bands]}
    else:
        name = "value" if key is None else key
        array = _as_array(name, result)
        if hasattr(result, "dims") and hasattr(result, "indexes"):  # xarray's
            labels = {dim: np.asarray(i).tolist() for dim, i in result.indexes.items()}
            yield name, tuple(result.dims), array, labels
        elif array.ndim == 2 or array.shape[2:] == (3,):
            yield name, _IMAGE[: array.ndim], array, {}
        else:
            yield name, tuple(f"{name}_axis{i}" for i in range(array.ndim)), array, {}


def _as_array(name: str, value: object) -> NDArray[Any]:
    """A copy, as the function may use its array again. Numbers and lists become float64."""
    if isinstance(value, str):
        return np.array(value, object)
    if np.ma.isMaskedArray(value):
        value = np.ma.filled(np.ma.asarray(value) * 1.0, np.nan)
    array = np.array(value, order="C")
    if array.dtype.kind not in "biufc" or not array.size:
        raise TypeError(f"the function must return {_KINDS}, but {name!r} is {value!r:.60}")
    if (array.ndim == 0 or isinstance(value, list | tuple)) and array.dtype.kind in "iuf":
        if array.dtype.kind != "f" and array.astype(float).tolist() != array.tolist():
            raise ValueError(f"{name!r} is {value}, too large to be kept exactly; return a string")
        return array.astype(np.float64)
    return array.astype(array.dtype.newbyteorder("<"), copy=False)
