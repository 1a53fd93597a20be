"""Public scenes from their XML beside Mitsuba's converged pictures, and why the two differ.

python benchmarks/mitsuba_scenes.py FOLDER

Each figure is the largest relative difference of X, Y or Z in 4 × 4 regions. A difference of model
is measured by switching it off in one renderer, with the same random numbers.
"""

import argparse
import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

import numpy as np
from mitsuba_peer import MitsubaFile
from public_scenes import PUBLIC_SCENES, mitsuba_runs, view_of
from references import TOLERANCE, region_xyz
from timing import RESULTS

import caustica as ca
from caustica.base.tables import struct
from caustica.compile import energy_tables

SEEDS = range(4)
SPP = {"cornell-box": 128, "veach-mis": 4096, "veach-bidir": 32}  # for each seed
MITSUBA_SPP = {"path": 1024, "ptracer": 64}


@contextlib.contextmanager
def edited(path: Path, edit: Callable[[ElementTree.Element], None]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as temporary:
        copy = Path(temporary, path.parent.name, path.name)
        copy.parent.mkdir()
        for folder in filter(Path.is_dir, path.parent.iterdir()):
            shutil.copytree(folder, copy.parent / folder.name)
        tree = ElementTree.parse(path)
        edit(tree.getroot())
        tree.write(copy)
        yield copy


def keep_channel(channel: int, root: ElementTree.Element) -> None:
    for color in root.iter("rgb"):
        color.set("value", color.get("value").replace(",", " ").split()[channel])


def blacken_emitters(root: ElementTree.Element) -> None:
    for shape in root.findall("shape[emitter]"):
        shape.remove(shape.find("ref"))


def ours(path: Path, threads: int) -> np.ndarray:
    """(seeds, height, width, 3)."""
    view, name = view_of(path), path.parent.name
    options = {"max_depth": PUBLIC_SCENES[name].max_depth, "threads": threads, "progress": False}
    return np.array([ca.render(*view, spp=SPP[name], seed=s, **options).rgb for s in SEEDS])


def ours_by_channel(path: Path, threads: int) -> np.ndarray:
    """As an RGB renderer: each channel is the luminance of a grey scene."""
    channels = []
    for channel in range(3):
        with edited(path, partial(keep_channel, channel)) as grey:
            channels.append(ours(grey, threads) @ (0.2126, 0.7152, 0.0722))
    return np.stack(channels, axis=-1)


def single_scattering() -> contextlib.AbstractContextManager[object]:
    """With a table of zeros, a ray that microfacets mask is lost, as it is in Mitsuba."""
    return mock.patch.object(
        energy_tables, "_multiple_scattering", lambda thin, dense, eta: struct("EnergyTable")
    )


def effects_in_mitsuba(path: Path, threads: int) -> tuple[np.ndarray, np.ndarray]:
    """The factors, for each region, of its own spectral mode and of emitters that reflect."""
    scene = PUBLIC_SCENES[path.parent.name]

    def regions(file: Path, variant: str) -> np.ndarray:
        peer = MitsubaFile(file, scene.size, scene.max_depth, threads, variant, scene.integrator)
        return region_xyz(peer.render(MITSUBA_SPP[scene.integrator], 0))

    with edited(path, blacken_emitters) as black:
        rgb, unreflecting = (regions(file, "llvm_ad_rgb") for file in (path, black))
    return regions(path, "llvm_ad_spectral") / rgb, rgb / unreflecting


def ratio(runs: np.ndarray, others: np.ndarray) -> np.ndarray:
    return region_xyz(runs.mean(axis=0)) / region_xyz(others.mean(axis=0))


def relative_error(runs: np.ndarray) -> np.ndarray:
    regions = np.array([region_xyz(image) for image in runs])
    return regions.std(axis=0, ddof=1) / regions.mean(axis=0) / len(runs) ** 0.5


def compare(path: Path, cache: Path, threads: int) -> bool:
    """Prints a scene's row, and returns whether it agrees without the differences of model."""
    theirs, loaded = mitsuba_runs(path, cache, threads), ours(path, threads)
    with single_scattering():
        single, as_rgb = ours(path, threads), ours_by_channel(path, threads)
    spectral, reflecting = effects_in_mitsuba(path, threads)
    whole, rest = ratio(loaded, theirs), ratio(as_rgb, theirs) * reflecting
    effects = ratio(single, as_rgb), spectral, ratio(loaded, single), reflecting
    figures = [np.abs(r - 1).max() for r in (whole, whole[..., 1], *effects, rest)]
    error = np.hypot(relative_error(loaded), relative_error(theirs)).max()
    print(f"| {path.parent.name} |", *(f"{x:.1%} |" for x in (*figures, error)), flush=True)
    return figures[-1] <= TOLERANCE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=f"holds {', '.join(PUBLIC_SCENES)}")
    parser.add_argument("--scenes", nargs="+", choices=PUBLIC_SCENES, default=list(PUBLIC_SCENES))
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--cache", type=Path, default=RESULTS / "references")
    options = parser.parse_args()
    print(
        "| Scene | As loaded | In Y alone | Effect of spectra | The same in Mitsuba "
        "| Of multiple scattering | Of emitters that reflect | Without those | Standard error |\n"
        + "|---" * 9
        + "|"
    )
    paths = (options.folder / name / "scene.xml" for name in options.scenes)
    agreements = [compare(path, options.cache, options.threads) for path in paths]
    if not all(agreements):
        sys.exit(f"A scene differs by over {TOLERANCE:.0%}.")


if __name__ == "__main__":
    main()
