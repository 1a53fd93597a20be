"""Runs the C compiler, honouring CC, CPPFLAGS, CFLAGS and LDFLAGS."""

import functools
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import BUILD, CSRC, BuildError, flags
from .embree import BUNDLE_FOLDER, Embree


def compile_command(source: Path, embree: Embree) -> list[str]:
    """The command that compiles `source`, less its `-o`. The user's flags come last, and win."""
    own = flags.compile_flags(source, embree)
    own += flags.GCC_ONLY if _is_gcc(*_compiler()) else flags.CLANG_ONLY
    return [*_compiler(), *own, *_env_args("CPPFLAGS"), *_env_args("CFLAGS"), "-c", str(source)]


def build(target: Path, embree: Embree) -> None:
    """Compile what has changed, in parallel, and link the extension as `target`."""
    if not Path(sysconfig.get_path("include"), "Python.h").is_file():
        raise BuildError("Python's headers are missing: install python3-dev or python3-devel.")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(lambda source: _compile(source, embree), flags.sources()))
    target.parent.mkdir(parents=True, exist_ok=True)
    command = [*_compiler(), *_env_args("CFLAGS"), *map(str, objects), *_link_flags(embree)]
    _run([*command, *_env_args("LDFLAGS"), "-o", str(target)], f"linking {target.name}")


def _compile(source: Path, embree: Embree) -> Path:
    """The object file of `source`, recompiled if it or one of its headers has changed."""
    command = compile_command(source, embree)
    # Named after the command, so that a change of flags, Python or Embree never reuses an object.
    digest = hashlib.sha256(shlex.join(command).encode()).hexdigest()[:12]
    output = BUILD / "objects" / f"{source.stem}-{digest}.o"
    changed = max(path.stat().st_mtime for path in with_headers(source))
    if output.exists() and output.stat().st_mtime > changed:
        return output

    output.parent.mkdir(parents=True, exist_ok=True)
    partial = output.with_suffix(f".{os.getpid()}.o")  # an interrupted build must not look done
    started = time.time()
    _run([*command, "-o", str(partial)], f"compiling {source.relative_to(CSRC.parent)}")
    os.utime(partial, (started, started))  # an edit made meanwhile counts as newer
    return partial.replace(output)


def with_headers(source: Path) -> set[Path]:
    """`source`, and every header under csrc that it includes, directly or not."""
    found, pending = {source}, [source]
    while pending:
        names = re.findall(r'^#include "(.+)"', pending.pop().read_text("utf-8"), re.MULTILINE)
        headers = {CSRC / name for name in names} - found
        found |= headers
        pending += headers
    return found


def _link_flags(embree: Embree) -> list[str]:
    """Flags that also record where Embree is, so that importing needs no environment variable."""
    if sys.platform == "darwin":
        kind = ["-bundle", "-undefined", "dynamic_lookup"]
        bundled = [f"@loader_path/{BUNDLE_FOLDER}", "/usr/lib"]  # the latter for libc++
    else:
        # RPATH, unlike RUNPATH, also serves Embree's own search for TBB.
        kind = ["-shared", "-Wl,--disable-new-dtags"]
        bundled = [f"$ORIGIN/{BUNDLE_FOLDER}"]
    folders = bundled if embree.bundled else [str(embree.library.parent)]
    rpaths = [f"-Wl,-rpath,{folder}" for folder in folders]
    return [*kind, "-pthread", str(embree.library), "-lm", *rpaths]


@functools.cache
def _is_gcc(*compiler: str) -> bool:
    macros = subprocess.run(
        [*compiler, "-dM", "-E", "-x", "c", os.devnull], capture_output=True, check=False
    )
    return b"__GNUC__" in macros.stdout and b"__clang__" not in macros.stdout


def _compiler() -> list[str]:
    chosen = _env_args("CC")
    for command in [chosen] if chosen else [["cc"], ["gcc"], ["clang"]]:
        if shutil.which(command[0]):
            return command
    raise BuildError("No C compiler was found: install gcc or clang, or name one in CC.")


def _env_args(variable: str) -> list[str]:
    return shlex.split(os.environ.get(variable, ""))


def _run(command: list[str], step: str) -> None:
    print(f"{step}\n", end="", flush=True)  # one write, so that threads do not mix their lines
    if subprocess.run(command, check=False).returncode:
        raise BuildError(f"{step} failed. The command was:\n{shlex.join(command)}")
