"""The images in a sweep's Dataset, read one at a time."""

from __future__ import annotations

import re
import sys
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..base.values import instance, number, unknown_name
from ..imaging.preview import auto_exposure, is_light, picture
from ..imaging.tone_mapping import ToneMap, srgb_decode

Point: TypeAlias = Mapping[Hashable, int]  # an index along each parameter's dimension

_STATUS = "sweep_status"
_STATES = {0: "pending", 1: None, 2: "failed"}
# `picture` knows these only by their whole names, and a sweep puts a frame's key before them.
_LAYERS = ("steps", "portal_depth", "foam", "flow", "spectral", "albedo")
_SAMPLE_SIDE = 48  # pixels, of each image that goes into a shared scale


def image_names(dataset: Any) -> list[Hashable]:
    """With the likeliest to be wanted first: colour images that are not a layer of another."""
    parameters = dataset[_STATUS].dims if _STATUS in dataset else ()
    ranks = {name: _image_rank(array.dims, parameters) for name, array in dataset.data_vars.items()}
    extras = r"(.*_)?(xyz|stderr|normal|position|albedo|spectral|flow|direct|indirect|caustic)"
    return sorted(
        filter(ranks.get, ranks),
        key=lambda name: (name != "rgb", bool(re.fullmatch(extras, str(name))), -ranks[name]),
    )


def _image_rank(dims: tuple[Hashable, ...], parameters: Iterable[Hashable] = ()) -> int:
    """How many of the last dimensions are an image's: 2, 3, or 0 if it is none."""
    words = [re.split(r"[\W_\d]+", str(dim)) for dim in dims if dim not in parameters]
    for rank in (2, 3):
        if len(words) >= rank and "row" in words[-rank] and "column" in words[1 - rank]:
            return rank
    return 0


class SweptImages:
    """One variable of a sweep, or of a selection from one."""

    def __init__(self, dataset: Any, variable: str | None) -> None:
        xarray = sys.modules.get("xarray")  # whoever has a Dataset has imported it
        if xarray is None or not isinstance(dataset, xarray.Dataset | xarray.DataArray):
            raise TypeError(
                f"dataset must be an xarray Dataset or DataArray, not {type(dataset).__name__}"
            )
        if isinstance(dataset, xarray.DataArray):
            dataset = dataset.to_dataset(name=dataset.name or variable or "image")
        names = image_names(dataset)
        if not names:
            raise ValueError(
                "dataset has no images: variables that end in (row, column) or "
                "(row, column, channel)"
            )
        if variable is not None and instance("variable", variable, str) not in names:
            raise unknown_name("image variable", variable, map(str, names))
        self._array = dataset[variable or names[0]]
        if not self._array.size:
            raise ValueError(f"dataset is empty: its sizes are {dict(self._array.sizes)}")
        self.name = str(self._array.name)
        self.layer = next((x for x in _LAYERS if self.name.endswith(f"_{x}")), self.name)
        self._status = dataset[_STATUS].compute() if _STATUS in dataset else None
        rank = _image_rank(self._array.dims, () if self._status is None else self._status.dims)
        self.sizes: dict[Hashable, int] = dict(list(self._array.sizes.items())[:-rank])
        self.shape: tuple[int, ...] = self._array.shape[-rank:]
        self.coords = {
            name: coord.compute()
            for name, coord in self._array.coords.items()
            if name != _STATUS and set(coord.dims) <= set(self.sizes)
        }

    def label(self, point: Point) -> list[str]:
        """A line for each parameter that varies; for no point, each one that does not."""
        lines = []
        for dim in point or [None]:
            along = {
                name: coord.isel(point, missing_dims="ignore").values
                for name, coord in self.coords.items()
                if (coord.dims or (None,))[0] == dim
            }
            if len(along) > 1:
                along.pop(dim, None)  # the number of a listed point says less than its parameters
            elif not along and dim is not None:
                along[dim] = np.array(point[dim])
            lines += [f"{name} = {_text(value)}" for name, value in along.items()]
        return lines

    def state(self, point: Point) -> str | None:
        """Why there is no image here, if the sweep says so."""
        if self._status is None:
            return None
        return _STATES.get(self._status.isel(point, missing_dims="ignore").item(), "no data")

    def read(self, point: Point, shrink: int = 1) -> NDArray[Any] | None:
        """None where the sweep has none."""
        if self.state(point):
            return None
        image: NDArray[Any] = self._array.isel(point).values
        if np.isnan(image).all():
            return None
        if not is_light(self.layer, image):  # halfway between two ids or depths is nothing
            return image[::shrink, ::shrink].copy()
        if image.dtype.name in ("uint8", "uint16"):
            image = srgb_decode(image / np.iinfo(image.dtype).max)
        for axis in (0, 1) if shrink > 1 else ():
            starts = np.arange(0, image.shape[axis], shrink)
            counts = np.diff(starts, append=image.shape[axis]).reshape(-1, *[1] * (2 - axis))
            with np.errstate(invalid="ignore"):
                image = np.add.reduceat(image, starts, axis, np.float64) / counts
        return image


class Look:
    """One exposure, or one range of colours, that suits all of some images."""

    def __init__(
        self, layer: str, images: Iterable[NDArray[Any]], exposure: float | None, tonemap: ToneMap
    ) -> None:
        steps = ((image, -(-max(image.shape[:2]) // _SAMPLE_SIDE)) for image in images)
        self._sample = np.concatenate([image[::step, ::step].copy() for image, step in steps])
        self._layer, self._tonemap = layer, tonemap
        if exposure is None:
            exposure = auto_exposure(self._sample) if is_light(layer, self._sample) else 0
        self.exposure = number("exposure", exposure, -100, 100)

    def pixels(self, image: NDArray[Any]) -> NDArray[np.uint8]:
        if self._layer.endswith("object_id"):  # made floats, to hold NaN where unfinished
            image = np.nan_to_num(image, nan=-1).astype(np.int64)
        return picture(self._layer, image, self.exposure, self._tonemap, self._sample).pixels


def spread(size: int, count: int) -> list[int]:
    """At most `count` indices, evenly from the first to the last."""
    indices: list[int] = np.linspace(0, size - 1, min(size, count)).round().astype(int).tolist()
    return indices


def _text(value: NDArray[Any]) -> str:
    return f"{value.item():.6g}" if value.dtype.kind == "f" else str(value[()])
