"""Rays through glass and water, which transmit unless they cannot."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from caustica.base.values import Floats
from caustica.realtime.pipeline.gbuffer import GBuffer
from caustica.realtime.pipeline.media import Media
from caustica.realtime.pipeline.view import View
from caustica.shading import optics

_NESTING = 4  # media about one point
_CLEARANCE = 5e-7  # of a point's coordinates: how far off its surface a ray starts


class Crossings(NamedTuple):
    """Rays as they meet a clear surface: rows of a G-buffer."""

    object: NDArray[Any]
    is_front: NDArray[Any]
    position: NDArray[Any]
    toward: NDArray[Any]
    normal: NDArray[Any]
    true_normal: NDArray[Any]

    @classmethod
    def of(cls, surfaces: GBuffer, where: Any) -> Crossings:
        return cls(*(getattr(surfaces, name)[where] for name in cls._fields))


class Stretch(NamedTuple):
    """One straight part of some of the rays. `share` is what interfaces have let through to it."""

    rays: NDArray[np.intp]
    medium: NDArray[np.int32]
    start: Floats
    toward: Floats
    distance: NDArray[np.float32]
    share: Floats


def follow(view: View, first: Crossings, interfaces: int) -> tuple[GBuffer, list[Stretch]]:
    """Where the rays end, as one row, after at most so many more interfaces; and their way there.

    Shares leave out the first interface's Fresnel factor, but have every change in radiance.
    """
    media, count = Media.of(view), len(first.object)
    rays, share, crossed = np.arange(count), np.ones(count), np.zeros(count, int)
    here, within, lift = first, _media_about(media, first), np.full(count, _CLEARANCE)
    ends, stretches = None, []
    # A ray may start short of its true surface, and so meet that again. It then starts further.
    for _ in range(2 * interfaces + 4):
        beyond = _crossed(within, media.numbers[here.object], here.is_front > 0)
        eta = media.iors[beyond.max(axis=1)] / media.iors[within.max(axis=1)].astype(float)
        direction, reflectance = _turned(here, eta)
        passes = reflectance < 1
        within = np.where(passes[:, None], beyond, within)
        share = share * np.where(passes, (1 if ends is None else 1 - reflectance) / eta**2, 1)
        side = np.sign(np.einsum("ij,ij->i", direction, here.true_normal))
        lift = np.where(eta == 1, 4 * lift, _CLEARANCE).clip(max=1e3 * _CLEARANCE)
        clearance = lift * (np.abs(here.position).max(axis=1) + 0.01)
        start = here.position + (side * clearance)[:, None] * here.true_normal
        found = view.cast(start[None], direction[None], exact=False)
        distance = found.z[0].copy()  # since the first `found` is written over
        stretches.append(Stretch(rays, within.max(axis=1), start, -direction, distance, share))
        if ends is None:
            ends = found
        else:
            crossed = crossed + (eta != 1)
            for name, array in vars(found).items():
                if isinstance(array, np.ndarray):
                    getattr(ends, name)[0, rays] = array[0]
        is_idle = (within == media.numbers[found.object[0], None]).any(axis=1) == found.is_front[0]
        goes_on = (found.clarity[0] > 0) & ((crossed < interfaces) | is_idle)
        if not goes_on.any():
            break
        here = Crossings.of(found, (0, goes_on))
        rays, share, crossed, within, lift = (
            a[goes_on] for a in (rays, share, crossed, within, lift)
        )
    assert ends is not None
    return ends, stretches


def _media_about(media: Media, first: Crossings) -> NDArray[np.int32]:
    """Those that the rays come through: any other water, and their own if they are leaving it."""
    own = media.numbers[first.object]
    within = np.zeros((len(own), _NESTING), np.int32)
    within[:, 0] = np.where(first.is_front, 0, own)
    for number in np.flatnonzero(media.table[:, 6]):
        low, high = media.table[number, :6].reshape(2, 3)
        is_inside = ((first.position > low) & (first.position < high)).all(axis=1)
        within[is_inside & (own != number), 1] = number
    return within


def _crossed(
    within: NDArray[np.int32], medium: NDArray[np.int32], enters: NDArray[np.bool_]
) -> NDArray[np.int32]:
    beyond = np.where(within == medium[:, None], np.int32(0), within)
    beyond[enters, beyond[enters].argmin(axis=1)] = medium[enters]
    return beyond


def _turned(here: Crossings, eta: Floats) -> tuple[Floats, Floats]:
    """The new directions, and Fresnel's reflectance. A normal that faces away is made to graze."""
    toward, normal = here.toward.astype(float), here.normal.astype(float)
    normal += np.maximum(1e-3 - np.einsum("ij,ij->i", toward, normal), 0)[:, None] * toward
    normal /= np.linalg.norm(normal, axis=1, keepdims=True)
    cosine = np.einsum("ij,ij->i", toward, normal).clip(0, 1)
    reflectance = optics.fresnel(cosine, eta)
    beyond = np.sqrt(np.maximum(eta**2 - 1 + cosine**2, 0))
    refracted = ((cosine - beyond)[:, None] * normal - toward) / eta[:, None]
    reflected = 2 * cosine[:, None] * normal - toward
    return np.where(reflectance[:, None] < 1, refracted, reflected), reflectance
