"""A background thread for a job of many short steps, which can restart between any two."""

from __future__ import annotations

import atexit
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import ClassVar

_EXIT_TIMEOUT = 10  # seconds that the interpreter waits at exit for a step to end


class Worker:
    """Runs a job in a thread that exists only while there is work.

    Only the worker that was resumed last runs to completion. Others pause when their job allows.

    Parameters
    ----------
    job : callable
        Returns an iterator that does one step for each item and never raises. Each item says
        whether the worker may pause after that step.
    on_pause : callable
        Called in the worker's thread when it pauses.
    """

    instances: ClassVar[weakref.WeakSet[Worker]] = weakref.WeakSet()

    def __init__(self, job: Callable[[], Iterator[bool]], on_pause: Callable[[], None]) -> None:
        self._job, self._on_pause = job, on_pause
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._steps: Iterator[bool] | None = None
        self._is_latest = self._is_closed = False
        self.restart_requested = threading.Event()  # cleared when the new job starts
        self.instances.add(self)

    def restart(self) -> None:
        """Abandons the current job after its current step, and starts a new one."""
        self.restart_requested.set()
        self.resume()

    def resume(self) -> None:
        """Makes this the foreground worker, if it has work left."""
        if self._is_closed or not (self._steps or self.restart_requested.is_set() or self._thread):
            return
        for worker in list(self.instances):
            worker._is_latest = worker is self
        with self._lock:
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="caustica-interact")
                self._thread.daemon = True  # or exit would wait for the whole job
                self._thread.start()

    def join(self, timeout: float | None) -> bool:
        """Waits up to `timeout` seconds. Returns whether the worker has finished or paused."""
        thread = self._thread
        if thread is not None and thread is not threading.current_thread():
            thread.join(timeout)
        return self._thread is None

    def close(self) -> None:
        """Stops for good after the current step."""
        self._is_closed = True
        self.restart_requested.set()

    def _run(self) -> None:
        may_pause = False
        while True:
            with self._lock:
                if self._is_closed:
                    self._steps = None
                elif self.restart_requested.is_set():
                    self.restart_requested.clear()
                    self._steps, may_pause = self._job(), False
                if self._steps is None or (may_pause and not self._is_latest):
                    self._thread = None
                    if self._steps is not None:
                        self._on_pause()
                    return
            try:
                may_pause = next(self._steps)
            except StopIteration:
                self._steps = None


@atexit.register
def _close_all() -> None:
    workers = list(Worker.instances)
    for worker in workers:
        worker.close()
    for worker in workers:
        worker.join(_EXIT_TIMEOUT)
