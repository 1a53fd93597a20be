"""A survey takes the CPU longer than a frame takes the GPU, so the frames of a view share one."""

from __future__ import annotations

from typing import Any, NamedTuple

from numpy.typing import NDArray

from .. import _core, _runtime
from .._launch import core_render
from .._tables import compiled
from .._tables.detector import Detector
from ..scene import Scene

_YIELDS = [1.25, 2.0, 2.25]  # a first guess: on surfaces, in volumes, and of gathers


class Survey(NamedTuple):
    render: _core.Render
    findings: _core.Findings
    yields: list[float]  # as for Photons
    gathers: list[float]  # as for trace_view


def survey_of(scene: _core.Scene, render: _core.Render, one_pass: NDArray[Any]) -> Survey:
    yields = _YIELDS[: 1 + scene.features()["WITH_SCATTERING"]]
    return Survey(render, render.survey(one_pass, _runtime.poll()), yields, _YIELDS[2:])


def lasting_survey(
    scene: Scene, detector: Detector, threads: int, viewer: dict[str, Any], one_pass: NDArray[Any]
) -> Survey | None:
    """It is of time 0 and seed 0, so a frame does not depend on which came before it. None if the
    waves move the light too far for one survey to serve."""
    key = detector, viewer | {"camera": viewer["camera"].tobytes()}, one_pass.tobytes()
    kept = scene._surveyed
    survey = next((survey for known, survey in kept if known == key), None)
    if survey is None:
        tables = compiled(scene, 0, detector)
        survey = survey_of(tables.core, core_render(tables, threads, 0, **viewer), one_pass)
        kept[:] = [(key, survey)]
    return survey if survey.findings[-1] else None
