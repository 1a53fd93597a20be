"""Combines independent frames of one view, for `refine` and for clusters."""

from __future__ import annotations

import numpy as np

from ..backends.images import as_image
from ..backends.scheduler import add_stats
from ..base.digest import digest
from .frame import Frame
from .layers import LIGHT_AOVS, RADIANCE_AOVS
from .settings import RenderSettings

_NOT_ADDITIVE = ("radius", "threads", "instruction_set")  # of the stats
_MUST_AGREE = ("time", "caustics", "max_depth", "integrator")  # settings that change the mean
_SEED_DIGITS = 16  # hexadecimal, for 64 bits


def seed_after(seed: int, samples: int) -> int:
    """An independent seed for the samples that follow that many others."""
    return int(digest(seed, samples)[:_SEED_DIGITS], 16) if samples else seed


def check_refinable(frame: Frame, settings: RenderSettings) -> None:
    """Raises ValueError unless a render with these settings estimates the same image."""
    record = settings.record()
    if frame.settings.get("fingerprint") != record["fingerprint"]:
        has_shutter = "shutter" in frame.settings or "shutter" in record
        rest = ", bands and shutter" if has_shutter else " and bands"
        raise ValueError(f"refine must be a frame of the same scene, camera{rest}")
    for name in _MUST_AGREE:
        if frame.settings[name] != record[name]:
            raise ValueError(
                f"refine was rendered with {name}={frame.settings[name]!r}, "
                f"and this call has {name}={record[name]!r}"
            )
    if missing := set(settings.aovs) & set(LIGHT_AOVS) - set(frame):
        raise ValueError(f"refine was rendered without the AOVs {sorted(missing)}")


def merge_frames(first: Frame, second: Frame) -> Frame:
    """The mean of two frames, weighted by their samples, with the AOVs and settings of `second`."""
    counts = np.array([first.stats["spp"], second.stats["spp"]])
    a, b = counts / counts.sum()  # NumPy scalars, so that the sums are in float64

    def mean(name: str) -> np.ndarray:
        return as_image(a * first[name] + b * second[name])

    stats = {
        name: value if name in _NOT_ADDITIVE else add_stats(first.stats[name], value)
        for name, value in second.stats.items()
    }
    return Frame(
        rgb=mean("rgb"),
        xyz=mean("xyz"),
        stderr=as_image(np.hypot(a * first.stderr, b * second.stderr)),
        aovs={name: mean(name) if name in RADIANCE_AOVS else second[name] for name in second.aovs},
        bands=second.bands,
        stats=stats,
        settings=second.settings | {"spp": stats["spp"]},
    )
