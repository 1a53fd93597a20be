"""The names of a frame's layers."""

from __future__ import annotations

from collections.abc import Iterable

from ..base.values import unknown_name

MAIN_LAYERS = ("rgb", "xyz", "stderr")  # every frame has these

# Arbitrary output variables: of the first surface, of the first behind any glass or water, and the
# parts of the radiance, in the order of the core's Layer.
SURFACE_AOVS = (
    "depth",
    "position",
    "normal",
    "albedo",
    "object_id",
    "foam",
    "steps",
    "portal_depth",
)
BEHIND_AOVS = (
    "behind_depth",
    "behind_position",
    "behind_normal",
    "behind_object_id",
    "flow",
    "water_length",
)
LIGHT_AOVS = ("direct", "indirect", "caustic")
AOVS = SURFACE_AOVS + BEHIND_AOVS + LIGHT_AOVS

RADIANCE_AOVS = (*LIGHT_AOVS, "spectral")  # Monte Carlo estimates, like "rgb"


def checked_aovs(aovs: str | Iterable[str]) -> tuple[str, ...]:
    """The names in their order, without repeats."""
    if not isinstance(aovs, Iterable):
        raise TypeError(f"aovs must be a list of names, not {type(aovs).__name__}")
    names = [aovs] if isinstance(aovs, str) else list(aovs)
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"aovs must be names, not {type(name).__name__}")
        if name not in AOVS:
            raise unknown_name("name in aovs:", name, AOVS)
    return tuple(dict.fromkeys(names))
