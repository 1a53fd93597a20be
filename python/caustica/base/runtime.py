"""How calls into the core run on this machine."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path

from .. import _core
from .values import integer

Poll = Callable[[float], object]


def _choose_instruction_set() -> str:
    usable = _core.instruction_sets()
    wanted = os.environ.get("CAUSTICA_ISA") or usable[0]
    if wanted not in usable:
        raise ValueError(f"CAUSTICA_ISA is {wanted!r}, but this processor runs {', '.join(usable)}")
    return wanted


INSTRUCTION_SET = _choose_instruction_set()


_default_threads: ContextVar[int | None] = ContextVar("threads", default=None)


@contextlib.contextmanager
def default_threads(count: int) -> Iterator[None]:
    token = _default_threads.set(count)
    try:
        yield
    finally:
        _default_threads.reset(token)


def thread_count(threads: int | None) -> int:
    """As asked; or as `default_threads` says; or one for each core that this process may use."""
    threads = _default_threads.get() if threads is None else threads
    if threads is not None:
        return integer("threads", threads, 1, _core.MAX_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _core.MAX_THREADS)


def poll(report: Poll = float) -> Poll | None:
    """What the core should call back, which is also when it handles Ctrl-C.

    Only the main thread gets signals. Another must not take the GIL in mid-call: at exit, Python
    would end it there, under its running helpers.
    """
    return report if threading.current_thread() is threading.main_thread() else None


_seconds_off: ContextVar[float] = ContextVar("seconds_off", default=0.0)


def clock() -> float:
    """The seconds that a time limit counts."""
    return time.perf_counter() - _seconds_off.get()


@contextlib.contextmanager
def off_the_clock() -> Iterator[None]:
    """For work that is done once on a machine, and would leave a first render no time."""
    start = time.perf_counter()
    yield
    _seconds_off.set(_seconds_off.get() + time.perf_counter() - start)


def available_memory() -> float:
    """In bytes: the machine's, or less in a container that has a limit."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with contextlib.suppress(OSError, ValueError):  # not Linux, or "max"
        return min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return memory


def check_memory(what: str, size: float) -> None:
    """Refuses `size` bytes that cannot fit, since Linux would grant them and then kill us."""
    memory = available_memory()
    if size > memory:
        raise MemoryError(
            f"{what} would need {size / 1e9:,.0f} GB of memory, "
            f"and this machine has {memory / 1e9:,.0f} GB"
        )
