"""Drawing the main view more than once in a frame, or at other places in its pixels."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from caustica.realtime.pipeline.view import View
from caustica.realtime.pipeline.viewpoint import Viewpoint


def stand_in(view: View, key: Hashable, viewpoint: Viewpoint, **changes: Any) -> View:
    """Another main view, with layers and a memory of its own. What comes before it is the stand-in
    of the frame before that had the same key; at the view's size, with the view's memory too."""
    memory: dict[Hashable, Any] = {}
    view.memory[key], previous = (viewpoint, memory), view.previous
    if previous is not None:
        then, kept = previous.memory.get(key, (None, {}))
        if then is None or then.shape != viewpoint.shape:
            then, kept = previous.viewpoint.resized(viewpoint.width, viewpoint.height), {}
        if viewpoint.shape == view.viewpoint.shape:
            kept = previous.memory | kept
        previous = previous._replace(viewpoint=then, memory=kept)
    return view.but(viewpoint=viewpoint, previous=previous, memory=memory, layers={}, **changes)


def adopt_layers(view: View, drawn: View) -> None:
    """Not averaged, as they may hold ids or depths: each pixel has the sample nearest its centre.
    A layer that has the size of neither view is dropped."""
    factor = drawn.viewpoint.width // view.viewpoint.width
    middle = slice(factor // 2, None, factor)
    for name, layer in drawn.layers.items():
        if layer.shape[:2] == drawn.viewpoint.shape:
            view.layers[name] = layer[middle, middle].copy()
        elif layer.shape[:2] == view.viewpoint.shape:
            view.layers[name] = layer
