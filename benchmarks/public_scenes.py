"""Bitterli's three scenes in Mitsuba's XML, and Mitsuba's converged pictures of them.

They are at benedikt-bitterli.me/resources. Each is a folder with a scene.xml.
"""

import hashlib
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from mitsuba_peer import MitsubaFile

import caustica as ca

RUNS = 8  # independent renders in a reference, whose spread gives its error
_FIRST_SEED = 1000  # above those of the timed runs
_MASK_SAMPLES = 4  # rays along each side of a pixel


@dataclass(frozen=True)
class PublicScene:
    size: tuple[int, int]
    max_depth: int  # the file's own
    integrator: str  # Mitsuba's best
    spp: int  # in each run, for an error of under 1% in each region
    glass_spp: int = 0  # of `path`, in the pixels that see glass, which `ptracer` leaves black


PUBLIC_SCENES = {
    "cornell-box": PublicScene((64, 64), 65, "path", 256),
    "veach-mis": PublicScene((64, 36), 3, "path", 2025),
    "veach-bidir": PublicScene((128, 128), 65, "ptracer", 225, 16384),
}


def view_of(path: Path) -> tuple[ca.Scene, ca.Camera]:
    """A scene.xml in a folder that is named in PUBLIC_SCENES."""
    with warnings.catch_warnings(action="ignore", category=ca.LoadWarning):
        return ca.load(path).view(*PUBLIC_SCENES[path.parent.name].size)


def sees_glass(scene: ca.Scene, camera: ca.Camera) -> np.ndarray:
    """(height, width): whether any part of a pixel does."""
    hits = ca.intersect(scene, *camera.resized(_MASK_SAMPLES * camera.width).rays()).object
    is_glass = np.array([isinstance(item.material, ca.Glass) for item in scene.objects] + [False])
    return is_glass[hits].reshape(camera.height, _MASK_SAMPLES, camera.width, -1).any(axis=(1, 3))


def mitsuba_runs(path: Path, cache: Path, threads: int) -> np.ndarray:
    """(RUNS, height, width, 3), in Mitsuba's RGB mode. They are cached by the file's digest."""
    settings = PUBLIC_SCENES[path.parent.name]
    digest = hashlib.sha256(path.read_bytes() + repr(settings).encode()).hexdigest()[:12]
    files = [cache / f"{path.parent.name}-{digest}-Mitsuba-{run}.npy" for run in range(RUNS)]
    for run, file in enumerate(files):
        if not file.exists():
            cache.mkdir(parents=True, exist_ok=True)
            np.save(file, _converged(path, settings, _FIRST_SEED + run, threads))
    return np.array([np.load(file) for file in files])


def _converged(path: Path, settings: PublicScene, seed: int, threads: int) -> np.ndarray:
    arguments = path, settings.size, settings.max_depth, threads, "llvm_ad_rgb"
    image = MitsubaFile(*arguments, settings.integrator).render(settings.spp, seed)
    if settings.glass_spp:
        mask = sees_glass(*view_of(path))
        window = tuple(slice(indices.min(), indices.max() + 1) for indices in mask.nonzero())
        through = MitsubaFile(*arguments, "path", window).render(settings.glass_spp, seed)
        image[mask] = through[mask[window]]
    return image
