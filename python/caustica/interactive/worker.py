"""A job of many short steps, which runs in the background and can start again after any of them."""

from __future__ import annotations

import atexit
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import ClassVar

_EXIT_SECONDS = 10  # the longest that Python waits at exit for a step to end


class Worker:
    """It has a thread only while it works, and gives way to a worker that was started later.

    job: gives an iterator that never raises, and yields whether it has done enough to give way.
    on_pause: is called, in the thread, when it gives way.
    """

    everyone: ClassVar[weakref.WeakSet[Worker]] = weakref.WeakSet()

    def __init__(self, job: Callable[[], Iterator[bool]], on_pause: Callable[[], None]) -> None:
        self._job, self._on_pause = job, on_pause
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._steps: Iterator[bool] | None = None
        self._is_latest = self._is_closed = False
        self.outdated = threading.Event()  # set until the steps start again
        self.everyone.add(self)

    def restart(self) -> None:
        self.outdated.set()
        self.resume()

    def resume(self) -> None:
        if self._is_closed or not (self._steps or self.outdated.is_set() or self._thread):
            return
        for worker in list(self.everyone):
            worker._is_latest = worker is self
        with self._lock:
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="caustica-interact")
                self._thread.daemon = True  # or Python would finish the whole job before it exits
                self._thread.start()

    def join(self, timeout: float | None) -> bool:
        """Whether it has come to rest."""
        thread = self._thread
        if thread is not None and thread is not threading.current_thread():
            thread.join(timeout)
        return self._thread is None

    def close(self) -> None:
        self._is_closed = True
        self.outdated.set()

    def _run(self) -> None:
        may_pause = False
        while True:
            with self._lock:
                if self._is_closed:
                    self._steps = None
                elif self.outdated.is_set():
                    self.outdated.clear()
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
    workers = list(Worker.everyone)
    for worker in workers:
        worker.close()
    for worker in workers:
        worker.join(_EXIT_SECONDS)
