"""The points of a sweep, as axes of values with keys and labels."""

from __future__ import annotations

import contextlib
import copy
import datetime
import enum
import itertools
import math
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .provenance import Provenance

Label: TypeAlias = bool | int | float | str
Index: TypeAlias = tuple[int, ...]
Points: TypeAlias = Mapping[str, Any] | Iterable[Mapping[str, Any]]

MAX_POINTS = 10_000_000
POINT = "point"  # the one dimension of a list of points
OWN_PREFIX = "sweep_"
_LONGEST_LABEL = 200


class Axis(NamedTuple):
    """arguments, labels: by parameter, a value for each place.
    keys: for each place, what tells its values from any others.
    """

    arguments: dict[str, list[Any]]
    labels: dict[str, list[Label]]
    keys: list[str]


class Plan:
    def __init__(self, points: Points) -> None:
        self.point_names: Any = None  # a DataFrame's index
        if hasattr(points, "columns") and hasattr(points, "to_dict"):
            self.point_names = np.asarray(points.index) if points.index.nlevels == 1 else None  # type: ignore[union-attr]
            points = points.to_dict("records")
        if isinstance(points, Mapping):
            self.axes = {name: _grid_axis(name, values) for name, values in points.items()}
        else:
            self.axes = {POINT: _list_axis(points)}
        self.shape = tuple(len(axis.keys) for axis in self.axes.values())
        self.parameters = [name for axis in self.axes.values() for name in axis.arguments]
        if not self.parameters:
            raise ValueError("points must have a parameter, and a value of it")
        if math.prod(self.shape) > MAX_POINTS:
            raise ValueError(
                f"points must number at most {MAX_POINTS:,}, not {math.prod(self.shape):,}"
            )
        for name in self.parameters:
            check_name("a parameter", name, {POINT} if not isinstance(points, Mapping) else set())

    def arguments(self, index: Index) -> dict[str, Any]:
        places = zip(self.axes.values(), index, strict=True)
        return {
            name: _copied(values[i])
            for axis, i in places
            for name, values in axis.arguments.items()
        }

    def labels(self, index: Index) -> dict[str, Label]:
        places = zip(self.axes.values(), index, strict=True)
        return {name: labels[i] for axis, i in places for name, labels in axis.labels.items()}

    def coordinates(self) -> dict[str, tuple[str, NDArray[Any]]]:
        found = {
            name: (dim, column(labels, is_index=name == dim))
            for dim, axis in self.axes.items()
            for name, labels in axis.labels.items()
        }
        if POINT in self.axes and POINT not in found:
            names = np.arange(self.shape[0]) if self.point_names is None else self.point_names
            found[POINT] = POINT, names
        return found


def _copied(value: Any) -> Any:
    """So that no point sees what another did to it. Scene values are immutable, and stay shared."""
    try:
        return copy.deepcopy(value)
    except TypeError:  # it holds a lock, a file or the like
        return value


def check_name(kind: str, name: object, taken: Iterable[str]) -> None:
    """Each becomes a folder in the store."""
    if not isinstance(name, str):
        raise TypeError(f"the name of {kind} must be a string, not {name!r:.60}")
    if not name.isprintable() or name[:1] in ("", ".") or {"/", "\\"} & set(name) or len(name) > 60:
        raise ValueError(
            f"{kind} cannot be named {name!r}: a name has 1 to 60 characters, "
            "with no slash and no dot in front"
        )
    if name in taken or name.startswith(OWN_PREFIX):
        raise ValueError(f"{kind} cannot be named {name!r}, as the sweep has its own use for that")


def column(labels: list[Label], *, is_index: bool) -> NDArray[Any]:
    """Numbers if they all are; or else text. In an index, repeats are numbered."""
    kinds = set(map(type, labels))
    is_unique = not is_index or len(set(labels)) == len(labels)
    if is_unique and (kinds == {bool} or kinds <= {int, float}):
        for dtype in (
            [bool] if kinds == {bool} else [float] if float in kinds else [np.int64, np.uint64]
        ):
            with contextlib.suppress(OverflowError):
                return np.array(labels, dtype)
    seen, texts = Counter[str](), []
    for text in map(str, labels):
        seen[text] += is_index
        texts.append(f"{text} ({seen[text]})" if seen[text] > 1 else text)
    return np.array(texts)


def _listed(what: str, values: Any) -> list[Any]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise TypeError(f"{what} must be a list, not {values!r:.60}")
    if hasattr(values, "__array__"):
        values = np.atleast_1d(np.asarray(values))
    found = list(itertools.islice(values, MAX_POINTS + 1))
    if not 0 < len(found) <= MAX_POINTS:
        raise ValueError(f"{what} must number from 1 to {MAX_POINTS:,}")
    return found


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) and value.dtype.kind in "biufU" else value


def _label(value: Any) -> Label:
    if type(value) in (bool, int, float, str):
        return value  # type: ignore[no-any-return]
    if isinstance(value, enum.Enum):
        return str(value.value) if isinstance(value, str) else value.name
    if isinstance(value, str | datetime.date | np.datetime64):
        return str(value)
    if type(value) in (tuple, list) or (isinstance(value, np.ndarray) and value.ndim == 1):
        return repr(tuple(map(_plain, value[:_LONGEST_LABEL])))[:_LONGEST_LABEL]
    text = os.fspath(value) if isinstance(value, os.PathLike) else getattr(value, "__name__", None)
    return " ".join(str(text or repr(value)).split())[:_LONGEST_LABEL]


def _key(value: Any) -> str:
    if (
        type(value) is float and value.is_integer()
    ):  # 1 is 1.0, as a finer np.linspace would have it
        value = int(value)
    if type(value) in (type(None), bool, int, float, str):
        return repr(value)
    found = Provenance(value)
    return found(found.parts)


def _grid_axis(name: str, given: Any) -> Axis:
    what, is_named = f"the values of {name}", isinstance(given, Mapping)
    values = list(map(_plain, _listed(what, given.values() if is_named else given)))
    labels = [_label(_plain(label)) for label in (given if is_named else values)]
    keys = list(map(_key, values))
    key, count = Counter(keys).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{what} must differ, but have {labels[keys.index(key)]} {count} times")
    return Axis({name: values}, {name: labels}, keys)


def _list_axis(given: Any) -> Axis:
    points = _listed("points", given)
    for i, point in enumerate(points):
        if not isinstance(point, Mapping):
            raise TypeError(
                "points must be a dict of lists, a list of dicts or a DataFrame; "
                f"but point {i} is {point!r:.60}"
            )
        if point.keys() != points[0].keys():
            raise ValueError(f"point {i} has {list(point)}, but the first has {list(points[0])}")
    arguments = {name: [_plain(point[name]) for point in points] for name in points[0]}
    known: dict[int, str] = {}  # a mesh may be in every point
    columns = [
        [known.get(id(v)) or known.setdefault(id(v), _key(v)) for v in arguments[name]]
        for name in sorted(arguments, key=str)
    ]
    labels = {name: list(map(_label, values)) for name, values in arguments.items()}
    return Axis(arguments, labels, [",".join(keys) for keys in zip(*columns, strict=True)])
