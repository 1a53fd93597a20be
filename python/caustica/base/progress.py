"""A progress bar that by default appears only for long, interactive calls."""

from __future__ import annotations

import sys
import time
from contextvars import ContextVar
from typing import Any

_DELAY_SECONDS = 2  # a shorter call shows no automatic bar
_STEPS = 1000  # resolution of the bar

is_nested = ContextVar("is_nested", default=False)  # within a sweep, which has its own bar


class Progress:
    """A lazily created tqdm bar.

    `show` is True, False, a label, or None to show it after a delay, in a terminal or a notebook.
    """

    def __init__(self, show: bool | str | None, label: str = "rendering") -> None:
        if not (show is None or isinstance(show, bool | str)):
            raise TypeError(f"progress must be True, False, None or a label, not {show!r}")
        is_terminal = sys.stderr is not None and sys.stderr.isatty()
        is_interactive = ("ipykernel" in sys.modules or is_terminal) and not is_nested.get()
        delay = 0 if show else _DELAY_SECONDS if show is None and is_interactive else float("inf")
        self._show_at = time.perf_counter() + delay
        self._label = show if isinstance(show, str) else label
        self._bar: Any = None

    def update(self, done: float) -> None:
        """`done` is the completed fraction, from 0 to 1."""
        steps = min(int(done * _STEPS), _STEPS)
        if self._bar is not None:
            self._bar.update(max(steps - self._bar.n, 0))
        elif time.perf_counter() >= self._show_at:
            from tqdm import tqdm

            bar_type = type("Bar", (tqdm,), {"monitor_interval": 0})  # no monitor thread
            self._bar = bar_type(
                total=_STEPS,
                initial=steps,
                desc=self._label,
                bar_format="{l_bar}{bar}| {elapsed}<{remaining}",
            )

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
