"""Frames of one view, taken apart and put together."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from ..backends.film import as_image
from ..base.digest import digest
from . import aovs as _aovs
from .frame import Frame

_AVERAGED = (*_aovs.LIGHT, "spectral")
_LATEST = ("radius", "threads", "instruction_set")
_MUST_AGREE = ("time", "caustics", "max_depth", "integrator")


def seed_after(seed: int, samples: int) -> int:
    """For the samples that follow so many."""
    return int(digest(seed, samples)[:16], 16) if samples else seed


def check_refinable(frame: Frame, settings: dict[str, object], layers: tuple[str, ...]) -> None:
    if frame.settings.get("fingerprint") != settings["fingerprint"]:
        has_shutter = "shutter" in frame.settings or "shutter" in settings
        rest = ", bands and shutter" if has_shutter else " and bands"
        raise ValueError(f"refine must be a frame of the same scene, camera{rest}")
    for name in _MUST_AGREE:
        if frame.settings[name] != settings[name]:
            raise ValueError(
                f"refine was rendered with {name}={frame.settings[name]!r}, "
                f"and this call has {name}={settings[name]!r}"
            )
    if missing := set(layers) & set(_aovs.LIGHT) - set(frame):
        raise ValueError(f"refine was rendered without the AOVs {sorted(missing)}")


def merged(first: Frame, second: Frame) -> Frame:
    """Of independent samples. It has the layers and the settings of the second."""
    counts = np.array([first.stats["spp"], second.stats["spp"]])
    a, b = counts / counts.sum()  # float64

    def mean(name: str) -> np.ndarray:
        return as_image(a * first[name] + b * second[name])

    stats = {
        name: value if name in _LATEST else summed(first.stats[name], value)
        for name, value in second.stats.items()
    }
    return Frame(
        rgb=mean("rgb"),
        xyz=mean("xyz"),
        stderr=as_image(np.hypot(a * first.stderr, b * second.stderr)),
        aovs={name: mean(name) if name in _AVERAGED else second[name] for name in second.aovs},
        bands=second.bands,
        stats=stats,
        settings=second.settings | {"spp": stats["spp"]},
    )


def summed(a: Any, b: Any) -> Any:
    """Of stats: numbers, and dicts and lists of them."""
    if isinstance(a, dict) and isinstance(b, dict):
        return {name: summed(a[name], b[name]) for name in b}
    if isinstance(a, list) and isinstance(b, list):
        return [x + y for x, y in itertools.zip_longest(a, b, fillvalue=0)]
    return a + b
