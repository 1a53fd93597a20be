"""Running the shaders of csrc/realtime."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from caustica import _core
from caustica.base import runtime


def run(name: str, shape: tuple[int, ...], inputs: Mapping[str, Any], threads: int) -> Any:
    """Its output, (height, width[, channels]); or a list, if it has several."""
    outputs = _core.shade(name, shape, inputs, threads, runtime.poll())
    return outputs[0] if len(outputs) == 1 else outputs
