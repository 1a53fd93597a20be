"""What reflections and portals share: passes that are drawn into textures."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .._values import instance
from ._gbuffer import Image
from ._lighting import shaded
from ._view import View
from ._viewpoint import Viewpoint

Mask = NDArray[np.bool_]


def object_names(name: str, value: str | Iterable[str]) -> tuple[str, ...]:
    """One name or several."""
    if isinstance(value, str) or not isinstance(value, Iterable):
        return (instance(name, value, str),)
    return tuple(instance(f"each name in {name}", each, str) for each in value)


def covering(viewpoint: Viewpoint, mask: Mask, resolution: float) -> tuple[Viewpoint, Mask]:
    """The least part of a scaled view that holds the texels which the mask's pixels will filter;
    and those texels. The mask must not be empty."""
    film, needed = viewpoint.scaled(resolution), mask
    for size in film.shape:
        if size != len(needed):
            places = (np.arange(len(needed)) + 0.5) * size / len(needed) - 0.5
            sources, needed = needed, np.zeros((size, needed.shape[1]), bool)
            for source, place in zip(sources, places, strict=True):
                needed[max(int(np.floor(place)), 0) : int(np.ceil(place)) + 1] |= source
        needed = needed.T
    (top, bottom), (left, right) = (np.flatnonzero(needed.any(axis=a))[[0, -1]] for a in (1, 0))
    needed = needed[top : bottom + 1, left : right + 1].copy()
    return replace(film.shifted(left, top), height=len(needed), width=needed.shape[1]), needed


def drawn_over(view: View, sky: Image) -> Image:
    """As `view.draw`, but with no sun in the sky: a reflector has that already, as a highlight."""
    color = sky
    for layer in (view.opaque, *reversed(view.clear)):
        color = shaded(view, layer, color)
    return view.through("overlay", color)


def publish(view: View, name: str, picture: Image, mask: Mask) -> None:
    """Paints part of a layer for `aovs=`. The main view may have more pixels than the frame."""
    if view.level:
        return
    if mask.shape != view.main.shape:
        sizes = zip(mask.shape, view.main.shape, strict=True)
        nearest = np.ix_(*((2 * np.arange(new) + 1) * old // (2 * new) for old, new in sizes))
        picture, mask = picture[nearest], mask[nearest]
    layer = view.layers.setdefault(name, np.zeros_like(picture))
    np.copyto(layer, picture, where=mask if picture.ndim == 2 else mask[..., None])
