"""Sweeps as pictures: contact sheets and animations."""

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
from .images import Look, SweptImages, image_names, spread

__all__ = ["ContactSheet", "contact_sheet", "save_animation", "show_sweeps_in_ipython"]

_WIDTH = 1000  # pixels, which the tiles of a row are shrunk to fit
_USUAL_COLUMNS, _MAX_COLUMNS = 6, 8
_BLANK = 225  # the grey of a point with no image


@dataclass(frozen=True, eq=False, repr=False)
class ContactSheet(Picture):
    """A picture of a sweep, with the text that is drawn on it: `labels` has one for each tile."""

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
    """The images of a sweep, side by side on one scale, and labelled with their parameters.

    dataset: what `sweep` returned, a selection from it, or one of its variables.
    variable: by default, the first colour image.
    limit: the most images to read and show. A larger sweep is sampled evenly along each parameter.
    columns: by default, one for each value of the last parameter, if they fit.
    exposure: in stops; by default, one that suits them all.
    """
    images = SweptImages(dataset, variable)
    counts = _counts(list(images.sizes.values()), integer("limit", limit, 1, 1000))
    indices = itertools.product(*map(spread, images.sizes.values(), counts))
    points = [dict(zip(images.sizes, index, strict=True)) for index in indices]
    columns = _columns(counts) if columns is None else integer("columns", columns, 1, 1000)
    columns = min(columns, len(points))

    shrink = math.ceil(max(images.shape[:2]) / max(_WIDTH / max(columns, 2), 160))
    read = [images.read(point, shrink) for point in points]
    empty = np.zeros([math.ceil(side / shrink) for side in images.shape[:2]] + [3])
    look = Look(images.layer, [x for x in read if x is not None] or [empty], exposure, tonemap)
    blank = np.full(empty.shape, _BLANK, np.uint8)
    tiles = [blank if image is None else look.pixels(image) for image in read]
    captions = [
        (images.label(point) if point else [])
        + [images.state(point) or "no data"] * (image is None)
        for point, image in zip(points, read, strict=True)
    ]

    heading = [", ".join([images.name, *images.label({})])]
    heading[0] += f", exposure {look.exposure:+g}" if look.exposure else ""
    if len(points) < (total := math.prod(images.sizes.values())):
        heading.append(f"{len(points):,} of {total:,} points, evenly spaced")
    return ContactSheet(
        montage(tiles, captions, columns, heading, "sweep"),
        title="; ".join(heading),
        labels=tuple(map(", ".join, captions)),
    )


def _counts(sizes: list[int], limit: int) -> list[int]:
    """How many values of each parameter to show. The longest gives way first."""
    counts = [min(size, limit) for size in sizes]
    while math.prod(counts) > limit:
        counts[counts.index(max(counts))] -= 1
    return counts


def _columns(counts: list[int]) -> int:
    last = next((count for count in reversed(counts) if count > 1), 1)
    if last <= _MAX_COLUMNS:
        return last
    return next((n for n in (6, 5, 7, 8, 4) if last % n == 0), _USUAL_COLUMNS)  # whole rows


def show_sweeps_in_ipython() -> None:
    """Has a running IPython put a contact sheet above each sweep. Other Datasets are left alone."""
    ipython = sys.modules.get("IPython")
    shell = ipython and ipython.get_ipython()
    if not shell:
        return
    formatter = shell.display_formatter.formatters["text/html"]
    xarray = sys.modules.get("xarray")
    kind = xarray.Dataset if xarray else "xarray.core.dataset.Dataset"
    earlier = formatter.for_type(kind)
    if getattr(earlier, "func", None) is not _dataset_html:
        formatter.for_type(kind, functools.partial(_dataset_html, earlier))


def _dataset_html(earlier: Callable[[Any], str | None] | None, dataset: Any) -> str | None:
    usual: str | None = earlier(dataset) if earlier else dataset._repr_html_()
    if "caustica_sweep_format" not in dataset.attrs or not image_names(dataset):
        return usual
    try:
        sheet = contact_sheet(dataset)
        above = img_tag(sheet, sheet.title)
    except Exception as error:  # such as a store that has gone; the Dataset must still show
        above = f"<small>No contact sheet: {escape(str(error))}</small>"
    return f"<div>{above}</div>{usual or ''}"
