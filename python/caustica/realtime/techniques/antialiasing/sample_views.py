"""Redrawing the main view within a frame, at other sample positions or resolutions."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from caustica.realtime.pipeline.view import View
from caustica.realtime.pipeline.viewpoint import Viewpoint


def sample_view(view: View, key: Hashable, viewpoint: Viewpoint, **changes: Any) -> View:
    """Another main view, with its own AOVs and memory.

    Its `previous` is the last frame's sample view with the same `key`. If it has the size of
    `view`, that also includes the memory of the last main view.
    """
    memory: dict[Hashable, Any] = {}
    view.memory[key], previous = (viewpoint, memory), view.previous
    if previous is not None:
        old_viewpoint, old_memory = previous.memory.get(key, (None, {}))
        if old_viewpoint is None or old_viewpoint.shape != viewpoint.shape:
            old_viewpoint, old_memory = (
                previous.viewpoint.resized(viewpoint.width, viewpoint.height),
                {},
            )
        if viewpoint.shape == view.viewpoint.shape:
            old_memory = previous.memory | old_memory
        previous = previous._replace(viewpoint=old_viewpoint, memory=old_memory)
    return view.but(viewpoint=viewpoint, previous=previous, memory=memory, layers={}, **changes)


def copy_aovs(view: View, drawn: View) -> None:
    """Copies the AOVs of `drawn` to `view`, taking the sample nearest each pixel's centre.

    They may hold ids or depths, so they are not averaged. One that has the size of neither view is
    dropped.
    """
    factor = drawn.viewpoint.width // view.viewpoint.width
    center = slice(factor // 2, None, factor)
    for name, layer in drawn.layers.items():
        if layer.shape[:2] == drawn.viewpoint.shape:
            view.layers[name] = layer[center, center].copy()
        elif layer.shape[:2] == view.viewpoint.shape:
            view.layers[name] = layer
