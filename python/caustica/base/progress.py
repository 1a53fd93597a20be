"""A progress bar that stays out of the way of short renders."""

from __future__ import annotations

import sys
import time
from contextvars import ContextVar
from typing import Any

_DELAY_SECONDS = 2
_STEPS = 1000

is_nested = ContextVar("is_nested", default=False)  # within a sweep, which has its own bar


class Progress:
    """`show` is True, False, a label, or None for a bar once a watched render proves long."""

    def __init__(self, show: bool | str | None, label: str = "rendering") -> None:
        if not (show is None or isinstance(show, bool | str)):
            raise TypeError(f"progress must be True, False, None or a label, not {show!r}")
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        watched &= not is_nested.get()
        delay = 0 if show else _DELAY_SECONDS if show is None and watched else float("inf")
        self._appears = time.perf_counter() + delay
        self._label = show if isinstance(show, str) else label
        self._bar: Any = None

    def update(self, done: float) -> None:
        steps = min(int(done * _STEPS), _STEPS)
        if self._bar is not None:
            self._bar.update(max(steps - self._bar.n, 0))
        elif time.perf_counter() >= self._appears:
            from tqdm import tqdm

            bar_type = type("Bar", (tqdm,), {"monitor_interval": 0})  # it would leave a thread
            self._bar = bar_type(
                total=_STEPS,
                initial=steps,
                desc=self._label,
                bar_format="{l_bar}{bar}| {elapsed}<{remaining}",
            )

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
