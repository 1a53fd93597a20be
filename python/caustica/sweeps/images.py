"""Finds the images in a sweep's Dataset, reads them one at a time, and tone-maps them alike."""

from __future__ import annotations

import re
import sys
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..base.values import instance, number, unknown_name
from ..imaging.preview import MAX_EXPOSURE, auto_exposure, is_radiance, preview_layer
from ..imaging.tone_mapping import ToneMap, srgb_decode
from .schema import DONE, FAILED, PENDING, STATUS

Point: TypeAlias = Mapping[Hashable, int]  # an index along each parameter's dimension

_MISSING_REASONS = {PENDING: "pending", DONE: None, FAILED: "failed"}
# `picture` recognises these AOVs only by their exact names, which a sweep may have prefixed.
_LAYERS = ("steps", "portal_depth", "foam", "flow", "spectral", "albedo")
_SAMPLE_SIZE = 48  # pixels: each image is subsampled to this for choosing a shared scale


def image_names(dataset: Any) -> list[Hashable]:
    """The image variables, best default first: colour images that are not another's AOV."""
    parameters = dataset[STATUS].dims if STATUS in dataset else ()
    ranks = {name: _image_rank(array.dims, parameters) for name, array in dataset.data_vars.items()}
    aov_pattern = r"(.*_)?(xyz|stderr|normal|position|albedo|spectral|flow|direct|indirect|caustic)"
    return sorted(
        filter(ranks.get, ranks),
        key=lambda name: (name != "rgb", bool(re.fullmatch(aov_pattern, str(name))), -ranks[name]),
    )


def _image_rank(dims: tuple[Hashable, ...], parameters: Iterable[Hashable] = ()) -> int:
    """The number of trailing dimensions that form an image: 2, 3, or 0 if there is none."""
    words = [re.split(r"[\W_\d]+", str(dim)) for dim in dims if dim not in parameters]
    for rank in (2, 3):
        if len(words) >= rank and "row" in words[-rank] and "column" in words[1 - rank]:
            return rank
    return 0


class SweepImages:
    """One image variable of a sweep, or of a selection from one.

    Attributes
    ----------
    name : str
        The variable's name.
    layer : str
        The AOV name that decides how it is displayed.
    sizes : dict
        The size of each parameter dimension.
    shape : tuple of int
        The shape of one image.
    coords : dict
        The coordinates of the parameters.
    """

    def __init__(self, dataset: Any, variable: str | None) -> None:
        xarray = sys.modules.get("xarray")  # already imported if `dataset` is valid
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
        self._status = dataset[STATUS].compute() if STATUS in dataset else None
        rank = _image_rank(self._array.dims, () if self._status is None else self._status.dims)
        self.sizes: dict[Hashable, int] = dict(list(self._array.sizes.items())[:-rank])
        self.shape: tuple[int, ...] = self._array.shape[-rank:]
        self.coords = {
            name: coord.compute()
            for name, coord in self._array.coords.items()
            if name != STATUS and set(coord.dims) <= set(self.sizes)
        }

    def label(self, point: Point) -> list[str]:
        """A "name = value" for each varying parameter; or, for an empty point, each fixed one."""
        lines = []
        for dim in point or [None]:
            along = {
                name: coord.isel(point, missing_dims="ignore").values
                for name, coord in self.coords.items()
                if (coord.dims or (None,))[0] == dim
            }
            if len(along) > 1:
                along.pop(dim, None)  # a listed point's parameters are more use than its index
            elif not along and dim is not None:
                along[dim] = np.array(point[dim])
            lines += [f"{name} = {_format_label(value)}" for name, value in along.items()]
        return lines

    def missing_reason(self, point: Point) -> str | None:
        """Why the sweep has no image at a point, or None if its status is done or unknown."""
        if self._status is None:
            return None
        return _MISSING_REASONS.get(
            self._status.isel(point, missing_dims="ignore").item(), "no data"
        )

    def read(self, point: Point, downscale: int = 1) -> NDArray[Any] | None:
        """The image at a point, reduced by `downscale` each way, or None if there is none."""
        if self.missing_reason(point):
            return None
        image: NDArray[Any] = self._array.isel(point).values
        if np.isnan(image).all():
            return None
        if not is_radiance(self.layer, image):  # ids and depths must not be averaged
            return image[::downscale, ::downscale].copy()
        if image.dtype.name in ("uint8", "uint16"):
            image = srgb_decode(image / np.iinfo(image.dtype).max)
        for axis in (0, 1) if downscale > 1 else ():
            starts = np.arange(0, image.shape[axis], downscale)
            counts = np.diff(starts, append=image.shape[axis]).reshape(-1, *[1] * (2 - axis))
            with np.errstate(invalid="ignore"):
                image = np.add.reduceat(image, starts, axis, np.float64) / counts
        return image


class DisplayTransform:
    """One exposure and tone map, or one false-colour range, shared by a set of images."""

    def __init__(
        self, layer: str, images: Iterable[NDArray[Any]], exposure: float | None, tonemap: ToneMap
    ) -> None:
        steps = ((image, -(-max(image.shape[:2]) // _SAMPLE_SIZE)) for image in images)
        self._sample = np.concatenate([image[::step, ::step].copy() for image, step in steps])
        self._layer, self._tonemap = layer, tonemap
        if exposure is None:
            exposure = auto_exposure(self._sample) if is_radiance(layer, self._sample) else 0
        self.exposure = number("exposure", exposure, -MAX_EXPOSURE, MAX_EXPOSURE)

    def pixels(self, image: NDArray[Any]) -> NDArray[np.uint8]:
        """An image as 8-bit sRGB, (height, width, 3)."""
        if self._layer.endswith("object_id"):  # xarray may have made it float, to hold NaN
            image = np.nan_to_num(image, nan=-1).astype(np.int64)
        return preview_layer(self._layer, image, self.exposure, self._tonemap, self._sample).pixels


def evenly_spaced(size: int, count: int) -> list[int]:
    """At most `count` indices, evenly from the first to the last."""
    indices: list[int] = np.linspace(0, size - 1, min(size, count)).round().astype(int).tolist()
    return indices


def _format_label(value: NDArray[Any]) -> str:
    return f"{value.item():.6g}" if value.dtype.kind == "f" else str(value[()])
