"""Compiles the kernels for what a scene has, and keeps them on disk."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from ...base.extras import require
from .driver import DeviceError

SOURCES = Path(__file__).with_name("csrc")

OPTIONS = ["-std=c++20", "-default-device", "--ftz=true", "--diag-suppress=177,550"]  # 'unused'
_ROUGH = ["--prec-div=false", "--prec-sqrt=false"]  # to within two units in the last place
_SAMPLED = {"camera_paths", "light_paths", "sensor_paths", "gather"}  # whose noise hides that
_FEATURES = [
    "SHAPES",
    "INSTANCES",
    "GLASS",
    "GLOSS",
    "SCATTERING",
    "WATER",
    "COMPLEX_WAVES",
    "FOAM",
    "PORTALS",
    "PHOTONS",
]
DEFAULTS = {f"WITH_{name}": 0 for name in _FEATURES} | {"FIELD_REGISTERS": 0, "THREADS": 512}

Macros = Mapping[str, int | str]


def cache_folder() -> Path:
    if named := os.environ.get("CAUSTICA_CACHE"):
        return Path(named)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "caustica")


def compiled(name: str, macros: Macros, architecture: int, driver: int) -> bytes:
    """csrc/backends/cuda/`name`.cu, for a GPU and the major version of its driver."""
    options = [*OPTIONS, *_ROUGH * (name in _SAMPLED)]
    header = "".join(f"#define {k} {v}\n" for k, v in sorted({**DEFAULTS, **macros}.items()))
    key = hashlib.sha256(repr((_source_digest(), header, options, architecture, driver)).encode())
    path = cache_folder() / f"{name}-{key.hexdigest()[:24]}.kernel"
    if code := _stored(path):
        return code
    with _alone_with(path):
        if not (code := _stored(path)):
            code = _run_nvrtc(name, header, architecture, options)
            with contextlib.suppress(OSError):  # it is only a cache
                path.write_bytes(hashlib.sha256(code).digest() + code)
    return code


def require_nvrtc() -> None:
    require("cuda.pathfinder", "cuda", 'device="cuda"')


def _run_nvrtc(name: str, header: str, architecture: int, options: list[str]) -> bytes:
    require_nvrtc()
    with tempfile.TemporaryDirectory() as folder:
        output, script = Path(folder, "kernel"), Path(__file__).with_name("nvrtc.py")
        Path(folder, "macros.h").write_text(header, "ascii")
        options = [*options, f"--pre-include={folder}/macros.h"]
        words = [
            output,
            SOURCES / "backends/cuda" / f"{name}.cu",
            architecture,
            f"-I{SOURCES}",
            *options,
        ]
        result = subprocess.run(
            [sys.executable, "-P", script, *map(str, words)],
            capture_output=True,
            text=True,
            check=False,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
        if result.returncode:
            raise DeviceError(f"the GPU's kernels could not be compiled: {result.stderr.strip()}")
        return output.read_bytes()


@functools.cache
def _source_digest() -> str:
    digest = hashlib.sha256()
    for path in sorted(SOURCES.rglob("*.*")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _stored(path: Path) -> bytes | None:
    """None unless it is whole."""
    with contextlib.suppress(OSError):
        data = path.read_bytes()
        if data[:32] == hashlib.sha256(data[32:]).digest():
            return data[32:]
    return None


@contextlib.contextmanager
def _alone_with(path: Path) -> Iterator[None]:
    """So that a sweep's workers compile each kernel once between them."""
    import fcntl

    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context(path.open("ab")), fcntl.LOCK_EX)
        yield
