"""Temporal anti-aliasing (Karis 2014)."""

from __future__ import annotations

from collections.abc import Callable

from caustica.base.values import flag, integer, number
from caustica.realtime.pipeline.gbuffer import Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.scene.motion import radical_inverse

from ..motion.velocity import motion_of
from .sample_views import adopt_layers, stand_in


class TAA(Technique):
    """Each frame samples another place in its pixels, and is blended with those before, which are
    carried along the motion vectors. Pass each frame to the next as `previous`.

    weight: the new frame's share. The first 1 / weight frames are averaged evenly.
    clamp: holds the history within the colours of each pixel's neighbours, against ghosts.
    jitters: how many places of Halton's sequence are used, before they repeat.
    """

    roles = ("temporal anti-aliasing",)
    order = 10
    in_subviews = False

    weight: float = 0.1
    clamp: bool = True
    jitters: int = 8

    def __post_init__(self) -> None:
        self._set(
            weight=number("weight", self.weight, 0, 1, above=True),
            clamp=flag("clamp", self.clamp),
            jitters=integer("jitters", self.jitters, 1, 1 << 16),
        )

    def frame(self, view: View, draw: Callable[[View], Image]) -> Image:
        history, age = (view.previous.memory if view.previous else {}).get(TAA, (None, 0))
        x, y = (radical_inverse(age % self.jitters + 1, base) - 0.5 for base in (2, 3))
        jittered = stand_in(view, (TAA, "jittered"), view.viewpoint.shifted(x, y))
        color = draw(jittered)
        adopt_layers(view, jittered)
        if history is not None:
            motion = motion_of(view, jittered)
            color = view.run(
                "taa",
                view.viewpoint.shape,
                color=color,
                history=history,
                motion=motion.pixels,
                nearness=motion.nearness,
                nearness_then=motion.nearness_then,
                weight=max(self.weight, 1 / (age + 1)),
                clamps=int(self.clamp),
            )
        view.memory[TAA] = color.copy(), age + 1
        return color
