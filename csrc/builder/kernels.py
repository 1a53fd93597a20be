"""Copies the CUDA kernels' source into the package, where NVRTC compiles it at run time."""

import shutil
from pathlib import Path

from . import CSRC
from .toolchain import with_headers


def bundle(package: Path) -> None:
    """Copy each .cu file and the headers that it includes into `package`."""
    folder = package / "backends" / "cuda" / "csrc"
    shutil.rmtree(folder, ignore_errors=True)
    for source in set().union(*map(with_headers, CSRC.glob("backends/cuda/*.cu"))):
        target = folder / source.relative_to(CSRC)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
