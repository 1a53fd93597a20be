"""`study`: what each set of techniques costs, and how far it is from the truth."""

from __future__ import annotations

import html
import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from caustica.base.extras import require
from caustica.base.values import instance, integer, number, unknown_name
from caustica.imaging.comparison import Comparison, compare
from caustica.imaging.montage import montage
from caustica.imaging.preview import Picture, auto_exposure, heat_map, picture
from caustica.rendering import render as rendering
from caustica.rendering.frame import Frame
from caustica.scene.camera import Camera
from caustica.scene.scene import Scene

from .pipeline.gbuffer import Image
from .rendering import GameFrame, Techniques, arranged, render

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLUMNS = ("ms", "Bake, ms", "FLIP", "Relative MSE", "Triangles", "Fragments")


@dataclass(frozen=True, eq=False, repr=False)
class Trial:
    """milliseconds: of a frame. bake_milliseconds: spent once, unless the scene had the bake."""

    frame: GameFrame
    comparison: Comparison
    milliseconds: float
    bake_milliseconds: float

    @property
    def flip(self) -> float:
        return self.comparison.flip

    @property
    def error_map(self) -> Image:
        return self.comparison.error_map

    def __repr__(self) -> str:
        return f"<Trial: {self.milliseconds:.1f} ms, FLIP {self.flip:.4f}>"


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """`study[name]` is a variant's trial. It prints as a table, and Jupyter shows it as one."""

    reference: Frame
    trials: dict[str, Trial]

    def __getitem__(self, name: str) -> Trial:
        if name not in self.trials:
            raise KeyError(str(unknown_name("variant", str(name), self.trials)))
        return self.trials[name]

    @property
    def table(self) -> list[dict[str, str | float]]:
        """A row for each variant, as `pandas.DataFrame` takes them."""
        return [
            {
                "variant": name,
                "milliseconds": trial.milliseconds,
                "bake_milliseconds": trial.bake_milliseconds,
                "flip": trial.flip,
                "rel_mse": trial.comparison.rel_mse,
                "triangles": trial.frame.stats["triangles"],
                "fragments": trial.frame.stats["fragments"],
            }
            for name, trial in self.trials.items()
        ]

    def __repr__(self) -> str:
        rows = self._cells()
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = ([name.ljust(first), *map(str.rjust, cells, widths)] for name, *cells in rows)
        return "\n".join("  ".join(line) for line in lines)

    def _repr_html_(self) -> str:
        rows = (
            "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row)
            for n, row in enumerate(self._cells())
            for tag in ["td" if n else "th"]
        )
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        return f'<table class="tex2jax_ignore mathjax_ignore">{body}</table>'

    def plot(self, ax: Axes | None = None) -> Axes:
        """Cost against error. A line joins the variants that no other beats at both."""
        axes: Axes = ax or require("matplotlib.pyplot", "plot", "Study.plot").subplots()[1]
        points = sorted((t.milliseconds, t.flip, name) for name, t in self.trials.items())
        cost, error = np.array([point[:2] for point in points]).T
        best = error <= np.minimum.accumulate(error)
        axes.step(cost[best], error[best], where="post", color="0.75", zorder=1)
        for n, (x, y, _) in enumerate(points):
            axes.plot(x, y, "osD^v"[n // 10 % 5])
        legend = axes.legend(
            axes.lines[-len(points) :],
            [""] * len(points),
            fontsize="small",
            loc="upper left",
            bbox_to_anchor=(1, 1),
        )
        for text, (*_, name) in zip(legend.get_texts(), points, strict=True):
            text.set(text=name, parse_math=False)
        axes.set(xlabel="milliseconds a frame", ylabel="FLIP against the reference")
        axes.set_xlim(left=0)
        axes.set_ylim(bottom=0)
        if ax is None:
            axes.figure.set_layout_engine("constrained")  # type: ignore[union-attr]
        return axes

    def show(self, exposure: float | None = None, columns: int = 4) -> Picture:
        """The reference, and each variant over its error map. `exposure` is in stops."""
        exposure = auto_exposure(self.reference.rgb) if exposure is None else exposure
        rows = [
            (
                self.reference.rgb,
                0 * self.reference.rgb[..., 0],
                ["reference", "FLIP: black 0, white 1"],
            )
        ]
        for name, t in self.trials.items():
            rows.append(
                (t.frame.rgb, t.error_map, [name, f"{t.milliseconds:.0f} ms, FLIP {t.flip:.3f}"])
            )
        tiles = [
            np.vstack(
                [
                    picture("rgb", rgb, exposure, "filmic").pixels,
                    np.rint(255 * heat_map(errors[..., None].astype(float))).astype(np.uint8),
                ]
            )
            for rgb, errors, _ in rows
        ]
        columns = min(integer("columns", columns, 1, 100), len(tiles))
        return Picture(montage(tiles, [row[2] for row in rows], columns, [], "compare"))

    def _cells(self) -> list[list[str]]:
        forms = ("", ".1f", ".0f", ".4f", ".3g", ",", ",")
        return [["", *_COLUMNS], *([*map(format, row.values(), forms)] for row in self.table)]


def study(
    scene: Scene,
    camera: Camera,
    variants: Mapping[str, Techniques],
    *,
    reference: Frame | None = None,
    spp: int = 256,
    frames: int = 8,
    time: float = 0,
    threads: int | None = None,
) -> Study:
    """Draws each variant, times it, and compares it with the true picture.

    variants: a technique, or a list of them, by name.
    reference: by default `caustica.render` makes it, with `spp` samples.
    frames: each is drawn so many times, one following another, and the last is judged. The variants
        take turns, and the time is the mean of the frames after the first, less any stray slow one.
    """
    instance("scene", scene, Scene), instance("camera", camera, Camera)
    if not isinstance(variants, Mapping) or not variants:
        raise TypeError('variants must be a dict of techniques by name, such as {"plain": []}')
    chosen = {
        instance("each name in variants", n, str): arranged([v], scene) for n, v in variants.items()
    }
    frames, time = integer("frames", frames, 1, 10_000), number("time", time)
    if reference is not None and instance("reference", reference, Frame).shape[:2] != (
        camera.height,
        camera.width,
    ):
        raise ValueError(
            f"reference is {reference.shape[1]} × {reference.shape[0]}, "
            f"but the camera is {camera.width} × {camera.height}"
        )
    require("flip_evaluator", "compare", "study")
    latest: dict[str, GameFrame] = {}
    seconds: dict[str, list[dict[str, float]]] = {name: [] for name in chosen}
    for _ in range(frames):
        for name, techniques in chosen.items():
            latest[name] = render(
                scene, camera, techniques, time=time, previous=latest.get(name), threads=threads
            )
            seconds[name].append(latest[name].stats["seconds"])
    if reference is None:
        reference = rendering.render(scene, camera, spp=spp, time=time, threads=threads)
    trials = {
        name: Trial(
            frame,
            compare(frame, reference),
            1e3 * _usual([each["draw"] for each in seconds[name][1:] or seconds[name]]),
            1e3 * sum(each["bake"] for each in seconds[name]),
        )
        for name, frame in latest.items()
    }
    return Study(reference, trials)


def _usual(seconds: list[float]) -> float:
    """A median would miss work that is done every n-th frame."""
    return statistics.mean(sorted(seconds)[: -1 if len(seconds) > 4 else None])
