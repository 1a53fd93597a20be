"""The `caustica` command."""

from __future__ import annotations

import argparse
import contextlib
import errno
import importlib.util
import os
import platform
import sys
import tempfile
import traceback
import warnings
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

import numpy as np

import caustica as ca

from .base.extras import require
from .base.values import instance
from .imaging.preview import auto_exposure

_EXTRAS = {
    "plot": "matplotlib",
    "sweep": "xarray",
    "compare": "flip_evaluator",
    "denoise": "pyoidn",
    "notebook": "anywidget",
}
_RENDER_OPTIONS = {
    "spp": (int, "samples for each pixel"),
    "seed": (int, "for other random numbers"),
    "time": (float, "in seconds, which moves the waves"),
    "max_depth": (int, "the most segments in a path"),
    "time_limit": (float, "stop after this many seconds"),
    "target_noise": (float, "stop at this relative error, such as 0.02"),
    "threads": (int, "by default, all cores"),
    "device": (str, "cpu or cuda"),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="caustica", description=ca.__doc__)
    parser.add_argument("--version", action="version", version=ca.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Any) -> argparse.ArgumentParser:
        own = commands.add_parser(run.__name__[1:], help=run.__doc__, description=run.__doc__)
        own.add_argument("--debug", action="store_true", help="show an error's whole traceback")
        own.set_defaults(run=run)
        return own

    render = command(_render)
    render.add_argument("file", type=Path, help="a model, or Python that sets `scene` and `camera`")
    render.add_argument("-o", "--out", type=Path, required=True, help="an EXR, a PNG or the like")
    render.add_argument("--width", type=int, help="alone, it keeps the picture's shape")
    render.add_argument("--height", type=int)
    for name, (kind, meaning) in _RENDER_OPTIONS.items():
        render.add_argument(f"--{name.replace('_', '-')}", type=kind, help=meaning)
    render.add_argument("--aovs", nargs="+", default=[], metavar="NAME", help="layers for an EXR")
    render.add_argument("--denoise", action="store_true")
    render.add_argument("--exposure", type=float, help="in stops; automatic for a model in 8 bits")
    render.add_argument(
        "--tonemap", choices=["filmic", "reinhard", "none"], help="filmic for 8 bits"
    )

    sweep = command(_sweep)
    sweep.add_argument("file", type=Path, help="Python that sets `function` and `points`")
    sweep.add_argument("-o", "--out", type=Path, required=True, help="the Zarr store")
    sweep.add_argument("--scheduler", metavar="ADDRESS", help="of a Dask cluster")
    sweep.add_argument("--if-changed", choices=["raise", "redo", "keep"], default="raise")

    demo = command(_demo)
    demo.add_argument("folder", type=Path, nargs="?", default=Path("gallery"))
    demo.add_argument("--spp", type=int, help="samples for each pixel, in every picture")

    command(_info).add_argument("file", type=Path, nargs="?", help="a model, scene, frame or sweep")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: _say(f"warning: {message}")
            options.run(options)
    except KeyboardInterrupt:
        _say("interrupted")
        return 130
    except Exception as error:
        if options.debug:
            raise
        _say(_one_line(error, getattr(options, "file", None)))
        return 1
    return 0


def _say(text: str) -> None:
    print("caustica:", *text.split(), file=sys.stderr)


def _one_line(error: Exception, script: Path | None) -> str:
    """With the line of the user's script, if it went through that."""
    lines = [str(error), *getattr(error, "__notes__", ())]
    if isinstance(error, ca.SweepError):
        counts, first = lines[0].partition(";")[0], lines[0].partition("The first was ")[2]
        lines = [f"{counts}; sweep_error has their tracebacks. The first was"]
        lines += [first.splitlines()[0], first.splitlines()[-1]]
    elif not isinstance(error, ValueError | OSError | ImportError | ca.DeviceError):
        lines.insert(0, f"{type(error).__name__}:")
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(script)]
    return " ".join([*(f"{script}, line {f.lineno}:" for f in frames[-1:]), *lines])


def _defined(script: Path, *names: str) -> dict[str, Any]:
    """Runs it, though not as __main__, with its folder on the path."""
    if not script.is_file():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(script))
    sys.path.insert(0, str(script.absolute().parent))
    module = sys.modules["__caustica__"] = ModuleType("__caustica__")
    module.__file__, scope = str(script), vars(module)
    arguments, sys.argv = sys.argv, [str(script)]
    try:
        exec(compile(script.read_bytes(), str(script), "exec", dont_inherit=True), scope)
    finally:
        sys.argv = arguments
    if missing := [name for name in names if name not in scope]:
        raise ValueError(f"'{script}' must set `{missing[0]}`")
    return scope


def _view(path: Path, *size: int) -> tuple[ca.Scene, ca.Camera]:
    if path.suffix.lower() != ".py":
        return ca.load(path).view(*size)
    from .rendering.framing import scene_camera

    scope = _defined(path, "scene")
    scene = instance("`scene`", scope["scene"], ca.Scene)
    camera = scope.get("camera") or scene_camera(scene, *size)
    return scene, instance("`camera`", camera, ca.Camera)


def _render(options: argparse.Namespace) -> None:
    """Render a scene or a model."""
    out, is_exr = options.out, options.out.suffix.lower() == ".exr"
    if options.aovs and not is_exr:
        raise ValueError(f"'{out}' cannot hold --aovs; write an EXR")
    is_8_bit = out.suffix.lower() in (".png", ".jpg", ".jpeg", ".bmp", ".tga")
    tonemap = options.tonemap or ("filmic" if is_8_bit else "none")
    saving: dict[str, Any] = {
        "exposure": options.exposure or 0,
        "tonemap": None if tonemap == "none" else tonemap,
    }
    _check_writable(out, saving)
    if options.denoise:
        require("pyoidn", "denoise", "--denoise")
    size = (options.width, options.height) if options.width and options.height else ()
    scene, camera = _view(options.file, *size)
    given = {
        name: value for name in _RENDER_OPTIONS if (value := getattr(options, name)) is not None
    }
    guides = ["albedo", "normal"] * options.denoise
    frame = ca.render(
        scene, camera.resized(options.width, options.height), aovs=options.aovs + guides, **given
    )
    if options.exposure is None and is_8_bit and options.file.suffix.lower() != ".py":
        saving["exposure"] = auto_exposure(frame.rgb)  # files differ on what their lights mean
    (ca.denoise(frame) if options.denoise else frame).save(out, **saving)
    spp, seconds = frame.stats["spp"], frame.stats["seconds"]["total"]
    print(f"Wrote {out}: {spp} samples a pixel, in {seconds:.1f} s.")


def _check_writable(out: Path, saving: dict[str, Any]) -> None:
    """Now, and not after an hour's rendering."""
    black = [[[0.0] * 3]]
    if out.is_dir() or not out.parent.is_dir():
        raise ValueError(
            f"cannot write '{out}': "
            + ("it is a folder" if out.is_dir() else "its folder does not exist")
        )
    with tempfile.TemporaryDirectory(prefix=".", dir=out.parent) as folder:
        try:
            ca.Frame(rgb=black, xyz=black, stderr=black).save(Path(folder, out.name), **saving)
        except ValueError as error:
            raise ValueError(str(error).replace(str(Path(folder, out.name)), str(out))) from None


def _sweep(options: argparse.Namespace) -> None:
    """Run or resume a sweep."""
    scope = _defined(options.file, "function", "points")
    with contextlib.ExitStack() as stack:
        client = scope.get("client")
        if options.scheduler:
            distributed = require("distributed", "sweep", "a cluster")
            client = stack.enter_context(distributed.Client(options.scheduler))
        found = ca.sweep(
            scope["function"], scope["points"], options.out, client, if_changed=options.if_changed
        )
    print(f"{found['sweep_status'].size:,} points are in {options.out}.")


def _demo(options: argparse.Namespace) -> None:
    """Render the gallery to PNG and EXR."""
    options.folder.mkdir(parents=True, exist_ok=True)
    for name, spp in ca.gallery.SPP.items():
        scene, camera = getattr(ca.gallery, name)()
        frame = ca.render(
            scene, camera, spp=spp if options.spp is None else options.spp, progress=f"{name:10}"
        )
        frame.save(options.folder / f"{name}.exr")
        frame.save(options.folder / f"{name}.png", tonemap="filmic")
    print(f"The pictures are in {options.folder.resolve()}, as PNG and EXR.")


def _gpu_described() -> str:
    from .backends.cuda.compiler import require_nvrtc
    from .backends.cuda.driver import gpu

    try:
        require_nvrtc()
        return f"installed; {gpu().name}, {gpu().total_memory / 1e9:.0f} GB"
    except ModuleNotFoundError:
        return "absent: pip install '.[cuda]'"
    except ca.DeviceError as error:
        return f"installed, but {error}"


def _info(options: argparse.Namespace) -> None:
    """Describe this installation, or a file."""
    path = options.file
    if path is None:
        from . import _core
        from .base import runtime

        print(f"caustica {ca.__version__}, on Python {platform.python_version()}")
        threads = runtime.thread_count(None)
        print(f"Embree {_core.EMBREE_VERSION}, {runtime.INSTRUCTION_SET}, {threads} threads")
        for extra, module in _EXTRAS.items():
            found = importlib.util.find_spec(module)
            print(f"{extra:9}", "installed" if found else f"absent: pip install '.[{extra}]'")
        print(f"{'cuda':9}", _gpu_described())
    elif path.is_dir():
        dataset = ca.open_sweep(path)
        due, done, failed = np.bincount(np.ravel(dataset.get("sweep_status", 0)), minlength=3)
        print(f"{dataset}\n{done:,} points are done, {failed:,} failed, and {due:,} are to do.")
    elif path.suffix.lower() == ".exr":
        frame = ca.Frame.load(path)
        print(frame, *(f"{k}: {v}" for k, v in (frame.settings | frame.stats).items()), sep="\n")
    else:
        print(*_view(path) if path.suffix.lower() == ".py" else [ca.load(path)], sep="\n")
