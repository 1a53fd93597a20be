"""Temporal anti-aliasing."""

from __future__ import annotations

from collections.abc import Callable

from caustica.base.values import flag, integer, number
from caustica.realtime.pipeline.shaders import Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.scene.motion import radical_inverse

from ..motion.velocity import velocity_buffer
from .sample_views import copy_aovs, sample_view


class TAA(Technique):
    """Temporal anti-aliasing (Karis 2014).

    Each frame is jittered, and blended into a history that is reprojected along the motion vectors.
    Pass each frame to the next as `previous`.

    Parameters
    ----------
    weight : float, default 0.1
        Blend weight of the new frame. The first 1 / `weight` frames are averaged equally.
    clamp : bool, default True
        Clamp the history to the colours of each pixel's 3 × 3 neighbourhood, against ghosting.
    jitters : int, default 8
        Period of the Halton (2, 3) jitter sequence, in frames.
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
        jittered = sample_view(view, (TAA, "jittered"), view.viewpoint.shifted(x, y))
        color = draw(jittered)
        copy_aovs(view, jittered)
        if history is not None:
            motion = velocity_buffer(view, jittered)
            color = view.run(
                "taa",
                view.viewpoint.shape,
                color=color,
                history=history,
                motion=motion.pixels,
                inverse_depth=motion.inverse_depth,
                previous_inverse_depth=motion.previous_inverse_depth,
                weight=max(self.weight, 1 / (age + 1)),
                clamp=int(self.clamp),
            )
        view.memory[TAA] = color.copy(), age + 1
        return color
