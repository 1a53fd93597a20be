"""A survey takes the CPU longer than a frame takes the GPU, so the frames of a view share one."""

from __future__ import annotations

from typing import Any, NamedTuple

from numpy.typing import NDArray

from ... import _core
from ...base import runtime
from ...compile import compiled
from ...compile.detector import Detector
from ...scene.scene import Scene
from ..launch import core_render

_YIELDS = [1.25, 2.0, 2.25]  # a first guess: on surfaces, in volumes, and of gathers

# A survey serves while a trial's useful photons, and their light, stay within this factor.
_DRIFT = 1.4
_LEAST_USEFUL = 128


class Survey(NamedTuple):
    render: _core.Render
    findings: _core.Findings
    yields: list[float]  # as for Photons
    gathers: list[float]  # as for trace_view


class Shared:
    def __init__(self, survey: Survey, is_still: bool) -> None:
        self.survey, self._is_still = survey, is_still
        self._then = None if is_still else self._tried_in(survey.render)

    def _tried_in(self, render: _core.Render) -> _core.Trial | None:
        return render.try_pilot(self.survey.render, runtime.poll())

    def serves(self, render: _core.Render) -> bool:
        """Waves may have covered a lamp, bared a floor or turned a reflection elsewhere."""
        if self._then is None or self._then[0] < _LEAST_USEFUL:
            return self._is_still
        now = self._tried_in(render)
        return now is not None and all(
            new <= _DRIFT * old and old <= _DRIFT * new
            for new, old in zip(now, self._then, strict=True)
        )


def survey_of(scene: _core.Scene, render: _core.Render, one_pass: NDArray[Any]) -> Survey:
    yields = _YIELDS[: 1 + scene.features()["WITH_SCATTERING"]]
    return Survey(render, render.pilot(one_pass, runtime.poll()), yields, _YIELDS[2:])


def lasting_survey(
    scene: Scene,
    detector: Detector,
    threads: int,
    viewer: dict[str, Any],
    one_pass: NDArray[Any],
    render: _core.Render,
) -> Survey | None:
    """It is of time 0 and seed 0, so a frame does not depend on which came before it. None if it
    does not serve at the time of `render`."""
    key = detector, viewer | {"camera": viewer["camera"].tobytes()}, one_pass.tobytes()
    kept = scene._cached(_shared_pilots)
    shared = next((shared for known, shared in kept if known == key), None)
    if shared is None:
        tables = compiled(scene, 0, detector)
        survey = survey_of(tables.core, core_render(tables, threads, 0, **viewer), one_pass)
        shared = Shared(survey, is_still=not tables.core.features()["WITH_WATER"])
        kept[:] = [(key, shared)]
    return shared.survey if shared.serves(render) else None


def _shared_pilots(_: Scene) -> list[tuple[object, Shared]]:
    return []
