"""Splits the keyword arguments of `interact` into sliders and options."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..backends.planning import MAX_SPP
from ..base.extras import require
from ..base.values import integer, number
from ..imaging.tone_mapping import ToneMap, tone_map
from ..rendering.api import render
from ..scene.camera import MAX_SIDE, Camera
from ..scene.scene import Scene

_VIEWER_OPTIONS = {"spp", "time_limit", "target_noise", "exposure", "tonemap", "width", "height"}
_RENDER_OPTIONS = {"seed", "time", "aovs", "max_depth", "integrator", "threads", "device", "bands"}
_RENDER_OPTIONS |= {"caustics", "photons", "photon_radius"}

_SLIDER_DIGITS = 2  # a float slider has at least 10² steps
_MAX_EXTRA_DIGITS = 4  # refinements by a factor of 10 that are tried to land a step on the default
_STEP_TOLERANCE = 1e-3  # in steps: a value this near to a step is on it, up to rounding


@dataclass(frozen=True)
class Options:
    """The keywords of `interact` that are not sliders. See `interact` for their meanings."""

    render_options: dict[str, Any]
    spp: int = 256
    time_limit: float | None = None
    target_noise: float | None = None
    exposure: float | None = None
    tonemap: ToneMap = "filmic"
    width: int = 640
    height: int = 360

    def __post_init__(self) -> None:
        """Validates now, so that a mistake raises from `interact` and not later in the widget."""
        integer("spp", self.spp, 1, MAX_SPP)
        integer("width", self.width, 1, MAX_SIDE), integer("height", self.height, 1, MAX_SIDE)
        for name in ("time_limit", "target_noise"):
            if getattr(self, name) is not None:
                number(name, getattr(self, name), 0, above=True)
        tone_map((0, 0, 0), self.tonemap, exposure=0 if self.exposure is None else self.exposure)
        pixel = Camera((0, 0, 1), (0, 0, 0), width=1, height=1)
        render(Scene(), pixel, spp=1, progress=False, **self.render_options)


def parse_arguments(
    source: object, keywords: Mapping[str, Any]
) -> tuple[Callable[[dict[str, Any]], object], dict[str, Any], Options]:
    """Returns a function of the dict of slider values, the widgets by name, and the options."""
    function = (lambda: source) if isinstance(source, Scene) else source
    if not callable(function):
        raise TypeError(
            f"scene_or_function must be a Scene or a function, not {type(source).__name__}"
        )
    signature = inspect.signature(function)
    slider_names = [
        x
        for x in keywords
        if x in signature.parameters or x not in _VIEWER_OPTIONS | _RENDER_OPTIONS
    ]
    try:
        signature.bind(**dict.fromkeys(slider_names))
    except TypeError as error:
        raise TypeError(f"the sliders do not fit scene_or_function: {error}") from None

    defaults = {name: parameter.default for name, parameter in signature.parameters.items()}
    sliders = {
        x: _make_slider(x, keywords[x], defaults.get(x, inspect.Parameter.empty))
        for x in slider_names
    }
    rest = {name: value for name, value in keywords.items() if name not in slider_names}
    if isinstance(rest.get("time"), tuple | list) or hasattr(rest.get("time"), "observe"):
        sliders["time"] = _make_slider("time", rest.pop("time"), 0)
    viewer_options = {name: rest.pop(name) for name in _VIEWER_OPTIONS & set(rest)}
    return (
        lambda values: function(**{x: values[x] for x in slider_names}),
        sliders,
        Options(rest, **viewer_options),
    )


def _make_slider(name: str, abbreviation: Any, default: object) -> Any:
    """The widget for an ipywidgets abbreviation, which starts at `default` if it can."""
    widgets = require("ipywidgets", "notebook", "interact")
    try:
        widget = widgets.interactive.widget_from_abbrev(abbreviation, default)
    except Exception as error:  # traitlets raises its own TraitError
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
                widget.step = _slider_step(widget.min, widget.max, widget.value)
        set_slider_layout(widget)
    if not getattr(widget, "description", None):
        widget.description = name
    return widget


def set_slider_layout(widget: Any) -> None:
    """Gives all sliders one width, with room for a long label."""
    widget.style.description_width, widget.layout.width = "8em", "36em"


def _slider_step(low: float, high: float, value: float) -> float:
    """A power of ten, fine enough that the browser does not round `value` to another step."""
    coarsest = math.floor(math.log10(high - low or 1)) - _SLIDER_DIGITS
    for step in (10.0 ** (coarsest - finer) for finer in range(_MAX_EXTRA_DIGITS + 1)):
        if abs(math.remainder(value - low, step)) < step * _STEP_TOLERANCE:
            break
    return step
