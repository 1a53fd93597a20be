"""Compiles kernels with NVRTC, and caches them on disk."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ...base.extras import require
from .driver import DeviceError
from .features import DEFAULTS, Macros

SOURCES = Path(__file__).with_name("csrc")

# The suppressed warnings are about unused variables and functions.
_OPTIONS = ["-std=c++20", "-default-device", "--ftz=true", "--diag-suppress=177,550"]
# Division and square roots to within 2 ulp, for the files whose Monte Carlo noise hides that.
_FAST_MATH = ["--prec-div=false", "--prec-sqrt=false"]
_MONTE_CARLO_FILES = {"camera_paths", "light_paths", "sensor_paths", "gather"}

_KEY_DIGITS = 24  # hexadecimal, in a cached file's name: too many to collide
_CHECKSUM_BYTES = 32  # a cached file starts with the SHA-256 of the rest


def cache_folder() -> Path:
    if named := os.environ.get("CAUSTICA_CACHE"):
        return Path(named)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "caustica")


def compiled(name: str, macros: Macros, architecture: int, driver: int) -> bytes:
    """The code of csrc/backends/cuda/`name`.cu, for an architecture such as 90 and the major
    version of a driver."""
    options = [*_OPTIONS, *_FAST_MATH * (name in _MONTE_CARLO_FILES)]
    header = "".join(f"#define {k} {v}\n" for k, v in sorted({**DEFAULTS, **macros}.items()))
    key = hashlib.sha256(repr((_source_digest(), header, options, architecture, driver)).encode())
    path = cache_folder() / f"{name}-{key.hexdigest()[:_KEY_DIGITS]}.kernel"
    if code := _read_cached(path):
        return code
    with _locked(path):
        if not (code := _read_cached(path)):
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
        source = SOURCES / "backends/cuda" / f"{name}.cu"
        arguments = [output, source, architecture, f"-I{SOURCES}", *options]
        result = subprocess.run(
            [sys.executable, "-P", script, *map(str, arguments)],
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


def _read_cached(path: Path) -> bytes | None:
    """None if the file is missing or damaged."""
    with contextlib.suppress(OSError):
        data = path.read_bytes()
        checksum, code = data[:_CHECKSUM_BYTES], data[_CHECKSUM_BYTES:]
        if checksum == hashlib.sha256(code).digest():
            return code
    return None


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Locks a file, so that only one of a sweep's workers compiles each kernel."""
    import fcntl

    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context(path.open("ab")), fcntl.LOCK_EX)
        yield
