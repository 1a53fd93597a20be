"""`sweep`: a function over many parameter values, to an xarray.Dataset."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ..base.extras import require
from ..base.progress import Progress
from ..base.values import instance, unknown_name
from ..imaging.files import PathLike, as_path
from . import running
from .folder import FolderLedger, claimed
from .plan import Plan, Points
from .provenance import Provenance
from .sheets import show_sweeps_in_ipython
from .store import STATUS, Ledger, MemoryLedger

if TYPE_CHECKING:
    import xarray

_IF_CHANGED = ("raise", "redo", "keep")


class SweepError(RuntimeError):
    """Some points failed. `dataset` has the others, and each traceback in "sweep_error"."""

    dataset: xarray.Dataset


def sweep(
    function: Callable[..., object],
    points: Points,
    out: PathLike | None = None,
    client: Any = None,
    *,
    if_changed: Literal["raise", "redo", "keep"] = "raise",
    progress: bool | str | None = None,
) -> xarray.Dataset:
    """Calls `function(**point)` at each point, and returns the results labelled by parameter.

    function: returns a Frame, an array, a number, a string or a dict of them.
    points: a dict of lists for a grid, in which a dict may name a parameter's values; or a list of
        dicts, or a DataFrame.
    out: a folder for a Zarr store, which is written as it goes and read lazily. Calling again
        computes only the points that it lacks.
    client: a Dask client, to run on its cluster.
    if_changed: what to do with stored results once the function, or what it uses, has changed.
    progress: as for `render`.

    If any point fails, the rest go on, and a SweepError is raised at the end.
    """
    _require_libraries()
    plan, bar = Plan(points), Progress(progress, "sweeping")
    _check_call(function, plan)
    if instance("if_changed", if_changed, str) not in _IF_CHANGED:
        raise unknown_name("if_changed", if_changed, _IF_CHANGED)
    if client is not None:
        from ..backends.cluster import checked_client

        checked_client(client)
    with ExitStack() as stack:
        ledger = (
            MemoryLedger(plan) if out is None else _stored(stack, function, plan, out, if_changed)
        )
        due = ledger.pending()
        indices = (tuple(map(int, np.unravel_index(flat, plan.shape))) for flat in due)
        if client is None or not len(due):
            outcomes = running.here(function, plan, indices)
        else:
            outcomes = running.on_cluster(client, function, plan, indices)
        stack.enter_context(closing(outcomes)), stack.enter_context(closing(bar))
        failed, first = 0, ""
        try:
            for count, (index, outcome) in enumerate(outcomes, 1):
                if error := ledger.enter(index, outcome):
                    failed, first = failed + 1, first or f"{plan.labels(index)}:\n\n{error}"
                bar.update(count / len(due))
        except KeyboardInterrupt as interrupt:
            if out is None:
                vars(interrupt)["dataset"] = ledger.dataset()
                interrupt.add_note("The finished points are at sys.last_value.dataset.")
            raise
        dataset = ledger.dataset()
    if failed:
        again = "" if out is None else " Calling again tries them once more."
        failure = SweepError(
            f"{failed:,} of {len(due):,} points failed; the others are in this error's .dataset."
            f"{again} The first was {first.rstrip()}"
        )
        failure.dataset = dataset
        raise failure
    return dataset


def open_sweep(path: PathLike) -> xarray.Dataset:
    """All that `sweep` has stored in a folder, finished or not, with numeric axes in order."""
    _require_libraries()
    from .reading import open_folder

    dataset = open_folder(as_path(path).absolute())
    for dim, index in dataset.indexes.items():
        is_parameter = dim in getattr(dataset.get(STATUS), "dims", ())
        if is_parameter and index.dtype.kind in "iuf" and not index.is_monotonic_increasing:
            dataset = dataset.sortby(dim)
    return dataset


def _require_libraries() -> None:
    for module in ("xarray", "zarr"):
        require(module, "sweep", "a sweep")
    show_sweeps_in_ipython()


def _check_call(function: Callable[..., object], plan: Plan) -> None:
    if not callable(function):
        raise TypeError(f"function must be callable, not {type(function).__name__}")
    try:
        with suppress(ValueError):  # it has no signature to check
            inspect.signature(function, follow_wrapped=False).bind(**dict.fromkeys(plan.parameters))
    except TypeError as error:
        raise TypeError(f"function cannot be called with {plan.parameters}: {error}") from None


def _stored(
    stack: ExitStack, function: object, plan: Plan, out: PathLike, if_changed: str
) -> Ledger:
    root = as_path(out).absolute()

    def finish(_: object, error: BaseException | None, __: object) -> None:
        with suppress(OSError):
            ledger.vouch_for(Provenance(function).parts)
        if isinstance(error, OSError) and error.errno:
            error.add_note(f"The finished points are in '{root}'; call again to go on.")

    stack.enter_context(claimed(root))
    ledger = FolderLedger(plan, root, Provenance(function).parts, if_changed)
    stack.push(finish)
    return ledger
