"""The execution environment of calls into the core: instruction set, threads, clock, memory."""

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

Poll = Callable[[float], object]  # called by the core with the completed fraction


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
    """Sets the thread count of calls in this context that are given none."""
    token = _default_threads.set(count)
    try:
        yield
    finally:
        _default_threads.reset(token)


def thread_count(threads: int | None) -> int:
    """`threads` if given, else the `default_threads`, else the cores available to this process."""
    threads = _default_threads.get() if threads is None else threads
    if threads is not None:
        return integer("threads", threads, 1, _core.MAX_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _core.MAX_THREADS)


def poll(report: Poll = float) -> Poll | None:
    """The callback to pass to the core, which also checks for Ctrl-C when it polls.

    None on other threads than the main one. They receive no signals, and must not take the GIL
    during a call: at exit, Python would terminate them there while their workers still run.
    """
    return report if threading.current_thread() is threading.main_thread() else None


_excluded_seconds: ContextVar[float] = ContextVar("excluded_seconds", default=0.0)


def clock() -> float:
    """A monotonic time in seconds for time limits, which stops during `off_the_clock`."""
    return time.perf_counter() - _excluded_seconds.get()


@contextlib.contextmanager
def off_the_clock() -> Iterator[None]:
    """Excludes one-time work, such as compiling kernels, from a render's time limit."""
    start = time.perf_counter()
    yield
    _excluded_seconds.set(_excluded_seconds.get() + time.perf_counter() - start)


def available_memory() -> float:
    """The physical memory in bytes, or the container's limit if that is less."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with contextlib.suppress(OSError, ValueError):  # not Linux, or "max"
        return min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return memory


def check_memory(what: str, size: float) -> None:
    """Raises MemoryError if `size` bytes cannot fit.

    Linux overcommits, so the allocation itself would succeed and the process be killed later.
    """
    memory = available_memory()
    if size > memory:
        raise MemoryError(
            f"{what} would need {size / 1e9:,.0f} GB of memory, "
            f"and this machine has {memory / 1e9:,.0f} GB"
        )
