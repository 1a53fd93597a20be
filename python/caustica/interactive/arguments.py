"""Sorting the arguments of `interact` into sliders and options."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..backends.accumulator import MAX_SPP
from ..base.extras import require
from ..base.values import integer, number
from ..imaging.tone_mapping import ToneMap, tone_map
from ..rendering.render import render
from ..scene.camera import MAX_SIDE, Camera
from ..scene.scene import Scene

_OWN = {"spp", "time_limit", "target_noise", "exposure", "tonemap", "width", "height"}
_FOR_RENDER = {"seed", "time", "aovs", "max_depth", "integrator", "threads", "device", "bands"}
_FOR_RENDER |= {"caustics", "photons", "photon_radius"}


@dataclass(frozen=True)
class Options:
    for_render: dict[str, Any]
    spp: int = 256
    time_limit: float | None = None
    target_noise: float | None = None
    exposure: float | None = None
    tonemap: ToneMap = "filmic"
    width: int = 640
    height: int = 360

    def __post_init__(self) -> None:
        """Here, a mistake is raised where it was made, and not later in the widget."""
        integer("spp", self.spp, 1, MAX_SPP)
        integer("width", self.width, 1, MAX_SIDE), integer("height", self.height, 1, MAX_SIDE)
        for name in ("time_limit", "target_noise"):
            if getattr(self, name) is not None:
                number(name, getattr(self, name), 0, above=True)
        tone_map((0, 0, 0), self.tonemap, exposure=0 if self.exposure is None else self.exposure)
        pixel = Camera((0, 0, 1), (0, 0, 0), width=1, height=1)
        render(Scene(), pixel, spp=1, progress=False, **self.for_render)


def sorted_arguments(
    source: object, given: Mapping[str, Any]
) -> tuple[Callable[[dict[str, Any]], object], dict[str, Any], Options]:
    """A function of a dict of the sliders' values; the sliders' widgets; and the options."""
    function = (lambda: source) if isinstance(source, Scene) else source
    if not callable(function):
        raise TypeError(
            f"scene_or_function must be a Scene or a function, not {type(source).__name__}"
        )
    signature = inspect.signature(function)
    taken = [x for x in given if x in signature.parameters or x not in _OWN | _FOR_RENDER]
    try:
        signature.bind(**dict.fromkeys(taken))
    except TypeError as error:
        raise TypeError(f"the sliders do not fit scene_or_function: {error}") from None

    defaults = {name: parameter.default for name, parameter in signature.parameters.items()}
    sliders = {x: _slider(x, given[x], defaults.get(x, inspect.Parameter.empty)) for x in taken}
    rest = {name: value for name, value in given.items() if name not in taken}
    if isinstance(rest.get("time"), tuple | list) or hasattr(rest.get("time"), "observe"):
        sliders["time"] = _slider("time", rest.pop("time"), 0)
    own = {name: rest.pop(name) for name in _OWN & set(rest)}
    return lambda values: function(**{x: values[x] for x in taken}), sliders, Options(rest, **own)


def _slider(name: str, abbreviation: Any, default: object) -> Any:
    widgets = require("ipywidgets", "notebook", "interact")
    try:
        widget = widgets.interactive.widget_from_abbrev(abbreviation, default)
    except Exception as error:  # which may be a TraitError
        raise ValueError(f"{name} cannot be a slider: {error}") from None
    if widget is None:
        raise ValueError(
            f"{name} must be (low, high), (low, high, step), a list of choices, a value or a "
            f"widget, not {abbreviation!r:.60}"
        )
    if widget is not abbreviation:
        if isinstance(widget, widgets.FloatSlider):
            widget.readout_format = ".4g"
            if not (isinstance(abbreviation, tuple) and len(abbreviation) == 3):
                widget.step = _step(widget.min, widget.max, widget.value)
        widen(widget)
    if not getattr(widget, "description", None):
        widget.description = name
    return widget


def widen(widget: Any) -> None:
    widget.style.description_width, widget.layout.width = "8em", "36em"


def _step(low: float, high: float, value: float) -> float:
    """A power of ten with a hundred steps or more; finer if the browser would round `value` off."""
    coarsest = math.floor(math.log10(high - low or 1)) - 2
    for step in (10.0 ** (coarsest - finer) for finer in range(5)):
        if abs(math.remainder(value - low, step)) < step / 1000:
            break
    return step
