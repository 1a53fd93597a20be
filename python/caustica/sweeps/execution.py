"""Points to outcomes, here or on a cluster."""

from __future__ import annotations

import functools
import itertools
import traceback
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from typing import Any, TypeAlias

from .outcome import Outcome, outcome_at
from .plan import Index, Plan
from .provenance import Provenance

Outcomes: TypeAlias = Generator[tuple[Index, Outcome], None, None]

_LEAST_WAITING = 64  # tasks; a cluster that adapts grows by what waits


def here(function: Callable[..., object], plan: Plan, indices: Iterable[Index]) -> Outcomes:
    """One at a time: a render takes all the cores, and the function need not be thread-safe."""
    for index in indices:
        yield index, outcome_at(function, plan, index)


def on_cluster(
    client: Any,
    function: Callable[..., object],
    plan: Plan,
    indices: Iterator[Index],
) -> Outcomes:
    """Each task has one thread, as a worker runs as many tasks as it has cores."""
    from ..backends.cluster import distributed, shipped

    used = Provenance([function, *(axis.arguments for axis in plan.axes.values())])
    job = functools.partial(outcome_at, function, plan)
    with shipped(client, job, used.own_modules, used.imported) as submit:
        running: dict[Any, Index] = {}
        finished, suspects = distributed.as_completed(loop=client.loop), []
        try:
            for count in itertools.count():
                if count % _LEAST_WAITING == 0:
                    most = max(2 * sum(client.nthreads().values()), _LEAST_WAITING)
                for index in itertools.islice(indices, max(most - len(running), 0)):
                    future = submit(index)
                    running[future] = index
                    finished.add(future)
                if not running:
                    break
                future = next(finished)
                index = running.pop(future)
                try:
                    yield index, _result(future)
                except distributed.KilledWorker:
                    suspects.append(index)
        finally:
            for future in running:
                future.release()
        for index in suspects:  # alone, since a point that crashes takes its neighbours with it
            try:
                yield index, _result(submit(index))
            except distributed.KilledWorker as error:
                yield index, Outcome(error="".join(traceback.format_exception_only(error)))


def _result(future: Any) -> Outcome:
    try:
        outcome: Outcome = future.result()
    except CancelledError as error:
        raise ConnectionError(f"the cluster dropped the sweep: {error}") from error
    return outcome
