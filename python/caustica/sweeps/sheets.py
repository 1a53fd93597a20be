"""Contact sheets of sweeps, and their display in IPython."""

from __future__ import annotations

import functools
import itertools
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from ..base.values import integer
from ..imaging.montage import montage
from ..imaging.preview import Picture, img_tag
from ..imaging.tone_mapping import ToneMap
from .animation import save_animation
from .images import DisplayTransform, SweepImages, evenly_spaced, image_names
from .schema import FORMAT_ATTRIBUTE

__all__ = ["ContactSheet", "contact_sheet", "save_animation", "show_sweeps_in_ipython"]

_SHEET_WIDTH = 1000  # pixels: tiles are reduced so that a row fits a notebook's cell
_MIN_TILE_SIZE = 160  # pixels: the limit on a tile's longer side is never set below this
_MAX_TILES = 1000  # bounds the memory for a sheet
_MAX_COLUMNS = 8  # beyond this, the values of the last parameter wrap onto several rows
_WRAPPED_COLUMNS = (6, 5, 7, 8, 4)  # in order of preference; one that gives full rows is used
_MISSING_GREY = 225  # the 8-bit code that fills the tile of a point with no image


@dataclass(frozen=True, eq=False, repr=False)
class ContactSheet(Picture):
    """The image that `contact_sheet` returns. Jupyter displays it, and ``save(path)`` writes it.

    Attributes
    ----------
    pixels : (height, width, 3) ndarray of uint8
        The sheet, in sRGB.
    title : str
        The heading drawn on it.
    labels : tuple of str
        The caption of each tile, in reading order.
    """

    title: str
    labels: tuple[str, ...]

    def __repr__(self) -> str:
        return f"<ContactSheet {self.title}>"


def contact_sheet(
    dataset: Any,
    variable: str | None = None,
    *,
    limit: int = 36,
    columns: int | None = None,
    exposure: float | None = None,
    tonemap: ToneMap = "filmic",
) -> ContactSheet:
    """Lay out a sweep's images in a grid, on one scale, labelled with their parameters.

    Parameters
    ----------
    dataset : xarray.Dataset or xarray.DataArray
        The result of `sweep`, a selection from it, or one of its variables.
    variable : str, optional
        The image variable to show. By default, the first colour image.
    limit : int, default 36
        The most images to read and show, up to 1000. A larger sweep is sampled evenly along each
        parameter.
    columns : int, optional
        By default, one for each value of the last parameter, if there are at most 8.
    exposure : float, optional
        In stops, for all images. By default it is chosen from them.
    tonemap : {"filmic", "reinhard", None}, default "filmic"
        As for `Frame.show`.

    Returns
    -------
    ContactSheet
        Pending and failed points are grey tiles.

    Raises
    ------
    ValueError
        If the dataset is empty or has no such image.
    """
    images = SweepImages(dataset, variable)
    counts = _counts_within(list(images.sizes.values()), integer("limit", limit, 1, _MAX_TILES))
    indices = itertools.product(*map(evenly_spaced, images.sizes.values(), counts))
    points = [dict(zip(images.sizes, index, strict=True)) for index in indices]
    columns = (
        _default_columns(counts) if columns is None else integer("columns", columns, 1, _MAX_TILES)
    )
    columns = min(columns, len(points))

    downscale = math.ceil(
        max(images.shape[:2]) / max(_SHEET_WIDTH / max(columns, 2), _MIN_TILE_SIZE)
    )
    loaded = [images.read(point, downscale) for point in points]
    empty = np.zeros([math.ceil(side / downscale) for side in images.shape[:2]] + [3])
    display = DisplayTransform(
        images.layer, [x for x in loaded if x is not None] or [empty], exposure, tonemap
    )
    blank = np.full(empty.shape, _MISSING_GREY, np.uint8)
    tiles = [blank if image is None else display.pixels(image) for image in loaded]
    captions = [
        (images.label(point) if point else [])
        + [images.missing_reason(point) or "no data"] * (image is None)
        for point, image in zip(points, loaded, strict=True)
    ]

    heading = [", ".join([images.name, *images.label({})])]
    heading[0] += f", exposure {display.exposure:+g}" if display.exposure else ""
    if len(points) < (total := math.prod(images.sizes.values())):
        heading.append(f"{len(points):,} of {total:,} points, evenly spaced")
    return ContactSheet(
        montage(tiles, captions, columns, heading, "sweep"),
        title="; ".join(heading),
        labels=tuple(map(", ".join, captions)),
    )


def _counts_within(sizes: list[int], limit: int) -> list[int]:
    """How many values of each parameter to show. The largest count is reduced first."""
    counts = [min(size, limit) for size in sizes]
    while math.prod(counts) > limit:
        counts[counts.index(max(counts))] -= 1
    return counts


def _default_columns(counts: list[int]) -> int:
    last = next((count for count in reversed(counts) if count > 1), 1)
    if last <= _MAX_COLUMNS:
        return last
    return next((n for n in _WRAPPED_COLUMNS if last % n == 0), _WRAPPED_COLUMNS[0])


def show_sweeps_in_ipython() -> None:
    """Makes a running IPython show a contact sheet above each sweep, but not other Datasets."""
    ipython = sys.modules.get("IPython")
    shell = ipython and ipython.get_ipython()
    if not shell:
        return
    formatter = shell.display_formatter.formatters["text/html"]
    xarray = sys.modules.get("xarray")
    kind = xarray.Dataset if xarray else "xarray.core.dataset.Dataset"
    previous = formatter.for_type(kind)
    if getattr(previous, "func", None) is not _dataset_html:
        formatter.for_type(kind, functools.partial(_dataset_html, previous))


def _dataset_html(previous: Callable[[Any], str | None] | None, dataset: Any) -> str | None:
    default_html: str | None = previous(dataset) if previous else dataset._repr_html_()
    if FORMAT_ATTRIBUTE not in dataset.attrs or not image_names(dataset):
        return default_html
    try:
        sheet = contact_sheet(dataset)
        above = img_tag(sheet, sheet.title)
    except Exception as error:  # such as a deleted store; the Dataset must still be displayed
        above = f"<small>No contact sheet: {escape(str(error))}</small>"
    return f"<div>{above}</div>{default_html or ''}"
